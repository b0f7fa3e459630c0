//! What the commands print, where, and how they take their settings.

use crate::common::*;

const DEMO: &str = "testdata/jobs/demo.zstd";

#[test]
fn snapshots() {
    insta::assert_snapshot!("full", run(&[DEMO, "--full"]).stdout);
    insta::assert_snapshot!("markdown", run(&["testdata/jobs/failed.zstd", "--format", "markdown"]).stdout);
    insta::assert_snapshot!("simulate", run(&["simulate", DEMO, "--fix", "skew", "--price-core-hour", "$3"]).stdout);
    insta::assert_snapshot!("tune", run(&["tune", DEMO]).stdout);
    insta::assert_snapshot!("sparklens", run(&["simulate", DEMO, "--format", "sparklens"]).stdout);
    insta::assert_snapshot!("explain", run(&["explain", "Data_Skew"]).stdout);
}

#[test]
fn the_default_text_fits_a_screen() {
    // A single word, such as a setting, is never broken.
    let fits = |line: &str| line.chars().count() <= 80 || !line.trim().contains(' ');
    for log in ["jobs", "planted"].iter().flat_map(|folder| std::fs::read_dir(testdata(folder)).unwrap()) {
        let text = Output::of(emberlens().arg(log.unwrap().path())).stdout;
        assert!((2..=53).contains(&text.lines().count()) && text.lines().all(fits), "{text}");
    }
}

#[test]
fn tables_take_the_width_of_the_terminal() {
    let widest = |variables: &[(&str, &str)]| {
        let text = Output::of(emberlens().args([DEMO, "--full"]).envs(variables.to_vec())).stdout;
        let table = text.split("\n\n").find(|block| block.starts_with("Stages: work")).unwrap();
        table.lines().map(str::len).max().unwrap()
    };
    assert_eq!([widest(&[]), widest(&[("COLUMNS", "wide")]), widest(&[("COLUMNS", "70")])], [80, 80, 70]);
    assert!(widest(&[("COLUMNS", "200")]) > 80);
}

#[test]
fn colour_follows_the_environment() {
    let is_coloured =
        |variables: &[(&str, &str)]| Output::of(emberlens().arg(DEMO).envs(variables.to_vec())).stdout.contains('\x1b');
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]) && !is_coloured(&[]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = std::process::Command::new(env!("CARGO_BIN_EXE_emberlens"))
        .arg(testdata("jobs/demo.zstd"))
        .stdout(writer)
        .output()
        .unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty());
}

#[test]
fn an_output_file_is_replaced_whole_or_not_at_all() {
    let scratch = Scratch::new();
    let file = scratch.file("report.JSON", "old");
    let write = |log: &std::path::Path, to: &std::path::Path| Output::of(emberlens().arg(log).arg("-o").arg(to));
    assert_eq!((write("missing".as_ref(), &file).code, std::fs::read_to_string(&file).unwrap().as_str()), (2, "old"));
    assert_eq!(write(DEMO.as_ref(), &file).code, 0);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), run(&[DEMO, "--format", "json"]).stdout);
    assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 1);

    assert!(write(DEMO.as_ref(), &scratch.path().join("no/folder")).stderr.contains("cannot write"));
    let log = scratch.log("app", &lines("jobs/demo.zstd"));
    assert!(write(&log, &log).stderr.contains("was not overwritten"));
    #[cfg(target_os = "linux")]
    assert!(write(&log, "/dev/full".as_ref()).stderr.contains("No space left"));
}

fn configured(config: impl AsRef<[u8]>) -> Output {
    let scratch = Scratch::new();
    scratch.file("emberlens.toml", config);
    Output::of(emberlens().current_dir(scratch.path()).arg(testdata("jobs/demo.zstd")).args(["--format", "json"]))
}

#[test]
fn rules_and_prices_come_from_the_settings_file() {
    let has_skew = |config: &str| configured(config).json()["findings"].to_string().contains("data-skew");
    assert!(has_skew("") && has_skew("[rules.data-skew]\nmin-data-ratio = 10"));
    for config in [
        "[rules]\noff = ['data-skew']",
        "\u{feff}[Rules]\r\nData_Skew = false\r\n",
        "rules.data-skew.min-data-ratio = 50",
        "rules.min-saving = '1m'",
    ] {
        assert!(!has_skew(config), "{config}");
    }
    let cost = configured("[prices]\ncore-hour = 2").json()["cost"].clone();
    assert_eq!(cost["money"].as_f64(), cost["core_hours"].as_f64().map(|hours| hours * 2.0));
}

#[test]
fn a_mistake_in_the_settings_file_is_named() {
    for (config, named) in [
        ("[rulez]", "rulez"),
        ("rules.off = ['skew']", "`skew`"),
        ("rules.gc.max-share = 1", "max-share"),
        ("rules.gc.min-share = 'lots'", "lots"),
        ("prices.core-hours = 1", "core-hours"),
    ] {
        let refused = configured(config);
        assert!(
            refused.code == 2 && refused.stderr.contains(named) && refused.stderr.contains("emberlens.toml"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn every_command_has_examples_a_man_page_and_completions() {
    let script = run(&["completions", "bash"]).stdout;
    for command in
        <emberlens::cli::Cli as clap::CommandFactory>::command().get_subcommands().map(clap::Command::get_name)
    {
        assert!(run(&[command, "--help"]).stdout.contains("Examples:"), "{command}");
        assert!(run(&["man", command]).stdout.contains(".SH SYNOPSIS") && script.contains(command), "{command}");
    }
}

#[test]
fn the_settings_file_is_found_and_read_as_people_save_it() {
    let scratch = Scratch::new();
    scratch.file("emberlens.toml.txt", "[Prices]\nCore_Hour = '$2'\n[rules.data-skew]\nmin-data-ratio = '50'");
    let found =
        Output::of(emberlens().current_dir(scratch.path()).arg(testdata("jobs/demo.zstd")).arg("--format=json")).json();
    assert_eq!(found["cost"]["money"].as_f64(), found["cost"]["core_hours"].as_f64().map(|hours| hours * 2.0));
    assert!(!found["findings"].to_string().contains("data-skew"));
}

#[test]
fn a_slip_on_the_command_line_is_named() {
    for (args, advice) in [
        (&["analyse", DEMO][..], "did you mean `analyze`?"),
        (&["--config", "x.toml", "check", DEMO], "the command goes first: emberlens check"),
        (&[DEMO, "--executors", "8"], "emberlens simulate"),
        (&[DEMO, DEMO], "emberlens batch"),
        (&[DEMO, "--ful"], "--full"),
        (&["s3:/logs/app-1"], "two slashes"),
        (&["explain", "skew"], "did you mean `data-skew`?"),
        (&["simulate", DEMO, "--memory", "128m"], "at least 450m"),
    ] {
        let refused = run(args);
        assert!(refused.code == 2 && refused.stderr.contains(advice), "{args:?}: {}", refused.stderr);
    }
    let scratch = Scratch::new();
    assert!(
        Output::of(emberlens().args([DEMO, "-o"]).arg(scratch.path().join("r.pdf"))).stderr.contains("writes no pdf")
    );
}

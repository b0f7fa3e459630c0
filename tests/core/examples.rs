//! Every command in the README, the manual and `--help` is run, with local stand-ins for what it names.

use std::path::Path;

use clap::CommandFactory;
use itertools::Itertools;
use regex::Regex;

use crate::common::{Output, Scratch, edit, emberlens, lines, run, testdata};

fn documented_commands() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = root.join("docs").read_dir().unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension() == Some("md".as_ref())).chain([root.join("README.md")]);
    let cli = emberlens::cli::Cli::command();
    let examples =
        cli.get_subcommands().chain([&cli]).filter_map(|command| Some(command.get_after_help()?.to_string()));
    let text = pages.map(|page| std::fs::read_to_string(page).unwrap()).chain(examples).join("\n");
    // A command starts a line or a code span, and ends at a comment or a pipe.
    let command = Regex::new(r"(?m)(?:^ *|`)(?:emberlens|cargo run --release --) (.+?)(?:`|  | #| \||\r?$)").unwrap();
    let is_prose = |words: &str| {
        let first = words.split(' ').next().unwrap();
        let is_mention = first == words && ["batch", "check", "mcp", "show"].contains(&first);
        is_mention || cli.find_subcommand(first).is_none() && first.chars().all(|letter| letter.is_ascii_lowercase())
    };
    command.captures_iter(&text).map(|found| found[1].to_owned()).filter(|words| !is_prose(words)).unique().collect()
}

/// A folder with every file that the commands name.
fn workplace() -> Scratch {
    let (scratch, mut log) = (Scratch::new(), lines("jobs/demo.zstd"));
    edit(&mut log, "JobStart", |job| job["Properties"]["spark.jobGroup.id"] = "nightly".into());
    let logs = "LOG BEFORE AFTER app-20270101-0001.zstd eventLogs-application_1.zip eventlog_v2_app-1/events_1_app-1 \
        monday.zstd tuesday.zstd logs/app spark-events/app DIR/app PATH/app testdata/jobs/demo.zstd \
        testdata/jobs/failed.zstd testdata/walkthrough/slow.zstd testdata/walkthrough/tuned.zstd";
    logs.split_whitespace().for_each(|name| drop(scratch.log(name, &log)));
    edit(&mut log, "ApplicationStart", |start| start["App ID"] = "last-week".into());
    scratch.log("last-week/app", &log);
    scratch.log("last-month/app", &log);
    for name in ["baseline.json", "spark-baseline.json", "suppliers.json"] {
        Output::of(emberlens().current_dir(scratch.path()).args(["check", "last-week", "--save-baseline", name]));
    }
    let demo = testdata("jobs/demo.zstd").display().to_string();
    let (report, piece) = (run(&[&demo, "--format=json"]), run(&["batch", &demo, "--partial", "--no-cache"]));
    for (names, content) in [
        ("main.json report.json", report.stdout),
        ("aa.ndjson ab.ndjson PART.ndjson", piece.stdout),
        ("list-aa FILE", "LOG".to_owned()),
    ] {
        names.split(' ').for_each(|name| drop(scratch.file(name, &content)));
    }
    scratch
}

/// Nothing outside the folder is read, written or contacted, and nothing runs for ever.
fn made_local(command: &str) -> Vec<&str> {
    let stand_in = |(before, word)| match (before, word) {
        ("--send", _) => word,
        ("--listen", _) | (_, "--listen") => "",
        ("-o", path) => str::rsplit(path, '/').next().unwrap(),
        (_, "RULE") => "spill",
        (_, "SHELL") => "fish",
        _ if word.contains("://") || word.starts_with('/') => "logs",
        _ => word.trim_end_matches("..."),
    };
    let mut words = [""].into_iter().chain(command.split(' ')).tuple_windows().map(stand_in).collect_vec();
    words.retain(|word| !word.is_empty());
    words.extend(words.contains(&"--send").then_some("--dry-run"));
    words.extend((words[0] == "watch" && !words.contains(&"--once")).then_some("--once"));
    words
}

#[test]
fn every_documented_command_runs() {
    let (commands, folder) = (documented_commands(), workplace());
    assert!(commands.len() > 60, "{commands:#?}");
    for command in &commands {
        let settings = ["HOME", "TMPDIR", "PATH"].map(|name| (name, folder.path()));
        let ran = Output::of(emberlens().current_dir(folder.path()).envs(settings).args(made_local(command)));
        let is_verdict = command.starts_with("check") && ran.code == 1;
        assert!(ran.code == 0 || is_verdict, "emberlens {command}: exit {}: {}{}", ran.code, ran.stdout, ran.stderr);
    }
}

#[test]
fn the_walkthrough_quotes_what_its_commands_print() {
    let (folder, page) = (Scratch::new(), include_str!("../../docs/walkthrough.md"));
    for log in ["walkthrough/slow.zstd", "walkthrough/tuned.zstd"] {
        folder.file(&format!("testdata/{log}"), std::fs::read(testdata(log)).unwrap());
    }
    let steps = page.split("```").skip(1).step_by(2).tuples().collect_vec();
    assert_eq!(steps.len(), 5);
    for (commands, quoted) in steps {
        let print =
            |command: &str| Output::of(emberlens().current_dir(folder.path()).args(command.split(' ').skip(1))).stdout;
        let printed: String = commands.lines().skip(1).map(print).collect();
        assert!(quoted.lines().skip(1).all(|line| printed.contains(line)), "{printed}");
    }
}

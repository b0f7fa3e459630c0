//! The simulator: cases worked out by hand, laws that hold for any workload, and real runs.

use emberlens::AllocationOverrides;
use emberlens::EventLog;
use emberlens::report::{Amount, Fix, FixKind, Question};
use emberlens::units::Millis;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, GIB, START, task, tasks};

fn walls(run: &EventLog, executors: &[u32], question: Question) -> Vec<u64> {
    let executors = executors.iter().map(|&count| (Amount::Count(count), Amount::Count(count), None)).collect();
    let report = run.simulate(&Question { executors, ..question }, &()).unwrap();
    report.simulation.iter().map(|row| row.wall_ms.0).collect()
}

fn fixed(app: &App, executors: u32, kind: FixKind) -> u64 {
    walls(&app.log(), &[executors], Question { fixes: vec![Fix { kind, stages: Vec::new() }], ..Question::default() })
        [0]
}

#[test]
fn tasks_run_in_waves_and_stages_in_turn() {
    let run = App::new(2, 2).think(500).job(vec![tasks(9, task(1000)), tasks(2, task(3000))]).log();
    assert_eq!(walls(&run, &[1, 2, 3, 5, 1_000_000], Question::default()), [8500, 6500, 5500, 4500, 4500]);
    assert_eq!(walls(&run, &[1], Question { cores: Some(9), ..Question::default() }), [4500]);
}

#[test]
fn a_task_of_two_cpus_leaves_an_odd_core_unused() {
    let mut app = App::with(1, 1, json!({"spark.task.cpus": "2"}));
    app.events[3]["Executor Info"]["Total Cores"] = 3.into();
    assert_eq!(walls(&app.stage(tasks(4, task(1000))).log(), &[1, 2], Question::default()), [4000, 2000]);
}

#[test]
fn a_retry_waits_for_the_attempt_before_it() {
    let mut app = App::new(1, 1);
    app.stage(vec![
        task(2000).field("Task End Reason", json!({"Reason": "ExceptionFailure"})),
        task(1000).field("Task Info", json!({"Index": 0, "Attempt": 1})),
    ]);
    assert_eq!(walls(&app.log(), &[4], Question::default()), [3000]);
    assert_eq!(fixed(&app, 1, FixKind::Failures), 1000);
}

#[test]
fn a_task_count_that_follows_the_cores_follows_them() {
    let mut app = App::new(2, 2);
    app.stage_info = json!({"RDD Info": [{"RDD ID": 0, "Name": "ParallelCollectionRDD"}]});
    // Each of the new tasks keeps its fixed cost of 10 ms.
    assert_eq!(walls(&app.stage(tasks(4, task(8010))).log(), &[1, 4], Question::default()), [16_010, 4010]);
}

#[test]
fn fixes_take_out_what_they_name() {
    let mut app = App::new(1, 4);
    app.stage([tasks(3, task(1000).reads(GIB)), vec![task(9000).reads(9 * GIB)]].concat()).think(5000);
    app.stage(tasks(1, task(4010).metric("JVM GC Time", 1000)));
    assert_eq!(fixed(&app, 1, FixKind::Skew), 3000 + 5000 + 4010);
    assert_eq!(fixed(&app, 1, FixKind::Gc), 9000 + 5000 + 3010);
    assert_eq!(fixed(&app, 1, FixKind::Driver), 9000 + 4010);
    assert_eq!(fixed(&app, 1, FixKind::Partitions(4)), 9000 + 5000 + 1010);
}

#[test]
fn without_the_straggler_its_losing_copy_is_gone_too() {
    let copy = task(20_000)
        .field("Task Info", json!({"Index": 3, "Speculative": true}))
        .field("Task End Reason", json!({"Reason": "TaskKilled"}));
    let mut app = App::new(1, 5);
    app.stage_info = json!({"Number of Tasks": 4});
    app.stage([tasks(3, task(1000)), vec![task(20_000), copy]].concat());
    assert_eq!(fixed(&app, 1, FixKind::Skew), 1000);
}

#[test]
fn dynamic_allocation_ramps_up_and_releases_idle_executors() {
    let run = App::new(4, 1).stage(tasks(4, task(100_000))).think(100_000).log();
    let allocation = AllocationOverrides {
        initial_executors: Some(1),
        idle_timeout: Some(Millis::seconds(10)),
        ..AllocationOverrides::default()
    };
    let question =
        Question { executors: vec![(Amount::Count(4), Amount::Count(4), None)], allocation, ..Question::default() };
    let row = run.simulate(&question, &()).unwrap().simulation[0];
    // One more executor after 1 s of backlog and two after 2 s, each kept for its task and 10 s more.
    assert_eq!(row.wall_ms, Millis(202_000));
    assert!((row.cost.core_hours * 3600.0 - 440.0).abs() < 1.0, "{row:?}");
}

#[test]
fn an_executor_that_came_late_comes_late_again() {
    let mut app = App::new(1, 1);
    app.stage(tasks(2, task(1000)));
    app.events[3]["Timestamp"] = (START + 1).into();
    app.events[2]["Timestamp"] = (START - 4999).into();
    assert_eq!(walls(&app.log(), &[2], Question::default())[0] / 10, 600);
}

fn simulate(flags: &[&str]) -> Output {
    run(&[&["simulate", "testdata/jobs/demo.zstd"], flags].concat())
}

#[test]
fn sizes_are_read_as_people_type_them() {
    let found = simulate(&["--executors", "1, 150%,8..12:2,20-21", "--format", "json"]).json();
    let counts: Vec<_> = found["simulation"].as_array().unwrap().iter().map(|row| row["executors"].clone()).collect();
    assert_eq!(counts, [1, 6, 8, 10, 12, 20, 21]);
    for (flags, named) in [
        (["--executors", "1000001"], "1,000,000"),
        (["--executors", "99999999%"], "1,000,000"),
        (["--executors", "eight"], "eight"),
        (["--fix", "skwe"], "skwe"),
        (["--partitions", "99=4"], "no stage 99"),
        (["--deadline", "soon"], "soon"),
    ] {
        let refused = simulate(&flags);
        assert!(refused.code == 2 && refused.stderr.contains(named), "{}", refused.stderr);
    }
}

#[test]
fn a_deadline_gets_the_cheapest_size_or_the_reason_why_none_meets_it() {
    let deadline = |time| simulate(&["--deadline", time, "--format", "json"]).json()["scaling"]["deadline"].clone();
    assert_eq!(deadline("60s")["cheapest"]["conf"], json!(["spark.cores.max=4"]));
    assert!(deadline("20s")["reason"].as_str().unwrap().contains("unlimited executors"));
}

#[test]
fn fatter_executors_are_checked_against_memory() {
    let mut app = App::with(4, 2, json!({"spark.executor.memory": "4g"}));
    let run = app.stage(tasks(16, task(1000).metric("Peak Execution Memory", GIB))).log();
    let notes = |cores| {
        run.simulate(&Question { cores: Some(cores), ..Question::default() }, &()).unwrap().scaling.notes.concat()
    };
    assert!(notes(4).contains("Memory would no longer fit") && !notes(1).contains("Memory"));
}

#[test]
fn real_runs_are_predicted_from_each_other() {
    let mut errors = Vec::new();
    for workload in std::fs::read_dir(testdata("truth")).unwrap().map(|entry| entry.unwrap().path()) {
        let real: Value = serde_json::from_slice(&std::fs::read(workload.join("walls.json")).unwrap()).unwrap();
        for (from, to) in [(2, 8), (4, 6), (8, 2)] {
            let run =
                EventLog::open(workload.join(format!("n{from}.zstd")), &Default::default(), &Default::default(), &())
                    .unwrap();
            errors.push(
                (walls(&run, &[to], Question::default())[0] as f64 / real[format!("n{to}")].as_f64().unwrap() - 1.0)
                    .abs(),
            );
        }
    }
    let (mean, worst) = (errors.iter().sum::<f64>() / errors.len() as f64, errors.iter().copied().fold(0.0, f64::max));
    assert!(errors.len() == 21 && mean < 0.035 && worst < 0.1, "mean {mean}, worst {worst}");
}

/// The driver's time before a job, and the task times of each of its stages.
type TimedJob = (u64, Vec<Vec<u64>>);

fn jobs() -> impl Strategy<Value = Vec<TimedJob>> {
    let job = (0..3000u64, prop::collection::vec(prop::collection::vec(1..5000u64, 1..20), 1..4));
    prop::collection::vec(job, 1..6)
}

fn app_of(jobs: &[TimedJob], executors: usize, cores: usize) -> App {
    let mut app = App::new(executors, cores);
    for (gap, stages) in jobs {
        app.think(*gap).job(stages.iter().map(|times| times.iter().copied().map(task).collect()).collect());
    }
    app
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn laws_of_any_workload(jobs in jobs(), executors in 1..5usize, cores in 1..4usize) {
        let app = app_of(&jobs, executors, cores);
        let (run, report) = (app.log(), app.report());
        let driver: u64 = jobs.iter().map(|(gap, _)| gap).sum();
        let stages = || jobs.iter().flat_map(|(_, stages)| stages);
        let serial = driver + stages().flatten().sum::<u64>();
        let critical_path = driver + stages().filter_map(|times| times.iter().max()).sum::<u64>();

        prop_assert_eq!(report.model_error, Some(0.0));
        prop_assert_eq!(report.time.critical_path_ms, Some(Millis(critical_path)));
        for row in &report.simulation {
            let rerun = app_of(&jobs, row.executors as usize, row.cores_per_executor as usize);
            prop_assert_eq!(row.wall_ms, Millis(rerun.now - START));
        }
        prop_assert_eq!(walls(&run, &[1], Question { cores: Some(1), ..Question::default() }), [serial]);
        prop_assert_eq!(walls(&run, &[1000], Question::default()), [critical_path]);
        prop_assert_eq!(serde_json::to_string(&report).unwrap(), serde_json::to_string(&app.report()).unwrap());
    }
}

#[test]
fn more_partitions_do_not_split_a_hot_key() {
    let wall = |flags: &[&str]| {
        let answer = run(&[&["simulate", "testdata/jobs/demo.zstd", "--executors=4", "--format=json"], flags].concat());
        answer.json()["simulation"][0]["wall_ms"].as_u64().unwrap()
    };
    // The hot task runs for 22 s longer than its peers, in a run of 51 s.
    assert!(wall(&["--partitions=8=200"]) > 45_000);
    assert!(wall(&["--partitions=8=200", "--fix=data-skew"]) < 38_000);
}

#[test]
fn a_stage_keeps_the_slots_that_it_got_before_a_sibling_with_a_lower_id_came() {
    // Stage 1 gets the only slot, and its task is stamped 5 ms later. Stage 0 would go first, but came in between.
    let mut app = App::new(1, 1);
    let event = |kind: &str, field: &str, time: u64| {
        json!({"Event": format!("SparkListenerJob{kind}"), "Job ID": 0, field: START + time, "Stage IDs": [0, 1],
               "Job Result": {"Result": "JobSucceeded"}})
    };
    app.events.push(event("Start", "Submission Time", 0));
    for (stage, submitted, launch) in [(1, 0, 5), (0, 2, 1005)] {
        let finish = app.task(stage, 0, task(1000), 0, START + launch);
        let info = json!({"Stage ID": stage, "Stage Name": "", "Number of Tasks": 1, "Submission Time": START + submitted,
                          "Completion Time": finish + stage * 3000});
        app.events.push(json!({"Event": "SparkListenerStageCompleted", "Stage Info": info}));
    }
    app.events.push(event("End", "Completion Time", 4005));
    assert_eq!(app.think(4005).report().model_error, Some(0.0));
}

use emberlens::internals::{Analysis, Point, Series, Spread, TaskMarks};

use crate::common::{Scratch, edit, lines, testdata};
use crate::load;

/// A figure times the length of each step, in milliseconds.
fn area(series: &Series, first_step: usize, points: &[Point], figure: fn(&Point) -> Option<f64>) -> f64 {
    let lengths = (first_step..).map(|step| series.grid.span(step).length().as_f64());
    points.iter().zip(lengths).map(|(point, length)| figure(point).unwrap_or(0.0) * length).sum()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!(expected > 0.0 && (found / expected - 1.0).abs() < 1e-3, "{found} against {expected}");
}

#[test]
fn the_areas_under_the_graphs_are_the_runs_totals() {
    for (log, steps) in [("jobs/demo.zstd", 400), ("jobs/demo.zstd", 1), ("jobs/executor-loss.zstd", 7)] {
        let run = load(&testdata(log));
        let analysis = Analysis::new(&run);
        let series = Series::new(&analysis, steps);
        let whole = |figure| area(&series, 0, &series.cluster(), figure);
        assert!(series.cluster().len() <= steps);
        assert_close(whole(|point| Some(point.cores_allocated)), analysis.accounts.available.as_f64());
        assert_close(whole(|point| Some(point.cores_busy)), analysis.accounts.used.as_f64());
        assert_close(whole(|point| point.cpu_cores), analysis.totals.cpu.as_f64() / 1e6);
        assert_close(whole(|point| point.shuffle_write_rate) / 1000.0, analysis.totals.shuffle_write.as_f64());
        for tracks in [Vec::from_iter(series.hosts()), Vec::from_iter(series.executors())] {
            let busy = tracks
                .iter()
                .map(|track| area(&series, track.first_step, &track.points, |point| Some(point.cores_busy)));
            assert_close(busy.sum(), analysis.accounts.used.as_f64());
        }
    }
}

#[test]
fn waiting_tasks_are_load_and_the_highest_heap_sample_is_kept() {
    let run = load(&testdata("jobs/demo.zstd"));
    let analysis = Analysis::new(&run);
    let cluster = Series::new(&analysis, 200).cluster();
    assert!(cluster.iter().any(|point| point.runnable_tasks > 2.0 * analysis.accounts.peak_cores as f64));
    assert_eq!(cluster[0].fullest_heap, None);
    assert_eq!(cluster.iter().map(|point| point.fullest_heap).max().unwrap(), analysis.memory.peak_heap);
}

#[test]
fn what_tasks_did_not_measure_is_unknown() {
    let mut log = lines("jobs/demo.zstd");
    edit(&mut log, "TaskEnd", |task| task["Task Metrics"] = serde_json::Value::Null);
    let run = load(&Scratch::new().log("app", &log));
    let cluster = Series::new(&Analysis::new(&run), 50).cluster();
    assert!(cluster.iter().any(|point| point.cores_busy > 0.0));
    assert!(cluster.iter().all(|point| (point.cpu_cores, point.gc_share, point.input_rate) == (None, None, None)));
}

#[test]
fn fewer_marks_and_samples_lose_no_task_and_keep_the_slowest() {
    let run = load(&testdata("jobs/demo.zstd"));
    let analysis = Analysis::new(&run);
    let tasks = || run.stages.iter().flat_map(|stage| &stage.tasks);
    let slowest = tasks().max_by_key(|task| task.duration()).unwrap().id;

    let marks = TaskMarks::new(&analysis, 30).marks;
    assert!(marks.len() <= 30 && tasks().count() > 30);
    assert_eq!(marks.iter().map(|mark| mark.tasks).sum::<u64>(), tasks().count() as u64);
    let mark = marks.iter().find(|mark| mark.task.id == slowest).unwrap();
    assert!(mark.is_outlier && mark.tasks == 1);

    let spread = Spread::new(&analysis, mark.stage, 8).unwrap();
    assert_eq!(spread.histogram.iter().sum::<u64>(), analysis.stages[mark.stage].succeeded);
    assert!(spread.sample.len() <= 8 && spread.sample.iter().any(|task| task.id == slowest));
}

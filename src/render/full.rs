//! The tables that `--full` adds.

use std::cmp::Reverse;

use itertools::Itertools;

use super::cells::{marked, optional, or_unknown, ratio, setting_values, share, stage_id};
use super::document::{Block, Document};
use super::failure::messages;
use super::table::Table;
use crate::report::{GroupShare, Report, StageSummary};
use crate::units::Millis;
use crate::words::{count, list, number, percent};

/// The width of a timeline's bars.
const BAR: u64 = 24;
/// Of each table. A large run has thousands of stages, and nobody reads them as text.
const ROWS: usize = 25;

pub(super) fn append(page: &mut Document, report: &Report) {
    wall_time(page, report);
    let shown = costliest(&report.stages, |stage| stage.core_ms);
    stages(page, &shown);
    timelines(page, report, &shown);
    sql(page, report);
    for (heading, shares) in
        [("Used core time by notebook", &report.notebooks), ("Used core time by job group", &report.job_groups)]
    {
        let row = |user: &GroupShare| {
            [
                number(user.jobs),
                user.core_ms.to_string(),
                percent(user.share),
                user.name.as_deref().unwrap_or("(none)").to_owned(),
            ]
        };
        page.table(
            Some(heading),
            Table::new(&["Jobs", "Core time", "Share", "<Name"], shares.iter().take(ROWS).map(row)),
        );
    }
    page.table(Some("Task metrics over all attempts"), task_metrics(report));
    if !report.failures.is_empty() {
        page.push(Block::Heading("Failed task attempts by cause".to_owned()));
        let fact = |failure: &crate::report::FailureSummary| {
            let stages = list(&failure.stages, 5);
            (
                format!("{} x", number(failure.count)),
                format!("{} (stage {stages}; {} lost)", messages(failure, usize::MAX), failure.lost_ms),
            )
        };
        page.push(Block::Facts(report.failures.iter().take(ROWS).map(fact).collect()));
    }
    let names = report.settings.keys().merge(report.changed_settings.keys()).dedup();
    let settings = names.map(|name| [name.to_string(), setting_values(report, name)]);
    page.table(Some("Settings that matter for tuning"), Table::new(&["<Setting", "<Value"], settings));
    let lists = [
        (report.stages.len(), "stage"),
        (report.jobs.len(), "job"),
        (report.queries.len(), "query"),
        (report.executors.len(), "executor"),
        (report.hosts.len(), "host"),
        (report.notebooks.len(), "notebook"),
        (report.job_groups.len(), "job group"),
        (report.failures.len(), "failure"),
    ];
    let cut = lists.into_iter().filter(|&(all, _)| all > ROWS).map(|(all, noun)| count(all as u64, noun)).collect_vec();
    if !cut.is_empty() {
        page.paragraph(format!(
            "The tables have the {ROWS} largest of {}. `export --to csv` and --format json have them all.",
            list(cut, usize::MAX)
        ));
    }
}

/// The few that weigh most, in their own order.
fn costliest<T, Key: Ord>(items: &[T], weight: impl Fn(&T) -> Key) -> Vec<&T> {
    let positions = (0..items.len()).k_largest_by_key(ROWS, |&at| (weight(&items[at]), Reverse(at)));
    positions.sorted().map(|at| &items[at]).collect()
}

fn wall_time(page: &mut Document, report: &Report) {
    let (wall, cores) = (report.time.wall_ms, report.core_time);
    let parts = report.wall_split.parts().into_iter().filter(|&(_, time)| time > Millis::ZERO);
    let parts = parts.map(|(name, time)| [name.to_owned(), time.to_string(), percent(time.share_of(wall))]);
    page.table(Some("Where the wall time went"), Table::new(&["<Account", "Time", "Share"], parts));

    let links = costliest(&report.critical_chain, |link| link.duration_ms);
    let links = links.into_iter().filter(|link| link.duration_ms.share_of(wall) >= 0.005);
    let links = links.map(|link| {
        [
            link.start_ms.to_string(),
            link.duration_ms.to_string(),
            optional(link.job),
            optional(link.stage),
            link.label.clone(),
        ]
    });
    page.table(
        Some("The critical chain (its longest links)"),
        Table::new(&["Start", "Time", "Job", "Stage", "<What"], links),
    );

    let parts = [
        ("available", cores.available_ms),
        ("used", cores.used_ms),
        ("wasted by the driver", cores.wasted_driver_ms),
        ("wasted by executors", cores.wasted_executor_ms),
    ];
    let parts = parts.map(|(name, time)| {
        [name.to_owned(), crate::words::amount(time.hours()), share(time.over(cores.available_ms))]
    });
    page.table(Some("Where the core time went"), Table::new(&["<Account", "Core-hours", "Share"], parts));
}

fn stages(page: &mut Document, stages: &[&StageSummary]) {
    let mut table = |heading, columns: &[&str], cells: &dyn Fn(&StageSummary) -> Vec<String>| {
        let rows = stages.iter().map(|stage| [stage_id(stage)].into_iter().chain(cells(stage)));
        page.table(Some(heading), Table::new(&[&["Stage"], columns].concat(), rows));
    };
    let unless_zero = |count: u64| optional((count > 0).then(|| number(count)));
    table("Stages: work", &["Time", "Ideal", "Core time", "Work", "Busy", "<What"], &|stage| {
        let times = [stage.duration_ms, stage.ideal_ms, stage.core_ms].map(|time| time.to_string());
        times.into_iter().chain([percent(stage.core_share), share(stage.utilization), stage.label.clone()]).collect()
    });
    table(
        "Stages: tasks",
        &["Planned", "Succeeded", "Failed", "Killed", "Speculative", "Resubmitted", "Per slot"],
        &|stage| {
            let tasks = stage.tasks;
            let others = [tasks.failed, tasks.killed, tasks.speculative, tasks.resubmitted].map(unless_zero);
            let per_slot = or_unknown(stage.parallelism.map(|tasks| format!("{tasks:.2}")));
            [number(tasks.planned), number(tasks.succeeded)].into_iter().chain(others).chain([per_slot]).collect()
        },
    );
    table(
        "Stages: task times and skew",
        &["Min", "p25", "Median", "p75", "p95", "Max", "Task", "Of stage", "Data"],
        &|stage| {
            let times = stage.task_ms.map(|time| {
                [time.min, time.p25, time.median, time.p75, time.p95, time.max].map(|time| time.to_string())
            });
            let times = times.unwrap_or_else(|| ["-"; 6].map(str::to_owned));
            times.into_iter().chain([ratio(stage.task_skew), share(stage.stage_skew), ratio(stage.data_skew)]).collect()
        },
    );
    table(
        "Stages: data",
        &["Input", "Output", "Shuffle in", "Shuffle out", "Disk spill", "Out/in", "Of all"],
        &|stage| {
            let totals = stage.totals;
            let sizes = [
                totals.input_bytes,
                totals.output_bytes,
                totals.shuffle_read_bytes,
                totals.shuffle_write_bytes,
                totals.disk_spill_bytes,
            ];
            sizes.into_iter().map(or_unknown).chain([ratio(stage.io_ratio), share(stage.io_share)]).collect()
        },
    );
    table("Stages: shares of run time, and memory", &["Shuffle write", "Fetch wait", "GC", "Peak memory"], &|stage| {
        [stage.shuffle_write_share, stage.fetch_wait_share, stage.gc_share]
            .map(share)
            .into_iter()
            .chain([or_unknown(stage.peak_memory_bytes)])
            .collect()
    });
}

fn timelines(page: &mut Document, report: &Report, stages: &[&StageSummary]) {
    let wall = report.time.wall_ms.0.max(1);
    let when = |start: Millis, duration: Millis, is_critical: bool| {
        let first = (start.0 * BAR / wall).min(BAR - 1);
        let cells = first..((start + duration).0 * BAR).div_ceil(wall).max(first + 1);
        let mark = if is_critical { '#' } else { '=' };
        [
            start.to_string(),
            duration.to_string(),
            (0..BAR).map(|cell| if cells.contains(&cell) { mark } else { '.' }).collect(),
        ]
    };
    let row = |first: String, when: [String; 3], rest: Vec<String>| [first].into_iter().chain(when).chain(rest);

    let jobs = costliest(&report.jobs, |job| job.duration_ms).into_iter().map(|job| {
        row(job.id.to_string(), when(job.start_ms, job.duration_ms, job.critical), vec![marked(job.status, &job.label)])
    });
    page.table(
        Some("Timeline: jobs (# is on the critical chain)"),
        Table::new(&["Job", "Start", "Time", "When", "<What"], jobs),
    );
    let stages = stages.iter().map(|stage| {
        row(
            stage_id(stage),
            when(stage.start_ms, stage.duration_ms, stage.critical_ms > Millis::ZERO),
            vec![optional(stage.job), marked(stage.status, &stage.label)],
        )
    });
    page.table(Some("Timeline: stages"), Table::new(&["Stage", "Start", "Time", "When", "Job", "<What"], stages));
    let executors = costliest(&report.executors, |executor| executor.used_core_ms).into_iter().map(|executor| {
        let rest = vec![
            executor.cores.to_string(),
            number(executor.tasks),
            share(executor.utilization),
            executor.host.to_string(),
        ];
        row(executor.id.to_string(), when(executor.start_ms, executor.duration_ms, false), rest)
    });
    page.table(
        Some("Timeline: executors"),
        Table::new(&["Id", "Start", "Time", "When", "Cores", "Tasks", "Busy", "<Host"], executors),
    );
    let hosts = costliest(&report.hosts, |host| host.tasks).into_iter().map(|host| {
        row(
            number(host.executors),
            when(host.start_ms, host.duration_ms, false),
            vec![number(host.tasks), share(host.utilization), host.name.to_string()],
        )
    });
    page.table(
        Some("Timeline: hosts"),
        Table::new(&["Executors", "Start", "Time", "When", "Tasks", "Busy", "<Host"], hosts),
    );
}

fn sql(page: &mut Document, report: &Report) {
    let queries = report.queries.iter().filter(|query| !query.jobs.is_empty()).take(ROWS).map(|query| {
        [
            query.id.to_string(),
            query.duration_ms.to_string(),
            query.core_ms.to_string(),
            number(query.jobs.len() as u64),
            query.label.clone(),
        ]
    });
    page.table(Some("SQL queries by cost"), Table::new(&["Query", "Time", "Core time", "Jobs", "<What"], queries));
    if !report.streams.is_empty() {
        page.push(Block::Heading("Streaming queries".to_owned()));
        for stream in &report.streams {
            page.paragraph(super::summary::stream_health(stream));
        }
    }
}

pub(super) fn task_metrics(report: &Report) -> Table {
    let rows = report.task_metrics.iter().map(|metric| {
        let shown = |value| super::cells::metric(metric.unit, value);
        [metric.name.clone()]
            .into_iter()
            .chain([metric.sum, metric.min, metric.mean.round() as u64, metric.max].map(shown))
    });
    Table::new(&["<Metric", "Sum", "Min", "Mean", "Max"], rows)
}

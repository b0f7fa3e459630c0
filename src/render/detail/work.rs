//! A stage, a job and an executor.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Page;
use crate::analysis::root_cause;
use crate::render::cells::{marked, metric, optional, ratio, share, stage_id, status};
use crate::render::document::Block;
use crate::render::failure::event;
use crate::render::table::Table;
use crate::report::{ExecutorDetail, FailureSummary, JobDetail, SlowTask, StageDetail, StageSummary};
use crate::units::Bytes;
use crate::words::{count, list, number, percent};

const ROWS: usize = 15;
const TASKS: usize = 5;

impl Page {
    pub(super) fn stage(&mut self, detail: &StageDetail) {
        let (stage, tasks) = (&detail.summary, detail.summary.tasks);
        let owners =
            [stage.job.map(|job| format!("job {job}")), stage.place.query.map(|query| format!("query {query}"))];
        let time = format!("{} after {}, from {}", status(stage.status), stage.duration_ms, stage.start_ms);
        self.lead(
            format!("Stage {}: {}", stage_id(stage), stage.label),
            [time].into_iter().chain(owners.into_iter().flatten()).join(" | "),
        );
        let ends = [
            (tasks.succeeded, "succeeded"),
            (tasks.failed.saturating_sub(tasks.resubmitted), "failed"),
            (tasks.resubmitted, "had to run again"),
            (tasks.killed, "killed"),
            (tasks.unfinished, "never ended"),
            (tasks.speculative, "speculative"),
        ];
        let ends =
            ends.into_iter().filter(|&(tasks, _)| tasks > 0).map(|(tasks, end)| format!("{} {end}", number(tasks)));
        let totals = stage.totals;
        let data = [
            ("input", totals.input_bytes),
            ("shuffle read", totals.shuffle_read_bytes),
            ("shuffle write", totals.shuffle_write_bytes),
            ("output", totals.output_bytes),
            ("spill to disk", totals.disk_spill_bytes),
        ];
        let data = data
            .into_iter()
            .filter_map(|(name, size)| Some(format!("{name} {}", size.filter(|&size| size > Bytes::ZERO)?)));
        let work = format!(
            "{} of core time, {} of the run's; {} on the critical path",
            stage.core_ms,
            percent(stage.core_share),
            stage.critical_ms
        );
        self.facts([
            ("Call site", stage.place.call_site.clone()),
            ("Tasks", Some([format!("{} planned", number(tasks.planned))].into_iter().chain(ends).join(", "))),
            ("Work", Some(work)),
            ("Data", Some(data.collect_vec().join(", "))),
            ("Reads stage", Some(list(&stage.parents, 10))),
            ("Operations", detail.operators.is_empty().then(|| list(&detail.operations, 10))),
            ("Error", stage.error.as_deref().map(root_cause)),
        ]);
        let spreads = detail.metrics.iter().map(|spread| {
            let tasks = spread.tasks;
            let figures = [tasks.min, tasks.median, tasks.p75, tasks.p95, tasks.max];
            [spread.name.clone()].into_iter().chain(figures.map(|value| metric(spread.unit, value)))
        });
        self.document.table(None, Table::new(&["<For each task", "Min", "Median", "p75", "p95", "Max"], spreads));
        self.slowest_tasks(&stage.slowest_tasks);
        self.operators(&detail.operators, ROWS);
        self.failures(&detail.failures);
    }

    pub(super) fn job(&mut self, JobDetail { summary: job, attempts, failures }: &JobDetail) {
        let time = format!("{} after {}, from {}", status(job.status), job.duration_ms, job.start_ms);
        self.lead(
            format!("Job {}: {}", job.id, job.label),
            [time].into_iter().chain(job.query.map(|query| format!("query {query}"))).join(" | "),
        );
        self.facts([
            ("Work", Some(format!("{} of core time in {}", job.core_ms, count(job.stages.len() as u64, "stage")))),
            (
                "Skipped",
                (job.skipped_stages > 0)
                    .then(|| format!("{}, whose output was there", count(job.skipped_stages.into(), "stage"))),
            ),
            ("Job group", job.group.as_deref().map(str::to_owned)),
            ("Pool", job.pool.as_deref().map(str::to_owned)),
            ("Error", job.error.as_deref().map(root_cause)),
        ]);
        self.stages(attempts);
        self.failures(failures);
    }

    pub(super) fn executor(&mut self, detail: &ExecutorDetail) {
        let executor = &detail.summary;
        let life = format!(
            "{} | lived {}, from {}",
            count(executor.cores.into(), "core"),
            executor.duration_ms,
            executor.start_ms
        );
        self.lead(format!("Executor {} on {}", executor.id, executor.host), life);
        let peaks = detail
            .peak_memory
            .iter()
            .map(|(name, &bytes)| format!("{} {}", name.trim_end_matches("Memory"), Bytes(bytes)));
        self.facts([
            (
                "Tasks",
                Some(format!(
                    "{}, of which {} failed",
                    count(executor.tasks, "attempt"),
                    number(executor.failed_tasks)
                )),
            ),
            ("Busy", executor.utilization.map(|busy| format!("{} of its core time", percent(busy)))),
            ("Peak memory", Some(peaks.collect_vec().join(", "))),
            ("Removed", executor.removed_reason.as_deref().map(str::to_owned)),
            ("Excluded", executor.excluded.then(|| "Spark stopped using it after repeated failures".to_owned())),
        ]);
        let stages = detail.stages.iter().map(|stage| {
            let medians = [stage.median_ms, stage.stage_median_ms].map(optional);
            [stage.stage.to_string(), number(stage.tasks), stage.task_ms.to_string()]
                .into_iter()
                .chain(medians)
                .chain([stage.label.clone()])
        });
        self.table(
            None,
            Table::new(&["Stage", "Tasks", "Task time", "Median", "All executors", "<What"], stages),
            ROWS,
        );
        self.slowest_tasks(&detail.slowest_tasks);
        self.failures(&detail.failures);
    }

    /// The costliest first.
    pub(super) fn stages(&mut self, stages: &[StageSummary]) {
        let rows = stages.iter().sorted_by_key(|stage| Reverse(stage.core_ms)).map(|stage| {
            let (time, core) = (stage.duration_ms.to_string(), stage.core_ms.to_string());
            let what = marked(stage.status, &stage.label);
            [
                stage_id(stage),
                time,
                core,
                number(stage.tasks.planned),
                ratio(stage.task_skew),
                share(stage.gc_share),
                what,
            ]
        });
        self.table(None, Table::new(&["Stage", "Time", "Core time", "Tasks", "Skew", "GC", "<What"], rows), ROWS);
    }

    fn slowest_tasks(&mut self, tasks: &[SlowTask]) {
        let rows = tasks.iter().take(self.limit(TASKS)).map(|task| {
            let (id, time) = (task.id.to_string(), task.duration_ms.to_string());
            [id, task.executor.to_string(), time, optional(task.read_bytes), optional(task.gc_ms)]
        });
        self.document.table(None, Table::new(&["Slowest tasks", "Executor", "Time", "Read", "GC"], rows));
    }

    fn failures(&mut self, failures: &[FailureSummary]) {
        if !failures.is_empty() {
            self.document.push(Block::Heading("Failures".to_owned()));
            self.document.push(Block::Facts(failures.iter().take(self.limit(TASKS)).map(event).collect()));
            self.note_cut(failures.len(), TASKS);
        }
    }
}

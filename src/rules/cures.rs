//! The cure for a known failure, with the settings that fit this run.

use super::{Advice, Context, round_up_memory};
use crate::analysis::{Failure, FailureSource};
use crate::spark::failures::FailureCause;
use crate::spark::settings::{
    BROADCAST_TIMEOUT, DECOMMISSION, DECOMMISSION_CACHE, DECOMMISSION_SHUFFLE, DRIVER_MEMORY, KRYO_BUFFER,
    MAX_RESULT_SIZE, MAX_SPLIT_SIZE, MEMORY_OVERHEAD, NETWORK_TIMEOUT, OFF_HEAP_SIZE, PYTHON_MEMORY, SHUFFLE_SERVICE,
    STORAGE_DECOMMISSION,
};
use crate::spark::{Conf, Platform};
use crate::timeline::StageIndex;
use crate::units::Bytes;

/// Spark refuses 2 GiB.
const MAX_KRYO_BUFFER: Bytes = Bytes::mib(2047);
/// So many attempts that fail on one executor, and on no other, point at its machine.
const MIN_FAILURES_ON_ONE_EXECUTOR: u64 = 4;
/// Each holds all the values of a group in one row.
const GATHERING_FUNCTIONS: [&str; 3] = ["collect_list", "collect_set", "percentile"];

impl Context<'_> {
    /// `stages` are those that the failure struck.
    pub(super) fn cures(&self, failure: &Failure, stages: &[StageIndex]) -> Vec<Advice> {
        let stage = failure.stages.last().or(stages.last()).copied();
        let mut cures = self.cures_of(failure.cause(), failure, stage);
        let Some(other) = failure.reading.alternative else { return cures };
        cures.truncate(1);
        let condition = other.known().proof;
        cures.extend(self.cures_of(other, failure, stage).into_iter().next().map(|cure| match cure {
            Advice::Set(changes, _) | Advice::SetIf(changes, _) => Advice::SetIf(changes, condition.to_owned()),
            Advice::Edit(action, _) | Advice::Other(action) => Advice::other(format!("{action}, if {condition}")),
        }));
        cures
    }

    fn cures_of(&self, cause: FailureCause, failure: &Failure, stage: Option<StageIndex>) -> Vec<Advice> {
        let (run, memory) = (self.analysis.run, self.analysis.memory);
        let in_query = failure.query.map_or(self.conf(), |query| self.conf().in_session(&run.queries[query].settings));
        let conf = stage.map_or(in_query, |stage| run.conf_for(&run.stages[stage]));
        let doubled =
            |setting, effect| Advice::set([conf.change(setting, round_up_memory(conf.get(setting) * 2))], effect);
        let usual = cause.cure(conf.platform);
        let setting = match cause {
            FailureCause::Heap => return self.heap_cures(&conf, stage),
            FailureCause::ResultSize => return self.result_size_cures(&conf, stage),
            FailureCause::Exception => return vec![self.exception_cure(failure)],
            FailureCause::DriverHeap => doubled(&DRIVER_MEMORY, "the driver's heap holds it"),
            FailureCause::OffHeap if memory.off_heap > Bytes::ZERO => {
                doubled(&OFF_HEAP_SIZE, "there is room off the heap")
            }
            FailureCause::OffHeap => Some(Advice::other(format!("raise {}", OFF_HEAP_SIZE.name))),
            FailureCause::PythonMemory if memory.python > Bytes::ZERO => {
                doubled(&PYTHON_MEMORY, "Python may take more")
            }
            FailureCause::PythonMemory => self.more_overhead(true),
            FailureCause::ContainerMemory => {
                self.more_overhead(stage.is_some_and(|stage| self.analysis.runs_python(stage)))
            }
            FailureCause::Reclaimed => decommissioning(&conf),
            FailureCause::KryoBuffer => {
                let size = (conf.get(&KRYO_BUFFER) * 8).max(Bytes::mib(512)).min(MAX_KRYO_BUFFER);
                Advice::set([conf.change(&KRYO_BUFFER, size)], "the buffer holds it")
            }
            FailureCause::BroadcastTimeout => {
                let time = (conf.get(&BROADCAST_TIMEOUT) * 4).max(conf.default(&BROADCAST_TIMEOUT));
                Advice::set([conf.change(&BROADCAST_TIMEOUT, time)], "the small side has time to finish")
            }
            FailureCause::HeartbeatTimeout => {
                let time = (conf.get(&NETWORK_TIMEOUT) * 4).max(conf.default(&NETWORK_TIMEOUT));
                Advice::set([conf.change(&NETWORK_TIMEOUT, time)], "a long pause is not taken for a loss")
            }
            FailureCause::ExecutorLost => failure.executors.first().map(|&executor| {
                let executor = &run.executors[executor];
                Advice::other(format!("read the log of executor {} on {}", executor.id, executor.host))
            }),
            _ => None,
        };
        let usual = (cause != FailureCause::ExecutorLost || setting.is_none()).then(|| Advice::other(usual));
        setting.into_iter().chain(usual).collect()
    }

    fn heap_cures(&self, conf: &Conf, stage: Option<StageIndex>) -> Vec<Advice> {
        let (analysis, run) = (self.analysis, self.analysis.run);
        let more_heap = self.raise_heap(analysis.memory.heap * 2, "the heap holds it");
        let Some(position) = stage else { return vec![more_heap] };
        let (stage, totals) = (&run.stages[position], &analysis.stages[position].totals);
        // A stage without a finished task has no metrics that tie it to its operators.
        let aggregates = stage.operations.iter().any(|name| name.contains("Aggregate"));
        let plan = run.query_of(stage).filter(|_| aggregates).map_or(&[][..], |query| &query.plan);
        let gathering = GATHERING_FUNCTIONS
            .into_iter()
            .find(|name| plan.iter().any(|operator| operator.description.contains(&format!("{name}("))));
        if let Some(function) = gathering {
            let action = format!(
                "avoid {function}, which holds all values of a key in one row: group by more columns, or keep the rows apart"
            );
            return vec![Advice::edit(action), more_heap];
        }
        let less_data = if stage.has_rdd("FileScanRDD") && stage.parents.is_empty() {
            let split = (conf.get(&MAX_SPLIT_SIZE).scaled(0.25)).max(Bytes::mib(1));
            Advice::set_if([conf.change(&MAX_SPLIT_SIZE, split)], "a task's memory grows with the rows that it reads")
        } else if totals.shuffle_read > Bytes::ZERO && run.query_of(stage).is_some() && !stage.is_coalesced() {
            let partitions = conf.shuffle_partitions().saturating_mul(4);
            Advice::set_if([conf.change(conf.shuffle_partitions_setting(), partitions)], "no single key is the cause")
        } else {
            None
        };
        vec![more_heap, less_data.unwrap_or_else(|| Advice::edit(FailureCause::Heap.cure(conf.platform)))]
    }

    pub(super) fn result_size_cures(&self, conf: &Conf, stage: Option<StageIndex>) -> Vec<Advice> {
        let higher = conf.change(&MAX_RESULT_SIZE, round_up_memory(conf.get(&MAX_RESULT_SIZE) * 2));
        if stage.is_some_and(|stage| self.analysis.stages[stage].totals.shuffle_write > Bytes::ZERO) {
            let fewer =
                Advice::edit("use fewer tasks: nothing is collected, but each reports its output to the driver");
            return Advice::set([higher], "the tasks' reports fit").into_iter().chain([fewer]).collect();
        }
        let less = Advice::edit(FailureCause::ResultSize.cure(conf.platform));
        [less].into_iter().chain(Advice::set_if([higher], "the driver's heap can hold it")).collect()
    }

    fn exception_cure(&self, failure: &Failure) -> Advice {
        let run = self.analysis.run;
        let is_on_one_executor = failure.executors.len() == 1
            && failure.count >= MIN_FAILURES_ON_ONE_EXECUTOR
            && run.workers().count() > 1
            && !failure.is_fatal;
        let code = failure.trace.as_ref().and_then(|trace| trace.code.as_ref());
        match (failure.executors.first().map(|&executor| &run.executors[executor]), code) {
            (Some(executor), _) if is_on_one_executor => Advice::other(format!(
                "look at {}: every one of them ran on its executor {}",
                executor.host, executor.id
            )),
            (_, Some(code)) if failure.is_fatal || failure.source != FailureSource::Tasks => {
                Advice::other(format!("fix the code at {}, or the data that it rejects", code.place))
            }
            _ if failure.source != FailureSource::Tasks => Advice::other("fix that exception"),
            _ => Advice::other(FailureCause::Exception.cure(run.application.platform)),
        }
    }

    fn more_overhead(&self, runs_python: bool) -> Option<Advice> {
        let memory = self.analysis.memory;
        let (share, user) = if runs_python { (0.4, "Python workers live") } else { (0.2, "native memory lives") };
        let overhead = round_up_memory((memory.overhead * 2).max(memory.heap.scaled(share)));
        Advice::set(
            [self.conf().change(&MEMORY_OVERHEAD, overhead)],
            &format!("there is room outside the heap, where {user}"),
        )
    }
}

fn decommissioning(conf: &Conf) -> Option<Advice> {
    // YARN does not ask executors to decommission where its shuffle service keeps their files.
    if matches!(conf.platform, Platform::Yarn | Platform::Emr | Platform::Dataproc) && conf.get(&SHUFFLE_SERVICE) {
        return None;
    }
    let switches = [&DECOMMISSION, &STORAGE_DECOMMISSION, &DECOMMISSION_SHUFFLE, &DECOMMISSION_CACHE];
    Advice::set(switches.map(|switch| conf.change(switch, true)), "shuffle data moves before a node goes")
}

//! What the simulator keeps of another run of the same job.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Size;
use crate::analysis::{Analysis, Operation};
use crate::timeline::{PerStage, StageIndex};
use crate::units::{Bytes, Millis};

/// Equal for the same stage in two runs: what it does, and how many such stages came before it.
pub(super) type StageKey = (u64, u32);

#[derive(Clone, Debug)]
pub struct PastRun {
    pub name: String,
    pub(super) size: Size,
    pub(super) heap: Bytes,
    pub(super) input: Bytes,
    pub(super) wall: Millis,
    /// Each stage's task time and task count.
    pub(super) stages: FxHashMap<StageKey, (Millis, u32)>,
    pub(super) is_whole: bool,
    pub peak_heap: Option<Bytes>,
    pub peak_python: Option<Bytes>,
}

impl PastRun {
    pub fn new(name: String, analysis: &Analysis) -> Self {
        let (run, accounts) = (analysis.run, &analysis.accounts);
        let stages = stage_keys(analysis).into_iter().zip(run.stages.iter().zip(&analysis.stages));
        Self {
            name,
            size: Size { executors: accounts.peak_executors, cores: accounts.cores_per_executor },
            heap: analysis.memory.heap,
            input: input_of(analysis),
            wall: analysis.wall(),
            stages: stages.map(|(key, (stage, stats))| (key, (stats.task_time, stage.planned_tasks))).collect(),
            is_whole: run.is_whole_success() && !run.damage.weakens_figures() && accounts.used > Millis::ZERO,
            peak_heap: analysis.memory.peak_heap,
            peak_python: analysis.memory.peak_python,
        }
    }
}

pub(super) fn stage_keys(analysis: &Analysis) -> PerStage<StageKey> {
    let mut seen = FxHashMap::<u64, u32>::default();
    let key = |index: StageIndex| {
        // A call site's line moves with any edit, and a table's folder may be named after the day.
        let words = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let Operation { kind, subject } = match analysis.place(index).operation {
            Some(operation) if !analysis.stages[index].operators.is_empty() => operation,
            _ => Operation::new(crate::analysis::OperationKind::Other, Some(&analysis.run.stages[index].name)),
        };
        let work = FxBuildHasher.hash_one((kind, subject.as_deref().map(words)));
        let count = seen.entry(work).or_default();
        *count += 1;
        (work, *count)
    };
    analysis.run.stages.keys().map(key).collect()
}

/// The size of the job's input. Reading it again because a cache did not fit adds nothing.
pub(super) fn input_of(analysis: &Analysis) -> Bytes {
    let of_stage = |index: StageIndex| {
        let files: Bytes = analysis.operators(index).filter_map(|scan| Some(scan.files_read()?.1)).sum();
        if files > Bytes::ZERO { files } else { analysis.stages[index].totals.input }
    };
    analysis.run.stages.keys().filter(|stage| !analysis.caches.reads.contains_key(stage)).map(of_stage).sum()
}

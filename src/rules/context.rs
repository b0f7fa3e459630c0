//! What a rule looks at, and what it hands back.

use super::{FindingKind, Rule, RuleSettings, StageView, Threshold};
use crate::analysis::{Analysis, Failure, Place};
use crate::simulation::{Change, Estimate, TaskChange};
use crate::timeline::{Outcome, StageIndex};
use crate::units::{Bytes, Millis};

pub(super) struct Context<'a> {
    pub analysis: &'a Analysis<'a>,
    pub rule: &'static Rule,
    pub settings: &'a RuleSettings,
    /// The fewest executors that keep the run's time, if the log can support such advice.
    pub smaller: Option<(u32, Estimate)>,
}

/// A possible finding, before it is merged with its repeats and priced.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub kind: FindingKind,
    pub place: Place,
    /// Candidates with one cause become one finding. Without this, their place tells.
    pub cause: Option<String>,
    /// The stages that it is about: positions in the run.
    pub stages: Vec<StageIndex>,
    /// No other rule may blame these stages once this one has.
    pub explains_stages: bool,
    /// Worth naming even if its fix saves no time today, since it would on another cluster.
    pub notable_off_path: bool,
    /// A noun phrase that can open the verdict.
    pub title: String,
    pub evidence: String,
    pub advice: String,
    pub conf: Vec<String>,
    pub saving: Saving,
}

#[derive(Clone, Default)]
pub(super) enum Saving {
    /// Replay with these changes. The time is a cheap bound on what that can save.
    Replay(Vec<Change>, Millis),
    /// The same time at a lower cost: so much allocated core time less.
    CoreTime(Millis),
    /// No time and no cores, but this share of the memory that is paid for.
    Memory(f64),
    #[default]
    Unknown,
}

impl<'a> Context<'a> {
    pub fn threshold(&self, threshold: &Threshold) -> f64 {
        self.settings.threshold(self.rule, threshold)
    }

    pub fn stage(&self, position: StageIndex) -> StageView<'a> {
        let analysis = self.analysis;
        StageView { analysis, position, stage: &analysis.run.stages[position], stats: &analysis.stages[position] }
    }

    /// What `check` makes of each stage in which a task succeeded.
    pub fn each_stage(&self, check: impl Fn(StageView<'a>) -> Option<Candidate>) -> Vec<Candidate> {
        let stages = self.analysis.stages.keys().map(|position| self.stage(position));
        stages.filter(|view| view.stats.succeeded > 0).filter_map(check).collect()
    }

    /// A candidate for a group of failed attempts. It is fatal if they ended the application.
    pub fn about_failure(&self, failure: &Failure) -> Candidate {
        let run = self.analysis.run;
        let fatal_stage =
            run.fatal_job().and_then(|job| job.stages.iter().rfind(|&&stage| run.stages[stage].error.is_some()));
        let last_cause = |stage: &StageIndex| {
            let in_stage = self.analysis.failures.iter().filter(|other| other.stages.contains(stage));
            in_stage.max_by_key(|other| other.last_seen).is_some_and(|last| std::ptr::eq(last, failure))
        };
        let fatal_stage = fatal_stage.copied().filter(last_cause);
        let stages: Vec<_> = failure.stages.iter().copied().collect();
        let changes = vec![Change::Tasks(stages.clone(), TaskChange::NoFailures)];
        Candidate {
            kind: if fatal_stage.is_some() { FindingKind::Fatal } else { FindingKind::Risk },
            place: self.analysis.place(fatal_stage.unwrap_or(stages[0])),
            cause: Some(failure.cause.clone()),
            stages,
            saving: if run.outcome() == Outcome::Failed {
                Saving::Unknown
            } else {
                Saving::Replay(changes, failure.lost_time)
            },
            ..Candidate::default()
        }
    }

    /// The setting that sizes the heap which tasks run in.
    pub fn heap_setting(&self) -> &'static str {
        if self.analysis.run.is_local() { "spark.driver.memory" } else { "spark.executor.memory" }
    }

    /// "raise spark.executor.memory from 4g to 6g", and the setting for it.
    pub fn raise_heap(&self, factor: f64) -> (String, String) {
        let (name, heap) = (self.heap_setting(), self.analysis.memory.heap);
        let raised = spark_size(round_up_memory(heap.scaled(factor)));
        (format!("raise {name} from {} to {raised}", spark_size(heap)), format!("{name}={raised}"))
    }
}

/// A size as Spark's settings take it.
pub(super) fn spark_size(size: Bytes) -> String {
    match size.0 >> 20 {
        0 => format!("{}k", size.0 >> 10),
        mib if mib % 1024 == 0 => format!("{}g", mib / 1024),
        mib => format!("{mib}m"),
    }
}

pub(super) fn round_up_memory(size: Bytes) -> Bytes {
    let step = if size < Bytes::gib(2) { Bytes::mib(512) } else { Bytes::gib(1) };
    step * size.0.div_ceil(step.0)
}

impl Place {
    /// "in stage 14, join on customer_id at Orders.scala:88".
    pub(super) fn phrase(&self) -> String {
        match (self.stage, self.query) {
            (Some(stage), _) => format!("in stage {stage} ({})", self.short_label()),
            (None, Some(query)) => format!("in query {query} ({})", self.short_label()),
            (None, None) => format!("in {}", self.short_label()),
        }
    }
}

//! What a rule looks at, and what it hands back.

use super::{Advice, FindingKind, Inputs, Language, Rule, RuleSettings, StageView, Threshold};
use crate::analysis::driver::NodeIndex;
use crate::analysis::{Analysis, Memory, Place};
use crate::simulation::{Change, TaskChange};
use crate::spark::Conf;
use crate::timeline::StageIndex;
use crate::units::{Bytes, Millis};

pub(super) struct Context<'a> {
    pub analysis: &'a Analysis<'a>,
    pub inputs: &'a Inputs<'a>,
    pub language: Language,
    pub rule: &'static Rule,
    pub settings: &'a RuleSettings,
}

/// A possible finding, before it is merged with its repeats and priced.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub kind: FindingKind,
    pub place: Place,
    pub cause: Cause,
    /// The stages that it is about.
    pub stages: Vec<StageIndex>,
    /// No other rule may blame these stages once this one has.
    pub explains_stages: bool,
    /// `driver-bound` leaves out the pauses before these nodes.
    pub explained_pauses: Vec<NodeIndex>,
    /// Worth naming even if its fix saves no time today, since it would on another cluster.
    pub notable_off_path: bool,
    /// A noun phrase that can open the verdict.
    pub title: String,
    pub evidence: String,
    /// The first is the one that is priced. The others are alternatives.
    pub advice: Vec<Advice>,
    pub saving: Saving,
    /// The heap that the first advice gives each executor, where no setting says so.
    pub heap: Option<Bytes>,
}

/// A rule's candidates with the same cause become one finding.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    /// Their place in the code tells.
    #[default]
    Place,
    /// One fix serves all of them.
    Shared,
    Named(String),
}

#[derive(Clone, Default)]
pub(super) enum Saving {
    /// Replay with these changes or, if the first advice is a setting that `tune` may ship, with all that it does.
    /// `bound` is a cheap limit on what that can save.
    Replay { changes: Vec<Change>, bound: Millis, spread: Spread },
    /// The same time at a lower cost: so much allocated core time less.
    CoreTime(Millis),
    /// No time and no cores, but this share of the memory that is paid for.
    Memory(f64),
    #[default]
    Unknown,
}

/// The least and the most that a fix may save, as multiples of its estimate.
#[derive(Clone, Copy)]
pub(super) struct Spread(pub f64, pub f64);

impl Spread {
    /// The log times the very work that goes away.
    pub const MEASURED: Self = Self(0.82, 1.12);
    /// The work that goes away is a part of a stage, worked out from its rows.
    pub const MODELLED: Self = Self(0.7, 1.3);
    /// It also depends on what the new code costs.
    pub const ROUGH: Self = Self(0.5, 1.35);
    /// The log cannot show that the fix will take hold.
    pub const UNSURE: Self = Self(0.0, 1.1);
}

impl<'a> Context<'a> {
    pub fn threshold(&self, threshold: &Threshold) -> f64 {
        self.settings.threshold(self.rule, threshold)
    }

    /// The settings that the application started with.
    pub fn conf(&self) -> Conf<'a> {
        self.analysis.run.conf()
    }

    pub fn stage(&self, position: StageIndex) -> StageView<'a> {
        StageView::new(self.analysis, position)
    }

    /// The stages in which a task succeeded.
    pub fn stages(&self) -> impl Iterator<Item = StageView<'a>> + Clone + use<'a> {
        StageView::all(self.analysis)
    }

    pub fn each_stage(&self, check: impl Fn(StageView<'a>) -> Option<Candidate>) -> Vec<Candidate> {
        self.stages().filter_map(check).collect()
    }

    /// A saving that is priced by replaying changes to some stages, and cannot exceed their time.
    pub fn replayed(&self, changes: Vec<Change>, spread: Spread) -> Saving {
        let length = |stage: &StageIndex| self.analysis.run.stages[*stage].span.length();
        let of_change = |change: &Change| match change {
            Change::Tasks(_, TaskChange::Add(_)) | Change::NoTriggers | Change::NoColdStart => Millis::ZERO,
            Change::Tasks(stages, _) => stages.iter().map(length).sum(),
            Change::Merge { from, .. } => length(from),
            Change::Driver(pauses) => pauses.iter().map(|&(_, time)| time).sum(),
        };
        Saving::Replay { bound: changes.iter().map(of_change).sum(), changes, spread }
    }

    /// Advice to give each executor at least this heap: a setting, or a worker type where the platform has those.
    pub fn raise_heap(&self, heap: Bytes, effect: &str) -> Advice {
        let heap = round_up_memory(heap);
        let change = self.conf().change(Memory::heap_setting(self.analysis.run), heap);
        Advice::set([change], effect).unwrap_or_else(|| {
            Advice::other(format!("use a worker type with more memory (a heap of {heap}), so that {effect}"))
        })
    }
}

pub(crate) fn round_up_memory(size: Bytes) -> Bytes {
    let step = if size < Bytes::gib(2) { Bytes::mib(512) } else { Bytes::gib(1) };
    step * size.0.div_ceil(step.0)
}

impl Place {
    /// "in stage 14 (join on customer_id at Orders.scala:88)".
    pub(super) fn phrase(&self) -> String {
        match (self.stage, self.query) {
            (Some(stage), _) => format!("in stage {stage} ({})", self.short_label()),
            (None, Some(query)) => format!("in query {query} ({})", self.short_label()),
            (None, None) => format!("in {}", self.short_label()),
        }
    }
}

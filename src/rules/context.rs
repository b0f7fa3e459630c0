//! What a rule looks at, and what it hands back.

use super::{FindingKind, Rule, RuleSettings, Threshold};
use crate::analysis::{Analysis, Place, StageStats};
use crate::simulation::{Change, Estimate, TaskChange};
use crate::timeline::{Run, Stage};
use crate::units::Millis;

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
    /// The stages that it is about: positions in the run.
    pub stages: Vec<usize>,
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

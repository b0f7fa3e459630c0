//! What to do about a finding. Programs use the typed form; sentences are made from it last.

use itertools::Itertools;

use super::Example;
use crate::spark::SettingChange;
use crate::words::list;

#[derive(Clone, Debug)]
pub(super) enum Advice {
    /// Settings that `tune` may ship, with what they do as a clause.
    Set(Vec<SettingChange>, String),
    /// Settings that only the job's owner can decide on, with the condition as a clause.
    SetIf(Vec<SettingChange>, String),
    /// A change to the job's code or data.
    Edit(String, Option<Example>),
    /// Anything else, such as a log to read or a machine to replace.
    Other(String),
}

impl Advice {
    /// `None` if none of the changes is left to make.
    pub fn set(changes: impl IntoIterator<Item = Option<SettingChange>>, effect: &str) -> Option<Self> {
        let changes = changes.into_iter().flatten().collect_vec();
        (!changes.is_empty()).then(|| Self::Set(changes, effect.to_owned()))
    }

    pub fn set_if(changes: impl IntoIterator<Item = Option<SettingChange>>, condition: &str) -> Option<Self> {
        let changes = changes.into_iter().flatten().collect_vec();
        (!changes.is_empty()).then(|| Self::SetIf(changes, condition.to_owned()))
    }

    pub fn edit(action: impl Into<String>) -> Self {
        Self::Edit(action.into(), None)
    }

    pub fn other(action: impl Into<String>) -> Self {
        Self::Other(action.into())
    }

    pub fn settings(&self) -> &[SettingChange] {
        match self {
            Self::Set(changes, _) | Self::SetIf(changes, _) => changes,
            Self::Edit(..) | Self::Other(_) => &[],
        }
    }

    /// A `--conf` cannot carry it out.
    pub fn needs_code(&self) -> bool {
        matches!(self, Self::Edit(..)) || self.settings().iter().any(|change| change.is_in_code)
    }

    fn clause(&self) -> String {
        let set = || {
            let (in_code, free): (Vec<_>, Vec<_>) = self.settings().iter().partition(|change| change.is_in_code);
            let free = (!free.is_empty()).then(|| format!("set {}", list(free, usize::MAX)));
            let in_code = (!in_code.is_empty())
                .then(|| format!("change the job's own spark.conf.set to {}", list(in_code, usize::MAX)));
            free.into_iter().chain(in_code).join(", and ")
        };
        match self {
            Self::Set(_, effect) => format!("{}, so that {effect}", set()),
            Self::SetIf(_, condition) => format!("{}, if {condition}", set()),
            Self::Edit(action, _) | Self::Other(action) => action.clone(),
        }
    }

    /// The first advice and its alternatives, to follow "Try:".
    pub fn sentences(all: &[Self]) -> String {
        all.iter().map(Self::clause).join(". Or ") + "."
    }
}

//! What every call that reads logs is told.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::load::{self, Progress};
use crate::timeline::Scope;

/// Which part of a log to read, and whether to hide its names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The attempt to take where a location holds several; by default the last.
    pub attempt: Option<String>,
    /// The jobs to keep; by default all.
    pub scope: Scope,
    /// Replaces user, host, table, column and path names, SQL text and exception messages.
    pub redact: bool,
}

impl ReadOptions {
    pub(crate) fn loading<'a>(&self, progress: &'a dyn Progress) -> load::Options<'a> {
        load::Options { attempt: self.attempt.clone(), scope: self.scope.clone(), progress, ..Default::default() }
    }
}

/// A [`Progress`] that another thread can use to stop the work. Its clones are one token.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// Makes the calls that were given this token end soon, with [`Error::is_cancelled`](super::Error::is_cancelled).
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

impl Progress for CancelToken {
    fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

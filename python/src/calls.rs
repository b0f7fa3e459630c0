//! Runs a call to the library without the GIL, and turns its error into an exception.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use emberlens::load::LoadError;
use emberlens::{CancelToken, Error};
use pyo3::import_exception;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

import_exception!(emberlens.errors, EmberlensError);
import_exception!(emberlens.errors, InvalidRequestError);
import_exception!(emberlens.errors, LogNotFoundError);

/// How soon Ctrl-C is noticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// On Ctrl-C this returns at once, and the work stops at its next step.
///
/// Each call has threads of its own. A pool that outlived it would hang a process that Python forks later.
pub fn work<T: Send + 'static>(
    py: Python,
    is_redacted: bool,
    call: impl FnOnce(&CancelToken) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).panic_handler(drop).build().map_err(failure)?;
    let (token, (sender, receiver)) = (CancelToken::default(), mpsc::channel());
    let (own_token, receiver) = (token.clone(), Mutex::new(receiver));
    pool.spawn(move || drop(sender.send(call(&own_token))));
    loop {
        match py.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(SIGNAL_INTERVAL)) {
            Ok(result) => return result.map_err(|error| exception(&error, is_redacted)),
            Err(RecvTimeoutError::Disconnected) => return Err(failure("emberlens failed on this log")),
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| token.cancel())?,
        }
    }
}

fn exception(error: &Error, is_redacted: bool) -> PyErr {
    let message = if is_redacted { error.redacted_message() } else { error.message() };
    match error {
        Error::Load(LoadError::Missing(_) | LoadError::NoLogs { .. }) => LogNotFoundError::new_err(message),
        Error::Request(_) | Error::Question(_) => InvalidRequestError::new_err(message),
        _ => EmberlensError::new_err(message),
    }
}

pub fn failure(problem: impl ToString) -> PyErr {
    EmberlensError::new_err(problem.to_string())
}

/// The keyword arguments of a call come as one JSON object, from which each kind of arguments takes its own.
pub fn arguments<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    // Read in two steps, the error has no line and column, which would mean nothing to the caller.
    let value: serde_json::Value = serde_json::from_str(json).map_err(failure)?;
    serde_json::from_value(value).map_err(|error| InvalidRequestError::new_err(error.to_string()))
}

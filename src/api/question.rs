//! The bounds of a question to the simulator that hold for any log.

use super::RequestError;
use super::TuneRequest;
use crate::report::Goal;
use crate::report::{Amount, FixKind, MAX_PARTITIONS, Question};
use crate::simulation::MAX_EXECUTORS;
use crate::units::{Bytes, Millis};
use crate::words::number;

/// Spark refuses to start an executor with less than one and a half times the 300 MiB that it reserves.
pub(super) const MIN_HEAP: Bytes = Bytes::mib(450);
/// No log says anything of a job on more or less data than this.
const DATA: std::ops::RangeInclusive<f64> = 0.01..=100.0;
/// Far more than any machine has.
const MAX_CORES: u32 = u16::MAX as u32;

pub(super) fn validate(question: &Question) -> Result<(), RequestError> {
    let allocation = question.allocation;
    within("the cores of an executor", question.cores, 1, MAX_CORES)?;
    within("the executors that dynamic allocation keeps", allocation.min_executors, 0, MAX_EXECUTORS)?;
    within("the executors that dynamic allocation starts with", allocation.initial_executors, 0, MAX_EXECUTORS)?;
    require(question.heap.is_none_or(|heap| heap >= MIN_HEAP), "Spark needs a heap of at least 450m")?;
    require(question.deadline != Some(Millis::ZERO), "the deadline must be longer than zero")?;
    validate_data(question.data)?;
    for &(first, last, _) in &question.executors {
        let is_zero = |amount| matches!(amount, Amount::Count(0) | Amount::Percent(0));
        require(!is_zero(first) && !is_zero(last), "a size must be more than zero")?;
        if let (Amount::Count(first), Amount::Count(last)) | (Amount::Percent(first), Amount::Percent(last)) =
            (first, last)
        {
            require(first <= last, "a range goes from the smaller to the larger")?;
        }
    }
    for fix in &question.fixes {
        match fix.kind {
            FixKind::Partitions(count) => within("the partitions of a stage", Some(count), 1, MAX_PARTITIONS)?,
            FixKind::Driver => require(fix.stages.is_empty(), "the driver's work belongs to no stage")?,
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn validate_tuning(request: &TuneRequest) -> Result<(), RequestError> {
    require(request.goal != Goal::Deadline(Millis::ZERO), "the deadline must be longer than zero")?;
    let is_a_part = !matches!(request.goal, Goal::Save(share) if !(share > 0.0 && share < 1.0));
    require(is_a_part, "the saving must be more than 0% and less than 100%")?;
    validate_data(request.data)
}

fn validate_data(data: Option<f64>) -> Result<(), RequestError> {
    require(data.is_none_or(|data| DATA.contains(&data)), "the data must be between 0.01 and 100 times the recorded")
}

fn within(what: &str, value: Option<u32>, least: u32, most: u32) -> Result<(), RequestError> {
    let holds = value.is_none_or(|value| (least..=most).contains(&value));
    require(holds, &format!("{what} must be between {least} and {}", number(most.into())))
}

fn require(holds: bool, problem: &str) -> Result<(), RequestError> {
    if holds { Ok(()) } else { Err(RequestError::Invalid(problem.to_owned())) }
}

//! Reading logs, the report, the simulator and the rules, mostly through the binary.

#[path = "../common/mod.rs"]
mod common;

mod advice;
mod archives;
mod damage;
mod docs;
mod examples;
mod failures;
mod findings;
mod fleet_savings;
mod hostile;
mod limits;
mod money;
mod output;
mod reading;
mod real_logs;
mod scaling;
mod secrets;
mod show;
mod simulation;
mod sparklens;
mod synthetic;
mod timeline;
mod tune;

use common::seeded;

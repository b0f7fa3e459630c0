//! The settings that give a cluster on each platform.

use crate::analysis::Memory;
use crate::simulation::{Simulator, Size};
use crate::spark::settings::{
    DEFAULT_PARALLELISM, EXECUTOR_CORES, EXECUTOR_INSTANCES, MASTER, MAX_CORES, MAX_EXECUTORS,
};
use crate::spark::{Conf, Platform, SettingChange};
use crate::units::Bytes;

/// The changes that turn the recorded cluster into this one. None for the size where the platform sets it by workers.
pub fn size_settings(simulator: &Simulator, size: Size, heap: Option<Bytes>, is_dynamic: bool) -> Vec<SettingChange> {
    let (run, accounts, conf) = (simulator.analysis.run, &simulator.analysis.accounts, simulator.analysis.run.conf());
    let (executors, cores) = (u64::from(size.executors), size.cores.or(accounts.cores_per_executor).unwrap_or(1));
    let (is_resized, is_reshaped) =
        (size.executors != accounts.peak_executors, Some(cores) != accounts.cores_per_executor);
    let all_cores = executors * u64::from(cores);
    let mut changes = Vec::new();
    match run.application.platform {
        Platform::Local if is_reshaped => changes.push(conf.change(&MASTER, format!("local[{cores}]"))),
        _ if is_dynamic && is_resized => {
            changes.push(conf.change(&MAX_EXECUTORS, executors));
            let too_high = Conf::EXECUTOR_FLOORS.into_iter().filter(|floor| conf.get(floor) > executors);
            changes.extend(too_high.map(|floor| conf.change(floor, executors)));
        }
        Platform::Standalone if !is_dynamic && (is_resized || is_reshaped) => {
            changes.push(conf.change(&MAX_CORES, all_cores))
        }
        _ if is_resized => changes.push(conf.change(&EXECUTOR_INSTANCES, executors)),
        _ => {}
    }
    if is_reshaped {
        changes.push(conf.change(&EXECUTOR_CORES, cores.into()));
    }
    if simulator.follows_parallelism() {
        changes.push(conf.change(&DEFAULT_PARALLELISM, all_cores));
    }
    changes.extend(heap.map(|heap| conf.change(Memory::heap_setting(run), heap)));
    changes.into_iter().flatten().collect()
}

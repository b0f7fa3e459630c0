//! Everything that a set of settings does to a run. A finding's setting and `tune` are both priced with it, so a
//! setting that helps one stage and hurts another counts for both.

use super::StageView;
use super::joins::ShuffledJoin;
use super::switches::{Cost, SWITCHES};
use crate::analysis::{Analysis, Memory};
use crate::simulation::{AllocationOverrides, Change, TaskChange, WhatIf};
use crate::spark::SettingChange;
use crate::spark::settings::{
    DYNAMIC_ALLOCATION, IDLE_TIMEOUT, INITIAL_EXECUTORS, LOCALITY_WAIT, SHUFFLE_TRACKING_TIMEOUT,
};
use crate::units::Millis;

/// A healthy executor spends this share of its time on garbage collection.
pub(super) const HEALTHY_GC_SHARE: f64 = 0.03;

/// The run under these settings.
pub fn effects_of(analysis: &Analysis, settings: &[SettingChange]) -> WhatIf {
    let mut changes = Vec::new();
    for join in ShuffledJoin::all(analysis) {
        let conf = join.0.stage.conf().with(settings);
        changes.extend(join.broadcast_under(&conf).or_else(|| join.split_under(&conf)).unwrap_or_default());
    }
    let is_changed = |name: &str| settings.iter().any(|change| change.definition.name == name);
    for switch in SWITCHES.iter().filter(|switch| is_changed(switch.setting.name)) {
        let is_turned_on = |view: &StageView| switch.is_off(*view) && view.conf().with(settings).get(switch.setting);
        if let Cost::Known(cost) = switch.cost {
            changes.extend(StageView::all(analysis).filter(is_turned_on).map(|view| view.cut(cost(view))));
        }
    }

    let (before, after) = (analysis.run.conf(), analysis.run.conf().with(settings));
    if after.get(&LOCALITY_WAIT) < before.get(&LOCALITY_WAIT) {
        let waiting = StageView::all(analysis).filter(StageView::may_wait_for_locality);
        changes.push(Change::Tasks(waiting.map(|view| view.position).collect(), TaskChange::NoLaunchWaits));
    }
    let heap = Some(after.get(Memory::heap_setting(analysis.run))).filter(|&heap| heap != analysis.memory.heap);
    if let Some(growth) = heap.map(|heap| heap.share_of(analysis.memory.heap)).filter(|&growth| growth > 1.0) {
        changes.extend(StageView::all(analysis).filter_map(|view| less_gc(view, growth)));
    }

    let mut allocation = AllocationOverrides::default();
    if is_changed(INITIAL_EXECUTORS.name) {
        allocation.initial_executors = after.get(&INITIAL_EXECUTORS).try_into().ok();
    }
    if is_changed(IDLE_TIMEOUT.name) || is_changed(DYNAMIC_ALLOCATION.name) {
        allocation.idle_timeout = Some(after.get(&IDLE_TIMEOUT));
        allocation.releases_shuffle = after.get(&SHUFFLE_TRACKING_TIMEOUT) > Millis::ZERO;
    }
    if is_changed(DYNAMIC_ALLOCATION.name) {
        allocation.initial_executors = Some(analysis.accounts.peak_executors);
    }
    WhatIf { changes, settings: settings.to_vec(), allocation, heap, data: None }
}

/// The collector runs whenever the free part of the heap is full, and that part grows faster than the heap.
fn less_gc(view: StageView, growth: f64) -> Option<Change> {
    let share = view.stats.share(view.stats.totals.gc).filter(|&share| share > HEALTHY_GC_SHARE)?;
    let left = HEALTHY_GC_SHARE + (share - HEALTHY_GC_SHARE) / growth.powi(2);
    Some(view.change(TaskChange::LimitGc(left)))
}

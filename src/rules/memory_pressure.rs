//! The driver's heap or an executor's container is nearly full.

use super::round_up_memory;
use super::{Advice, Candidate, Cause, Context, FindingKind, Rule, Threshold};
use crate::spark::Setting;
use crate::spark::settings::{DRIVER_MEMORY, MEMORY_OVERHEAD};
use crate::timeline::Peak;
use crate::units::Bytes;

pub(super) static RULE: Rule = Rule {
    id: "memory-pressure",
    summary: "The driver's heap or an executor's container is nearly full.",
    meaning: "A little more data would end the run. An executor's heap alone is not judged this way, since a full \
        heap is mostly garbage: `gc` reports it when that hurts. A container's total needs \
        `spark.executor.processTreeMetrics.enabled`.",
    fix: "For the driver, collect and broadcast less, or raise `spark.driver.memory`. For a container, raise \
        `spark.executor.memoryOverhead`.",
    pricing: "Not priced. It is a risk, so it always shows.",
    tried: None,
    thresholds: &[MIN_USED_SHARE],
    check,
};

const MIN_USED_SHARE: Threshold =
    Threshold { name: "min-used-share", default: 0.95, meaning: "The peak must reach this share of the limit." };

fn check(context: &Context) -> Vec<Candidate> {
    let (run, memory) = (context.analysis.run, context.analysis.memory);
    let processes = [Peak::ProcessTreeJVMRSSMemory, Peak::ProcessTreePythonRSSMemory];
    let resident = run
        .workers()
        .map(|(_, executor)| processes.iter().filter_map(|&peak| executor.peaks.bytes(peak)).sum::<Bytes>())
        .max();
    // A container that lived on above its limit has a limit other than the one that the settings suggest.
    let is_enforced = |&peak: &Bytes| memory.overhead > Bytes::ZERO && peak <= memory.container();
    let limits = [
        (
            "driver heap",
            memory.peak_driver_heap.filter(|_| !run.is_local()),
            memory.driver_heap,
            &DRIVER_MEMORY,
            memory.driver_heap.scaled(1.5),
        ),
        ("executor container", resident.filter(is_enforced), memory.container(), &MEMORY_OVERHEAD, memory.overhead * 2),
    ];
    let candidate =
        |(what, peak, limit, setting, raised): (&str, Option<Bytes>, Bytes, &'static Setting<Bytes>, Bytes)| {
            let peak = peak.filter(|peak| peak.share_of(limit) >= context.threshold(&MIN_USED_SHARE))?;
            let advice = Advice::set(
                [context.conf().change(setting, round_up_memory(raised))],
                "a little more data does not end the run",
            );
            Some(Candidate {
                kind: FindingKind::Risk,
                cause: Cause::Named(what.to_owned()),
                title: format!("A nearly full {what}"),
                evidence: format!("It peaked at {peak} of {limit}."),
                advice: vec![advice.unwrap_or_else(|| Advice::other("use a machine type with more memory"))],
                ..Candidate::default()
            })
        };
    limits.into_iter().filter_map(candidate).collect()
}

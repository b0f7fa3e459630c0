//! Executors ran out of memory.

use itertools::Itertools;

use super::round_up_memory;
use super::{Advice, Candidate, Cause, Context, FindingKind, Rule};
use crate::analysis::{FailureKind, root_cause};
use crate::spark::settings::MEMORY_OVERHEAD;
use crate::words::{count, shorten};

pub(super) static RULE: Rule = Rule {
    id: "out-of-memory",
    summary: "Executors ran out of memory.",
    meaning: "Either the JVM's heap filled up, or the container as a whole passed its limit and was killed. The \
        two need different settings: Python workers and native buffers live outside the heap, in the \
        overhead.",
    fix: "For a full heap, give each task less data or the executor more memory. For a killed container, raise \
        `spark.executor.memoryOverhead`; a larger heap does not help.",
    pricing: "The failed attempts never run. It always shows.",
    tried: None,
    thresholds: &[],
    check,
};

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let by_tasks = analysis.failures.iter().filter(|failure| failure.kind.is_memory()).map(|failure| {
        let evidence = format!(
            "{} failed with {}.",
            count(failure.count, "attempt"),
            shorten(failure.cause.trim_end_matches('.'), 140)
        );
        (failure.kind, Candidate { evidence, ..context.about_failure(failure) })
    });
    let by_removal = run.lost_executors().filter_map(|(executor, removal)| {
        let evidence = format!(
            "Executor {} went with: {}.",
            run.executors[executor].id,
            shorten(removal.reason.trim_end_matches('.'), 140)
        );
        Some((
            FailureKind::of_memory(&removal.reason)?,
            Candidate { kind: FindingKind::Risk, evidence, ..Candidate::default() },
        ))
    });
    // The driver can run out too, as when it builds a broadcast.
    let by_job = run.fatal_job().and_then(|job| job.error.as_deref()).and_then(|error| {
        Some((
            FailureKind::of_memory(error)?,
            Candidate { kind: FindingKind::Fatal, evidence: root_cause(error) + ".", ..Candidate::default() },
        ))
    });
    let mut found = by_tasks.chain(by_removal).chain(by_job).collect_vec();
    let is_fatal = found.iter().any(|(_, candidate)| candidate.kind == FindingKind::Fatal);
    found.sort_by_key(|(_, candidate)| (candidate.stages.is_empty(), candidate.kind));

    let kinds = found.into_iter().unique_by(|&(kind, _)| kind).enumerate();
    let described = kinds.map(|(rank, (kind, candidate))| {
        let (what, advice) =
            if kind == FailureKind::OutOfHeap { full_heap(context) } else { killed_container(context, &candidate) };
        Candidate {
            kind: if is_fatal && rank == 0 { FindingKind::Fatal } else { FindingKind::Risk },
            cause: Cause::Named(what.to_owned()),
            title: if candidate.stages.is_empty() {
                what.to_owned()
            } else {
                format!("{what} {}", candidate.place.phrase())
            },
            advice,

            ..candidate
        }
    });
    described.collect()
}

fn full_heap(context: &Context) -> (&'static str, Vec<Advice>) {
    let raise = context.raise_heap(context.analysis.memory.heap * 2, "the heap holds it");
    ("Running out of heap", vec![raise, Advice::edit("give each task less data to hold at once")])
}

fn killed_container(context: &Context, candidate: &Candidate) -> (&'static str, Vec<Advice>) {
    let (analysis, memory) = (context.analysis, context.analysis.memory);
    let runs_python = candidate.stages.iter().any(|&stage| analysis.runs_python(stage));
    let overhead = round_up_memory((memory.overhead * 2).max(memory.heap.scaled(if runs_python { 0.4 } else { 0.2 })));
    let effect = format!(
        "there is room outside the heap, where {}",
        if runs_python { "Python workers live" } else { "native memory lives" }
    );
    let advice = Advice::set([context.conf().change(&MEMORY_OVERHEAD, overhead)], &effect)
        .unwrap_or_else(|| Advice::other(format!("use machines with more memory for each core, so that {effect}")));
    ("A container killed for its memory", vec![advice])
}

//! Work waits for executors to start or to warm up.

use super::StageView;
use super::{Advice, Candidate, Cause, Context, Rule, Saving, Spread, Threshold};
use crate::simulation::Change;
use crate::simulation::TaskChange;
use crate::spark::settings::INITIAL_EXECUTORS;
use crate::timeline::StageIndex;
use crate::timeline::Task;
use crate::units::Millis;

pub(super) static RULE: Rule = Rule {
    id: "cold-start",
    summary: "Work waits for executors to start or to warm up.",
    meaning: "Work was ready and no executor had started. Under dynamic allocation from zero, Spark asks for one \
        only once tasks are waiting. An executor that joins during a stage also loads classes and compiles \
        code in its first tasks.",
    fix: "Ask for executors at the start. If they are asked for and slow to come, look at the queue's \
        capacity, node start-up and the image's size.",
    pricing: "The first executors are there when the application starts.",
    tried: Some("With an executor from the start, a job took 19.8 s in place of 31.7 s."),
    thresholds: &[MIN_SECONDS],
    check,
};

const MIN_SECONDS: Threshold =
    Threshold { name: "min-seconds", default: 10.0, meaning: "Any executor takes a few seconds to start." };

fn check(context: &Context) -> Vec<Candidate> {
    first_executor(context).into_iter().chain(context.each_stage(|view| warm_up(context, view))).collect()
}

/// Asks for more executors at the start, if dynamic allocation starts with too few.
fn start_with(context: &Context, executors: u32) -> Option<Advice> {
    let (conf, executors) = (context.conf(), u64::from(executors));
    let starts_with_fewer = context.analysis.run.has_dynamic_allocation() && conf.initial_executors() < executors;
    Advice::set(
        [conf.change(&INITIAL_EXECUTORS, executors).filter(|_| starts_with_fewer)],
        "executors start with the application",
    )
}

fn first_executor(context: &Context) -> Option<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let (arrival, stage) = (run.workers().map(|(_, executor)| executor.life.start).min()?, run.stages.first()?);
    let wait = arrival - stage.span.start;
    if wait.as_f64() < context.threshold(&MIN_SECONDS) * 1000.0 {
        return None;
    }
    let by_setting = start_with(context, analysis.accounts.peak_executors.div_ceil(2))
        .filter(|_| context.conf().initial_executors() == 0);
    Some(Candidate {
        place: analysis.place(StageIndex::FIRST),
        title: "Waiting for the first executor".to_owned(),
        evidence: format!("Stage {} was ready {wait} before any executor was.", stage.id),
        advice: vec![
            by_setting.unwrap_or_else(|| {
                Advice::other("keep nodes warm, or check the queue's capacity and the image's size")
            }),
        ],
        saving: Saving::Replay { changes: vec![Change::NoColdStart], bound: wait, spread: Spread::ROUGH },
        ..Candidate::default()
    })
}

/// Executors that joined during a stage held it up with their first tasks.
fn warm_up(context: &Context, view: StageView) -> Option<Candidate> {
    let executors = &context.analysis.run.executors;
    let outliers = view.outliers();
    let has_just_joined =
        |task: &Task| view.is_first_on_executor(task) && executors[task.executor].life.start > view.stage.span.start;
    let (task, _) =
        outliers.first().filter(|(task, outlier)| outlier.for_data == Millis::ZERO && has_just_joined(task))?;
    view.has_slow_first_tasks().then_some(Candidate {
        cause: Cause::Shared,
        evidence: format!(
            "The first tasks of new executors took up to {}, and later ones {}.",
            task.duration(),
            view.stats.usual_duration()?
        ),
        advice: vec![Advice::other(
            "start the executors before this stage and keep them, and make the job's jars and Python packages smaller",
        )],
        ..view.priced("Warm-up of new executors", TaskChange::Balance, Spread::UNSURE)
    })
}

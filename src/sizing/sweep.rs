//! The table of simulated cluster sizes, and the sizes to recommend.

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cost, Limitation, Prices, SAME_TIME_FACTOR, size_settings};
use crate::analysis::Analysis;
use crate::simulation::{Doubt, Limit, MAX_EXECUTORS, Scenario, Size};
use crate::units::Millis;
use crate::words::about;

pub(super) const USUAL_PERCENTS: [u32; 12] = [10, 20, 50, 80, 100, 110, 120, 150, 200, 300, 400, 500];
/// With one executor, the steps of the table by cores.
const CORE_PERCENTS: [u32; 7] = [25, 50, 100, 110, 120, 150, 200];

/// One simulated cluster.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// At the peak; under dynamic allocation, the cap.
    pub executors: u32,
    /// Of the recorded peak executors or, in a table by cores, of the recorded cores.
    pub percent: u32,
    /// The cores of each executor.
    pub cores_per_executor: u32,
    /// The estimated wall time.
    pub wall_ms: Millis,
    /// The low end of its range.
    pub low_ms: Millis,
    /// The high end of its range.
    pub high_ms: Millis,
    /// The used share of the allocated core time.
    pub utilization: f64,
    /// The estimated cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// This is the cluster that the run had.
    pub recorded: bool,
    /// The log supports this estimate. No other size is recommended.
    #[serde(default)]
    pub reliable: bool,
    /// Why it does not.
    pub doubt: Option<Doubt>,
    /// The wall time against the recorded one: -0.25 is a quarter less.
    pub wall_change: Option<f64>,
    /// The same for the cost.
    pub cost_change: Option<f64>,
}

/// The sizes worth choosing, and how far to trust the estimates.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scaling {
    /// False if the log is too damaged, or the replay too far off, for its estimates to be trusted.
    pub reliable: bool,
    /// Why the run had no more executors.
    pub limited_by: Option<Limit>,
    /// In local mode or with one executor: that executor with other numbers of cores.
    pub by_cores: Vec<Row>,
    /// Every size that the HTML report lets one pick. Only that report fills it in.
    #[serde(skip)]
    pub curve: Vec<Row>,
    /// Those sizes with the top findings fixed.
    pub with_fixes: Vec<Row>,
    /// The cheapest size that keeps the time. `null` for a failed, unfinished or damaged run.
    pub keeps_time: Option<Choice>,
    /// The size past which a percent less time costs more than a percent more.
    pub knee: Option<Choice>,
    /// The answer for a deadline, if one was given.
    pub deadline: Option<Deadline>,
    /// With more data, on the recorded cluster: what would stop fitting.
    #[serde(default)]
    pub limitations: Vec<Limitation>,
    /// What a reader of the estimates should know.
    pub notes: Vec<String>,
}

/// A recommended size.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// At the peak; under dynamic allocation, the cap.
    pub executors: u32,
    /// The cores of each executor.
    pub cores_per_executor: u32,
    /// The estimated wall time.
    pub wall_ms: Millis,
    /// The estimated cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The settings that give this size, as `name=value`. Empty if it is the recorded one.
    pub conf: Vec<String>,
}

/// Which cluster meets a deadline.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Deadline {
    /// The wall time that was asked for.
    pub deadline_ms: Millis,
    /// The cheapest size that meets it; if none does, `reason` says why.
    pub cheapest: Option<Choice>,
    /// Why no size meets it.
    pub reason: Option<String>,
}

impl Scaling {
    pub(crate) fn unsupported(analysis: &Analysis) -> Self {
        let lack = if analysis.run.jobs.is_empty() { "no job ran" } else { "no task ran for a measurable time" };
        Self { notes: vec![format!("There is nothing to simulate: {lack}.")], ..Self::default() }
    }
}

/// Simulates one scenario at many sizes.
#[derive(Clone, Copy)]
pub struct SizeSweep<'a> {
    pub scenario: &'a Scenario<'a>,
    pub prices: Prices,
    /// Each executor's cores, if they differ from the recorded ones.
    pub cores: Option<u32>,
}

/// `floor(count x percent / 100)`, with zero left out.
pub(super) fn at_percents(count: u32, percents: &[u32]) -> Vec<(u32, u32)> {
    let scaled = percents
        .iter()
        .map(|&percent| ((u64::from(count) * u64::from(percent) / 100).min(u32::MAX.into()) as u32, percent));
    scaled.filter(|&(count, _)| count > 0).collect()
}

impl<'a> SizeSweep<'a> {
    pub(super) fn analysis(&self) -> &'a Analysis<'a> {
        self.scenario.simulator.analysis
    }

    pub fn size(&self, executors: u32) -> Size {
        Size { executors, cores: self.cores }
    }

    pub(super) fn recorded_cores(&self) -> u32 {
        self.analysis().accounts.cores_per_executor.unwrap_or(1)
    }

    pub fn row(&self, size: Size) -> Row {
        let (analysis, scenario) = (self.analysis(), self.scenario);
        let (estimate, (low_ms, high_ms), doubt) =
            (scenario.estimate(size), scenario.range(size), scenario.doubt(size));
        let (cores_per_executor, cost) =
            (size.cores.unwrap_or(self.recorded_cores()), Cost::of(scenario, size, self.prices));
        let cost_today = Cost::recorded(analysis, self.prices).weight();
        Row {
            executors: size.executors,
            percent: 0,
            cores_per_executor,
            wall_ms: estimate.wall,
            low_ms,
            high_ms,
            utilization: estimate.used.share_of(estimate.allocated),
            cost,
            recorded: size.executors == analysis.accounts.peak_executors && cores_per_executor == self.recorded_cores(),
            reliable: doubt.is_none(),
            doubt,
            wall_change: estimate.wall.over(analysis.wall()).map(|share| share - 1.0),
            cost_change: (cost_today > 0.0).then(|| cost.weight() / cost_today - 1.0),
        }
    }

    /// A row for each size and its percentage. Equal sizes are replayed once.
    pub fn rows(&self, sizes: &[(Size, u32)]) -> Vec<Row> {
        let distinct = sizes.iter().map(|&(size, _)| size).unique().collect_vec();
        let rows: rustc_hash::FxHashMap<_, _> = distinct.into_par_iter().map(|size| (size, self.row(size))).collect();
        sizes.iter().map(|&(size, percent)| Row { percent, ..rows[&size] }).collect()
    }

    pub fn usual_sizes(&self) -> Vec<(Size, u32)> {
        let counts = at_percents(self.analysis().accounts.peak_executors, &USUAL_PERCENTS);
        counts.into_iter().map(|(executors, percent)| (self.size(executors), percent)).collect()
    }

    /// The usual twelve sizes, and the advice that follows from them.
    pub fn usual(&self) -> (Vec<Row>, Scaling) {
        rayon::join(|| self.rows(&self.usual_sizes()), || self.scaling(None))
    }

    fn least_cores(&self) -> u32 {
        self.analysis().run.stages.iter().map(|stage| stage.task_cpus).max().unwrap_or(1)
    }

    /// One executor with other numbers of cores, if the run had only one.
    fn core_sizes(&self) -> Vec<(Size, u32)> {
        if self.analysis().accounts.peak_executors > 1 || self.cores.is_some() {
            return Vec::new();
        }
        let (steps, least) = (at_percents(self.recorded_cores(), &CORE_PERCENTS), self.least_cores());
        let fitting = steps.into_iter().filter(|&(cores, _)| cores >= least);
        fitting.map(|(cores, percent)| (Size { executors: 1, cores: Some(cores) }, percent)).collect()
    }

    /// One machine grows by cores, a cluster by executors.
    fn grows_by_cores(&self) -> bool {
        self.analysis().run.is_local() && self.cores.is_none()
    }

    fn size_of_count(&self, count: u32) -> Size {
        if self.grows_by_cores() {
            Size { executors: 1, cores: Some(count.max(self.least_cores())) }
        } else {
            self.size(count)
        }
    }

    /// The counts of the usual sizes, and the largest that can be simulated.
    fn counts(&self) -> (Vec<u32>, u32) {
        if self.grows_by_cores() {
            (self.core_sizes().iter().filter_map(|(size, _)| size.cores).dedup().collect(), u16::MAX.into())
        } else {
            (self.usual_sizes().iter().map(|(size, _)| size.executors).dedup().collect(), MAX_EXECUTORS)
        }
    }

    /// The cheapest size that finishes within this time and whose estimate the log supports.
    pub fn cheapest_within(&self, time: Millis) -> Option<Size> {
        let ((known, most), scenario) = (self.counts(), self.scenario);
        known.par_iter().for_each(|&count| {
            scenario.estimate(self.size_of_count(count));
        });
        let smallest = scenario.smallest_within(time, &known, most, |count| self.size_of_count(count))?;
        let sizes = known.into_iter().chain([smallest]).map(|count| self.size_of_count(count));
        let fitting = sizes.filter(|&size| scenario.estimate(size).wall <= time && scenario.can_recommend(size));
        fitting.min_by_key(|&size| (scenario.estimate(size).allocated, size))
    }

    /// Whether the log shows enough of the work to recommend any size.
    pub fn can_advise(&self) -> bool {
        let run = self.analysis().run;
        self.scenario.simulator.doubt().is_none()
            && self.memory_warning().is_none()
            && run.is_whole_success()
            && !(run.is_local() && self.cores.is_some())
    }

    pub fn scaling(&self, deadline: Option<Millis>) -> Scaling {
        let (simulator, can_advise) = (self.scenario.simulator, self.can_advise());
        let limit = simulator.limit();
        let same_time = can_advise.then(|| self.cheapest_within(self.analysis().wall().scaled(SAME_TIME_FACTOR)));
        let knee = can_advise.then(|| self.scenario.knee(&self.counts().0, |count| self.size_of_count(count)));
        Scaling {
            reliable: simulator.doubt().is_none(),
            limited_by: Some(limit),
            keeps_time: same_time.flatten().map(|size| self.choice(size)),
            knee: knee.flatten().map(|count| self.choice(self.size_of_count(count))),
            deadline: deadline.map(|deadline_ms| {
                let cheapest = self.cheapest_within(deadline_ms).map(|size| self.choice(size));
                Deadline { deadline_ms, reason: cheapest.is_none().then(|| self.why_not_within(deadline_ms)), cheapest }
            }),
            notes: self.notes(limit),
            limitations: self.limitations(),
            by_cores: self.rows(&self.core_sizes()),
            curve: Vec::new(),
            with_fixes: Vec::new(),
        }
    }

    fn choice(&self, size: Size) -> Choice {
        let (scenario, heap) = (self.scenario, self.scenario.memory().heap);
        let settings = size_settings(scenario.simulator, size, Some(heap), scenario.is_dynamic());
        Choice {
            executors: size.executors,
            cores_per_executor: size.cores.unwrap_or(self.recorded_cores()),
            wall_ms: scenario.estimate(size).wall,
            cost: Cost::of(scenario, size, self.prices),
            conf: settings.iter().map(ToString::to_string).collect(),
        }
    }

    fn why_not_within(&self, time: Millis) -> String {
        let (known, most) = self.counts();
        let walls = known.into_iter().chain([most]).map(|count| self.scenario.estimate(self.size_of_count(count)).wall);
        let (least, split) = (walls.min().unwrap_or_default(), self.analysis().chain.split);
        if least <= time {
            return "Only a size whose estimate this log cannot support might. Run the job on a size nearer to it, and pass that log as history.".to_owned();
        }
        let fixed = split.startup_ms + split.driver_ms + split.idle_ms + split.trigger_wait_ms + split.executor_wait_ms;
        format!(
            "Even unlimited executors need about {}: up to {} with no task running, and the slowest task of each stage in turn. \
             Try --fix skew, --fix driver or, for a stage of few even tasks, --partitions.",
            about(least),
            about(fixed.min(least))
        )
    }
}

//! Learns from other runs of the job what the model gets wrong.
//!
//! Each past run is predicted from this one. What each stage then took, against the prediction, is a point on a smooth
//! surface over the cluster's size and the data's, in doublings. Gaussian process regression reads that surface at any
//! other size: close to a past run it follows that run, and far from all of them it follows their trend.

use itertools::Itertools;

use super::past_run::{PastRun, input_of, stage_keys};
use super::rescale::{Shifts, Target};
use super::scheduler::{replay, replay_stages};
use super::{AllocationOverrides, Simulator};
use crate::timeline::{PerStage, StageIndex};
use crate::units::Millis;

/// Runs of the same code spend this share of their task time in stages that both have.
const MIN_SHARED_TIME: f64 = 0.8;
/// Inputs that differ by less are the same data, read with other splits.
const SAME_DATA: f64 = 0.03;
/// The nearest runs that are used. Each costs two replays.
const MAX_RUNS: usize = 40;
/// As standard deviations of the logarithm: the model's steady error for each doubling, its error from one size to the
/// next, and what two runs of one size differ by until the history shows it.
const TREND: f64 = 0.07;
const WANDER: f64 = 0.05;
const USUAL_NOISE: f64 = 0.02;
/// A run whose cache overflowed says little of one whose cache fits: it counts as this many doublings away.
const DOUBLINGS_PER_RECOMPUTING: f64 = 12.0;
/// No stage is taken to differ from its prediction by more than this many times.
const MAX_RATIO: f64 = 5.0;

/// Why a run tells nothing about this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftOut {
    OtherCode,
    /// It failed, is unfinished or is damaged.
    NotWhole,
    TooMany,
}

/// Doublings of the cores and of the data, and how much more of the work is computing lost blocks again.
type Point = [f64; 3];

#[derive(Default)]
pub(super) struct History {
    runs: Vec<Lesson>,
    /// How much runs vary by themselves, and how far the recorded one may be from the usual.
    noise: f64,
    own_noise: f64,
    has_repeats: bool,
}

/// Logarithms of what a past run showed over what was predicted for it.
struct Lesson {
    point: Point,
    paces: PerStage<f64>,
    counts: PerStage<f64>,
    /// What is left of the wall time's error once each stage has its real task time.
    wall: f64,
    whole_error: f64,
}

/// What the history says of one size.
#[derive(Clone, Default)]
pub(super) struct Correction {
    paces: PerStage<f64>,
    counts: PerStage<f64>,
    wall: f64,
    /// The share of the model's uncertainty that is left.
    pub doubt: f64,
}

impl Correction {
    pub(super) fn pace(&self, stage: StageIndex) -> f64 {
        self.paces.get(stage).map_or(1.0, |pace| pace.exp())
    }

    pub(super) fn tasks(&self, stage: StageIndex, predicted: usize) -> usize {
        (predicted as f64 * self.counts[stage].exp()).round() as usize
    }

    pub(super) fn wall(&self) -> f64 {
        self.wall.exp()
    }
}

fn point_of(target: Target, recomputing: f64) -> Point {
    [target.growth.log2(), target.data.log2(), recomputing * DOUBLINGS_PER_RECOMPUTING]
}

fn dot(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn distance(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

/// The same point without the cache, which has no part in task counts.
fn size_of([cores, data, _]: Point) -> Point {
    [cores, data, 0.0]
}

/// How alike the model's errors are at two points. At the recorded run it has none.
fn covariance(a: Point, b: Point) -> f64 {
    let shared_way = (distance(a, [0.0; 3]) + distance(b, [0.0; 3]) - distance(a, b)) / 2.0;
    TREND.powi(2) * dot(a, b) + WANDER.powi(2) * shared_way
}

impl Simulator<'_> {
    /// Learns from these runs, and returns the position of each that it could not use.
    pub fn learn(&mut self, runs: &[PastRun]) -> Vec<(usize, LeftOut)> {
        let (keys, input) = (stage_keys(self.analysis), input_of(self.analysis));
        let (mut usable, mut left_out) = (Vec::new(), Vec::new());
        for (position, run) in runs.iter().enumerate() {
            let shared = keys
                .iter()
                .zip(&self.analysis.stages)
                .filter_map(|(key, own)| Some((own.task_time, run.stages.get(key)?.0)));
            let (own, other): (Vec<_>, Vec<_>) = shared.unzip();
            let own_share = own
                .into_iter()
                .sum::<Millis>()
                .share_of(self.analysis.stages.iter().map(|stats| stats.task_time).sum());
            let other_share =
                other.into_iter().sum::<Millis>().share_of(run.stages.values().map(|&(time, _)| time).sum());
            if !run.is_whole {
                left_out.push((position, LeftOut::NotWhole));
            } else if own_share.min(other_share) < MIN_SHARED_TIME {
                left_out.push((position, LeftOut::OtherCode));
            } else {
                let data = run.input.over(input).filter(|&data| data > 0.0 && (data - 1.0).abs() > SAME_DATA);
                usable.push((position, self.target(run.size, data.unwrap_or(1.0), run.heap)));
            }
        }
        usable
            .sort_by(|a, b| distance(point_of(a.1, 0.0), [0.0; 3]).total_cmp(&distance(point_of(b.1, 0.0), [0.0; 3])));
        left_out.extend(usable.drain(usable.len().min(MAX_RUNS)..).map(|(position, _)| (position, LeftOut::TooMany)));
        let lesson = |&(position, target): &(usize, Target)| {
            self.lesson(
                &runs[position],
                target,
                &keys.iter().map(|key| runs[position].stages.get(key).copied()).collect(),
            )
        };
        self.history = History::new(usable.iter().map(lesson).collect(), self.bad_luck());
        left_out
    }

    /// What the history says of this size. `None` without one.
    pub(super) fn correction(&self, target: Target) -> Option<Correction> {
        self.history.runs.first()?;
        let (_, shifts) = self.rescaled(&self.workload, target, None);
        self.history.correction(point_of(target, self.added_recomputing(&shifts)))
    }

    /// The share of task time that goes to computing lost blocks again, less that of the recorded run.
    fn added_recomputing(&self, shifts: &Shifts) -> f64 {
        let (recorded, now) = shifts.recomputing;
        let other_work = self.baseline.used - recorded;
        now.share_of(other_work + now) - recorded.share_of(self.baseline.used)
    }

    fn lesson(&self, run: &PastRun, target: Target, stages: &PerStage<Option<(Millis, u32)>>) -> Lesson {
        let cluster = self.cluster_model.cluster(run.size, AllocationOverrides::default());
        let log_ratio =
            |real: f64, predicted: f64| ((real + 1.0) / (predicted + 1.0)).clamp(1.0 / MAX_RATIO, MAX_RATIO).ln();
        let wall_error = |replay| log_ratio(run.wall.as_f64(), self.calibrated(replay, target.growth).wall.as_f64());
        let (predicted, shifts) = self.rescaled(&self.workload, target, None);
        let count = |(real, work): (&Option<(Millis, u32)>, &super::workload::StageWork)| {
            real.map_or(0.0, |(_, tasks)| (f64::from(tasks.max(1)) / work.first_attempts.max(1) as f64).ln())
        };
        let counts = stages.iter().zip(&predicted.stages).map(count).collect();
        let mut known = Correction { counts, ..Correction::default() };
        let (recounted, _) = self.rescaled(&self.workload, target, Some(&known));
        let (uncorrected, times) = replay_stages(&recounted, &cluster);
        // A replay's tasks also hold their slot while the next one is sent, so both are set against the recorded run.
        let pace = |stage: StageIndex| {
            let as_logged = self.analysis.stages[stage].task_time.over(self.baseline_stages[stage]).unwrap_or(1.0);
            stages[stage].map_or(0.0, |(time, _)| log_ratio(time.as_f64(), times[stage].as_f64() * as_logged))
        };
        known.paces = stages.keys().map(pace).collect();
        let wall = wall_error(replay(&self.rescaled(&self.workload, target, Some(&known)).0, &cluster));
        Lesson {
            point: point_of(target, self.added_recomputing(&shifts)),
            paces: known.paces,
            counts: known.counts,
            wall,
            whole_error: wall_error(uncorrected),
        }
    }
}

impl History {
    fn new(runs: Vec<Lesson>, bad_luck: f64) -> Self {
        let errors = runs.iter().map(|run| (run.point, run.whole_error)).chain([([0.0; 3], 0.0)]).collect_vec();
        let pairs = errors.iter().array_combinations().filter(|[a, b]| distance(a.0, b.0) < 0.1);
        let squares = pairs.map(|[a, b]| (a.1 - b.1).powi(2) / 2.0).collect_vec();
        // The usual figure counts as one more pair.
        let noise = ((squares.iter().sum::<f64>() + USUAL_NOISE.powi(2)) / (squares.len() + 1) as f64).sqrt();
        Self { runs, noise, own_noise: noise.hypot(bad_luck), has_repeats: !squares.is_empty() }
    }

    pub(super) fn len(&self) -> usize {
        self.runs.len()
    }

    /// `None` unless some size ran more than once.
    pub(super) fn run_to_run(&self) -> Option<f64> {
        self.has_repeats.then_some(self.noise)
    }

    pub(super) fn has_run_at(&self, target: Target) -> bool {
        self.runs.iter().any(|run| distance(size_of(run.point), point_of(target, 0.0)) < 0.1)
    }

    fn correction(&self, at: Point) -> Option<Correction> {
        let (first, noise, own) = (self.runs.first()?, self.noise.powi(2), self.own_noise.powi(2));
        // Every error holds this run's own noise, and that of the past run.
        let between = |a: usize, b: usize| {
            covariance(self.runs[a].point, self.runs[b].point) + own + if a == b { noise } else { 0.0 }
        };
        let to_target = self.runs.iter().map(|run| covariance(run.point, at) + own).collect_vec();
        let weights = solve(between, &to_target);
        let blend =
            |of: &dyn Fn(&Lesson) -> f64| self.runs.iter().zip(&weights).map(|(run, weight)| of(run) * weight).sum();
        let explained: f64 = weights.iter().zip(&to_target).map(|(weight, shared)| weight * shared).sum();
        // A task count has no noise: it follows the cluster and the data, or does not.
        let to_count = self.runs.iter().map(|run| dot(size_of(run.point), at)).collect_vec();
        let ridge =
            |a: usize, b: usize| dot(size_of(self.runs[a].point), self.runs[b].point) + if a == b { 0.01 } else { 0.0 };
        let count_weights = solve(ridge, &to_count);
        let count = |stage| self.runs.iter().zip(&count_weights).map(|(run, weight)| run.counts[stage] * weight).sum();
        Some(Correction {
            paces: first.paces.keys().map(|stage| blend(&|run| run.paces[stage])).collect(),
            counts: first.counts.keys().map(count).collect(),
            wall: blend(&|run| run.wall),
            doubt: (1.0 - explained / (covariance(at, at) + own)).max(0.0).sqrt(),
        })
    }
}

/// Solves a symmetric, positive definite system by elimination.
fn solve(matrix: impl Fn(usize, usize) -> f64, right: &[f64]) -> Vec<f64> {
    let size = right.len();
    let mut rows = (0..size).map(|a| (0..size).map(|b| matrix(a, b)).chain([right[a]]).collect_vec()).collect_vec();
    for pivot in 0..size {
        let unit = rows[pivot].iter().map(|value| value / rows[pivot][pivot]).collect_vec();
        for row in &mut rows {
            let factor = row[pivot];
            for (value, unit) in row.iter_mut().zip(&unit) {
                *value -= factor * unit;
            }
        }
        rows[pivot] = unit;
    }
    rows.iter().map(|row| row[size]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_system_is_solved() {
        assert_eq!(solve(|a, b| [[2.0, 1.0], [1.0, 3.0]][a][b], &[4.0, 7.0]), [1.0, 2.0]);
    }
}

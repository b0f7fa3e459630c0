//! A shuffled join: whether Spark could broadcast a side or split a hot key, and what that would change.

use std::ptr;

use super::task_count::{DATA_GROWTH, round_down};
use super::{Advice, Language, OperatorView, StageView, example};
use crate::analysis::{Analysis, PartKind, ShuffleOrigin, StageTime, column_names};
use crate::simulation::{Change, TaskChange};
use crate::spark::settings::{
    ADAPTIVE, ADAPTIVE_BROADCAST_THRESHOLD, ADVISORY_SIZE, BROADCAST_THRESHOLD, FORCE_SKEW_JOIN, SKEW_FACTOR,
    SKEW_JOIN, SKEW_THRESHOLD,
};
use crate::spark::{Conf, SkewSplitting, Version};
use crate::timeline::operators::{Join, Role};
use crate::timeline::{Operator, Task};
use crate::units::{Bytes, Millis};

/// What collecting and sending a small broadcast takes, and how fast the driver hashes its rows.
const BROADCAST_TIME: Millis = Millis(300);
const HASHED_ROWS_PER_MS: u64 = 500;
/// A broadcast may take this part of a heap. Its hash table is several times the size of its rows.
pub(super) const HEAP_PER_BROADCAST: u64 = 20;
/// Spark's estimate of a table is its files' size, cut to the columns in use: as little as this part of it.
const FILES_PER_ESTIMATE: u64 = 8;

#[derive(Clone, Copy)]
pub(super) struct ShuffledJoin<'a>(pub OperatorView<'a>);

impl<'a> ShuffledJoin<'a> {
    pub fn is_one(name: &str) -> bool {
        matches!(Join::of(name), Some(Join::SortMerge | Join::ShuffledHash))
    }

    /// The joins whose inputs were both shuffled.
    pub fn all(analysis: &'a Analysis<'a>) -> impl Iterator<Item = Self> {
        let joins = OperatorView::all(analysis, |name| Self::is_one(name) || name.starts_with("BroadcastHashJoin"));
        joins.into_iter().map(Self).filter(|join| !join.is_broadcast() || join.was_replanned())
    }

    pub fn is_broadcast(&self) -> bool {
        self.0.operator.role == Role::BroadcastJoin
    }

    /// Adaptive execution chose the broadcast once it had shuffled both sides.
    fn was_replanned(&self) -> bool {
        let broadcasts_shuffle = |input| {
            let broadcast = self.0.below(input).next().filter(|below| below.name.contains("Broadcast"));
            broadcast.is_some_and(|broadcast| self.0.query.shuffle_into(broadcast, 0).is_some())
        };
        (0..2).any(|input| broadcasts_shuffle(input) && self.planned_shuffle(1 - input).is_some())
    }

    /// The shuffle that Spark planned for an input, if that feeds the join straight.
    fn planned_shuffle(&self, input: usize) -> Option<&'a Operator> {
        let exchange = self.0.query.shuffle_into(self.0.operator, input)?;
        (exchange.shuffle()?.origin == ShuffleOrigin::Planner).then_some(exchange)
    }

    fn writer_of(&self, exchange: &Operator) -> Option<StageView<'a>> {
        Some(StageView::new(self.0.stage.analysis, *exchange.stages.first()?))
    }

    /// An input's size, or more where an aggregation follows its shuffle.
    pub fn size(&self, input: usize) -> Option<Bytes> {
        self.0
            .below(input)
            .take_while(|below| below.inputs.len() < 2)
            .find(|below| below.shuffle().is_some())?
            .data_size()
    }

    /// The most that Spark can take an input's size to be before it runs. `None` if it has no useful estimate.
    fn estimate(&self, input: usize) -> Option<Bytes> {
        let source = self.0.source(input)?;
        let has_statistics = source.role == Role::Range || source.is_cache_scan() || source.name.contains("LocalTable");
        if has_statistics { self.size(input) } else { Some(source.files_read()?.1) }
    }

    /// The smaller input, if the join's type lets Spark broadcast it and the other's shuffle would go.
    pub fn small_side(&self) -> Option<usize> {
        let small = usize::from(self.size(1)? <= self.size(0)?);
        let large = self.planned_shuffle(1 - small);
        (large.is_some() && self.0.operator.join_type().can_divide(1 - small) && !self.0.stage.is_streaming())
            .then_some(small)
    }

    /// What takes the join's output in the same stage and needs it to stay partitioned by the key.
    fn dependent(&self) -> Option<&'a Operator> {
        self.0.above().take_while(|above| !above.is_exchange()).find(|above| above.needs_distribution())
    }

    /// The changes that these settings make by broadcasting the small side, if they do.
    pub fn broadcast_under(&self, conf: &Conf) -> Option<Vec<Change>> {
        let (small, stage) = (self.small_side()?, self.0.stage);
        let is_planned = |conf: &Conf| self.estimate(small).is_some_and(|size| size < conf.get(&BROADCAST_THRESHOLD));
        let is_replanned = |conf: &Conf| {
            let limit = conf.set(&ADAPTIVE_BROADCAST_THRESHOLD).unwrap_or(conf.get(&BROADCAST_THRESHOLD));
            stage.analysis.run.is_adaptive(stage.stage, conf) && self.size(small).is_some_and(|size| size < limit)
        };
        // If the recorded settings allowed a broadcast already, a hint stood in its way.
        if is_planned(&stage.conf()) || is_replanned(&stage.conf()) && !is_planned(conf) {
            return None;
        }
        (is_planned(conf) || is_replanned(conf)).then(|| self.broadcast(small, is_planned(conf)))?
    }

    /// The changes of broadcasting this side. If Spark decides that only while it runs, it has written the shuffle.
    pub fn broadcast(&self, small: usize, is_planned: bool) -> Option<Vec<Change>> {
        let (view, large) = (self.0, self.planned_shuffle(1 - small)?);
        let (writer, time) = (self.writer_of(large)?, view.stage.time());
        let is_own_sort = |operator: &Operator| {
            operator.parent.is_some_and(|parent| ptr::eq(&view.query.plan[parent], view.operator))
        };
        let sorting = time.sum(|part| {
            part.kind == PartKind::Sort && part.operator.is_some_and(|at| is_own_sort(&view.query.plan[at]))
        });
        // A further join or window on the same key would shuffle the rows all the same.
        if self.dependent().is_some_and(|above| above.role != Role::Aggregate) {
            return Some(Vec::new());
        }
        let mut changes =
            vec![view.stage.cut(sorting), Change::Merge { from: view.stage.position, into: writer.position }];
        if is_planned {
            changes.push(view.stage.cut(time.sum(|part| view.is_part_of(part, large))));
            changes.push(writer.cut(writer.time().sum(|part| view.is_part_of(part, large))));
            // The large side can start only once the small one is broadcast.
            let building = BROADCAST_TIME + Millis(view.rows_in(small).unwrap_or(0) / HASHED_ROWS_PER_MS);
            let waiting = writer.slots().min(writer.stats.succeeded);
            changes.push(writer.change(TaskChange::Add(building * waiting)));
        }
        Some(changes)
    }

    /// A threshold that broadcasts the small side, also when it has grown, and no other that would be too large.
    pub fn broadcast_setting(&self, small: usize) -> Option<Advice> {
        let (conf, analysis) = (self.0.stage.conf(), self.0.stage.analysis);
        let needed = Bytes((self.estimate(small)? * DATA_GROWTH).0.checked_next_power_of_two()?);
        let threshold = if self.estimate(small)? < conf.default(&BROADCAST_THRESHOLD).per(2) {
            conf.default(&BROADCAST_THRESHOLD)
        } else {
            needed
        };
        let most = analysis.memory.heap.min(analysis.memory.driver_heap).per(HEAP_PER_BROADCAST / 2);
        let would_be_too_large = |join: Self| {
            join.small_side().is_some_and(|side| {
                join.estimate(side).is_some_and(|files| files.per(FILES_PER_ESTIMATE) < threshold)
                    && join.size(side) > Some(most)
            })
        };
        let is_default = threshold == conf.default(&BROADCAST_THRESHOLD);
        if threshold <= conf.get(&BROADCAST_THRESHOLD)
            || !is_default && (threshold > most || Self::all(analysis).any(would_be_too_large))
        {
            return None;
        }
        let changes = Vec::from_iter(conf.change(&BROADCAST_THRESHOLD, threshold));
        self.broadcast_under(&conf.with(&changes))?;
        Advice::set(changes.into_iter().map(Some), &format!("Spark broadcasts {}", self.name_of(small)))
    }

    pub fn name_of(&self, input: usize) -> String {
        let side = ["the left side", "the right side"][input];
        self.0.source(input).and_then(crate::analysis::table_of).unwrap_or_else(|| side.to_owned())
    }

    /// The two DataFrames and the keys, for an example.
    pub fn in_code(&self) -> ([String; 2], String) {
        let [left, right] = [0, 1].map(|input| example::variable(self.0.source(input)));
        let names = if left == right { ["left".to_owned(), "right".to_owned()] } else { [left, right] };
        let keys = column_names(self.0.operator.first_list());
        let on_both = self
            .0
            .operator
            .description
            .split("], [")
            .nth(1)
            .map(|right| column_names(right.split(']').next().unwrap_or(right)));
        (
            names,
            if on_both.as_ref() == Some(&keys) && keys.len() == 1 {
                example::arguments(&keys)
            } else {
                "...".to_owned()
            },
        )
    }

    pub fn broadcast_hint(&self, small: usize, language: Language) -> Advice {
        let (mut names, keys) = self.in_code();
        let join = |[left, right]: &[String; 2]| format!("{left}.join({right}, {keys})");
        let before = join(&names);
        names[small] = format!("{}({})", language.function("broadcast"), names[small]);
        let is_hinted = self.estimate(small).is_some_and(|size| size < self.0.stage.conf().get(&BROADCAST_THRESHOLD));
        let hint = if is_hinted { ", in place of the hint that asks for a shuffle" } else { "" };
        language.edit(format!("mark {} for broadcast{hint}", self.name_of(small)), before, join(&names))
    }

    /// The input that holds the rows of this task's hot key, if Spark may split it; and the bytes of that partition
    /// and of a usual one.
    fn hot_partition(&self, task: &Task) -> Option<(usize, Bytes, Bytes)> {
        let (view, [left, right]) = (self.0, [self.planned_shuffle(0)?, self.planned_shuffle(1)?]);
        let written = |exchange| self.writer_of(exchange).map(|writer| writer.stats.totals.shuffle_write);
        let (sizes, read) = ([written(left)?, written(right)?], task.metrics.shuffle_read);
        let hot = usize::from(sizes[1] > sizes[0]);
        let partitions = left.metric("number of partitions").unwrap_or(view.stage.conf().shuffle_partitions());
        // Merged tasks hide the median, but the other partitions share what the hot ones leave.
        let in_outliers: Bytes = view.stage.outliers().iter().map(|(task, _)| task.metrics.shuffle_read).sum();
        let usual = (sizes[hot] - in_outliers).per(partitions.saturating_sub(1));
        let is_supported =
            Join::of(&view.operator.name) == Some(Join::SortMerge) || view.stage.conf().version >= Version(3, 2);
        let is_split = view.operator.description.contains("skew=true") || view.operator.name.contains("skew=true");
        (is_supported && !is_split && view.operator.join_type().can_divide(hot)).then_some((
            hot,
            read.min(sizes[hot]),
            usual,
        ))
    }

    /// Into how many tasks these settings split the hot key of this task.
    pub fn pieces_under(&self, task: &Task, conf: &Conf) -> Option<u64> {
        let ((hot, size, usual), stage) = (self.hot_partition(task)?, self.0.stage);
        let rule = SkewSplitting::of(conf).filter(|_| stage.analysis.run.is_adaptive(stage.stage, conf))?;
        let map_tasks = self.writer_of(self.planned_shuffle(hot)?)?.stats.succeeded;
        let pieces = rule.pieces(size, usual, map_tasks);
        (pieces > 1 && (rule.is_forced || self.dependent().is_none())).then_some(pieces)
    }

    /// The changes that these settings make by splitting the hot key, if they do.
    pub fn split_under(&self, conf: &Conf) -> Option<Vec<Change>> {
        let stage = self.0.stage;
        let &(task, _) = stage.outliers().first().filter(|(_, outlier)| outlier.for_data > Millis::ZERO)?;
        let pieces = self.pieces_under(task, conf).filter(|_| self.pieces_under(task, &stage.conf()).is_none())?;
        let mut changes = vec![stage.change(TaskChange::SplitOutliers(pieces as usize))];
        if self.dependent().is_some_and(|above| above.role != Role::Aggregate) {
            let shuffle = StageTime::usual_shuffle(self.0.operator.rows()?, self.size(0)? + self.size(1)?);
            changes.push(stage.change(TaskChange::Add(shuffle)));
        }
        Some(changes)
    }

    /// Settings under which Spark splits the hot key of this task.
    pub fn split_settings(&self, task: &Task) -> Option<Advice> {
        let ((_, size, usual), stage) = (self.hot_partition(task)?, self.0.stage);
        let conf = stage.conf();
        // Pieces are at least this large, and may be up to twice that.
        let piece = round_down(size.per(stage.slots().min(64)));
        let lower = |setting, to: Bytes| conf.change(setting, to).filter(|_| conf.get(setting) > to);
        let factor = conf.default(&SKEW_FACTOR).min((size.share_of(usual.max(Bytes(1))) / 2.0).floor().max(2.0));
        let changes = [
            conf.change(&ADAPTIVE, true),
            conf.change(&SKEW_JOIN, true),
            lower(&SKEW_THRESHOLD, round_down(size.per(4))).filter(|_| conf.get(&SKEW_THRESHOLD) > size.per(2)),
            lower(&ADVISORY_SIZE, piece),
            conf.change(&SKEW_FACTOR, factor).filter(|_| usual.scaled(conf.get(&SKEW_FACTOR)) >= size),
            self.dependent().and(conf.change(&FORCE_SKEW_JOIN, true)),
        ];
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        self.split_under(&conf.with(&changes))?;
        let pieces = self.pieces_under(task, &conf.with(&changes))?;
        Advice::set(changes.into_iter().map(Some), &format!("Spark splits the hot key among {pieces} tasks"))
    }
}

//! How Spark chooses partition counts: `FilePartition`, `ShufflePartitionsUtil` and `OptimizeSkewedJoin` in its source.

use super::Conf;
use super::settings::{
    ADVISORY_SIZE, COALESCE, DEFAULT_PARALLELISM, FILE_OPEN_COST, FORCE_SKEW_JOIN, LEAF_PARALLELISM, MAX_SPLIT_SIZE,
    MIN_PARTITION_SIZE, MIN_PARTITIONS, MIN_SPLITS, PARALLELISM_FIRST, SKEW_FACTOR, SKEW_JOIN, SKEW_THRESHOLD,
};
use crate::units::Bytes;

/// How a scan is cut into tasks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileSplitting {
    /// `None` if it is the cluster's cores.
    min_tasks: Option<u64>,
    open_cost: Bytes,
    max_size: Bytes,
}

impl FileSplitting {
    pub fn of(conf: &Conf) -> Self {
        Self {
            min_tasks: conf.set(&MIN_SPLITS).or(conf.set(&LEAF_PARALLELISM)).or(conf.set(&DEFAULT_PARALLELISM)),
            open_cost: conf.get(&FILE_OPEN_COST),
            max_size: conf.get(&MAX_SPLIT_SIZE),
        }
    }

    /// About how many tasks read these files on so many cores.
    pub fn tasks(&self, bytes: f64, files: f64, cores: f64) -> f64 {
        let padded = bytes + files * self.open_cost.as_f64();
        let per_core = padded / self.min_tasks.map_or(cores, |tasks| tasks.max(1) as f64);
        let size = per_core.max(self.open_cost.as_f64()).min(self.max_size.as_f64()).max(1.0);
        // Splits that are smaller than the cost of opening a file are never packed together.
        if size <= self.open_cost.as_f64() { (bytes / size).max(files) } else { padded / size }.max(1.0)
    }
}

/// How adaptive execution merges a shuffle's partitions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coalescing {
    /// `None` if it is the cluster's cores.
    min_tasks: Option<u64>,
    min_size: Bytes,
    advisory_size: Bytes,
}

impl Coalescing {
    /// `None` if it is switched off. It acts only in an adaptive plan.
    pub fn of(conf: &Conf) -> Option<Self> {
        let has_min_size = conf.version >= MIN_PARTITION_SIZE.since;
        let by_default =
            if has_min_size && !conf.get(&PARALLELISM_FIRST) { Some(1) } else { conf.set(&DEFAULT_PARALLELISM) };
        conf.get(&COALESCE).then(|| Self {
            min_tasks: conf.set(&MIN_PARTITIONS).or(by_default),
            min_size: if has_min_size { conf.get(&MIN_PARTITION_SIZE) } else { Bytes(16) },
            advisory_size: conf.get(&ADVISORY_SIZE),
        })
    }

    /// About how many tasks read a shuffle of these bytes and partitions on so many cores.
    pub fn tasks(&self, bytes: f64, partitions: u64, cores: f64) -> f64 {
        let per_core = bytes / self.min_tasks.map_or(cores, |tasks| tasks.max(1) as f64);
        let size = per_core.min(self.advisory_size.as_f64()).max(self.min_size.as_f64()).max(1.0);
        (bytes / size).clamp(1.0, partitions.max(1) as f64)
    }
}

/// How adaptive execution splits a join's largest partitions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SkewSplitting {
    factor: f64,
    threshold: Bytes,
    advisory_size: Bytes,
    /// It splits even where that adds a shuffle after the join.
    pub is_forced: bool,
}

impl SkewSplitting {
    /// `None` if it is switched off. It acts only in an adaptive plan.
    pub fn of(conf: &Conf) -> Option<Self> {
        conf.get(&SKEW_JOIN).then(|| Self {
            factor: conf.get(&SKEW_FACTOR),
            threshold: conf.get(&SKEW_THRESHOLD),
            advisory_size: conf.get(&ADVISORY_SIZE),
            is_forced: conf.get(&FORCE_SKEW_JOIN),
        })
    }

    /// Into how many pieces a partition goes. The output of one map task is never divided.
    pub fn pieces(&self, size: Bytes, median: Bytes, map_tasks: u64) -> u64 {
        if size <= self.threshold.max(median.scaled(self.factor)) {
            return 1;
        }
        (size.0 / self.advisory_size.max(median).0.max(1)).clamp(1, map_tasks.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spark::{Platform, Settings, Version};

    const MIB: f64 = 1_048_576.0;

    #[test]
    fn spark_aims_at_a_task_for_each_core_between_its_bounds() {
        let none = Settings::default();
        let conf = Conf::new(Version(3, 5), Platform::Yarn, &none);
        let merged = |mib: f64| Coalescing::of(&conf).unwrap().tasks(mib * MIB, 200, 8.0);
        assert_eq!([0.5, 4.0, 100.0, 1280.0, 1e6].map(merged), [1.0, 4.0, 8.0, 20.0, 200.0]);
        let split = |mib: f64, files| FileSplitting::of(&conf).tasks(mib * MIB, files, 8.0);
        assert_eq!([split(96.0, 1.0), split(2556.0, 1.0), split(0.0, 3200.0)], [8.0, 20.0, 100.0]);
    }

    #[test]
    fn a_partition_must_pass_both_bounds_to_be_split() {
        let none = Settings::default();
        let rule = SkewSplitting::of(&Conf::new(Version(3, 5), Platform::Yarn, &none)).unwrap();
        let pieces = |size, median, maps| rule.pieces(Bytes::mib(size), Bytes::mib(median), maps);
        assert_eq!([pieces(200, 1, 99), pieces(640, 200, 99), pieces(640, 1, 99), pieces(640, 1, 4)], [1, 1, 10, 4]);
    }
}

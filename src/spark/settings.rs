//! The settings that bear on time and cost. `.ci/checks/trials.sh` holds them against real Spark.

use super::Platform::{self, Databricks, Emr, Glue, Kubernetes, Local, Standalone};
use super::setting::Kind::{self, Count, Flag, Number, Text, Time};
use super::{Definition, Setting, Version};
use crate::units::{Bytes, Millis};

/// These platforms size executors by their worker type and count.
const MANAGED: &[Platform] = &[Databricks, Glue];
const NO_EXECUTOR_SETTINGS: &[Platform] = &[Databricks, Glue, Local];
const NO_CONTAINERS: &[Platform] = &[Databricks, Glue, Local, Standalone];

const BYTES: Kind = Kind::Size(Bytes(1));
const MIB: Kind = Kind::Size(Bytes::mib(1));

macro_rules! settings {
    ($($id:ident: $type:ty = $name:literal, $kind:expr, since $major:literal $minor:literal
       $(, default $default:literal $(then $later:literal from $from_major:literal $from_minor:literal)?)?
       $(, .$detail:ident($value:expr))*;)*) => {
        $(pub static $id: Setting<$type> = Setting::new($name, $kind, Version($major, $minor))
            $(.defaults(&[(Version($major, $minor), $default) $(, (Version($from_major, $from_minor), $later))?]))?
            $(.$detail($value))*;)*

        pub static ALL: &[&Definition] = &[$(&$id.definition),*];
    };
}

settings! {
    // Cluster size
    MASTER: String = "spark.master", Text, since 0 9, .not_on(MANAGED);
    EXECUTOR_INSTANCES: u64 = "spark.executor.instances", Count, since 1 0, .not_on(NO_CONTAINERS);
    EXECUTOR_CORES: u64 = "spark.executor.cores", Count, since 1 0, .not_on(NO_EXECUTOR_SETTINGS);
    MAX_CORES: u64 = "spark.cores.max", Count, since 0 6, .not_on(NO_EXECUTOR_SETTINGS);
    TASK_CPUS: u64 = "spark.task.cpus", Count, since 0 5, default "1";
    DEFAULT_PARALLELISM: u64 = "spark.default.parallelism", Count, since 0 5;

    // Memory
    DRIVER_MEMORY: Bytes = "spark.driver.memory", MIB, since 1 1, default "1g", .not_on(MANAGED);
    MAX_RESULT_SIZE: Bytes = "spark.driver.maxResultSize", BYTES, since 1 2, default "1g",
        .platform_defaults(&[(Databricks, "4g")]);
    EXECUTOR_MEMORY: Bytes = "spark.executor.memory", MIB, since 0 7, default "1g", .not_on(NO_EXECUTOR_SETTINGS);
    MEMORY_OVERHEAD: Bytes = "spark.executor.memoryOverhead", MIB, since 2 3,
        .older_names(&["spark.yarn.executor.memoryOverhead"]), .not_on(NO_CONTAINERS);
    MEMORY_OVERHEAD_FACTOR: f64 = "spark.executor.memoryOverheadFactor", Number, since 3 3, default "0.1",
        .older_names(&["spark.kubernetes.memoryOverheadFactor", "spark.yarn.executor.memoryOverheadFactor"]),
        .not_on(NO_CONTAINERS);
    MIN_MEMORY_OVERHEAD: Bytes = "spark.executor.minMemoryOverhead", MIB, since 4 0, default "384m",
        .not_on(NO_CONTAINERS);
    PYTHON_MEMORY: Bytes = "spark.executor.pyspark.memory", MIB, since 2 4;
    MEMORY_FRACTION: f64 = "spark.memory.fraction", Number, since 1 6, default "0.6";
    OFF_HEAP: bool = "spark.memory.offHeap.enabled", Flag, since 1 6, default "false";
    OFF_HEAP_SIZE: Bytes = "spark.memory.offHeap.size", BYTES, since 1 6, default "0";
    LOG_MEMORY_SAMPLES: bool = "spark.eventLog.logStageExecutorMetrics", Flag, since 3 0, default "false";

    // Dynamic allocation
    DYNAMIC_ALLOCATION: bool = "spark.dynamicAllocation.enabled", Flag, since 1 2, default "false",
        .not_on(NO_EXECUTOR_SETTINGS);
    MIN_EXECUTORS: u64 = "spark.dynamicAllocation.minExecutors", Count, since 1 2, default "0",
        .not_on(NO_EXECUTOR_SETTINGS);
    INITIAL_EXECUTORS: u64 = "spark.dynamicAllocation.initialExecutors", Count, since 1 3,
        .not_on(NO_EXECUTOR_SETTINGS);
    MAX_EXECUTORS: u64 = "spark.dynamicAllocation.maxExecutors", Count, since 1 2, default "2147483647",
        .not_on(NO_EXECUTOR_SETTINGS);
    ALLOCATION_RATIO: f64 = "spark.dynamicAllocation.executorAllocationRatio", Number, since 2 4, default "1.0",
        .not_on(NO_EXECUTOR_SETTINGS);
    BACKLOG_TIMEOUT: Millis = "spark.dynamicAllocation.schedulerBacklogTimeout", Time, since 1 2, default "1s",
        .not_on(NO_EXECUTOR_SETTINGS);
    SUSTAINED_BACKLOG_TIMEOUT: Millis = "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout", Time, since 1 2,
        .not_on(NO_EXECUTOR_SETTINGS);
    IDLE_TIMEOUT: Millis = "spark.dynamicAllocation.executorIdleTimeout", Time, since 1 2, default "60s",
        .not_on(NO_EXECUTOR_SETTINGS);
    SHUFFLE_TRACKING: bool = "spark.dynamicAllocation.shuffleTracking.enabled", Flag, since 3 0,
        default "false" then "true" from 3 4, .not_on(NO_EXECUTOR_SETTINGS);
    SHUFFLE_TRACKING_TIMEOUT: Millis = "spark.dynamicAllocation.shuffleTracking.timeout", Time, since 3 0,
        .not_on(NO_EXECUTOR_SETTINGS);
    SHUFFLE_SERVICE: bool = "spark.shuffle.service.enabled", Flag, since 1 2, default "false",
        .not_on(&[Local, Kubernetes, Databricks, Glue]);

    // Scheduling
    SCHEDULER_MODE: String = "spark.scheduler.mode", Text, since 0 8, default "FIFO";
    POOLS_FILE: String = "spark.scheduler.allocation.file", Text, since 0 8;
    LOCALITY_WAIT: Millis = "spark.locality.wait", Time, since 0 5, default "3s", .not_on(&[Local]);
    SPECULATION: bool = "spark.speculation", Flag, since 0 6, default "false", .not_on(&[Local]);
    SPECULATION_MULTIPLIER: f64 = "spark.speculation.multiplier", Number, since 0 6, default "1.5" then "3" from 4 0,
        .not_on(&[Local]);
    DECOMMISSION: bool = "spark.decommission.enabled", Flag, since 3 1, default "false", .not_on(NO_EXECUTOR_SETTINGS);
    STORAGE_DECOMMISSION: bool = "spark.storage.decommission.enabled", Flag, since 3 1, default "false",
        .not_on(NO_EXECUTOR_SETTINGS);
    DECOMMISSION_CACHE: bool = "spark.storage.decommission.rddBlocks.enabled", Flag, since 3 1,
        default "false" then "true" from 3 4, .not_on(NO_EXECUTOR_SETTINGS);
    DECOMMISSION_SHUFFLE: bool = "spark.storage.decommission.shuffleBlocks.enabled", Flag, since 3 1,
        default "false" then "true" from 3 4, .not_on(NO_EXECUTOR_SETTINGS);

    // Partitions
    SHUFFLE_PARTITIONS: u64 = "spark.sql.shuffle.partitions", Count, since 1 1, default "200";
    LEAF_PARALLELISM: u64 = "spark.sql.leafNodeDefaultParallelism", Count, since 3 2;
    MAX_SPLIT_SIZE: Bytes = "spark.sql.files.maxPartitionBytes", BYTES, since 2 0, default "128m";
    FILE_OPEN_COST: Bytes = "spark.sql.files.openCostInBytes", BYTES, since 2 0, default "4m";
    MIN_SPLITS: u64 = "spark.sql.files.minPartitionNum", Count, since 3 1;
    ADAPTIVE: bool = "spark.sql.adaptive.enabled", Flag, since 3 0, default "false" then "true" from 3 2,
        .platform_defaults(&[(Databricks, "true"), (Emr, "true"), (Glue, "true")]);
    ADVISORY_SIZE: Bytes = "spark.sql.adaptive.advisoryPartitionSizeInBytes", BYTES, since 3 0, default "64m",
        .older_names(&["spark.sql.adaptive.shuffle.targetPostShuffleInputSize"]);
    COALESCE: bool = "spark.sql.adaptive.coalescePartitions.enabled", Flag, since 3 0, default "true";
    INITIAL_PARTITIONS: u64 = "spark.sql.adaptive.coalescePartitions.initialPartitionNum", Count, since 3 0;
    MIN_PARTITIONS: u64 = "spark.sql.adaptive.coalescePartitions.minPartitionNum", Count, since 3 0;
    MIN_PARTITION_SIZE: Bytes = "spark.sql.adaptive.coalescePartitions.minPartitionSize", BYTES, since 3 2,
        default "1m";
    PARALLELISM_FIRST: bool = "spark.sql.adaptive.coalescePartitions.parallelismFirst", Flag, since 3 2, default "true";

    // Joins
    BROADCAST_THRESHOLD: Bytes = "spark.sql.autoBroadcastJoinThreshold", BYTES, since 1 1, default "10m";
    ADAPTIVE_BROADCAST_THRESHOLD: Bytes = "spark.sql.adaptive.autoBroadcastJoinThreshold", BYTES, since 3 2;
    SKEW_JOIN: bool = "spark.sql.adaptive.skewJoin.enabled", Flag, since 3 0, default "true";
    SKEW_FACTOR: f64 = "spark.sql.adaptive.skewJoin.skewedPartitionFactor", Number, since 3 0, default "5";
    SKEW_THRESHOLD: Bytes = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", BYTES, since 3 0,
        default "256m";
    FORCE_SKEW_JOIN: bool = "spark.sql.adaptive.forceOptimizeSkewedJoin", Flag, since 3 3, default "false";

    // Optimizations that can be switched off
    WHOLE_STAGE_CODEGEN: bool = "spark.sql.codegen.wholeStage", Flag, since 2 0, default "true";
    PARQUET_VECTORIZED: bool = "spark.sql.parquet.enableVectorizedReader", Flag, since 2 0, default "true";
    ORC_VECTORIZED: bool = "spark.sql.orc.enableVectorizedReader", Flag, since 2 3, default "true";
    PARQUET_PUSHDOWN: bool = "spark.sql.parquet.filterPushdown", Flag, since 1 5, default "true";
    ORC_PUSHDOWN: bool = "spark.sql.orc.filterPushdown", Flag, since 1 4, default "false" then "true" from 2 4;
    CSV_COLUMN_PRUNING: bool = "spark.sql.csv.parser.columnPruning.enabled", Flag, since 2 4, default "true";
    DYNAMIC_PRUNING: bool = "spark.sql.optimizer.dynamicPartitionPruning.enabled", Flag, since 3 0, default "true";
    EXCHANGE_REUSE: bool = "spark.sql.exchange.reuse", Flag, since 2 0, default "true";
    PYTHON_WORKER_REUSE: bool = "spark.python.worker.reuse", Flag, since 1 2, default "true";

    // Limits that make work fail
    KRYO_BUFFER: Bytes = "spark.kryoserializer.buffer.max", MIB, since 1 4, default "64m";
    BROADCAST_TIMEOUT: Millis = "spark.sql.broadcastTimeout", Time, since 1 3, default "300s";
    NETWORK_TIMEOUT: Millis = "spark.network.timeout", Time, since 1 3, default "120s";
    JAVA_OPTIONS: String = "spark.executor.extraJavaOptions", Text, since 1 0;
    DEFAULT_JAVA_OPTIONS: String = "spark.executor.defaultJavaOptions", Text, since 3 0;

    // Other
    ARROW_TO_PANDAS: bool = "spark.sql.execution.arrow.pyspark.enabled", Flag, since 3 0, default "false",
        .older_names(&["spark.sql.execution.arrow.enabled"]);
    LOG_BLOCK_UPDATES: bool = "spark.eventLog.logBlockUpdates.enabled", Flag, since 2 3, default "false";
    PARQUET_MERGE_SCHEMA: bool = "spark.sql.parquet.mergeSchema", Flag, since 1 5, default "false";
    SERIALIZER: String = "spark.serializer", Text, since 0 5, default "org.apache.spark.serializer.JavaSerializer";
}

/// The setting of this name.
pub fn named(name: &str) -> Option<&'static Definition> {
    ALL.iter().copied().find(|definition| definition.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &serde_json::Value) -> Version {
        let mut numbers = text.as_str().unwrap().split('.').map(|number| number.parse().unwrap());
        Version(numbers.next().unwrap(), numbers.next().unwrap())
    }

    #[test]
    #[ignore = "needs real Spark's list, in the file that SPARK_SETTINGS names"]
    fn real_spark_has_each_setting_with_our_default() {
        let file = std::fs::read(std::env::var("SPARK_SETTINGS").unwrap()).unwrap();
        let spark: serde_json::Value = serde_json::from_slice(&file).unwrap();
        let own = version(&spark["version"]);
        // Spark reads these by name, without an entry in its list.
        let unlisted = [MASTER.name, DEFAULT_PARALLELISM.name, DEFAULT_JAVA_OPTIONS.name];
        for &setting in ALL.iter().filter(|setting| !unlisted.contains(&setting.name)) {
            let real = &spark["settings"][setting.name];
            assert_eq!(real.is_object(), own >= setting.since, "{}", setting.name);
            if real.is_null() {
                continue;
            }
            assert!(version(&real["since"]) <= setting.since, "{} came in {}", setting.name, real["since"]);
            let mut default = real["default"].as_str().unwrap();
            if let Some(other) = default.strip_prefix("<value of ") {
                default = spark["settings"][other.trim_end_matches('>')]["default"].as_str().unwrap();
            }
            if let Some(ours) = setting.default_on(own, Platform::Yarn) {
                assert_eq!(setting.parse(ours), setting.parse(default), "{}", setting.name);
            }
        }
    }
}

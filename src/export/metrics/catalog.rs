//! Every metric, once: our name for it, what tells its series apart, Spark's names for it, and its meaning.
//!
//! Values are held in milliseconds and bytes; [`super::Naming`] converts them for each name. Of Spark's names, those
//! that start with `spark.` are Datadog's and the others Prometheus's. `name=x` takes only the series labelled `x`.

use crate::timeline::Peak;

pub struct Definition {
    /// Ends in `_total` if the value only ever rises.
    pub name: &'static str,
    pub label: Option<&'static str>,
    pub spark_names: &'static [&'static str],
    pub help: &'static str,
}

macro_rules! catalog {
    (
        $($metric:ident $name:literal $(by $label:ident)? [$($alias:literal)*] $help:literal)*
        ; $($peak:ident $own:literal $prometheus:literal $($datadog:literal)?,)*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Metric {
            $($metric,)*
            $($peak,)*
        }

        impl Metric {
            pub const ALL: &[Self] = &[$(Self::$metric,)* $(Self::$peak,)*];
            pub(super) const PEAKS: &[(Self, Peak)] = &[$((Self::$peak, Peak::$peak),)*];
        }

        static DEFINITIONS: &[Definition] = &[
            $(Definition {
                name: concat!("emberlens_", $name),
                label: [$(Some(stringify!($label)),)? None][0],
                spark_names: &[$($alias),*],
                help: $help,
            },)*
            $(Definition {
                name: concat!("emberlens_executor_peak_", $own),
                label: Some("executor_id"),
                spark_names: &[
                    concat!("metrics_executor_", stringify!($peak), $prometheus),
                    $(concat!("spark.executor.peak_mem.", $datadog))?
                ],
                help: concat!("The highest sample of Spark's ", stringify!($peak), "."),
            },)*
        ];
    };
}

impl Metric {
    pub fn definition(self) -> &'static Definition {
        &DEFINITIONS[self as usize]
    }
}

catalog! {
    Running "application_running" [] "1 while the application runs, then 0."
    Failed "application_failed" [] "Once it is over: 1 if it failed, else 0."
    Lost "application_lost" [] "Once it is over: 1 if its log stopped without an end, as when the driver dies."
    Damaged "application_log_damaged" [] "Once it is over: 1 if its log lacks events that the figures need."
    Start "application_start_timestamp_seconds" [] "When the application started."
    LastEvent "application_last_event_timestamp_seconds" [] "When it ended or, until then, the latest time in its log."

    Wall "wall_seconds" [] "Time since the application's start."
    Driver "driver_seconds" [] "Wall time during which no job ran."
    CriticalPath "critical_path_seconds" [] "Simulated wall time with unlimited executors."
    Ideal "ideal_seconds" [] "Wall time without skew or barriers: a bound that few jobs can reach."
    CoreAvailable "core_available_seconds" [] "Executor cores times their lifetime."
    CoreUsed "core_used_seconds" [] "Core time in which tasks ran."
    CoreWasted "core_wasted_seconds" by cause [] "Idle core time while no job ran (driver), and while one did (executors)."
    Utilization "utilization_ratio" [] "Used over available core time."
    GcShare "gc_ratio" [] "GC time over task run time."
    Skew "task_skew_ratio" [] "The slowest task over the median one, in the finished stage where they are furthest apart."
    Findings "findings" by rule [] "Findings of each rule."
    Saving "saving_seconds" by rule [] "Wall time that the most valuable finding of a rule would save."
    CoreSaving "saving_core_seconds" by rule [] "Core time that the most valuable finding of a rule would save."
    PeakExecutors "peak_executors" [] "The most executors at one time."
    RecommendedExecutors "recommended_executors" [] "The cheapest number of executors that keeps the wall time."
    Cost "cost" [] "The cost of the allocated executors or nodes at the configured prices. It is not the cloud bill."
    Executors "executors" [] "Live executors."
    Cores "cores" [] "Cores of the live executors."
    ExecutorsLost "executors_lost_total" [] "Executors that were removed without Spark asking for it."

    JobsStarted "jobs_started_total" ["spark_dagscheduler_job_alljobs"] "Jobs submitted."
    Jobs "jobs" by status ["spark.job.count" "spark_dagscheduler_job_activejobs=running"]
        "Jobs that are running, succeeded, failed, or were cancelled by adaptive execution."
    Stages "stages" by status [
        "spark.stage.count" "spark.job.num_active_stages=active" "spark.job.num_completed_stages=complete"
        "spark.job.num_skipped_stages=skipped" "spark.job.num_failed_stages=failed"
        "spark_dagscheduler_stage_runningstages=active" "spark_dagscheduler_stage_waitingstages=pending"
    ] "Stage attempts that are active, complete or failed, and stages that are pending or were skipped."
    StagesAwaitingRetry "stages_awaiting_retry" ["spark_dagscheduler_stage_failedstages"]
        "Failed stages of running jobs that have no new attempt yet."
    Tasks "tasks_total" by status [
        "spark.job.num_completed_tasks=succeeded" "spark.stage.num_complete_tasks=succeeded"
        "spark.job.num_failed_tasks=failed" "spark.stage.num_failed_tasks=failed"
    ] "Task attempts that succeeded, failed or were killed."
    ActiveTasks "tasks_active" ["spark.job.num_active_tasks" "spark.stage.num_active_tasks"] "Running tasks."
    PlannedTasks "tasks_planned" ["spark.job.num_tasks"] "Tasks of the stages that jobs list, skipped ones included."
    SkippedTasks "tasks_skipped" ["spark.job.num_skipped_tasks"] "Tasks of skipped stages."
    RunTime "task_run_seconds_total" ["spark.stage.executor_run_time"] "Run time of tasks."
    CpuTime "task_cpu_seconds_total" [] "CPU time of the JVM's task threads."
    GcTime "task_gc_seconds_total" [] "GC time during tasks."
    Input "input_bytes_total" ["spark.stage.input_bytes"] "Input read."
    InputRecords "input_records_total" ["spark.stage.input_records"] "Input records read."
    Output "output_bytes_total" ["spark.stage.output_bytes"] "Output written."
    OutputRecords "output_records_total" ["spark.stage.output_records"] "Output records written."
    ShuffleRead "shuffle_read_bytes_total" ["spark.stage.shuffle_read_bytes"] "Shuffle data read."
    ShuffleReadRecords "shuffle_read_records_total" ["spark.stage.shuffle_read_records"] "Shuffle records read."
    ShuffleWrite "shuffle_write_bytes_total" ["spark.stage.shuffle_write_bytes"] "Shuffle data written."
    ShuffleWriteRecords "shuffle_write_records_total" ["spark.stage.shuffle_write_records"] "Shuffle records written."
    MemorySpill "memory_spill_bytes_total" ["spark.stage.memory_bytes_spilled"] "Spilled data, at its size in memory."
    DiskSpill "disk_spill_bytes_total" ["spark.stage.disk_bytes_spilled"] "Spilled data, at its size on disk."

    BlockManagers "block_managers" ["spark.executor.count"] "Live executors and the driver."
    Storage "storage_max_bytes" ["spark_blockmanager_memory_maxmem_mb"] "Memory for blocks, the driver's included."
    OnHeapStorage "storage_on_heap_max_bytes" ["spark_blockmanager_memory_maxonheapmem_mb"] "The same on the heap."
    OffHeapStorage "storage_off_heap_max_bytes" ["spark_blockmanager_memory_maxoffheapmem_mb"] "The same off the heap."
    FreeStorage "storage_free_bytes" ["spark_blockmanager_memory_remainingmem_mb"] "Memory for blocks that no RDD holds."
    CachedMemory "cached_memory_bytes" ["spark_blockmanager_memory_memused_mb" "spark.rdd.memory_used"]
        "Cached RDD blocks in memory."
    CachedDisk "cached_disk_bytes" ["spark_blockmanager_disk_diskspaceused_mb" "spark.rdd.disk_used"]
        "Cached RDD blocks on disk."
    CachedRdds "cached_rdds" ["spark.rdd.count"] "RDDs with a cached block."
    RddPartitions "cached_rdd_partitions" ["spark.rdd.num_partitions"] "Partitions of those RDDs."
    CachedPartitions "cached_partitions" ["spark.rdd.num_cached_partitions"] "Those of the partitions that are cached."

    StreamInputRate "stream_input_rows_per_second" by query_name ["spark.structured_streaming.input_rate"]
        "How fast rows arrived for the latest batch."
    StreamProcessingRate "stream_processed_rows_per_second" by query_name ["spark.structured_streaming.processing_rate"]
        "How fast the latest batch processed rows."
    StreamLatency "stream_latency_seconds" by query_name ["spark.structured_streaming.latency"]
        "How long the latest batch took."
    StreamStateRows "stream_state_rows" by query_name ["spark.structured_streaming.rows_count"] "Rows of state."
    StreamStateSize "stream_state_bytes" by query_name ["spark.structured_streaming.used_bytes"] "Memory of state."
    StreamWatermark "stream_watermark_timestamp_seconds" by query_name [] "The event-time watermark."

    CompletedBatches "dstream_batches_completed" ["spark_streaming_totalcompletedbatches"]
        "DStream batches whose jobs have all ended."
    RunningBatches "dstream_batches_running" ["spark_streaming_runningbatches"] "DStream batches with a running job."
    BatchSubmitted "dstream_submission_timestamp_seconds" ["spark_streaming_lastcompletedbatch_submissiontime"]
        "The time of the last completed batch."
    BatchStarted "dstream_start_timestamp_seconds" ["spark_streaming_lastcompletedbatch_processingstarttime"]
        "When its first job started."
    BatchEnded "dstream_end_timestamp_seconds" ["spark_streaming_lastcompletedbatch_processingendtime"]
        "When its last job ended."
    SchedulingDelay "dstream_scheduling_delay_seconds" ["spark_streaming_lastcompletedbatch_schedulingdelay"]
        "From its time to its first job."
    ProcessingDelay "dstream_processing_delay_seconds" ["spark_streaming_lastcompletedbatch_processingdelay"]
        "From its first job's start to its last job's end."
    TotalDelay "dstream_total_delay_seconds" ["spark_streaming_lastcompletedbatch_totaldelay"] "Both delays together."

    ExecutorCores "executor_cores" by executor_id ["metrics_executor_totalCores"] "Cores."
    ExecutorSlots "executor_slots" by executor_id ["metrics_executor_maxTasks"] "Tasks that fit at one time."
    ExecutorActiveTasks "executor_tasks_active" by executor_id
        ["metrics_executor_activeTasks" "spark.executor.active_tasks"] "Running tasks."
    ExecutorStartedTasks "executor_tasks_started_total" by executor_id
        ["metrics_executor_totalTasks_total" "spark.executor.total_tasks"] "Task attempts launched."
    ExecutorCompletedTasks "executor_tasks_succeeded_total" by executor_id
        ["metrics_executor_completedTasks_total" "spark.executor.completed_tasks"] "Task attempts that succeeded."
    ExecutorFailedTasks "executor_tasks_failed_total" by executor_id
        ["metrics_executor_failedTasks_total" "spark.executor.failed_tasks"] "Task attempts that failed."
    ExecutorTaskTime "executor_task_seconds_total" by executor_id
        ["metrics_executor_totalDuration_seconds_total" "spark.executor.total_duration"] "Task time from launch to finish."
    ExecutorGcTime "executor_gc_seconds_total" by executor_id
        ["metrics_executor_totalGCTime_seconds_total"] "GC time during tasks."
    ExecutorInput "executor_input_bytes_total" by executor_id
        ["metrics_executor_totalInputBytes_bytes_total" "spark.executor.total_input_bytes"] "Input read."
    ExecutorShuffleRead "executor_shuffle_read_bytes_total" by executor_id
        ["metrics_executor_totalShuffleRead_bytes_total" "spark.executor.total_shuffle_read"] "Shuffle data read."
    ExecutorShuffleWrite "executor_shuffle_write_bytes_total" by executor_id
        ["metrics_executor_totalShuffleWrite_bytes_total" "spark.executor.total_shuffle_write"] "Shuffle data written."
    ExecutorStorage "executor_storage_max_bytes" by executor_id
        ["metrics_executor_maxMemory_bytes" "spark.executor.max_memory"] "Memory for blocks."
    ExecutorOnHeapStorage "executor_storage_on_heap_max_bytes" by executor_id
        ["metrics_executor_totalOnHeapStorageMemory_bytes" "spark.executor.mem.total_on_heap_storage"]
        "Memory for blocks on the heap."
    ExecutorOffHeapStorage "executor_storage_off_heap_max_bytes" by executor_id
        ["metrics_executor_totalOffHeapStorageMemory_bytes" "spark.executor.mem.total_off_heap_storage"]
        "Memory for blocks off the heap."
    ExecutorBlocks "executor_cached_blocks" by executor_id
        ["metrics_executor_rddBlocks" "spark.executor.rdd_blocks"] "Cached RDD blocks."
    ExecutorCachedMemory "executor_cached_memory_bytes" by executor_id
        ["metrics_executor_memoryUsed_bytes" "spark.executor.memory_used"] "Cached RDD blocks in memory."
    ExecutorCachedDisk "executor_cached_disk_bytes" by executor_id
        ["metrics_executor_diskUsed_bytes" "spark.executor.disk_used"] "Cached RDD blocks on disk."

    HostCores "host_cores" by host [] "Executor cores on the host."
    HostCpu "host_cpu_cores" by host [] "Cores' worth of CPU that task threads used."
    HostLoad "host_load" by host [] "Cores that tasks held."
    HostMemory "host_heap_bytes" by host [] "Sampled heap of the host's executors."
    HostNetwork "host_network_in_bytes_per_second" by host [] "Shuffle data fetched from other executors."

    WatchApplications "watch_applications" by status [] "Applications in memory: running, finished or lost."
    WatchBacklog "watch_backlog" [] "Ended logs that wait to be analyzed."
    WatchUndelivered "watch_undelivered" [] "Ended applications that the receiver has not accepted yet."
    WatchPolls "watch_polls_total" [] "Times that the directory was polled."
    WatchPollTime "watch_poll_seconds" [] "How long the latest poll took."
    WatchLastPoll "watch_last_success_timestamp_seconds" [] "When the directory was last listed and read."
    WatchRead "watch_read_bytes_total" [] "Bytes read from growing logs."
    WatchErrors "watch_errors_total" by step [] "Failures to list, read, deliver, or save the state."
    ;
    JVMHeapMemory "jvm_heap_bytes" "_bytes" "jvm_heap_memory",
    JVMOffHeapMemory "jvm_off_heap_bytes" "_bytes" "jvm_off_heap_memory",
    OnHeapExecutionMemory "on_heap_execution_bytes" "_bytes" "on_heap_execution",
    OffHeapExecutionMemory "off_heap_execution_bytes" "_bytes" "off_heap_execution",
    OnHeapStorageMemory "on_heap_storage_bytes" "_bytes" "on_heap_storage",
    OffHeapStorageMemory "off_heap_storage_bytes" "_bytes" "off_heap_storage",
    OnHeapUnifiedMemory "on_heap_unified_bytes" "_bytes" "on_heap_unified",
    OffHeapUnifiedMemory "off_heap_unified_bytes" "_bytes" "off_heap_unified",
    DirectPoolMemory "direct_pool_bytes" "_bytes" "direct_pool",
    MappedPoolMemory "mapped_pool_bytes" "_bytes" "mapped_pool",
    ProcessTreeJVMVMemory "jvm_virtual_bytes" "_bytes" "process_tree_jvm",
    ProcessTreeJVMRSSMemory "jvm_resident_bytes" "_bytes" "process_tree_jvm_rss",
    ProcessTreePythonVMemory "python_virtual_bytes" "_bytes" "process_tree_python",
    ProcessTreePythonRSSMemory "python_resident_bytes" "_bytes" "process_tree_python_rss",
    ProcessTreeOtherVMemory "other_virtual_bytes" "_bytes" "process_tree_other",
    ProcessTreeOtherRSSMemory "other_resident_bytes" "_bytes" "process_tree_other_rss",
    MinorGCCount "minor_collections" "_total" "minor_gc_count",
    MinorGCTime "minor_gc_seconds" "_seconds_total" "minor_gc_time",
    MajorGCCount "major_collections" "_total" "major_gc_count",
    MajorGCTime "major_gc_seconds" "_seconds_total" "major_gc_time",
    ConcurrentGCCount "concurrent_collections" "_total",
    ConcurrentGCTime "concurrent_gc_seconds" "_seconds_total",
}

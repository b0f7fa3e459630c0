//! The figures that describe how a run stands at the end of its log.

use itertools::Itertools;

use super::Metric::{self, *};
use super::readings::Readings;
use super::totals::{dstream_batches, is_active};
use crate::spark::settings::{LOG_BLOCK_UPDATES, TASK_CPUS};
use crate::timeline::{Batch, Executor, Run, Status, Stream};
use crate::units::Bytes;

/// An application that starts unnamed queries in a loop would otherwise add series without end.
const MAX_STREAMS: usize = 20;

pub(super) fn measure(run: &Run, readings: &mut Readings) {
    let span = run.application.span;
    readings.add(Start, span.start);
    readings.add(LastEvent, span.end);
    readings.add(Wall, span.length());
    executors(run, readings);
    active_work(run, readings);
    if run.conf().get(&LOG_BLOCK_UPDATES) || !run.cached.is_empty() {
        blocks(run, readings);
    }
    for (name, stream) in streams(run) {
        if let Some(batch) = stream.batches.last() {
            stream_batch(name, batch, readings);
        }
    }
    dstreams(run, readings);
}

fn live(run: &Run) -> impl Iterator<Item = &Executor> {
    run.executors.iter().filter(|executor| executor.removal.is_none())
}

fn executors(run: &Run, readings: &mut Readings) {
    let task_cpus = u32::try_from(run.conf().get(&TASK_CPUS)).unwrap_or(1).max(1);
    for executor in live(run) {
        readings.add(BlockManagers, 1.0);
        readings.add(Executors, executor.cores > 0);
        readings.add(Cores, executor.cores);
        if executor.cores > 0 {
            readings.add_on(ExecutorCores, executor, executor.cores);
            readings.add_on(ExecutorSlots, executor, executor.cores / task_cpus);
            readings.add_on(ExecutorActiveTasks, executor, 0.0);
        }
        let (whole, off_heap) = (executor.storage_memory, executor.off_heap_storage_memory);
        let pools = [
            (Storage, ExecutorStorage, whole),
            (OnHeapStorage, ExecutorOnHeapStorage, whole.zip(off_heap).map(|(whole, off_heap)| whole - off_heap)),
            (OffHeapStorage, ExecutorOffHeapStorage, off_heap),
        ];
        for (of_cluster, of_executor, size) in pools {
            readings.add(of_cluster, size);
            readings.add_on(of_executor, executor, size);
        }
        for &(metric, peak) in Metric::PEAKS {
            readings.add_on(metric, executor, executor.peaks.get(peak));
        }
    }
}

fn active_work(run: &Run, readings: &mut Readings) {
    readings.add(ActiveTasks, 0.0);
    let tasks = run.stages.iter().filter(|stage| is_active(run, stage)).flat_map(|stage| &stage.tasks);
    let hosts = tasks.filter(|task| task.end.is_none()).map(|task| &run.executors[task.executor]);
    for executor in hosts.filter(|executor| executor.removal.is_none()) {
        readings.add(ActiveTasks, 1.0);
        readings.add_on(ExecutorActiveTasks, executor, 1.0);
    }
    let latest_attempts = run.stages.iter().rev().unique_by(|stage| stage.id);
    let failed = latest_attempts.filter(|stage| stage.status == Status::Failed);
    readings.add(StagesAwaitingRetry, failed.filter(|stage| run.jobs[stage.job].status == Status::Unfinished).count());
}

fn blocks(run: &Run, readings: &mut Readings) {
    let add_block = |readings: &mut Readings, executor, count: u32, memory: Bytes, disk: Bytes| {
        readings.add(CachedPartitions, count);
        readings.add(CachedMemory, memory);
        readings.add(CachedDisk, disk);
        readings.add_on(ExecutorBlocks, executor, count);
        readings.add_on(ExecutorCachedMemory, executor, memory);
        readings.add_on(ExecutorCachedDisk, executor, disk);
    };
    for executor in live(run) {
        add_block(readings, executor, 0, Bytes::ZERO, Bytes::ZERO);
    }
    for metric in [CachedRdds, RddPartitions] {
        readings.add(metric, 0.0);
    }
    for rdd in run.cached.iter().filter(|rdd| !rdd.released) {
        let blocks = rdd.blocks.values().map(|&(executor, memory, disk)| (&run.executors[executor], memory, disk));
        let held = blocks.filter(|&(executor, memory, disk)| executor.removal.is_none() && memory + disk > Bytes::ZERO);
        let mut is_held = false;
        for (executor, memory, disk) in held {
            add_block(readings, executor, 1, memory, disk);
            is_held = true;
        }
        readings.add(CachedRdds, is_held);
        readings.add(RddPartitions, is_held.then_some(rdd.partitions));
    }
    let free = readings.get(Storage).zip(readings.get(CachedMemory)).map(|(whole, used)| (whole - used).max(0.0));
    readings.add(FreeStorage, free);
}

/// The queries that ran a batch most recently, each under its name or else its id.
pub(super) fn streams(run: &Run) -> impl Iterator<Item = (&str, &Stream)> {
    let by_recency = run.streams.iter().sorted_by_key(|stream| stream.batches.last().map(|batch| batch.start)).rev();
    let named = by_recency.map(|stream| (&**stream.name.as_ref().unwrap_or(&stream.id), stream));
    named.unique_by(|&(name, _)| name).take(MAX_STREAMS)
}

pub(super) fn stream_batch(name: &str, batch: &Batch, readings: &mut Readings) {
    readings.add_to(StreamInputRate, name, batch.input_rows_per_second);
    readings.add_to(StreamProcessingRate, name, batch.processed_rows_per_second);
    readings.add_to(StreamLatency, name, batch.duration_ms);
    readings.add_to(StreamStateRows, name, batch.state_rows);
    readings.add_to(StreamStateSize, name, batch.state_bytes);
    readings.add_to(StreamWatermark, name, batch.watermark);
}

fn dstreams(run: &Run, readings: &mut Readings) {
    let batches = dstream_batches(run);
    for batch in &batches {
        readings.add(RunningBatches, !batch.is_over);
    }
    if let Some(last) = batches.iter().rfind(|batch| batch.is_over) {
        readings.add(BatchSubmitted, last.time);
        readings.add(BatchStarted, last.jobs.start);
        readings.add(BatchEnded, last.jobs.end);
        readings.add(SchedulingDelay, last.jobs.start - last.time);
        readings.add(ProcessingDelay, last.jobs.length());
        readings.add(TotalDelay, last.jobs.end - last.time);
    }
}

"""Jobs whose cure is a setting of memory or of the cluster. Most tasks sleep, so that one machine stands in for several.

Where `cured_conf` is given, it is what the finding says to set on a condition, which `tune` leaves to the reader.
"""

import time
from collections.abc import Callable
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

Job = Callable[[SparkSession, str, str, bool], None]
Conf = dict[str, str]


def case(*rules: str, conf: Conf | None = None, cured_conf: Conf | None = None) -> Callable[[Job], Job]:
    """`rules` are the findings that lead to the cure; none means that the job is healthy."""

    def mark(job: Any) -> Job:
        job.rules, job.conf, job.cured_conf = list(rules), conf or {}, cured_conf or {}
        return job

    return mark


def table(spark: SparkSession, data: str, name: str) -> DataFrame:
    return spark.read.parquet(f"{data}/{name}")


def drain(rows: DataFrame) -> None:
    rows.write.format("noop").mode("overwrite").save()



def nap(rows: DataFrame, milliseconds: str) -> DataFrame:
    return rows.withColumn("nap", F.expr(f"java_method('java.lang.Thread', 'sleep', cast({milliseconds} as bigint))"))


def cluster(executors: int, memory: int = 1024, **more: str) -> Conf:
    named = {f"spark.{name.replace('_', '.')}": value for name, value in more.items()}
    return {"spark.master": f"local-cluster[{executors},1,{memory}]", "spark.executor.cores": "1", **named}


def digests(spark: SparkSession, data: str) -> DataFrame:
    items = table(spark, data, "lineitem").where("l_linenumber <= 2")
    return items.select("l_tax", F.sha2(F.concat_ws("|", "l_orderkey", "l_comment"), 512).alias("digest"))


DYNAMIC = {"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.shuffleTracking.enabled": "true"}
ALL_AT_ONCE = {"spark.scheduler.minRegisteredResourcesRatio": "1"}
SMALL_HEAP = {"spark.driver.memory": "512m"}


@case("cache-misfit", conf={**SMALL_HEAP, "spark.sql.files.maxPartitionBytes": "16m"})
def cache_in_a_small_heap(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Eight passes over a cache that half fits."""
    rows = digests(spark, data).persist(StorageLevel.MEMORY_ONLY)
    for prefix in "01234567":
        rows.where(F.col("digest").startswith(prefix)).count()


@case("gc", conf={**SMALL_HEAP, "spark.driver.extraJavaOptions": "-XX:+UseSerialGC", "spark.memory.fraction": "0.95"})
def crowded_heap(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each task holds millions of small objects."""
    words = F.split(F.concat(F.repeat(F.lit("ab,"), 1_700_000), F.col("id").cast("string")), ",")
    drain(spark.range(0, 40, 1, 8).select(F.size(F.array_sort(words))))


@case("out-of-memory", conf=cluster(1, 2048, executor_memory="512m", task_maxFailures="1"))
def heap_too_small(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """One row needs more than the heap. The error is caught, so that the log is kept."""
    try:
        drain(spark.range(0, 1, 1, 1).select(F.length(F.upper(F.repeat(F.col("id").cast("string"), 130_000_000)))))
    except Exception:
        print("failed")


@case("spill", conf={"spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "2", "spark.memory.fraction": "0.1"})
def sort_in_two_partitions(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Two partitions of a large sort spill again and again."""
    items = table(spark, data, "lineitem")
    drain(items.repartition("l_partkey").sortWithinPartitions("l_comment").groupBy("l_partkey").agg(F.first("l_comment")))


@case("memory-oversized", conf=cluster(1, 4096, executor_memory="4g", executor_metrics_pollingInterval="500ms"))
def heap_far_too_large(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A job that streams its rows has a heap of 4 GiB."""
    drain(nap(spark.range(0, 12, 1, 12), "2000"))


@case("idle-executors", conf={**cluster(4, cores_max="4"), **ALL_AT_ONCE})
def twice_the_executors(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Stages of two tasks on four executors."""
    for _ in range(12):
        drain(nap(spark.range(0, 2, 1, 2), "2500"))


@case("idle-session", conf={**cluster(2), "spark.app.name": "pyspark-shell"})
def notebook_left_open(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Two commands with a long pause between them."""
    drain(nap(spark.range(0, 4, 1, 4), "2000"))
    time.sleep(200)
    drain(nap(spark.range(0, 4, 1, 4), "2000"))


@case("cold-start", conf={**cluster(2), **DYNAMIC, "spark.dynamicAllocation.schedulerBacklogTimeout": "12s"})
def no_executor_at_first(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Dynamic allocation starts with no executor, and is slow to ask for one."""
    drain(nap(spark.range(0, 1, 1, 1), "9000"))


@case("locality", conf={**cluster(3), **DYNAMIC, "spark.dynamicAllocation.initialExecutors": "1"})
def cache_on_one_executor(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """The cache is filled before the other executors arrive."""
    rows = spark.range(0, 24, 1, 24).cache()
    rows.count()
    drain(nap(rows, "1500"))


@case("executor-churn", cured_conf={"spark.dynamicAllocation.executorIdleTimeout": "122s"},
      conf={**cluster(2), **DYNAMIC, "spark.dynamicAllocation.executorIdleTimeout": "2s"})
def executors_come_and_go(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each pause outlasts the idle timeout."""
    for _ in range(5):
        drain(nap(spark.range(0, 4, 1, 4), "1500"))
        time.sleep(4)


@case("driver-bound", cured_conf={"spark.sql.execution.arrow.pyspark.enabled": "true"},
      conf={"spark.sql.execution.arrow.pyspark.enabled": "false"})
def to_pandas_without_arrow(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A table goes to pandas row by row."""
    table(spark, data, "orders").select("o_orderkey", "o_custkey", "o_orderdate", "o_clerk").toPandas()
    spark.range(1).count()

"""Jobs whose cure is a setting of memory or of the cluster. Most tasks sleep, so that one machine stands in for several.

Where `cured_conf` is given, it is what the finding says to set on a condition, which `tune` leaves to the reader.
"""

import time
from collections.abc import Callable
from typing import Any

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


DYNAMIC = {"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.shuffleTracking.enabled": "true"}
ALL_AT_ONCE = {"spark.scheduler.minRegisteredResourcesRatio": "1"}
SMALL_HEAP = {"spark.driver.memory": "512m"}


@case("gc", conf={**SMALL_HEAP, "spark.driver.extraJavaOptions": "-XX:+UseSerialGC", "spark.memory.fraction": "0.95"})
def crowded_heap(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each task holds millions of small objects."""
    words = F.split(F.concat(F.repeat(F.lit("ab,"), 900_000), F.col("id").cast("string")), ",")
    drain(spark.range(0, 40, 1, 8).select(F.size(F.array_sort(words))))


@case("memory-oversized", conf=cluster(1, 4096, executor_memory="4g", executor_metrics_pollingInterval="500ms"))
def heap_far_too_large(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A job that streams its rows has a heap of 4 GiB."""
    drain(nap(spark.range(0, 12, 1, 12), "2000"))


@case("idle-executors", conf={**cluster(4, cores_max="4"), **ALL_AT_ONCE})
def twice_the_executors(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Stages of two tasks on four executors."""
    for _ in range(12):
        drain(nap(spark.range(0, 2, 1, 2), "2500"))


@case("idle-session", conf={**cluster(2), "spark.app.name": "pyspark-shell"},
      cured_conf={**DYNAMIC, "spark.dynamicAllocation.shuffleTracking.timeout": "300s", "spark.dynamicAllocation.maxExecutors": "2"})
def notebook_left_open(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Two commands with a long pause between them."""
    drain(nap(spark.range(0, 4, 1, 4), "2000"))
    time.sleep(200)
    drain(nap(spark.range(0, 4, 1, 4), "2000"))


@case("cold-start", cured_conf={"spark.dynamicAllocation.initialExecutors": "1"},
      conf={**cluster(2), **DYNAMIC, "spark.dynamicAllocation.schedulerBacklogTimeout": "12s"})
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

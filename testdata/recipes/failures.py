"""Makes real Spark fail in one way after another, and keeps each log.

    failures.py OUT [NAME...]

Needs Java and `pip install pyspark pandas pyarrow zstandard`. Run scrub.py on the logs before they are bundled.
"""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import pyspark
import zstandard
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

Job = Callable[[SparkSession, Path], object]
CASES: dict[str, tuple[Job, dict[str, str]]] = {}


def case(**conf: str) -> Callable[[Job], Job]:
    def add(job: Job) -> Job:
        CASES[job.__name__.replace("_", "-")] = job, {f"spark.{k.replace('_', '.')}": v for k, v in conf.items()}
        return job

    return add


def drain(rows: DataFrame) -> None:
    rows.write.format("noop").mode("overwrite").save()


def nap(milliseconds: str) -> pyspark.sql.Column:
    return F.expr(f"java_method('java.lang.Thread', 'sleep', cast({milliseconds} as bigint))")


ONE_EXECUTOR = {"master": "local-cluster[1,1,1024]", "executor_memory": "512m", "task_maxFailures": "1"}


@case(sql_ansi_enabled="true")
def bad_cast(spark: SparkSession, folder: Path) -> None:
    drain(spark.range(0, 9, 1, 2).select(F.concat(F.lit("n/a"), "id").cast("int")))


@case(sql_ansi_enabled="true")
def divide_by_zero(spark: SparkSession, folder: Path) -> None:
    drain(spark.range(0, 9, 1, 2).select(1 / F.col("id")))


@case()
def parquet_type_changed(spark: SparkSession, folder: Path) -> None:
    spark.range(2).select(F.col("id").cast("string")).write.parquet(f"{folder}/orders")
    drain(spark.read.schema("id long").parquet(f"{folder}/orders"))


@case()
def malformed_json(spark: SparkSession, folder: Path) -> None:
    (folder / "events.json").write_text('{"id": 1}\n{"id": \n')
    drain(spark.read.schema("id long").option("mode", "FAILFAST").json(f"{folder}/events.json"))


@case()
def file_vanished(spark: SparkSession, folder: Path) -> None:
    spark.range(9).write.parquet(f"{folder}/orders")
    orders = spark.read.parquet(f"{folder}/orders")
    shutil.rmtree(folder / "orders")
    drain(orders)


@case()
def corrupt_parquet(spark: SparkSession, folder: Path) -> None:
    (folder / "part.parquet").write_text("this is no Parquet file")
    drain(spark.read.schema("id long").parquet(f"{folder}/part.parquet"))


@case()
def missing_module(spark: SparkSession, folder: Path) -> None:
    drain(spark.range(2).select(F.udf(lambda row: __import__("geocoder_lib").find(row))("id")))


@case()
def python_crash(spark: SparkSession, folder: Path) -> None:
    drain(spark.range(2).select(F.udf(lambda row: os.kill(os.getpid(), signal.SIGKILL))("id")))


@case(executor_pyspark_memory="400m")
def python_memory(spark: SparkSession, folder: Path) -> None:
    spark.sparkContext.parallelize([1], 1).map(lambda _: len(bytearray(500 << 20))).collect()


@case(driver_maxResultSize="1m")
def result_size(spark: SparkSession, folder: Path) -> None:
    spark.range(0, 30_000, 1, 2).select(F.sha2(F.col("id").cast("string"), 256)).collect()


@case(sql_broadcastTimeout="2", sql_adaptive_enabled="false")
def broadcast_timeout(spark: SparkSession, folder: Path) -> None:
    slow = spark.range(0, 2, 1, 1).where(nap("2000").isNotNull())
    drain(spark.range(99).join(F.broadcast(slow), "id"))


@case()
def stream_crash(spark: SparkSession, folder: Path) -> None:
    def load(batch: DataFrame, number: int) -> None:
        batch.count()
        if number == 2:
            raise KeyError("price")

    rows = spark.readStream.format("rate").load()
    query = rows.writeStream.queryName("prices").option("checkpointLocation", str(folder)).foreachBatch(load)
    query.start().awaitTermination()


@case()
def stuck(spark: SparkSession, folder: Path) -> None:
    """One task never ends, and someone stops the application."""
    threading.Timer(75, spark.stop).start()
    drain(spark.range(0, 8, 1, 8).select(nap("if(id = 3, 9999999, 300)")))


@case(**ONE_EXECUTOR)
def heap(spark: SparkSession, folder: Path) -> None:
    drain(spark.range(0, 1, 1, 1).select(F.length(F.upper(F.repeat(F.col("id").cast("string"), 300_000_000)))))


@case(**ONE_EXECUTOR, executor_extraJavaOptions="-XX:MaxMetaspaceSize=48m")
def metaspace(spark: SparkSession, folder: Path) -> None:
    spark.range(0, 9, 1, 1).groupBy(F.col("id") % 2).count().write.parquet(f"{folder}/out")


@case(**ONE_EXECUTOR, network_timeout="8s", network_timeoutInterval="2s", executor_heartbeatInterval="1s")
def heartbeat(spark: SparkSession, folder: Path) -> None:
    def freeze(rows: Iterable[int]) -> Iterable[int]:
        executor = Path(f"/proc/{os.getppid()}/stat").read_text().split()[3]
        os.kill(int(executor), signal.SIGSTOP)
        time.sleep(14)
        os.kill(int(executor), signal.SIGCONT)
        return rows

    spark.sparkContext.parallelize([1], 1).mapPartitions(freeze).count()


@case(stage_maxConsecutiveAttempts="1")
def shuffle_files_gone(spark: SparkSession, folder: Path) -> None:
    sums = spark.sparkContext.parallelize(range(9), 2).map(lambda n: (n % 2, n)).reduceByKey(max)
    sums.count()
    for file in (folder.parent.parent / "local").rglob("shuffle_*.data"):
        file.unlink()
    sums.count()


def record(name: str, work: Path, out: Path) -> None:
    job, conf = CASES[name]
    events, folder = work / name / "events", work / name / "data"
    events.mkdir(parents=True)
    folder.mkdir()
    usual = {
        "spark.master": "local[2]", "spark.app.name": "job", "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false", "spark.local.dir": f"{work}/local",
        "spark.eventLog.enabled": "true", "spark.eventLog.dir": events.as_uri(), "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.warehouse.dir": str(folder),
    }
    # The JVM is shared, and would keep the first case's settings if they were given at its start.
    pyspark.SparkContext._ensure_initialized()
    spark = SparkSession(pyspark.SparkContext(conf=pyspark.SparkConf().setAll(list({**usual, **conf}.items()))))
    spark.sparkContext.setLogLevel("OFF")
    try:
        job(spark, folder)
        print(name, "did not fail")
    except (Py4JError, PySparkException) as error:
        print(name, "failed with", type(error).__name__)
    spark.stop()
    time.sleep(1)
    [log] = [path for path in events.iterdir() if not path.name.startswith(".")]
    (out / f"{name}.zstd").write_bytes(zstandard.compress(log.read_bytes(), 19))


def main() -> None:
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    scala = "2.13" if pyspark.__version__ >= "4" else "2.12"
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_SCALA_VERSION=scala)
    os.environ.update(SPARK_HOME=str(Path(pyspark.__file__).parent))
    with tempfile.TemporaryDirectory() as work:
        for name in sys.argv[2:] or CASES:
            record(name, Path(work), out)


if __name__ == "__main__":
    main()

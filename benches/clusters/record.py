"""Records jobs that do real work on several executors of one small machine.

    record.py DATA OUT JOB[-Nx]:EXECUTORS...        such as  etl-1x:1,2,4  etl-3x:2

Each executor has one slot and is held to a quarter of a core by cpulimit, so that four of them do not compete.
The job begins at a fixed time after the start, since more JVMs take longer to start on one machine. DATA holds
TPC-H at scale 1 in Parquet (`tpchgen-cli parquet -s 1 --parts 4`). Needs Java, cpulimit, pyspark and zstandard.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyspark
import zstandard
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

CPU_PERCENT = 25
START_UP_SECONDS = 12


def drain(rows: DataFrame) -> None:
    rows.write.format("noop").mode("overwrite").save()


def etl(items: DataFrame, orders: DataFrame) -> None:
    """A scan, a shuffled join and an aggregation."""
    joined = items.join(orders.hint("merge"), F.col("l_orderkey") == F.col("o_orderkey"))
    drain(joined.groupBy("o_orderpriority", "l_shipmode").agg(F.sum("l_extendedprice"), F.max("l_comment")))


def reports(items: DataFrame, orders: DataFrame) -> None:
    """Short queries, whose time is mostly that of executors warming up."""
    for key in ("o_orderpriority", "o_clerk", "o_orderdate"):
        drain(orders.groupBy(key).agg(F.sum("o_totalprice")))


def window(items: DataFrame, orders: DataFrame) -> None:
    """A sort of every row."""
    drain(items.withColumn("rank", F.row_number().over(Window.partitionBy("l_partkey").orderBy("l_shipdate"))))


def cached(items: DataFrame, orders: DataFrame) -> None:
    """Passes over a cache that fits three executors and not two."""
    digest = F.sha2(F.concat_ws("|", "l_orderkey", "l_comment"), 512)
    rows = items.select("l_shipmode", "l_tax", digest.alias("digest")).persist(StorageLevel.MEMORY_ONLY)
    for prefix in "01234":
        rows.where(F.col("digest").startswith(prefix)).count()


JOBS = {job.__name__: job for job in (etl, reports, window, cached)}


def hold_executors(application: str) -> None:
    found = subprocess.check_output(["pgrep", "-f", f"CoarseGrainedExecutorBackend.*{application}"], text=True)
    for pid in found.split():
        subprocess.Popen(["cpulimit", "-q", "-z", "-l", str(CPU_PERCENT), "-p", pid])


def prepare(data: Path) -> None:
    """Cuts two tables into thirds, each of sixteen files."""
    spark = SparkSession.builder.master("local[2]").getOrCreate()
    for table, key in (("lineitem", "l_orderkey"), ("orders", "o_orderkey")):
        for third in range(3):
            rows = spark.read.parquet(str(data / table)).where(F.col(key) % 3 == third)
            rows.repartition(16).write.parquet(str(data / "thirds" / table / str(third)))


def run(data: Path, name: str, executors: int, out: Path) -> None:
    job, _, growth = name.partition("-")
    with tempfile.TemporaryDirectory() as events:
        conf = {
            "spark.master": f"local-cluster[{executors},1,1024]",
            "spark.app.name": job,
            "spark.executor.memory": "550m" if job == "cached" else "1g",
            "spark.executor.extraJavaOptions": "-XX:+UseSerialGC",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": events,
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": str(executors),
            **({"spark.sql.files.maxPartitionBytes": "6m"} if job == "cached" else {}),
        }
        spark = SparkSession.builder.config(map=dict(conf)).getOrCreate()
        time.sleep(max(0.0, spark.sparkContext.startTime / 1000 + START_UP_SECONDS - time.time()))
        hold_executors(spark.sparkContext.applicationId)
        thirds = range(int(growth.removesuffix("x") or 1))
        items, orders = (
            spark.read.parquet(*(str(data / "thirds" / table / str(third)) for third in thirds))
            for table in ("lineitem", "orders")
        )
        JOBS[job](items, orders)
        spark.stop()
        [log] = [path for path in Path(events).iterdir() if not path.name.startswith(".")]
        text = log.read_text(encoding="utf-8")
    neutral = {
        Path(pyspark.__file__).parent: "/opt/spark",
        Path(__file__).resolve(): "/data/job.py",
        data: "/data",
        Path(sys.prefix): "/opt/python",
        Path.home(): "/home/spark",
    }
    for path, stand_in in neutral.items():
        text = text.replace(str(path), stand_in)
    folder = out / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"n{executors}.zstd").write_bytes(zstandard.compress(text.encode(), 19))
    start, end = (
        json.loads(line)["Timestamp"]
        for line in text.splitlines()
        if line.startswith('{"Event":"SparkListenerApplication')
    )
    walls = folder / "walls.json"
    known = json.loads(walls.read_text()) if walls.exists() else {}
    walls.write_text(json.dumps({**known, f"n{executors}": end - start}) + "\n")
    print(name, executors, end - start, flush=True)


def main() -> None:
    data, out = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    runs = [(name, size) for name, sizes in (word.split(":") for word in sys.argv[3:]) for size in sizes.split(",")]
    os.chdir(data)
    os.environ.update(SPARK_HOME=str(Path(pyspark.__file__).parent), SPARK_LOCAL_IP="127.0.0.1")
    os.environ["SPARK_SCALA_VERSION"] = "2.12" if pyspark.__version__ < "4" else "2.13"
    if not runs:
        prepare(data)
    elif len(runs) == 1:
        run(data, runs[0][0], int(runs[0][1]), out)
    else:
        # Each run needs a JVM of its own.
        for name, size in runs:
            subprocess.run([sys.executable, __file__, str(data), str(out), f"{name}:{size}"], check=True)


if __name__ == "__main__":
    main()

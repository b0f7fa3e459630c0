"""Record one small pipeline on real Spark at local[2], as it is and with one change at a time.

    record.py WORK

Needs Java and a Python with pyspark 4.1.2, pandas, pyarrow and zstandard. WORK is a new folder for the data.
"""

import sys
from pathlib import Path

import zstandard
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "recipes"))

from record_jobs import scrub

DAYS = {"next-day": 2, "doubled-input": 3, "doubled-and-shuffled": 3, "halved-input": 4}
ROWS = {1: 100_000, 2: 103_000, 3: 200_000, 4: 50_000}
VARIANTS = [
    "base",
    *DAYS,
    "lost-broadcast",
    "lost-filter",
    "lost-cache",
    "added-action",
    "more-partitions",
    "lost-combine",
    "four-cores",
]


def prepare(spark: SparkSession, lake: Path) -> None:
    for day, rows in ROWS.items():
        columns = ["id", "id * 7919 % 2000 as user_id", "id % 97 as amount", "md5(string(id)) as note"]
        spark.range(0, rows, 1, rows // 25_000).selectExpr(*columns).write.parquet(f"{lake}/orders/day=2027-01-0{day}")
    spark.range(2000).selectExpr("id as user_id", "id % 40 as country").write.parquet(f"{lake}/users")


def pipeline(spark: SparkSession, lake: Path, variant: str) -> None:
    day = DAYS.get(variant, 1)
    date = f"2027-01-0{day}"
    # A condition that needs another column cannot prune partitions.
    unprunable = f"concat(day, note) like '{date}%'"
    orders = spark.read.parquet(f"{lake}/orders").where(unprunable if variant == "lost-filter" else f"day = '{date}'")
    users = spark.read.parquet(f"{lake}/users")
    if variant == "added-action":
        orders.agg(F.max("amount")).collect()
    if variant == "doubled-and-shuffled":
        orders = orders.repartition(4)
    sales = orders.join(users.hint("merge") if variant == "lost-broadcast" else users, "user_id")
    if variant != "lost-cache":
        sales = sales.cache()
    sales.groupBy("country").agg(F.sum("amount")).collect()
    sales.groupBy("user_id").agg(F.max("note")).write.mode("overwrite").parquet(f"{lake}/notes/{date}")
    partitions = 24 if variant == "more-partitions" else 2
    pairs = spark.sparkContext.parallelize(range(ROWS[day]), 2).map(lambda n: (n % 500, n))
    if variant == "lost-combine":
        pairs.groupByKey(partitions).mapValues(max).count()
    else:
        pairs.reduceByKey(max, partitions).count()


def main() -> None:
    work = Path(sys.argv[1]).resolve()
    for variant in ["prepare", *VARIANTS]:
        events = work / "events" / variant
        events.mkdir(parents=True)
        settings: dict[str, bool | float | int | str | None] = {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(events),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.warehouse.dir": str(work / "warehouse"),
        }
        master = "local[4]" if variant == "four-cores" else "local[2]"
        spark = SparkSession.builder.master(master).appName("test-orders").config(map=settings).getOrCreate()
        if variant == "prepare":
            prepare(spark, work / "lake")
        else:
            pipeline(spark, work / "lake", variant)
        spark.stop()
        if variant != "prepare":
            [log] = events.glob("[!.]*")
            text = scrub(log.read_text().replace(str(HERE), "/home/spark"), work)
            text = text.replace(f'"{Path.cwd()}"', '"/home/spark"')
            (HERE / f"{variant}.zstd").write_bytes(zstandard.compress(text.encode(), 19))


if __name__ == "__main__":
    main()

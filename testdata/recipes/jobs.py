"""The PySpark applications that record_jobs.py submits: jobs.py FUNCTION [VARIANT]."""

import math
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, LongType

PASSWORD = "hunter2-S3cr3t-value"
MARKUP = "</script><img src=x onerror=alert(1)> \x1b[31mred\x1b[0m \x1b]0;title\x07"
EVENTS, USERS = 5_000_000, 100_000


def describe(spark: SparkSession, text: str) -> None:
    spark.sparkContext.setJobDescription(text)


def register(spark: SparkSession, name: str, jvm_class: str, result: DataType) -> None:
    spark.udf.registerJavaFunction(name, f"udfs.{jvm_class}", result)


def drain(rows: DataFrame) -> None:
    rows.write.format("noop").mode("overwrite").save()


def pick(salt: int, count: int) -> Column:
    return F.pmod(F.xxhash64("id", F.lit(salt)), F.lit(count))


def token(name: str) -> Column:
    return F.md5(F.concat(F.lit(name), F.col("id").cast("string"))).alias(name)


def prepare(spark: SparkSession) -> None:
    """Write the input of every other application."""

    def table(name: str, rows: int, files: int, key: str, *columns: Column) -> None:
        frame = spark.range(0, rows, 1, files).select(F.col("id").alias(key), *columns)
        frame.write.mode("overwrite").parquet(f"lake/{name}")

    amount = (pick(1, 50_000) / 100).alias("amount")
    country = pick(2, 40).alias("country")
    customer = F.when(pick(3, 100) < 42, 0).otherwise(pick(4, 500_000)).alias("customer_id")
    table("orders", 1_200_000, 16, "order_id", customer, pick(5, 50).alias("store_id"), amount, token("card"))
    table("customers", 500_000, 8, "customer_id", pick(6, 6).alias("segment"), token("email"))
    table("stores", 50, 1, "store_id", pick(7, 8).alias("region"))
    table("events", EVENTS, 16, "event_id", pick(8, USERS).alias("user_id"), amount, token("payload"))
    table("users", USERS, 2, "user_id", country)
    table("ci_events", 20_000, 2, "event_id", pick(8, 200).alias("user_id"), amount, token("payload"))
    table("ci_users", 200, 1, "user_id", country)


def demo(spark: SparkSession) -> None:
    register(spark, "risk_score", "RiskScore", DoubleType())
    describe(spark, "Read orders, customers and stores")
    orders = spark.read.parquet("lake/orders")
    customers = spark.read.parquet("lake/customers")
    stores = spark.read.parquet("lake/stores")
    describe(spark, "Score orders and write daily revenue")
    scored = orders.join(customers, "customer_id").join(F.broadcast(stores), "store_id")
    scored = scored.withColumn("risk", F.expr("risk_score(order_id, card, email)"))
    revenue = scored.groupBy("region", "segment").agg(F.sum("amount").alias("revenue"), F.max("risk").alias("risk"))
    revenue.coalesce(2).write.mode("overwrite").parquet("lake/daily_revenue")
    describe(spark, "Check revenue totals")
    spark.read.parquet("lake/daily_revenue").agg(F.sum("revenue")).collect()


def udf(spark: SparkSession, variant: str) -> None:
    import numpy as np
    import pandas as pd

    def score(amount: float) -> float:
        return sum(math.sqrt(amount + i) for i in range(60))

    def score_batch(amount: pd.Series) -> pd.Series:
        return pd.Series(sum(np.sqrt(amount.to_numpy() + i) for i in range(60)))

    vectorize: Any = F.pandas_udf
    function = vectorize(score_batch, "double") if variant == "pandas" else F.udf(score, "double", useArrow=False)
    describe(spark, "Score events")
    spark.read.parquet("lake/events").agg(F.sum(function("amount"))).collect()


def failed(spark: SparkSession) -> None:
    def parse_amount(row: int) -> int:
        return int("12,50" if row == 700 else "12")

    describe(spark, "Count rows")
    spark.range(0, 1000, 1, 4).count()
    describe(spark, "Parse amounts")
    spark.range(0, 1000, 1, 4).agg(F.sum(F.udf(parse_amount, "long")("id"))).collect()


def out_of_memory(spark: SparkSession) -> None:
    describe(spark, "Collect each user's history")
    rows = spark.range(0, 400_000, 1, 2).select((F.col("id") % 2).alias("user_id"), token("event"))
    drain(rows.groupBy("user_id").agg(F.collect_list(F.repeat("event", 200))))


def executor_loss(spark: SparkSession) -> None:
    register(spark, "nap", "Nap", LongType())
    describe(spark, "Warm up")
    [(executor,), *_] = spark.range(0, 4, 1, 4).selectExpr("nap(id)").collect()
    threading.Timer(7, os.kill, (executor, signal.SIGKILL)).start()
    describe(spark, "Enrich and count")
    rows = spark.range(0, 30, 1, 30).selectExpr("id % 5 AS key", "nap(1500 + id) AS value")
    rows.groupBy("key").agg(F.max("value")).collect()


def secrets(spark: SparkSession) -> None:
    # The URL is only ever text: nothing connects to it.
    url = f"jdbc:postgresql://etl:{PASSWORD}@db.example.com:5432/shop?password={PASSWORD}&ssl=true"

    def connect(row: int) -> int:
        raise ConnectionError(f"cannot log in to {url} with password={PASSWORD} {MARKUP}")

    spark.sparkContext.setLocalProperty("warehouse.password", PASSWORD)
    describe(spark, f"Load {url}")
    spark.range(0, 100, 1, 2).withColumn("source", F.lit(url)).collect()
    describe(spark, f"Report {MARKUP}")
    spark.range(0, 100, 1, 2).count()
    describe(spark, f"Connect to {url}")
    spark.range(0, 2, 1, 1).select(F.udf(connect, "long")("id")).collect()


def plan_smells(spark: SparkSession) -> None:
    events, stores = spark.read.parquet("lake/events"), spark.read.parquet("lake/stores")
    describe(spark, "Join events to stores")
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    drain(events.select((F.col("user_id") % 50).alias("store_id"), "amount").join(stores, "store_id"))
    spark.conf.unset("spark.sql.autoBroadcastJoinThreshold")
    describe(spark, "Compare all pairs")
    left, right = spark.range(0, 35_000, 1, 4).toDF("a"), spark.range(0, 35_000, 1, 4).toDF("b")
    left.crossJoin(right).agg(F.max(F.xxhash64("a", "b"))).collect()
    describe(spark, "Match visits to clicks")
    visits = spark.range(0, 380_000, 1, 4).select(pick(1, 200).alias("session_id"), F.col("id").alias("visit"))
    clicks = spark.range(0, 380_000, 1, 4).select(pick(2, 200).alias("session_id"), F.col("id").alias("click"))
    visits.join(clicks.hint("merge"), "session_id").agg(F.max(F.xxhash64("visit", "click"))).collect()
    orders = spark.read.parquet("lake/orders")
    for bits in (224, 256, 384, 512):
        describe(spark, f"Order checksum {bits}")
        orders.agg(F.sum(F.crc32(F.sha2(F.repeat("card", 40), bits)))).collect()
    describe(spark, "Export by day")
    rows = spark.range(0, 20_000, 1, 8).withColumn("day", F.col("id") % 45)
    rows.write.mode("overwrite").partitionBy("day").parquet("lake/export")


def gc(spark: SparkSession) -> None:
    register(spark, "remember", "Remember", LongType())
    describe(spark, "Build the lookup cache")
    spark.range(0, 19_000_000, 1, 12).selectExpr("sum(crc32(sha2(string(remember(id)), 256)))").collect()


def notebook(spark: SparkSession) -> None:
    for group, pause, column in (("explore", 35, "store_id"), ("features", 40, "amount"), ("report", 0, "store_id")):
        spark.sparkContext.setJobGroup(group, f"{group}: orders by {column}")
        orders = spark.read.parquet("lake/orders")
        orders.count()
        orders.groupBy(column).agg(F.sum(F.crc32(F.sha2("card", 256)))).collect()
        time.sleep(pause)


def no_jobs(spark: SparkSession) -> None:
    time.sleep(1)


def cores(spark: SparkSession, variant: str) -> None:
    describe(spark, variant)
    events = spark.read.parquet("lake/events")
    if variant == "scan-aggregate":
        digest = F.crc32(F.sha2(F.sha2(F.repeat("payload", 12), 512), 512))
        events.groupBy(F.col("user_id") % 1000).agg(F.sum(digest), F.avg("amount")).collect()
    elif variant == "join":
        earlier = events.select((F.col("event_id") + 1).alias("event_id"), F.col("payload").alias("earlier"))
        events.join(earlier, "event_id").agg(F.sum(F.crc32(F.concat("payload", "earlier")))).collect()
    else:
        window = Window.partitionBy("user_id").orderBy("payload")
        drain(events.select("event_id", F.rank().over(window), F.sum("amount").over(window)))


def revenue(spark: SparkSession, events_path: str, users_path: str, variant: str) -> None:
    describe(spark, "Revenue by country")
    events, users = spark.read.parquet(events_path), spark.read.parquet(users_path)
    if variant == "added-shuffle":
        events = events.repartition(16)
    digest = F.crc32(F.sha2(F.sha2("payload", 512), 512))
    totals = events.join(users, "user_id").groupBy("country").agg(F.sum("amount").alias("a"), F.sum(digest).alias("d"))
    totals.write.mode("overwrite").parquet("lake/revenue")


def gate(spark: SparkSession, variant: str) -> None:
    sales = Path("lake/sales")
    shutil.rmtree(sales, ignore_errors=True)
    sales.mkdir()
    for copy in range(2 if variant == "doubled-input" else 1):
        for part in Path("lake/events").glob("*.parquet"):
            os.link(part, sales / f"{copy}-{part.name}")
    revenue(spark, str(sales), "lake/users", variant)


def ci(spark: SparkSession, variant: str) -> None:
    revenue(spark, "lake/ci_events", "lake/ci_users", variant)


def failed_exit_code(spark: SparkSession) -> None:
    """Spark logs exit code 0 after an uncaught Python exception, unless the context is stopped with another."""
    try:
        failed(spark)
    finally:
        spark.sparkContext._jsc.sc().stop(1)


if __name__ == "__main__":
    session = SparkSession.builder.getOrCreate()
    globals()[sys.argv[1]](session, *sys.argv[2:])
    session.stop()

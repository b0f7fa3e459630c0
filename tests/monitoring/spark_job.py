"""Runs a job of seven tasks, waits for a line on standard input, then runs a shuffle. Usage: LOG_DIR WORK_DIR."""

import sys

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[2]")
    .appName("watched")
    .config("spark.eventLog.enabled", "true")
    .config("spark.eventLog.dir", f"file://{sys.argv[1]}")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.shuffle.partitions", "4")
    .config("spark.sql.warehouse.dir", sys.argv[2])
    .getOrCreate()
)
spark.range(0, 1000, numPartitions=7).write.format("noop").mode("overwrite").save()
sys.stdin.readline()
spark.range(0, 100_000, numPartitions=11).selectExpr("id % 10 AS key").groupBy("key").count().collect()
spark.stop()

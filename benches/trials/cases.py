"""Slow jobs with the cure that an engineer would apply, on TPC-H data. The causes are model-labelled.

Each case takes a session, the data folder, a scratch folder, and whether to run in its cured form.
"""

from collections.abc import Callable
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession, Window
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


def items_csv(spark: SparkSession, data: str) -> DataFrame:
    return spark.read.schema(table(spark, data, "lineitem").schema).option("header", True).csv(f"{data}/lineitem_csv")


def costly(rows: DataFrame, seed: str) -> DataFrame:
    """Each twentieth row sleeps, so that eight slots on two cores behave as on a cluster."""
    sleep = f"java_method('java.lang.Thread', 'sleep', cast(if(({seed}) % 20 = 0, 6, 0) as bigint))"
    return rows.withColumn("work", F.expr(f"length({sleep})"))


def clicks_and_users(spark: SparkSession) -> tuple[DataFrame, DataFrame]:
    user, page = F.expr("if(id % 10 < 6, 7, id % 1000)").alias("user"), F.sha2(F.col("id").cast("string"), 256)
    users = spark.range(0, 1000, 1, 2).select(F.col("id").alias("user"), (F.col("id") * 20).alias("offset"))
    return spark.range(0, 90_000, 1, 8).select(user, "id", page.alias("page")), users


NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
WIDE = {"spark.master": "local[8]", **NO_BROADCAST}
SPLIT = {
    "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": "512k",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "512k",
}


@case("python-udf")
def udf_in_filter(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A Python UDF decides a filter. Cure: a column expression."""
    is_bulk = F.udf(lambda quantity: quantity > 40, "boolean")
    quantity = F.col("l_quantity").cast("double")
    rows = table(spark, data, "lineitem").where(quantity > 40 if cured else is_bulk(quantity))
    drain(rows.groupBy("l_shipmode").count())


@case("python-udf")
def udf_on_dates(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Three UDFs derive columns of a smaller table. Cure: built-in functions."""
    year = F.year if cured else F.udf(lambda day: day.year, "int")
    size = F.length if cured else F.udf(len, "int")
    lower = F.lower if cured else F.udf(lambda text: text.lower())
    drain(table(spark, data, "orders").select(year("o_orderdate"), size("o_comment"), lower("o_clerk")))


@case("python-udf")
def rdd_map(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A DataFrame goes through `.rdd.map` and back. Cure: stay with columns."""
    orders = table(spark, data, "orders").select("o_orderpriority", "o_custkey", "o_comment")
    if cured:
        drain(orders.select("o_orderpriority", F.length("o_comment")))
    else:
        drain(orders.rdd.map(lambda row: (row[0], len(row[2]))).toDF("priority string, size int"))


@case(
    "missed-broadcast",
    conf={"spark.sql.autoBroadcastJoinThreshold": "100k"},
    cured_conf={"spark.sql.autoBroadcastJoinThreshold": "64m"},
)
def threshold_too_low(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Two dimensions are just over a low threshold. Cure: raise it."""
    parts, suppliers = table(spark, data, "part").select("p_partkey", "p_brand"), table(spark, data, "supplier")
    rows = table(spark, data, "lineitem").join(parts, F.col("l_partkey") == F.col("p_partkey"))
    rows = rows.join(suppliers, F.col("l_suppkey") == F.col("s_suppkey"))
    drain(rows.groupBy("p_brand", "s_nationkey").agg(F.sum("l_extendedprice"), F.max("l_comment")))


@case("missed-broadcast", conf=NO_BROADCAST, cured_conf={"spark.sql.autoBroadcastJoinThreshold": "10m"})
def left_join_to_lookup(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A narrow left join and an aggregation, with broadcasts off. Cure: switch them on."""
    rows = table(spark, data, "lineitem").join(
        table(spark, data, "supplier"), F.col("l_suppkey") == F.col("s_suppkey"), "left"
    )
    drain(rows.groupBy("s_nationkey").agg(F.sum("l_extendedprice"), F.avg("l_discount")))


@case("missed-broadcast")
def merge_hint(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A merge hint forces a sort of the large side. Cure: delete the hint."""
    suppliers = table(spark, data, "supplier").select("s_suppkey", "s_name")
    items = table(spark, data, "lineitem")
    drain(items.join(suppliers if cured else suppliers.hint("merge"), F.col("l_suppkey") == F.col("s_suppkey")))


@case("tiny-tasks")
def thirty_thousand_slices(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A range in 30,000 slices. Cure: eight."""
    drain(spark.range(0, 3_000_000, 1, 8 if cured else 30_000).select(F.col("id") * 2))


@case(
    "tiny-tasks",
    conf={"spark.sql.shuffle.partitions": "3000", "spark.sql.adaptive.coalescePartitions.enabled": "false"},
    cured_conf={"spark.sql.adaptive.coalescePartitions.enabled": "true"},
)
def merging_off(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """3,000 shuffle partitions, with their merging off. Cure: merge them."""
    spend = table(spark, data, "orders").groupBy("o_custkey").agg(F.sum("o_totalprice").alias("spend"))
    drain(spend.groupBy(F.floor(F.col("spend") / 1000)).count())


@case(
    "tiny-tasks",
    conf={"spark.sql.files.maxPartitionBytes": "64k"},
    cured_conf={"spark.sql.files.maxPartitionBytes": "128m"},
)
def tiny_splits(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Files are read in splits of 64 KiB. Cure: the default size."""
    drain(table(spark, data, "lineitem").groupBy("l_returnflag").agg(F.sum("l_quantity")))


@case("small-files")
def write_small_files(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each of 24 tasks writes a file into each of 80 folders. Cure: repartition by the folder's column."""
    orders = table(spark, data, "orders").where("o_orderkey < 1000000")
    orders = orders.withColumn("month", F.date_format("o_orderdate", "yyyy-MM"))
    (orders.repartition("month") if cured else orders.repartition(24)).write.partitionBy("month").parquet(
        f"{scratch}/out"
    )


@case("repeated-scan")
def counts_of_csv(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Five counts with different filters each parse the CSV again. Cure: one pass."""
    items, modes = items_csv(spark, data), ["AIR", "MAIL", "SHIP", "RAIL", "TRUCK"]
    if cured:
        items.agg(*(F.count(F.when(F.col("l_shipmode") == mode, 1)) for mode in modes)).collect()
    for mode in [] if cured else modes:
        items.where(F.col("l_shipmode") == mode).count()


@case("repeated-scan")
def rdd_passes(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Four actions on one parsed RDD. Cure: cache it."""
    import json

    prices = spark.sparkContext.textFile(f"{data}/orders_json").map(lambda line: json.loads(line)["o_totalprice"])
    if cured:
        prices.cache()
    for action in (prices.count, prices.sum, prices.max, prices.min):
        action()


@case("repeated-scan")
def join_used_four_times(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A costly join with a small result feeds four outputs. Cure: persist it."""
    joined = table(spark, data, "lineitem").join(table(spark, data, "orders"), F.col("l_orderkey") == F.col("o_orderkey"))
    daily = joined.groupBy("o_orderdate", "l_shipmode").agg(F.sum("l_extendedprice").alias("revenue"))
    if cured:
        daily.persist()
    for limit in (0, 1e6, 1e7, 2e7):
        drain(daily.where(F.col("revenue") > limit))


@case("cross-join")
def or_join(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A join on one key or another. Cure: two joins and a union."""
    customers, suppliers = table(spark, data, "customer"), table(spark, data, "supplier")
    by_key, by_phone = F.col("c_custkey") == F.col("s_suppkey"), F.col("c_phone") == F.col("s_phone")
    if cured:
        pairs = customers.join(suppliers, by_key).union(customers.join(suppliers, by_phone & ~by_key))
    else:
        pairs = customers.join(suppliers, by_key | by_phone)
    drain(pairs.select("c_name", "s_name"))


@case("cross-join")
def not_in(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """NOT IN over two columns compares all pairs. Cure: NOT EXISTS."""
    table(spark, data, "customer").createTempView("customer")
    table(spark, data, "supplier").where("s_suppkey <= 3000").createTempView("supplier")
    exists = "not exists (select 1 from supplier where s_suppkey = c_custkey and s_nationkey = c_nationkey)"
    within = "(c_custkey, c_nationkey) not in (select s_suppkey, s_nationkey from supplier)"
    drain(spark.sql(f"select c_name from customer where {exists if cured else within}"))


@case("exploding-join")
def join_then_aggregate(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Two fact tables meet on a date and are summed afterwards. Cure: sum one side first."""
    orders = table(spark, data, "orders").where("o_orderkey < 1200000")
    items = table(spark, data, "lineitem").select("l_shipdate", F.col("l_quantity").alias("quantity"))
    if cured:
        items = items.groupBy("l_shipdate").agg(F.sum("quantity").alias("quantity"))
    items = items.where("l_shipdate < '1993-06-01'")
    drain(orders.join(items, F.col("o_orderdate") == F.col("l_shipdate")).groupBy("o_orderpriority").agg(F.sum("quantity")))


@case("low-parallelism")
def one_gzip_file(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """One gzip file is read by one task. Cure: store it in four."""
    reader = spark.read.schema(table(spark, data, "orders").schema)
    orders = reader.json(f"{data}/orders_four_gzip" if cured else f"{data}/orders_one_gzip")
    drain(orders.select(F.sha2(F.sha2(F.concat_ws("|", "*"), 512), 512)))


@case("low-parallelism", conf={**WIDE, "spark.sql.shuffle.partitions": "16"})
def repartition_one(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """repartition(1) comes before the costly step. Cure: sixteen partitions."""
    drain(costly(spark.range(0, 50_000, 1, 4).repartition(16 if cured else 1), "id"))


@case(
    "low-parallelism",
    conf={**WIDE, "spark.sql.shuffle.partitions": "2"},
    cured_conf={"spark.sql.shuffle.partitions": "16"},
)
def two_shuffle_partitions(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Two shuffle partitions on eight slots. Cure: sixteen."""
    rows = spark.range(0, 100_000, 1, 4).withColumn("page", F.sha2(F.col("id").cast("string"), 512))
    costly(rows.repartition("id"), "id").agg(F.sum("work"), F.max("page")).collect()


@case("low-parallelism", conf={"spark.master": "local[8]"})
def window_without_partition(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Rows are numbered by one global window. Cure: an increasing id."""
    number = F.monotonically_increasing_id() if cured else F.row_number().over(Window.orderBy("id"))
    drain(costly(spark.range(0, 50_000, 1, 8).withColumn("number", number), "number"))


@case("query-loop")
def profile_each_column(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Three small queries for each column. Cure: one aggregation."""
    orders = table(spark, data, "lineitem").where("l_orderkey < 200000")
    measures = [measure(column) for column in orders.columns for measure in (F.min, F.max, F.count)]
    for some in [measures] if cured else [[measure] for measure in measures]:
        orders.agg(*some).collect()


@case("query-loop")
def write_each_nation(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """One write for each of 25 nations and two segments. Cure: partitionBy."""
    customers = table(spark, data, "customer").withColumn("half", F.col("c_custkey") % 2)
    if cured:
        customers.write.partitionBy("c_nationkey", "half").parquet(f"{scratch}/out")
    for part in range(0 if cured else 50):
        customers.where(f"c_nationkey = {part // 2} and half = {part % 2}").write.parquet(f"{scratch}/out/{part}")


@case("schema-inference")
def infer_json(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """JSON is read without a schema. Cure: give it."""
    reader = spark.read.schema(table(spark, data, "lineitem").schema) if cured else spark.read
    drain(reader.json(f"{data}/lineitem_by_month").where("month >= '1997'").groupBy("l_shipmode").count())


@case("schema-inference")
def merge_schema(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """mergeSchema opens each of 3,750 files for a look at five rows. Cure: leave it off."""
    spark.read.option("mergeSchema", not cured).parquet(f"{data}/orders_small_files").take(5)


@case("slow-planning")
def union_loop(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A union of 250 filtered copies of a table. Cure: one join to a list."""
    nations = table(spark, data, "nation")
    if cured:
        rows = nations.join(spark.range(250), F.col("n_nationkey") == F.col("id") % 25)
    else:
        rows = nations.withColumn("id", F.lit(0)).limit(0)
        for part in range(250):
            rows = rows.unionByName(nations.where(F.col("n_nationkey") == part % 25).withColumn("id", F.lit(part)))
    drain(rows)


@case("slow-planning")
def rename_loop(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each of 400 columns is cast in a call of its own. Cure: one select."""
    rows = table(spark, data, "nation").select(*((F.col("n_nationkey") + i).alias(f"c{i}") for i in range(400)))
    if cured:
        rows = rows.select(*(F.col(name).cast("string") for name in rows.columns))
    for name in [] if cured else rows.columns:
        rows = rows.withColumn(name, F.col(name).cast("string"))
    drain(rows)


@case("needless-shuffle")
def repartition_before_group(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Rows are dealt out just before an aggregation shuffles them again. Cure: delete the repartition."""
    items = table(spark, data, "lineitem")
    items = items if cured else items.repartition(64)
    drain(items.groupBy("l_shipmode").agg(F.max("l_comment"), F.sum("l_extendedprice"), F.max("l_shipinstruct")))


@case("needless-shuffle")
def repartition_by_other_key(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A repartition by one key before a join on another. Cure: delete it."""
    items = table(spark, data, "lineitem").select("l_orderkey", "l_partkey", "l_comment", "l_extendedprice")
    items = items if cured else items.repartition(50, "l_partkey")
    drain(items.join(table(spark, data, "orders"), F.col("l_orderkey") == F.col("o_orderkey")))


@case("needless-shuffle")
def sort_before_write(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A whole table is sorted for a sink that keeps no order. Cure: delete the orderBy."""
    items = table(spark, data, "lineitem")
    drain(items if cured else items.orderBy("l_shipdate"))


@case("unused-cache")
def persist_a_join(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A join is persisted and written once. Cure: delete the call."""
    rows = table(spark, data, "orders").join(table(spark, data, "customer"), F.col("o_custkey") == F.col("c_custkey"))
    drain(rows if cured else rows.persist(StorageLevel.DISK_ONLY))


@case("unused-cache")
def cache_and_count(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A Parquet table is cached, counted to fill the cache, and used once. Cure: delete both calls."""
    items = table(spark, data, "lineitem").where("l_orderkey < 4000000")
    if not cured:
        items.cache().count()
    drain(items.groupBy("l_shipmode").agg(F.sum("l_tax")))


@case("unpruned-scan")
def function_of_a_date(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A year is chosen by the date, in a table partitioned by month. Cure: filter on the month."""
    schema = table(spark, data, "lineitem").schema.add("month", "string")
    items = spark.read.schema(schema).json(f"{data}/lineitem_by_month")
    items = items.where("month like '1994-%'" if cured else "year(l_shipdate) = 1994")
    drain(items.groupBy("l_returnflag").agg(F.sum("l_quantity")))


@case(
    "risky-settings",
    conf={"spark.sql.codegen.wholeStage": "false", "spark.sql.parquet.enableVectorizedReader": "false"},
    cured_conf={"spark.sql.codegen.wholeStage": "true", "spark.sql.parquet.enableVectorizedReader": "true"},
)
def slow_paths(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Code generation and the vectorized reader are off. Cure: the defaults."""
    items = table(spark, data, "lineitem")
    for keys in (["l_returnflag", "l_linestatus"], ["l_shipmode"], ["l_linenumber"], ["l_shipinstruct"]):
        drain(items.groupBy(*keys).agg(F.max("l_partkey"), F.min("l_shipdate"), F.sum("l_suppkey")))


@case(
    "risky-settings",
    conf={"spark.sql.parquet.enableVectorizedReader": "false"},
    cured_conf={"spark.sql.parquet.enableVectorizedReader": "true"},
)
def row_reader(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Parquet is read row by row. Cure: the vectorized reader."""
    items = table(spark, data, "lineitem")
    for limit in (10, 30):
        drain(items.where(F.col("l_quantity") > limit))


@case("risky-settings", conf={"spark.sql.codegen.wholeStage": "false"}, cured_conf={"spark.sql.codegen.wholeStage": "true"})
def codegen_off(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Whole-stage code generation is off for arithmetic on many rows. Cure: switch it on."""
    rows = spark.range(0, 200_000_000, 1, 4).where("id % 3 = 0")
    drain(rows.groupBy(F.col("id") % 100).agg(F.sum("id")))


@case("data-skew", conf=WIDE, cured_conf=SPLIT)
def skewed_inner_join(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A hot key below the size at which Spark splits it. Cure: a lower threshold."""
    clicks, users = clicks_and_users(spark)
    costly(clicks.join(users, "user"), "id + offset").agg(F.sum("work"), F.max("page")).collect()


@case(
    "data-skew",
    conf={**WIDE, "spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "16"},
    cured_conf={**SPLIT, "spark.sql.adaptive.enabled": "true"},
)
def skewed_left_join(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A hot key on the left of a left join, without adaptive execution. Cure: turn that on, with a lower threshold."""
    clicks, users = clicks_and_users(spark)
    drain(costly(clicks.join(users, "user", "left"), "id + offset"))


@case("data-skew", conf={**WIDE, "spark.sql.shuffle.partitions": "16"})
def skewed_join_to_aggregate(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """The other side is an aggregation, so Spark cannot split the hot key. Cure: broadcast that side."""
    clicks, users = clicks_and_users(spark)
    offsets = users.groupBy("user").agg(F.max("offset").alias("offset"))
    drain(costly(clicks.join(F.broadcast(offsets) if cured else offsets, "user"), "id + offset"))


@case("data-skew", conf={**WIDE, "spark.sql.shuffle.partitions": "16"})
def skewed_repartition(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A repartition by a column with a hot value. Cure: by an even column."""
    drain(costly(clicks_and_users(spark)[0].repartition(16, "id" if cured else "user"), "id"))


@case(
    "spill",
    conf={"spark.sql.shuffle.partitions": "2", "spark.driver.memory": "600m"},
    cured_conf={"spark.sql.shuffle.partitions": "64"},
)
def two_large_sorts(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A window sorts a whole table in two partitions. Cure: more partitions."""
    rank = F.row_number().over(Window.partitionBy("l_partkey").orderBy("l_shipdate"))
    drain(table(spark, data, "lineitem").withColumn("rank", rank))


@case("driver-bound")
def loop_over_collected_rows(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Rows are collected and summed in Python. Cure: aggregate in Spark."""
    orders = table(spark, data, "orders").select("o_clerk", "o_totalprice", "o_orderdate")
    if cured:
        orders.groupBy("o_clerk").agg(F.sum("o_totalprice")).collect()
        return
    totals: dict[str, float] = {}
    for row in orders.collect():
        totals[row.o_clerk] = totals.get(row.o_clerk, 0) + row.o_totalprice


@case("cache-misfit", conf={"spark.driver.memory": "500m"}, cured_conf={"spark.driver.memory": "2g"})
def cache_too_large(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A parsed table is cached in too little memory, and parsed again for each use. Cure: more memory."""
    items = items_csv(spark, data).withColumn("digest", F.md5("l_comment")).persist(StorageLevel.MEMORY_ONLY)
    for column in ("l_shipmode", "l_returnflag", "l_linenumber", "l_tax"):
        drain(items.groupBy(column).count())


@case()
def healthy_write(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A filtered table is written by month, with a repartition that keeps the files few."""
    items = table(spark, data, "lineitem").where("l_quantity > 25").withColumn("year", F.year("l_shipdate"))
    items.repartition("year").write.partitionBy("year").parquet(f"{scratch}/out")


@case()
def healthy_cache(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Parsed CSV is cached and used four times."""
    items = items_csv(spark, data).select("l_shipmode", "l_returnflag", "l_linenumber", "l_tax").cache()
    for column in items.columns:
        drain(items.groupBy(column).count())


@case()
def healthy_window(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """The latest order of each customer, joined to the customer."""
    rank = F.row_number().over(Window.partitionBy("o_custkey").orderBy(F.desc("o_orderdate")))
    latest = table(spark, data, "orders").withColumn("rank", rank).where("rank = 1")
    latest.join(table(spark, data, "customer"), F.col("o_custkey") == F.col("c_custkey")).write.parquet(f"{scratch}/out")


@case()
def healthy_conversion(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """CSV with a schema is turned into Parquet, and three reports read their own columns of that."""
    items_csv(spark, data).write.parquet(f"{scratch}/items")
    items = spark.read.parquet(f"{scratch}/items")
    for key, value in (("l_shipmode", "l_tax"), ("l_partkey", "l_quantity"), ("l_shipdate", "l_discount")):
        drain(items.groupBy(key).agg(F.sum(value)))


@case("python-udf")
def udf_in_group_key(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A UDF makes the key of an aggregation. Cure: substring."""
    first = (lambda text: F.substring(text, 1, 3)) if cured else F.udf(lambda text: text[:3])
    drain(table(spark, data, "lineitem").groupBy(first("l_comment")).agg(F.sum("l_quantity")))


@case("python-udf")
def udf_before_write(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A UDF computes a price before a write. Cure: column arithmetic."""
    net = (lambda a, b: a * (1 - b)) if cured else F.udf(lambda a, b: a * (1 - b), "double")
    price, discount = F.col("l_extendedprice").cast("double"), F.col("l_discount").cast("double")
    table(spark, data, "lineitem").select("l_orderkey", net(price, discount).alias("net")).write.parquet(f"{scratch}/o")


@case("missed-broadcast")
def lookup_from_a_list(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A lookup table made from a Python list has no size estimate. Cure: a broadcast hint."""
    names = spark.createDataFrame([(key, f"s{key}") for key in range(10_001)], "l_suppkey long, name string")
    drain(table(spark, data, "lineitem").join(F.broadcast(names) if cured else names, "l_suppkey"))


@case("missed-broadcast", conf=NO_BROADCAST, cured_conf={"spark.sql.autoBroadcastJoinThreshold": "10m"})
def semi_join_to_parts(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A semi join to a filtered dimension, with broadcasts off. Cure: switch them on."""
    parts = table(spark, data, "part").where("p_size < 30")
    drain(table(spark, data, "lineitem").join(parts, F.col("l_partkey") == F.col("p_partkey"), "left_semi"))


@case("tiny-tasks")
def repartition_thousands(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A small table is dealt out to 5,000 partitions. Cure: four."""
    drain(table(spark, data, "customer").repartition(4 if cured else 5000).select(F.upper("c_name")))


@case("tiny-tasks")
def rdd_slices(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A Python list in 300 slices. Cure: two."""
    spark.sparkContext.parallelize(range(100_000), 2 if cured else 300).map(lambda n: n * n).sum()


@case("small-files")
def write_few_rows_a_file(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """maxRecordsPerFile is far too low. Cure: drop it."""
    writer = table(spark, data, "orders").write
    (writer if cured else writer.option("maxRecordsPerFile", 1000)).parquet(f"{scratch}/out")


@case("small-files")
def write_by_day(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A small table is written into a folder for each day. Cure: one for each year."""
    orders = table(spark, data, "orders").where("o_orderkey < 400000 and o_orderdate < '1995-01-01'")
    orders.withColumn("year", F.year("o_orderdate")).write.partitionBy("year" if cured else "o_orderdate").parquet(f"{scratch}/o")


@case("repeated-scan")
def checks_before_write(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Three checks and a write each parse the same JSON. Cure: cache the columns."""
    orders = spark.read.schema(table(spark, data, "orders").schema).json(f"{data}/orders_json")
    orders = orders.select("o_orderkey", "o_totalprice", "o_orderstatus")
    if cured:
        orders.cache()
    orders.count()
    orders.where("o_totalprice < 0").count()
    orders.select("o_orderstatus").distinct().collect()
    orders.agg(F.max("o_orderkey")).collect()
    drain(orders)


@case("repeated-scan")
def kmeans_on_json(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Three ML stages each read the JSON again. Cure: cache the features."""
    from pyspark.ml.feature import MinMaxScaler, StandardScaler, VectorAssembler
    from pyspark.ml.stat import Correlation

    orders = spark.read.schema(table(spark, data, "orders").schema).json(f"{data}/orders_json")
    orders = orders.select(F.col("o_totalprice").cast("double"), "o_custkey")
    if cured:
        orders.cache()
    features = VectorAssembler(inputCols=orders.columns, outputCol="features").transform(orders)
    StandardScaler(inputCol="features").fit(features)
    MinMaxScaler(inputCol="features").fit(features)
    Correlation.corr(features, "features").collect()


@case("cross-join")
def cartesian_with_filter(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Near neighbours are found by a cross join and a filter. Cure: join on a bucket."""
    left = table(spark, data, "customer").where("c_custkey <= 30000").select(F.col("c_acctbal").cast("double").alias("a"))
    right = left.select(F.col("a").alias("b"))
    near = F.abs(F.col("a") - F.col("b")) < 0.02
    drain(left.join(right, near & (F.round("a") == F.round("b"))) if cured else left.crossJoin(right).where(near))


@case("cross-join")
def like_join(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Phone numbers are matched to prefixes with startswith. Cure: join on the substring."""
    customers, prefixes = table(spark, data, "customer"), spark.range(10_000, 14_000)
    prefixes = prefixes.select(F.concat(F.substring(F.col("id").cast("string"), 1, 2), F.lit("-"), F.substring(F.col("id").cast("string"), 3, 3)).alias("prefix"))
    on = F.substring("c_phone", 1, 6) == F.col("prefix") if cured else F.col("c_phone").startswith(F.col("prefix"))
    drain(customers.join(prefixes, on))


@case("exploding-join")
def self_join_for_latest(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A self-join finds each supplier's highest price. Cure: aggregate first."""
    items = table(spark, data, "lineitem").where("l_orderkey < 1000000").select("l_suppkey", "l_orderkey", "l_extendedprice")
    other = items.select("l_suppkey", F.col("l_extendedprice").alias("other"))
    if cured:
        other = other.groupBy("l_suppkey").agg(F.max("other").alias("other"))
    drain(items.join(other, "l_suppkey").groupBy("l_suppkey", "l_orderkey").agg(F.max("other")))


@case("low-parallelism")
def gzip_report(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A report on one gzip file. Cure: store it in four."""
    orders = spark.read.schema(table(spark, data, "orders").schema).json(f"{data}/orders_{'four' if cured else 'one'}_gzip")
    drain(orders.groupBy("o_clerk").agg(F.max(F.sha2(F.sha2(F.concat_ws("|", *orders.columns), 512), 512))))


@case("low-parallelism", conf={**WIDE, "spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "1"}, cured_conf={"spark.sql.shuffle.partitions": "16"})
def one_shuffle_partition(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """One shuffle partition, without adaptive execution. Cure: sixteen."""
    drain(costly(spark.range(0, 50_000, 1, 4).groupBy((F.col("id") + 1).alias("key")).count(), "key"))


@case("query-loop")
def lookup_each_key(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each of 50 customers is looked up with first(). Cure: isin."""
    orders, keys = table(spark, data, "orders"), list(range(1, 500, 10))
    if cured:
        orders.where(F.col("o_custkey").isin(keys)).groupBy("o_custkey").count().collect()
    for key in [] if cured else keys:
        orders.where(F.col("o_custkey") == key).count()


@case("query-loop")
def sql_for_each_nation(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A join runs once for each nation. Cure: group by the nation."""
    for name in ("orders", "customer"):
        table(spark, data, name).createTempView(name)
    query = "select c_nationkey, sum(o_totalprice) from orders join customer on o_custkey = c_custkey {} group by 1"
    for where in [""] if cured else [f"where c_nationkey = {key}" for key in range(25)]:
        spark.sql(query.format(where)).collect()


@case("query-loop")
def ten_modes(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """One aggregation for each of ten discounts. Cure: group by the discount."""
    items = table(spark, data, "lineitem")
    if cured:
        items.groupBy("l_discount", "l_shipmode").agg(F.sum("l_extendedprice")).collect()
    for percent in range(0 if cured else 10):
        items.where(F.col("l_discount") * 100 == percent).groupBy("l_shipmode").agg(F.sum("l_extendedprice")).collect()


@case("schema-inference")
def infer_orders(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """JSON is loaded without a schema. Cure: give it."""
    reader = spark.read.schema(table(spark, data, "orders").schema) if cured else spark.read
    drain(reader.format("json").load(f"{data}/orders_json").groupBy("o_orderstatus").count())


@case("slow-planning")
def overwrite_one_column(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """300 replacements are applied to a column, each with withColumn. Cure: one map."""
    rows = table(spark, data, "nation")
    if cured:
        rows = rows.replace({f"N{i}": f"M{i}" for i in range(300)}, subset=["n_name"])
    for i in range(0 if cured else 300):
        rows = rows.withColumn("n_name", F.regexp_replace("n_name", f"N{i}", f"M{i}"))
    drain(rows)


@case("slow-planning")
def join_in_a_loop(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Sixty aggregates are joined on one by one. Cure: one aggregation."""
    suppliers, rows = table(spark, data, "supplier"), table(spark, data, "nation").select(F.col("n_nationkey").alias("s_nationkey"))
    measures = [F.sum(F.col("s_acctbal") * i).alias(f"m{i}") for i in range(60)]
    for some in [measures] if cured else [[measure] for measure in measures]:
        rows = rows.join(suppliers.groupBy("s_nationkey").agg(*some), "s_nationkey")
    drain(rows)


@case("needless-shuffle")
def repartition_then_filter(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A table is repartitioned by one key and then summed by another. Cure: delete the call."""
    items = table(spark, data, "lineitem")
    items = items if cured else items.repartition("l_orderkey")
    drain(items.groupBy("l_returnflag").agg(*(F.max(name) for name in ("l_partkey", "l_tax", "l_shipdate", "l_extendedprice", "l_quantity"))))


@case("needless-shuffle")
def distinct_of_unique_rows(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """distinct on rows that have a key. Cure: delete it."""
    items = table(spark, data, "lineitem")
    drain(items if cured else items.distinct())


@case("needless-shuffle")
def repartition_before_write(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """repartition(200) before a Parquet write. Cure: delete it."""
    items = table(spark, data, "lineitem")
    (items if cured else items.repartition(200)).write.parquet(f"{scratch}/out")


@case("unused-cache")
def cache_of_csv(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Parsed CSV is cached for one report. Cure: delete the call."""
    items = items_csv(spark, data)
    (items if cured else items.cache()).groupBy("l_shipmode").agg(F.avg("l_tax")).collect()


@case("unused-cache")
def cache_every_step(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Each step of a pipeline is cached. Cure: delete the calls."""
    keep = (lambda rows: rows) if cured else DataFrame.cache
    orders = keep(table(spark, data, "orders"))
    priced = keep(orders.withColumn("net", F.col("o_totalprice") * 0.9))
    drain(keep(priced.where("net > 1000")).groupBy("o_clerk").agg(F.sum("net")))


@case("unpruned-scan")
def month_from_the_date(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A quarter is chosen by a range of dates. Cure: filter on the month too."""
    schema = table(spark, data, "lineitem").schema.add("month", "string")
    items = spark.read.schema(schema).json(f"{data}/lineitem_by_month").where("l_shipdate between '1996-01-01' and '1996-03-31'")
    (items.where("month between '1996-01' and '1996-03'") if cured else items).agg(F.sum("l_tax")).collect()


@case("data-skew", conf={**WIDE, "spark.sql.shuffle.partitions": "16"})
def skewed_window(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A window has one huge partition, with a costly step after it. Cure: repartition between them."""
    rows = clicks_and_users(spark)[0].withColumn("n", F.row_number().over(Window.partitionBy("user").orderBy("id")))
    drain(costly(rows.repartition(16) if cured else rows, "n"))


@case("data-skew", conf={**WIDE, "spark.sql.shuffle.partitions": "16", "spark.sql.adaptive.coalescePartitions.enabled": "false"}, cured_conf=SPLIT)
def skewed_right_join(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A hot key on the right of a right join. Cure: a lower threshold."""
    clicks, users = clicks_and_users(spark)
    drain(costly(users.join(clicks, "user", "right"), "id + offset"))


@case("risky-settings", conf={"spark.python.worker.reuse": "false"}, cured_conf={"spark.python.worker.reuse": "true"})
def workers_not_reused(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Every task starts its own Python worker and imports pandas. Cure: reuse them."""
    spark.sparkContext.parallelize(range(60), 60).map(lambda n: __import__("pandas").Series([n]).sum().item()).sum()


@case()
def healthy_star(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """A fact table, three dimensions and a top ten."""
    rows = table(spark, data, "lineitem").join(table(spark, data, "orders"), F.col("l_orderkey") == F.col("o_orderkey"))
    rows = rows.join(table(spark, data, "customer"), F.col("o_custkey") == F.col("c_custkey"))
    rows = rows.join(table(spark, data, "nation"), F.col("c_nationkey") == F.col("n_nationkey"))
    rows.groupBy("n_name", F.year("o_orderdate")).agg(F.sum("l_extendedprice").alias("sum")).orderBy(F.desc("sum")).take(10)


@case()
def healthy_dedupe(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """Distinct pairs are counted and written."""
    pairs = table(spark, data, "lineitem").select("l_partkey", "l_suppkey").distinct()
    pairs.groupBy("l_suppkey").count().orderBy("count").write.parquet(f"{scratch}/out")


@case()
def healthy_json_to_parquet(spark: SparkSession, data: str, scratch: str, cured: bool) -> None:
    """JSON with a schema is filtered by its partition column and written."""
    schema = table(spark, data, "lineitem").schema.add("month", "string")
    items = spark.read.schema(schema).json(f"{data}/lineitem_by_month").where("month >= '1997' and l_quantity > 5")
    items.write.parquet(f"{scratch}/out")

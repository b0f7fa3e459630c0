"""Finds the event log that a running Spark session writes."""

from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .errors import LogNotFoundError

LOGGING_IS_OFF = """this session writes no event log. Stop it, and start one with
    SparkSession.builder.config("spark.eventLog.enabled", "true").config("spark.eventLog.dir", "/tmp/spark-events")
Spark does not create that folder, so make it first. On Databricks, turn on cluster log delivery and open that folder"""
NO_CONTEXT = "a Spark Connect session cannot tell where its log is. Open it under the server's spark.eventLog.dir"


def log_of(spark: Any) -> str:
    """`spark` is a `SparkSession` or a `SparkContext`."""
    try:
        context = (spark if type(spark).__name__ == "SparkContext" else spark.sparkContext)._jsc
    except (AttributeError, NotImplementedError) as error:
        raise LogNotFoundError(NO_CONTEXT) from error
    if context is None:
        raise LogNotFoundError("this session has stopped. Open its log under spark.eventLog.dir")
    logger = context.sc().eventLogger()
    if logger.isEmpty():
        raise LogNotFoundError(LOGGING_IS_OFF)
    # Spark writes events on another thread, which may not have reached the last job's end.
    context.sc().listenerBus().waitUntilEmpty()
    writer = logger.get().logWriter()
    is_rolling = writer.getClass().getSimpleName().startswith("Rolling")
    location: str = writer.logPath() + ("" if is_rolling else ".inprogress")
    return url2pathname(urlsplit(location).path) if location.startswith("file:") else location

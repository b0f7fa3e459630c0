"""Run a Spark job every day, and hold each run against the last thirty that passed. For Airflow 3.

The workers need the emberlens wheel, and fsspec's package for the store (s3fs, gcsfs or adlfs). ROOT is a prefix in an object
store, or a `file://` folder that they share with Spark's driver. Both emberlens and fsspec take the workers' own credentials.
"""

import os
import tempfile
from datetime import datetime
from pathlib import Path

import emberlens
import fsspec
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, task

ROOT = os.environ.get("EMBERLENS_ROOT", "s3://my-bucket/spark/orders-daily")
ROOT = ROOT if "://" in ROOT else f"file://{ROOT}"
# A run that is started by hand may have no logical date, but each has `run_after`.
RUN = "{{ dag_run.run_after.strftime('%Y%m%dT%H%M%S') }}"
# Hadoop's name for S3. On EMR, leave out the `replace`.
EVENTS = f"{ROOT}/events/{RUN}".replace("s3://", "s3a://")
KEPT_RUNS = 30


@task
def prepare(run: str) -> None:
    """Spark does not create its event-log folder, and in a store a folder exists only if it holds something."""
    with fsspec.open(f"{ROOT}/events/{run}/.folder", "wb"):
        pass


# The same log would fail again, so the check is not retried.
@task(retries=0)
def check(run: str) -> None:
    store, root = fsspec.url_to_fs(ROOT, use_listings_cache=False)
    # A retry of the job leaves the log of the failed try beside the new one.
    tries = emberlens.batch(f"{ROOT}/events/{run}", cache=False).applications
    log = max(tries, key=lambda entry: entry.application and entry.application.start or 0).source
    earlier = sorted(store.glob(f"{root}/baselines/*.json"))
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "baseline.json")
        outcome = emberlens.check(log, f"{ROOT}/baselines" if earlier else None, max_wall="2h", save_baseline=saved)
        print(outcome)
        if outcome.verdict != "pass":
            raise RuntimeError(f"the gate's verdict is {outcome.verdict}")
        with fsspec.open(f"{ROOT}/baselines/{run}.json", "wb") as baseline:
            baseline.write(saved.read_bytes())
    for old in earlier[: 1 - KEPT_RUNS]:
        store.rm(old)


with DAG("orders_daily", schedule="@daily", start_date=datetime(2027, 1, 1), catchup=False, max_active_runs=1) as dag:
    job = SparkSubmitOperator(
        task_id="job",
        name="orders-daily",
        application="/opt/jobs/orders_daily.py",
        conf={"spark.eventLog.enabled": "true", "spark.eventLog.dir": EVENTS},
    )
    prepare(RUN) >> job >> check(RUN)

"""Run a Spark job every day, and hold each run against the last thirty that passed. For Airflow 3.

The workers need emberlens on their PATH. ROOT is a folder that they share with Spark's driver.
"""

import os
from datetime import datetime

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

ROOT = os.environ.get("EMBERLENS_ROOT", "/mnt/spark/orders-daily")
# A run that is started by hand may have no logical date, but each has `run_after`.
RUN = "{{ dag_run.run_after.strftime('%Y%m%dT%H%M%S') }}"
FOLDERS = {"EVENTS": f"{ROOT}/events/{RUN}", "BASELINES": f"{ROOT}/baselines", "RUN": RUN}

CHECK = """
set -euo pipefail
# A retry of the job leaves the log of the failed try beside the new one.
log=$(ls -td "$EVENTS"/* | sed -n 1p)
history=$(ls -A "$BASELINES")
emberlens check "$log" ${history:+--baseline "$BASELINES"} --max-wall 2h --save-baseline "$EVENTS.json"
# Only a run that passed gets here.
mv "$EVENTS.json" "$BASELINES/$RUN.json"
printf '%s\\n' "$BASELINES"/*.json | sort -r | tail -n +31 | while read -r old; do rm "$old"; done
"""

with DAG("orders_daily", schedule="@daily", start_date=datetime(2027, 1, 1), catchup=False, max_active_runs=1) as dag:
    # Spark does not create its event-log folder.
    prepare = BashOperator(
        task_id="prepare", bash_command='mkdir -p "$EVENTS" "$BASELINES"', env=FOLDERS, append_env=True
    )
    job = SparkSubmitOperator(
        task_id="job",
        name="orders-daily",
        application="/opt/jobs/orders_daily.py",
        conf={"spark.eventLog.enabled": "true", "spark.eventLog.dir": f"file://{FOLDERS['EVENTS']}"},
    )
    # The same log would fail again, so the check is not retried.
    check = BashOperator(task_id="check", bash_command=CHECK, env=FOLDERS, append_env=True, retries=0)
    prepare >> job >> check

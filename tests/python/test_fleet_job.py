import json
import shutil
import subprocess
import sys

import emberlens


def test_the_spark_job_works_with_the_wheels_command(testdata):
    logs, job = testdata / "gate", testdata.parent / "integrations/spark/fleet.py"
    printed = subprocess.check_output([sys.executable, job, logs, "--binary", shutil.which("emberlens"), "--tasks=2", "--format=json"])
    assert json.loads(printed) == emberlens.batch(logs, cache=False).to_dict()

"""Record the applications in jobs.py on real Spark, and store their logs without local names.

    record_jobs.py WORK prepare        write the input under WORK, once
    record_jobs.py WORK jobs/demo ...  record the named logs

Needs Java and a Python with pyspark 4.1.2, pandas, pyarrow and zstandard.
"""

import getpass
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pyspark
import zstandard

from jobs import MARKUP, PASSWORD

RECIPES = Path(__file__).resolve().parent
SPARK_HOME = Path(pyspark.__file__).parent
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


@dataclass
class Recording:
    call: str
    app: str
    master: str = "local[2]"
    conf: dict[str, str] = field(default_factory=dict)
    busy_loops: int = 0


def cluster(cores: int) -> dict[str, str]:
    """Settings that hold the first job until every executor has joined."""
    return {
        "spark.cores.max": str(cores),
        "spark.scheduler.minRegisteredResourcesRatio": "1.0",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.driver.extraJavaOptions": QUICK_JVM,
    }


FIXED_PARTITIONS = {"spark.sql.adaptive.coalescePartitions.enabled": "false", "spark.sql.files.maxPartitionBytes": "16m"}
MEMORY_SAMPLES = {"spark.eventLog.logStageExecutorMetrics": "true", "spark.executor.metrics.pollingInterval": "200ms"}
DEMO = {
    **cluster(8),
    **MEMORY_SAMPLES,
    "spark.sql.shuffle.partitions": "32",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.sql.adaptive.skewJoin.enabled": "false",
}
OUT_OF_MEMORY = {**cluster(2), **MEMORY_SAMPLES, "spark.executor.memory": "512m", "spark.task.maxFailures": "2"}
SECRETS = {
    "spark.redaction.regex": "nothing-is-redacted[0-9]",
    "spark.warehouse.password": PASSWORD,
    "spark.driver.extraJavaOptions": f"-Djavax.net.ssl.keyStorePassword={PASSWORD}",
    "spark.executor.extraJavaOptions": f"-Ddb.password={PASSWORD}",
}
SMALL_HEAP = {**MEMORY_SAMPLES, "spark.driver.memory": "700m", "spark.driver.extraJavaOptions": "-XX:+UseSerialGC"}
GATE = {**cluster(2), "spark.sql.files.maxPartitionBytes": "16m"}
CI = {"spark.sql.shuffle.partitions": "4", "spark.driver.extraJavaOptions": QUICK_JVM}

RECORDINGS = {
    "prepare": Recording("prepare", "prepare"),
    "jobs/demo": Recording("demo", "orders-daily", "local-cluster[4,2,1024]", DEMO),
    "jobs/python-udf": Recording("udf row", "score-events", conf=FIXED_PARTITIONS),
    "jobs/pandas-udf": Recording("udf pandas", "score-events", conf=FIXED_PARTITIONS),
    "jobs/failed": Recording("failed", "parse-amounts"),
    "jobs/failed-exit-code": Recording("failed_exit_code", "parse-amounts"),
    "jobs/out-of-memory": Recording("out_of_memory", "user-history", "local-cluster[2,1,512]", OUT_OF_MEMORY),
    "jobs/executor-loss": Recording("executor_loss", "enrich", "local-cluster[2,2,1024]", cluster(4)),
    "jobs/secrets": Recording("secrets", f"load {MARKUP}", conf=SECRETS),
    "jobs/plan-smells": Recording("plan_smells", "weekly-reports"),
    "jobs/gc": Recording("gc", "lookup-cache", conf=SMALL_HEAP),
    "jobs/notebook": Recording("notebook", "pyspark-shell"),
    "jobs/no-jobs": Recording("no_jobs", "idle"),
    "ci/added-shuffle": Recording("ci added-shuffle", "test-revenue", conf=CI),
}
for workload in ("scan-aggregate", "join", "sort-window"):
    for n in (1, 2):
        settings = {**FIXED_PARTITIONS, "spark.driver.memory": "2g"}
        RECORDINGS[f"cores/{workload}/local{n}"] = Recording(f"cores {workload}", workload, f"local[{n}]", settings)
for variant in ("base", "base-again", "lost-broadcast", "added-shuffle", "doubled-input"):
    settings = {**GATE, "spark.sql.autoBroadcastJoinThreshold": "-1"} if variant == "lost-broadcast" else GATE
    RECORDINGS[f"gate/{variant}"] = Recording(f"gate {variant}", "revenue", "local-cluster[2,1,1024]", settings)
for n in range(1, 21):
    RECORDINGS[f"ci/run-{n:02}"] = Recording("ci base", "test-revenue", conf=CI, busy_loops=0 if n % 3 else 2)


def scrub(text: str, work: Path) -> str:
    """Replace this machine's paths, user and host name."""
    paths = {
        str(SPARK_HOME): "/opt/spark",
        sys.prefix: "/opt/python",
        sys.base_prefix: "/opt/python",
        str(RECIPES): "/home/spark",
        str(work): "/data",
        str(Path.home()): "/home/spark",
        tempfile.gettempdir(): "/data/local",
    }
    for path, neutral in paths.items():
        text = re.sub(re.escape(path) + r"\b", neutral, text)
    text = text.replace(f'"{getpass.getuser()}"', '"spark"')
    return text.replace(f'"{socket.gethostname()}"', '"localhost"')


def submit(recording: Recording, work: Path) -> Path:
    """Run one application and return its log."""
    events = work / "events"
    shutil.rmtree(events, ignore_errors=True)
    events.mkdir()
    conf = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(events),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "16",
        **recording.conf,
    }
    env = {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_USER": "spark",
    }
    command = [str(SPARK_HOME / "bin/spark-submit"), "--master", recording.master, "--name", recording.app]
    command += ["--jars", "udfs.jar", *(f"--conf={key}={value}" for key, value in conf.items())]
    command += [str(RECIPES / "jobs.py"), *recording.call.split()]
    load = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(recording.busy_loops)]
    try:
        with (work / f"{recording.call.split()[0]}.out").open("w") as out:
            status = subprocess.run(command, env=env, cwd=work, stdout=out, stderr=out, check=False).returncode
    finally:
        for process in load:
            process.kill()
            process.wait()
    print(f"{recording.call}: exit {status}", flush=True)
    [log] = events.glob("[!.]*")
    return log


def main() -> None:
    work = Path(sys.argv[1]).resolve()
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "udfs.jar").exists():
        scalac = ["java", "-cp", f"{SPARK_HOME}/jars/*", "scala.tools.nsc.Main", "-usejavacp"]
        subprocess.run([*scalac, "-d", str(work / "udfs.jar"), str(RECIPES / "Udfs.scala")], check=True)
    for name in sys.argv[2:]:
        log = submit(RECORDINGS[name], work)
        if name != "prepare":
            target = RECIPES.parent / f"{name}.zstd"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(zstandard.compress(scrub(log.read_text(), work).encode(), 19))


if __name__ == "__main__":
    main()

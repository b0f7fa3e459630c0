#!/usr/bin/env python3
"""Times the whole process of every command and format, with its peak memory, on logs of several shapes and sizes.

    benches/process.py target/release/emberlens [--tasks 1000,100000,1000000] [--shapes many-tasks,...] [LOG...]

The logs are generated from the lines of a real one in testdata/; any LOG is timed as well. The first shape is also
timed in each codec. `--growth` instead times shapes that tempt quadratic code at two sizes, and fails if ten times the
size takes over twelve times as long, or FAIR scheduling over three times as long as FIFO. Needs the zstd command and `pip install cramjam python-lzf xxhash`.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from framings import WRITERS

TEMPLATE_LOG = Path(__file__).resolve().parent.parent / "testdata/jobs/demo.zstd"
START = 1_800_000_000_000
CORES = 4
SQL = "org.apache.spark.sql.execution.ui.SparkListener"
PROGRESS = "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent"


@dataclass(frozen=True)
class Shape:
    executors: int
    tasks_per_job: int
    plan_nodes: int = 0
    streaming: bool = False
    secret_per_job: bool = False


SHAPES = {
    "many-tasks": Shape(executors=20, tasks_per_job=10_000),
    "many-jobs": Shape(executors=4, tasks_per_job=20),
    "many-executors": Shape(executors=2_000, tasks_per_job=25_000),
    "huge-plans": Shape(executors=8, tasks_per_job=500, plan_nodes=900),
    "streaming": Shape(executors=2, tasks_per_job=20, plan_nodes=8, streaming=True),
}

FORMATS = {
    "analyze {log}": "text json markdown html",
    "simulate {log}": "text json markdown sparklens",
    "compare {log} {log}": "text json markdown html",
    "check {log} --baseline {log}": "text json markdown junit",
    "batch {log} --no-cache": "text json ndjson csv markdown html",
}
TARGETS = "prometheus openmetrics datadog ganglia trace csv"
COMMANDS = [
    *(f"{command} --format {form}" for command, forms in FORMATS.items() for form in forms.split()),
    *(f"export {{log}} --to {target}" for target in TARGETS.split()),
    "export {log} --to csv --table tasks",
    "analyze {log} --full",
    "analyze {log} --redact",
    "watch {log} --once --since 9999d",
]


def line(kind: str, **fields: Any) -> str:
    """An event; underscores in the field names stand for spaces."""
    named = {name.replace("_", " "): value for name, value in fields.items()}
    return json.dumps({"Event": kind if "." in kind else f"SparkListener{kind}", **named}, separators=(",", ":"))


def task_templates() -> list[str]:
    """A real task's start and end, with holes for what differs from task to task."""
    events = [json.loads(text) for text in subprocess.check_output(["zstd", "-dc", TEMPLATE_LOG]).splitlines()]
    templates = []
    for kind in ("SparkListenerTaskStart", "SparkListenerTaskEnd"):
        event = [event for event in events if event["Event"] == kind][12]
        event["Stage ID"] = "<stage>"
        event["Task Info"] |= {"Task ID": "<task>", "Index": "<index>", "Launch Time": "<launch>"}
        event["Task Info"]["Executor ID"] = "%(executor)d"
        if "Task Metrics" in event:
            event["Task Info"]["Finish Time"] = "<finish>"
            event["Task Metrics"] |= {"Executor Run Time": "<run>", "JVM GC Time": 0, "Executor Deserialize Time": 1}
        templates.append(json.dumps(event, separators=(",", ":")).replace('"<', "%(").replace('>"', ")d"))
    return templates


def plan(nodes: int, first_id: int) -> dict[str, Any]:
    def node(number: int, children: list[dict[str, Any]]) -> dict[str, Any]:
        metric = {"name": "number of output rows", "accumulatorId": first_id + number, "metricType": "sum"}
        text = f"Filter (isnotnull(column{number}#{first_id + number}) AND (amount#{first_id} > {number}))"
        return {"nodeName": "Filter", "simpleString": text, "children": children, "metadata": {}, "metrics": [metric]}

    return node(0, [node(number, [node(number + 1, [])]) for number in range(1, nodes, 2)])


def generate(shape: Shape, tasks: int) -> Iterator[str]:
    rng, (start, end) = random.Random(1), task_templates()
    yield line("LogStart", Spark_Version="3.5.7")
    yield line("EnvironmentUpdate", Spark_Properties={"spark.master": "yarn"})
    yield line("ApplicationStart", App_Name="bench", App_ID="app-1", Timestamp=START)
    for executor in range(shape.executors):
        info = {"Host": f"node-{executor // 4}", "Total Cores": CORES}
        yield line("ExecutorAdded", Timestamp=START, Executor_ID=str(executor), Executor_Info=info)
    now, per_job = START + 1000, min(shape.tasks_per_job, tasks)
    for job in range(tasks // per_job):
        began, first_id = now, job * shape.plan_nodes
        properties = {"sql.streaming.queryId": "q", "streaming.sql.batchId": str(job)} if shape.streaming else {}
        if shape.secret_per_job:
            token = f"{rng.getrandbits(128):032x}"
            properties |= {"session.token": token, "spark.job.description": f"call {job} as {token}"}
        if shape.plan_nodes:
            properties["spark.sql.execution.id"] = str(job)
            yield line(f"{SQL}SQLExecutionStart", executionId=job, time=now, sparkPlanInfo=plan(shape.plan_nodes, first_id))
        stage = {"Stage ID": job, "Stage Name": "count at Job.scala:1", "Number of Tasks": per_job, "Submission Time": now}
        yield line("JobStart", Job_ID=job, Submission_Time=now, Stage_Infos=[stage], Properties=properties)
        yield line("StageSubmitted", Stage_Info=stage)
        free = [now] * (shape.executors * CORES)
        for index in range(per_job):
            slot, run = index % len(free), int(rng.lognormvariate(6, 0.3))
            values = {"stage": job, "task": job * per_job + index, "index": index, "executor": slot // CORES}
            values |= {"launch": free[slot], "finish": free[slot] + run + 3, "run": run}
            free[slot] = values["finish"]
            yield start % values
            yield end % values
        now = max(free)
        totals = [{"ID": first_id + number, "Value": "7"} for number in range(shape.plan_nodes)]
        yield line("StageCompleted", Stage_Info=stage | {"Completion Time": now, "Accumulables": totals})
        yield line("JobEnd", Job_ID=job, Completion_Time=now, Job_Result={"Result": "JobSucceeded"})
        if shape.plan_nodes:
            yield line(f"{SQL}SQLExecutionEnd", executionId=job, time=now)
        if shape.streaming:
            fired = datetime.fromtimestamp(began / 1000, UTC).isoformat()
            times = {"addBatch": now - began, "triggerExecution": now - began}
            yield line(PROGRESS, progress={"id": "q", "batchId": job, "timestamp": fired, "durationMs": times})
        now = (now // 3000 + 1) * 3000 if shape.streaming else now + rng.randrange(20, 200)
    yield line("ApplicationEnd", Timestamp=now)


def concurrent_queries(queries: int, mode: str) -> Iterator[str]:
    """A SQL server that gets all its queries at once, in ten pools, and runs their tasks in turn."""
    (start, end), slots, tasks = task_templates(), 8 * CORES, 10
    yield line("LogStart", Spark_Version="3.5.7")
    yield line("EnvironmentUpdate", Spark_Properties={"spark.master": "yarn", "spark.scheduler.mode": mode})
    yield line("ApplicationStart", App_Name="bench", App_ID="app-1", Timestamp=START)
    for executor in range(slots // CORES):
        yield line("ExecutorAdded", Timestamp=START, Executor_ID=str(executor), Executor_Info={"Total Cores": CORES})
    free = [START + queries] * slots
    for job in range(queries):
        stage = {"Stage ID": job, "Stage Name": "run", "Number of Tasks": tasks, "Submission Time": START + job}
        properties = {"spark.sql.execution.id": str(job), "spark.scheduler.pool": f"pool-{job % 10}"}
        yield line(f"{SQL}SQLExecutionStart", executionId=job, time=START + job, sparkPlanInfo=plan(3, job * 3))
        yield line("JobStart", Job_ID=job, Submission_Time=START + job, Stage_Infos=[stage], Properties=properties)
        yield line("StageSubmitted", Stage_Info=stage)
        for task in range(job * tasks, (job + 1) * tasks):
            slot, run = task % slots, 100 + task % 7
            values = {"stage": job, "task": task, "index": task % tasks, "executor": slot // CORES, "run": run}
            values |= {"launch": free[slot], "finish": free[slot] + run}
            free[slot] += run
            yield start % values
            yield end % values
        yield line("StageCompleted", Stage_Info=stage | {"Completion Time": max(free)})
        yield line("JobEnd", Job_ID=job, Completion_Time=max(free), Job_Result={"Result": "JobSucceeded"})
        yield line(f"{SQL}SQLExecutionEnd", executionId=job, time=max(free))
    yield line("ApplicationEnd", Timestamp=max(free))


def write_suite(folder: Path, applications: int, day: str) -> Path:
    """Applications that all have one name. Every other one has a line of code of its own."""
    folder.mkdir()
    text = "\n".join(generate(Shape(executors=1, tasks_per_job=4), 8)).replace('"bench"', '"pyspark-shell"')
    for test in range(applications):
        own = text.replace("app-1", f"{day}-{test}").replace("Job.scala:1", f"test.py:{test * (test % 2)}")
        (folder / f"app-{test}").write_text(own)
    return folder


def report_growth(binary: str, scratch: Path, rounds: int) -> bool:
    """Whether every ratio is within its bound."""

    def analyze(name: str, lines: Iterator[str]) -> float:
        return measure([binary, str(write_log(scratch / f"{name}.zstd", lines))], rounds)[0]

    def check(size: int) -> float:
        new, old = (write_suite(scratch / f"{day}-{size}", size, day) for day in ("new", "old"))
        return measure([binary, "check", str(new), "--baseline", str(old)], rounds)[0]

    secretive = Shape(executors=1, tasks_per_job=1, secret_per_job=True)
    fair = [analyze(f"fair-{size}", concurrent_queries(size, "FAIR")) for size in (500, 5000)]
    fifo = analyze("fifo", concurrent_queries(5000, "FIFO"))
    pairs = [
        ("5,000 FAIR queries against 500", fair, 12),
        ("5,000 FAIR queries against FIFO", [fifo, fair[1]], 3),
        ("5,000 jobs with a secret each against 500", [analyze(f"secrets-{n}", generate(secretive, n)) for n in (500, 5000)], 12),
        ("check of 1,000 namesakes against 100", [check(size) for size in (100, 1000)], 12),
    ]
    for name, (small, large), bound in pairs:
        print(f"{name:44} {large:7.3f} s / {small:.3f} s = {large / small:4.1f} (at most {bound})", flush=True)
    return all(large <= bound * small for _, (small, large), bound in pairs)


def write_log(path: Path, lines: Iterator[str]) -> Path:
    with subprocess.Popen(["zstd", "-q1", "-o", path], stdin=subprocess.PIPE, text=True) as compressor:
        assert compressor.stdin is not None
        compressor.stdin.writelines(text + "\n" for text in lines)
    return path


def measure(command: list[str], rounds: int) -> tuple[float, float]:
    """The median seconds, and the peak megabytes."""
    seconds, peak = [], 0
    for _ in range(rounds):
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - began)
        if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
            raise SystemExit(f"failed: {' '.join(command)}")
        peak = max(peak, usage.ru_maxrss)
    return statistics.median(seconds), peak / 1024


def report(binary: str, log: Path, commands: list[str], rounds: int) -> None:
    reader = {".zstd": ["zstd", "-qt"], ".gz": ["gzip", "-t"]}.get(log.suffix, ["cat"])
    floor, _ = measure([*reader, str(log)], rounds)
    print(f"{log.name}: {' '.join(reader)} alone {floor:.3f} s", flush=True)
    for command in commands:
        seconds, peak = measure([binary, *(word.format(log=log) for word in command.split())], rounds)
        print(f"  {command.replace(' {log}', ''):44} {seconds:7.3f} s {peak:6.0f} MB", flush=True)


def report_codecs(binary: str, log: Path, scratch: Path, rounds: int) -> None:
    plain = scratch / log.stem
    subprocess.run(["zstd", "-qdf", log, "-o", plain], check=True)
    report(binary, plain, COMMANDS[:1], rounds)
    for extension, write in WRITERS.items():
        packed = log.with_suffix(f".{extension}")
        if not packed.exists():
            write(plain, packed)
        report(binary, packed, COMMANDS[:1], rounds)
    plain.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--tasks", default="1000,100000,1000000", help="the sizes to generate")
    parser.add_argument("--shapes", default=",".join(SHAPES))
    parser.add_argument("--only", default="", help="time only the commands that contain this")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated logs for later runs")
    parser.add_argument("--growth", action="store_true")
    args = parser.parse_intermixed_args()
    if args.growth:
        with tempfile.TemporaryDirectory() as scratch:
            raise SystemExit(not report_growth(args.binary, Path(scratch), args.rounds))
    commands = [command for command in COMMANDS if args.only in command]
    for log in args.logs:
        report(args.binary, log, commands, args.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(None, args.shapes.split(",")):
            for tasks in map(int, args.tasks.split(",")):
                log = (args.keep or Path(scratch)) / f"{name}-{tasks}.zstd"
                if not log.exists():
                    write_log(log, generate(SHAPES[name], tasks))
                report(args.binary, log, commands, args.rounds)
                if name == next(iter(SHAPES)) and COMMANDS[0] in commands:
                    report_codecs(args.binary, log, Path(scratch), args.rounds)


if __name__ == "__main__":
    main()

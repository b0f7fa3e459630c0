"""Runs `emberlens batch` on every executor of a Spark cluster, and merges the results into one report.

    spark-submit fleet.py s3://bucket/spark-logs/ --since 30d --price-core-hour 0.05 -o fleet.html

Paths come first. Flags that are not listed here go to `emberlens batch --merge`, which writes the report.
"""

import argparse
import heapq
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from pyspark import SparkConf, SparkContext, SparkFiles

# These decide what is read from a log, so the executors need them.
READER_FLAGS = ["since", "until", "name", "user", "status", "min-size", "max-size", "job-group", "notebook", "query", "window"]
# What a source costs besides its bytes, as a request and a report.
BYTES_PER_SOURCE = 100_000
TASKS_PER_CORE = 4
MIN_TASKS = 64
# The wheel's command is only a launcher, so executors get the module that it launches, and load that.
LOAD_MODULE = "import os, sys; sys.path.insert(0, os.path.dirname(sys.argv[1])); import _native; sys.exit(_native.main(sys.argv[1:]))"


def program_file(command: str) -> str:
    """The one file that an executor needs."""
    with open(command, "rb") as file:
        is_launcher = file.read(2) == b"#!"
    if is_launcher and (module := importlib.util.find_spec("emberlens")) and module.origin:
        return str(next(Path(module.origin).parent.glob("_native*.so")))
    return command


def batch(program: str, flags: list[str], text: str = "") -> str:
    """Exit code 3 is no failure: the output names the logs that were unreadable."""
    command = [sys.executable, "-c", LOAD_MODULE, program] if program.endswith(".so") else [program]
    done = subprocess.run([*command, "batch", *flags], input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.strip() or f"emberlens ended with code {done.returncode}")
    sys.stderr.write(done.stderr)
    return done.stdout


def share_out(sources: list[str], tasks: int) -> list[str]:
    """Gives the largest source that is left to the task that has the least so far."""
    shares: list[tuple[int, int, list[str]]] = [(0, number, []) for number in range(tasks)]
    for size, source in sorted(((json.loads(line)["bytes"] or 0, line) for line in sources), reverse=True):
        load, number, lines = shares[0]
        lines.append(source)
        heapq.heapreplace(shares, (load + size + BYTES_PER_SOURCE, number, lines))
    return ["\n".join(lines) for _, _, lines in sorted(shares, reverse=True) if lines]


def arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("paths", nargs="+", metavar="PATH", help="places that every executor can read")
    parser.add_argument("--binary", default="emberlens", help="it is sent to the executors (default: from PATH)")
    parser.add_argument("--tasks", type=int, default=0, help="default: 4 for each core, and at least 64")
    parser.add_argument("--config", help="an emberlens.toml")
    for flag in READER_FLAGS:
        parser.add_argument(f"--{flag}", dest=flag, action="append", default=[], help="as for emberlens batch")
    args, report_flags = parser.parse_known_args()
    args.binary = shutil.which(args.binary) or parser.error(f"{args.binary} is not a program; give --binary")
    args.config = args.config or next(map(str, Path().glob("emberlens.toml")), None)
    return args, report_flags


def read_on_cluster(spark: SparkContext, args: argparse.Namespace, sources: list[str]) -> str:
    program = program_file(args.binary)
    for file in filter(None, [program, args.config]):
        spark.addFile(Path(file).absolute().as_uri())
    flags = [f"--{flag}={value}" for flag in READER_FLAGS for value in vars(args)[flag]]
    flags += ["--sources=-", "--partial", "--no-cache", "--threads", spark.getConf().get("spark.task.cpus") or "1"]

    def read(share: str) -> str:
        config = ["--config", SparkFiles.get(Path(args.config).name)] if args.config else []
        return batch(SparkFiles.get(Path(program).name), flags + config, share)

    tasks = args.tasks if args.tasks > 0 else max(TASKS_PER_CORE * spark.defaultParallelism, MIN_TASKS)
    shares = share_out(sources, tasks)
    return "".join(spark.parallelize(shares, len(shares)).map(read).collect())


def main() -> int:
    args, report_flags = arguments()
    paths = [path if "://" in path else os.path.abspath(path) for path in args.paths]
    # A place that cannot be listed stops the job here, before it holds a cluster.
    listing = [args.binary, "batch", "--list", *paths]
    listed = subprocess.run(listing, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if listed.returncode != 0:
        return 2
    with SparkContext(conf=SparkConf().setAppName("emberlens batch")) as spark:
        entries = read_on_cluster(spark, args, listed.stdout.strip().split("\n"))
    config = ["--config", args.config] if args.config else []
    merge = [args.binary, "batch", "--merge", "-", *config, *report_flags]
    return subprocess.run(merge, input=entries, encoding="utf-8", check=False).returncode


if __name__ == "__main__":
    sys.exit(main())

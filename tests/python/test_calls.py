import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import threading
import time
from datetime import date, timedelta

import duckdb
import emberlens
import pandas as pd
import polars as pl
import pytest
from emberlens._record import Record

DEMO, FAILED, BASE, WORSE = "jobs/demo.zstd", "jobs/failed.zstd", "gate/base.zstd", "gate/lost-broadcast.zstd"


@pytest.fixture(autouse=True)
def in_testdata(testdata, monkeypatch):
    monkeypatch.chdir(testdata)


def walk(value):
    """Reads every attribute, as a typed program would."""
    if isinstance(value, Record):
        assert value.to_dict().keys() <= {name.removesuffix("_") for name in dir(value)}, type(value)
        return {key: walk(getattr(value, key if hasattr(value, key) else f"{key}_")) for key in value.to_dict()}
    if isinstance(value, list):
        return [walk(item) for item in value]
    return {key: walk(item) for key, item in value.items()} if isinstance(value, dict) else value


CALLS = {
    f"analyze {DEMO} --price-core-hour 0.05": lambda: emberlens.open(DEMO, price_core_hour=0.05).report(),
    f"analyze {FAILED} --redact": lambda: emberlens.open(FAILED, redact=True).report(),
    f"analyze {DEMO} --query 0": lambda: emberlens.open(DEMO, query=0).report(),
    f"show {DEMO} stage 8": lambda: emberlens.open(DEMO).show("stage", 8),
    f"show {DEMO} query 0": lambda: emberlens.open(DEMO).show("query", 0),
    f"show {FAILED} errors": lambda: emberlens.open(FAILED).show("errors"),
    f"simulate {DEMO} --executors 8,150% --data 3x --deadline 2m --memory 2g --fix skew --partitions 8=64": lambda: emberlens.open(
        DEMO
    ).simulate([8, "150%"], data=3, deadline=timedelta(minutes=2), memory=2 << 30, fix="skew", partitions={8: 64}),
    f"tune {DEMO} --goal cost": lambda: emberlens.open(DEMO).tune(goal="cost"),
    f"tune {BASE} --save 30% --history gate": lambda: emberlens.open(BASE).tune(save=0.3, history="gate"),
    f"compare {BASE} {WORSE}": lambda: emberlens.compare(BASE, WORSE),
    f"check {WORSE} --baseline {BASE} --max-wall 10s --max-wasted 40% --deny gc": lambda: emberlens.check(
        WORSE, baseline=BASE, max_wall=10, max_wasted=0.4, deny="gc"
    ),
    "batch jobs --no-cache --since 2020-01-01": lambda: emberlens.batch("jobs", cache=False, since=date(2020, 1, 1)),
}


@pytest.mark.parametrize("arguments", CALLS)
def test_each_call_gives_what_the_command_does(command, arguments):
    def printed(*more):
        return subprocess.run([command, *arguments.split(), *more], capture_output=True, text=True, check=False).stdout

    result, expected = CALLS[arguments](), json.loads(printed("--format=json"))
    assert result.to_dict() == walk(result) == expected
    assert str(result) == printed()
    assert pickle.loads(pickle.dumps(result)) == result


def test_errors_are_exceptions_with_the_commands_message(command):
    with pytest.raises(FileNotFoundError) as missing:
        emberlens.open("nowhere")
    assert subprocess.run([command, "nowhere"], capture_output=True, text=True, check=False).stderr.startswith(
        f"error: {missing.value}"
    )
    with pytest.raises(ValueError, match="no stage 99"):
        emberlens.open(DEMO).show("stage", 99)
    with pytest.raises(ValueError, match="invalid value 'soon' for deadline"):
        emberlens.open(DEMO).tune(deadline="soon")
    with pytest.raises(emberlens.EmberlensError, match="not a Spark event log"):
        emberlens.open("README.md")
    with pytest.raises(TypeError, match="max_wal"):
        emberlens.check(DEMO, max_wal="1s", max_gc="50%")
    with pytest.raises(emberlens.EmberlensError) as hidden:
        emberlens.open("payroll", redact=True)
    assert "payroll" not in str(hidden.value)


@pytest.mark.parametrize("name", ["tasks", "stages", "jobs", "executors", "queries", "operators", "tables", "findings"])
def test_a_table_is_the_same_in_each_library(command, name):
    table = emberlens.open(DEMO).table(name)
    csv = subprocess.check_output([command, "export", DEMO, "--to=csv", "--table", name])
    frame = pl.DataFrame(table)
    assert frame.fill_null("").equals(pl.read_csv(csv, schema=frame.schema).fill_null(""))
    assert list(pd.DataFrame.from_arrow(table).columns) == table.columns
    assert duckdb.from_arrow(table).count("*").fetchall()[0] == (len(table),)


def test_an_empty_table_keeps_its_types():
    assert pl.DataFrame(emberlens.open("jobs/no-jobs.zstd").table("tasks")).schema["duration_ms"] == pl.Int64


def test_other_threads_run_and_ctrl_c_stops_the_work(million_tasks):
    # The timer can only fire if the call has released the GIL.
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as stopped:
        emberlens.open(million_tasks)
    assert stopped.traceback[-1].name == "open"
    time.sleep(0.5)
    used = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - used < 0.2


def verdict(log):
    return emberlens.open(log).report().verdict


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_use_it_too():
    expected = verdict(DEMO)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(verdict, [DEMO]).get(timeout=60) == expected

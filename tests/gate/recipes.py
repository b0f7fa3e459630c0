"""Runs the shell steps of the recipes in integrations/ with the emberlens on the PATH. See .ci/checks/gate.sh."""

import os
import runpy
import shutil
import socket
import subprocess
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

import fsspec
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
BASELINE = ROOT / "testdata/baselines/baseline-v1.json"
ACTION = yaml.safe_load((ROOT / "integrations/github/action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "integrations/github/workflow.yml").read_text())
GITLAB = yaml.safe_load((ROOT / "integrations/gitlab/emberlens.gitlab-ci.yml").read_text())[".emberlens-check"]
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"] + WORKFLOW["jobs"]["gate"]["steps"]}
RUNNER_FILES = ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH", "GITHUB_ENV"]


def shell(script: str, folder: Path, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    env = {"PATH": os.environ["PATH"], **env}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def logs(folder: Path, name: str) -> str:
    events = folder / "spark events"
    events.mkdir()
    shutil.copy(ROOT / "testdata" / name, events)
    return str(events)


def without_emberlens(folder: Path, tool: str) -> str:
    """A PATH with the system's tools, and a `tool` that only prints its arguments."""
    stand_in = folder / "bin" / tool
    stand_in.parent.mkdir()
    stand_in.write_text('#!/bin/sh\necho "$@"\n')
    stand_in.chmod(0o755)
    return f"{stand_in.parent}:/usr/bin:/bin"


def github_step(name: str, folder: Path, inputs: dict[str, str], **env: str) -> SimpleNamespace:
    values = {key: spec.get("default") for key, spec in ACTION["inputs"].items()} | inputs
    expressions = {f"${{{{ inputs.{key} }}}}": value for key, value in values.items()}
    own = {key: expressions[value] for key, value in STEPS[name].get("env", {}).items() if key not in env}
    files = {file: folder / file for file in RUNNER_FILES}
    for file in files.values():
        file.write_text("")
    runner = {"RUNNER_TEMP": str(folder), "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
    runner |= {"GITHUB_ACTION_PATH": str(ROOT / "integrations/github")} | {k: str(v) for k, v in files.items()}
    done = shell(STEPS[name]["run"], folder, runner | own | env)
    written = {key: file.read_text() for key, file in files.items()}
    outputs = dict(line.split("=", 1) for line in written["GITHUB_OUTPUT"].splitlines())
    return SimpleNamespace(code=done.returncode, stdout=done.stdout, outputs=outputs, written=written)


@pytest.mark.parametrize(
    ("log", "inputs", "code", "verdict"),
    [
        ("ci/run-03.zstd", {"baseline": str(BASELINE)}, 0, "pass"),
        ("ci/added-shuffle.zstd", {"baseline": str(BASELINE)}, 1, "fail"),
        ("ci/run-03.zstd", {"args": "--max-gc 90%\n--max-wall 1s"}, 1, "fail"),
        ("jobs/gc.zstd", {"baseline": str(BASELINE)}, 3, "inconclusive"),
        ("jobs/gc.zstd", {"baseline": str(BASELINE), "fail-on-inconclusive": "false"}, 0, "inconclusive"),
    ],
)
def test_the_action_reports_its_verdict(tmp_path: Path, log: str, inputs: dict, code: int, verdict: str) -> None:
    step = github_step("check", tmp_path, {"logs": logs(tmp_path, log), **inputs})
    assert (step.code, step.outputs["verdict"]) == (code, verdict)
    assert step.written["GITHUB_STEP_SUMMARY"].startswith("**The gate")
    assert (ElementTree.parse(step.outputs["junit"]).find(".//failure") is not None) == (verdict == "fail")


def test_the_action_fails_with_nothing_to_check(tmp_path: Path) -> None:
    step = github_step("check", tmp_path, {"logs": logs(tmp_path, "ci/run-01.zstd"), "fail-on-inconclusive": "false"})
    assert (step.code, step.outputs) == (2, {})


def test_the_action_builds_only_without_an_emberlens(tmp_path: Path) -> None:
    assert github_step("find", tmp_path, {}).outputs == {}
    path = without_emberlens(tmp_path, "cargo")
    assert github_step("find", tmp_path, {}, PATH=path).outputs["build"].startswith("emberlens-Linux-X64-")
    words = github_step("build", tmp_path, {}, PATH=path).stdout.split()
    assert Path(words[words.index("--path") + 1]).resolve() == ROOT


def test_the_workflow_turns_event_logs_on_and_comments(tmp_path: Path) -> None:
    conf = github_step("event-logs", tmp_path, {}).written["GITHUB_ENV"].strip().removeprefix("SPARK_CONF_DIR=")
    settings = dict(line.split(" ", 1) for line in Path(conf, "spark-defaults.conf").read_text().splitlines())
    assert settings["spark.eventLog.enabled"] == "true" and Path(settings["spark.eventLog.dir"]).is_dir()
    env = {"PATH": without_emberlens(tmp_path, "gh"), "GH_TOKEN": "dummy", "NUMBER": "7", "RESULT": "r.md"}
    assert github_step("comment", tmp_path, {}, **env).stdout.startswith("pr comment 7 --body-file r.md")


@pytest.mark.parametrize(("log", "code"), [("ci/run-03.zstd", 0), ("ci/added-shuffle.zstd", 1)])
def test_the_gitlab_job_leaves_its_artifacts(tmp_path: Path, log: str, code: int) -> None:
    variables = {"EMBERLENS_LOGS": logs(tmp_path, log), "EMBERLENS_BASELINE": str(BASELINE)}
    variables |= {"EMBERLENS_ARGS": "--max-wall 1h", "CI_PROJECT_DIR": str(tmp_path)}
    done = shell("\n".join(GITLAB["before_script"] + GITLAB["script"]), tmp_path, GITLAB["variables"] | variables)
    assert done.returncode == code
    assert ElementTree.parse(tmp_path / GITLAB["artifacts"]["reports"]["junit"]).find(".//*[@name='max-wall']") is not None
    assert all((tmp_path / path).is_file() for path in GITLAB["artifacts"]["paths"])


@pytest.mark.parametrize(
    "script", [step["run"] for step in STEPS.values() if "run" in step] + GITLAB["before_script"] + GITLAB["script"]
)
def test_shellcheck_finds_nothing(script: str) -> None:
    subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, text=True, check=True)


@pytest.fixture(params=["folder", "s3"])
def root(request: pytest.FixtureRequest, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    if request.param == "folder":
        yield (tmp_path / "root").as_uri()
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    keys = {"AWS_ACCESS_KEY_ID": "dummy-key", "AWS_SECRET_ACCESS_KEY": "dummy-secret", "AWS_REGION": "us-east-1"}
    for name, value in (keys | {"AWS_ENDPOINT_URL": f"http://{address}", "AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "store/logs").mkdir(parents=True)
    login = {"MINIO_ROOT_USER": "dummy-key", "MINIO_ROOT_PASSWORD": "dummy-secret", "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    with subprocess.Popen(["minio", "server", "--quiet", "--address", address, tmp_path / "store"], env=os.environ | login) as server:
        ready = ["curl", "-sf", "--noproxy", "*", "--retry", "30", "--retry-delay", "1", "--retry-all-errors"]
        try:
            subprocess.run([*ready, f"http://{address}/minio/health/cluster"], check=True)
            yield "s3://logs/orders"
        finally:
            server.kill()


def test_the_dag_keeps_thirty_runs_that_passed(root: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("EMBERLENS_ROOT", root)
    store, path = fsspec.url_to_fs(root, use_listings_cache=False)

    def run_day(day: int, log: str) -> None:
        dag = runpy.run_path(str(ROOT / "integrations/airflow/spark_gate_dag.py"))["dag"]
        context: Any = {"dag_run": SimpleNamespace(run_after=datetime(2027, 2, day))}
        prepare, job, check = tasks = [dag.get_task(name) for name in ["prepare", "job", "check"]]
        for task in tasks:
            task.render_template_fields(context)
        prepare.python_callable(*prepare.op_args)
        with fsspec.open(f"{job.conf['spark.eventLog.dir']}/app.zstd", "wb") as file:
            file.write((ROOT / "testdata" / log).read_bytes())
        check.python_callable(*check.op_args)

    run_day(1, "gate/base.zstd")
    for day in range(1, 32):
        store.copy(f"{path}/baselines/20270201T000000.json", f"{path}/baselines/202701{day:02}T000000.json")
    run_day(2, "gate/base-again.zstd")
    with pytest.raises(RuntimeError, match="fail"):
        run_day(3, "gate/lost-broadcast.zstd")
    kept = sorted(store.glob(f"{path}/baselines/*"))
    assert (len(kept), Path(kept[-1]).name) == (30, "20270202T000000.json")

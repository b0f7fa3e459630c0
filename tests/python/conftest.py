"""These tests need the wheel installed, and the command in EMBERLENS. See .ci/checks/python.sh."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def command():
    return os.environ["EMBERLENS"]


@pytest.fixture(scope="session")
def testdata():
    return ROOT / "testdata"


@pytest.fixture(scope="session")
def million_tasks(tmp_path_factory):
    log = tmp_path_factory.mktemp("large") / "million"
    with log.open("wb") as out:
        subprocess.run(["node", ROOT / "tests/html/browser/large-log.js", "1000000", "500", "50"], stdout=out, check=True)
    yield log
    log.unlink()

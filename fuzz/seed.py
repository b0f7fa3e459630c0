#!/usr/bin/env python3
"""Fills fuzz/corpus with small inputs made from the logs in testdata/. Needs the zstd command."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TESTDATA = ROOT / "testdata"
# Mutations are spread over the bytes, so what feeds no figure is left out.
BULK = {"Accumulables", "Details", "details", "physicalPlanDescription", "Push Based Shuffle", "Classpath Entries"}
BULK |= {"Hadoop Properties", "System Properties", "Metrics Properties", "RDD Info", "Log Urls", "sparkPlanInfo"}
EVENTS_OF_A_KIND = 3


def seed(target: str, name: str, content: bytes) -> None:
    path = ROOT / "fuzz/corpus" / target / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def slim(fields: dict[str, Any]) -> dict[str, Any]:
    is_setting = re.compile(r"spark\.(?!master|dynamic|executor\.(cores|memory)|task|sql\.execution|scheduler)").match
    return {key: value for key, value in fields.items() if key not in BULK and not is_setting(key) and value != ""}


def first_of_each_kind(lines: list[bytes]) -> Iterator[bytes]:
    seen: Counter[str] = Counter()
    for event in (json.loads(line, object_hook=slim) for line in lines):
        seen[event["Event"]] += 1
        if seen[event["Event"]] <= EVENTS_OF_A_KIND:
            yield compact(event)


def main() -> None:
    for log in [*TESTDATA.glob("jobs/*.zstd"), *TESTDATA.glob("planted/*.zstd"), TESTDATA / "streaming.zstd"]:
        lines = subprocess.check_output(["zstd", "-dc", log]).splitlines()
        small = list(first_of_each_kind(lines))
        seed("timeline", log.stem, b"\n".join(small))
        seed("lines", log.stem, b"\r\n".join(small)[:4000])
        for number, line in enumerate([line for line in lines if b'"sparkPlanInfo"' in line][-2:]):
            plan = compact(json.loads(line)["sparkPlanInfo"])
            seed("plan", f"{log.stem}-{number}", re.sub(rb'("accumulatorId":)\d*(\d)', rb"\1\2", plan))
    for file in TESTDATA.glob("codecs/*"):
        seed("framings", file.name, file.read_bytes()[:12_000])
    text = (TESTDATA / "codecs/app").read_text()[:2000]
    seed("framings", "utf-16", text.encode("utf-16"))
    for command in ("gzip", "zstd"):
        seed("framings", command, subprocess.check_output([command, "-c"], input=text.encode()) * 2)
    for file in TESTDATA.glob("baselines/*.json"):
        seed("baseline", file.name, compact(json.loads(file.read_text())))
    for page in (ROOT / "docs").glob("*.md"):
        for number, example in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)):
            seed("settings", f"{page.stem}-{number}", example.encode())


if __name__ == "__main__":
    main()

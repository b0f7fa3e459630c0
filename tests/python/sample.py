"""A user's program, for mypy. Each ignored line must be an error, or --strict objects to the comment."""

from datetime import timedelta
from pathlib import Path

import emberlens

run = emberlens.open(Path("app.zstd"), job_group="nightly")
rule: str = run.report().findings[0].rule
saving: int | None = run.report().findings[0].saves_ms
settings: dict[str, str] = {setting.key: setting.value for setting in run.tune(goal="cost").settings}
times: list[int] = [row.wall_ms for row in run.simulate([8, "150%"], deadline=timedelta(minutes=20)).simulation]
passed: bool = emberlens.check("app.zstd", baseline="main.json", max_wall="10m").verdict == "pass"
tasks: int = len(run.table("tasks"))

print(run.report().fndings)  # type: ignore[attr-defined]
run.tune(goal="speed")  # type: ignore[arg-type]
emberlens.open("app.zstd", jobgroup="nightly")  # type: ignore[call-arg]

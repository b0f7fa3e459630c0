"""One application's log, read once and asked many times."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable, Mapping
from typing import Literal

from . import _native, results
from ._arguments import Duration, Locations, Share, Size, encode, listed, locations, size
from ._record import Sections

Part = Literal["stage", "job", "executor", "query", "tables", "config", "errors"]
TableName = Literal["tasks", "stages", "jobs", "executors", "queries", "operators", "tables", "findings", "settings"]


class Run:
    """A Spark run, from `emberlens.open` or `emberlens.from_spark`. A notebook shows it as its report."""

    def __init__(self, log: _native.Log) -> None:
        self._log = log
        self._report: results.Report | None = None

    def report(self) -> results.Report:
        """Why it failed, or where its time went and what to fix first."""
        if self._report is None:
            sections, text = self._log.report()
            self._report = results.Report(Sections(sections), text)
        return self._report

    def show(self, part: Part, id: int | str | None = None) -> results.Detail:
        """One stage, job, executor or query in depth; or the tables, settings or errors.

        The result has it under the part's name: `run.show("stage", 8).stage`.
        """
        sections, text = self._log.show(encode(part=part, id=id))
        return results.Detail(Sections(sections), text)

    def simulate(
        self,
        executors: int | str | Iterable[int | str] | None = None,
        *,
        cores: int | None = None,
        memory: Size | None = None,
        deadline: Duration | None = None,
        data: float | str | None = None,
        history: Locations | None = None,
        fix: str | Iterable[str] | None = None,
        partitions: Mapping[int | str, int] | None = None,
        min_executors: int | None = None,
        initial_executors: int | None = None,
        idle_timeout: Duration | None = None,
    ) -> results.SimulationReport:
        """Time and cost on other clusters, with more data, or with a fault fixed.

        Args:
            executors: Counts, percentages of the recorded peak, and ranges: `[8, "150%", "4..16"]`.
            cores: The cores of each executor.
            memory: The heap of each executor.
            deadline: Finds the cheapest cluster that finishes within this time.
            data: The input against the recorded one: 3 is three times as much.
            history: Other runs of the same job to learn from.
            fix: Faults to replay without: `"skew"`, `"gc"`, `"failures"` or `"driver"`.
            partitions: Other task counts by stage, such as `{3: 800}` or `{"all": 800}`.
            min_executors: Replays under dynamic allocation, as do the next two.
        """
        arguments = encode(
            executors=listed(executors),
            cores=cores,
            memory=size(memory),
            deadline=deadline,
            data=data,
            history=locations(history),
            fix=listed(fix),
            partitions=[f"{stage}={tasks}" for stage, tasks in (partitions or {}).items()],
            min_executors=min_executors,
            initial_executors=initial_executors,
            idle_timeout=idle_timeout,
        )
        sections, text = self._log.simulate(arguments)
        return results.SimulationReport(Sections(sections), text)

    def tune(
        self,
        goal: Literal["time", "cost"] | None = None,
        *,
        deadline: Duration | None = None,
        save: Share | None = None,
        data: float | str | None = None,
        history: Locations | None = None,
    ) -> results.Tuning:
        """One set of Spark settings to ship, what it will do, and the changes that need code.

        Args:
            goal: What to make least. By default the time, at no more cost.
            deadline: Finds the least cost within this time.
            save: Finds the least time at a cost that is lower by this share.
            data: The input against the recorded one: 3 is three times as much.
            history: Other runs of the same job to learn from.
        """
        sections, text = self._log.tune(encode(goal=goal, deadline=deadline, save=save, data=data, history=locations(history)))
        return results.Tuning(Sections(sections), text)

    def table(self, name: TableName) -> _native.Table:
        """Raw figures for pandas, Polars or DuckDB, through the Arrow PyCapsule interface."""
        return self._log.table(json.dumps(name))

    def html(self) -> str:
        """The report as one page, which opens with no network."""
        return self._log.html()

    def __repr__(self) -> str:
        return f"<emberlens.Run: {self.report().verdict}>"

    def _repr_html_(self) -> str:
        # In a frame of another origin, the page can neither reach the notebook nor change its styles.
        # Without the base, its links to its own views would load the notebook's address.
        page = html.escape(self.html().replace("<head>", '<head><base href="about:srcdoc">', 1))
        return f'<iframe sandbox="allow-scripts" title="emberlens report" style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'

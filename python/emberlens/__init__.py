"""Reads Apache Spark event logs: why a run failed, what to fix first, and what another cluster would do.

    run = emberlens.open("s3://bucket/logs/app-1")
    print(run.report().verdict)
    run.tune(goal="cost").settings

Results are typed, print as the command's text, and give its JSON with `to_dict()`. Calls release the GIL, and Ctrl-C stops them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native, results
from ._arguments import Duration, Location, Locations, Moment, Options, Share, Size, encode, listed, location, locations, size
from ._native import Table
from ._record import Sections
from ._run import Run
from .errors import EmberlensError, InvalidRequestError, LogNotFoundError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__version__ = _native.VERSION
__all__ = [
    "EmberlensError",
    "InvalidRequestError",
    "LogNotFoundError",
    "Options",
    "Run",
    "Table",
    "batch",
    "check",
    "compare",
    "from_spark",
    "open",
    "results",
]

_native.set_program(_native.__file__)


def open(log: Location, **options: Unpack[Options]) -> Run:
    """Reads the log of one application: a file, folder or archive, an object store's URL, or a History Server's address."""
    return Run(_native.Log(location(log), encode(options), options.get("redact", False)))


def from_spark(spark: Any, **options: Unpack[Options]) -> Run:
    """Reads what a running `SparkSession` has logged so far. `job_group=` or `query=` narrows it to some of the work."""
    from ._spark import log_of

    return open(log_of(spark), **options)


def compare(before: Location, after: Location, **options: Unpack[Options]) -> results.Comparison:
    """What changed between two runs, and whether code, data or cluster did it. Each is a log, report or baseline file."""
    sections, text = _native.compare(location(before), location(after), encode(options), options.get("redact", False))
    return results.Comparison(Sections(sections), text)


def check(
    log: Locations,
    baseline: Locations | None = None,
    *,
    save_baseline: Location | None = None,
    max_wall: Duration | None = None,
    max_core_hours: float | str | None = None,
    max_cost: float | str | None = None,
    max_wasted: Share | None = None,
    max_gc: Share | None = None,
    max_skew: float | str | None = None,
    max_spill: Size | None = None,
    max_failed_tasks: int | str | None = None,
    deny: str | Iterable[str] | None = None,
    max_regression: Share | None = None,
    allow: str | Iterable[str] | None = None,
    **options: Unpack[Options],
) -> results.GateOutcome:
    """Holds runs against budgets and earlier runs. Only a `verdict` of `"pass"` is a pass: no exception is raised for the others.

    The limits are the flags of `emberlens check`.
    """
    arguments = encode(
        options,
        max_wall=max_wall,
        max_core_hours=max_core_hours,
        max_cost=max_cost,
        max_wasted=max_wasted,
        max_gc=max_gc,
        max_skew=max_skew,
        max_spill=size(max_spill),
        max_failed_tasks=max_failed_tasks,
        deny=listed(deny),
        max_regression=max_regression,
        allow=listed(allow),
    )
    saved = None if save_baseline is None else location(save_baseline)
    sections, text = _native.check(locations(log), locations(baseline), saved, arguments, options.get("redact", False))
    return results.GateOutcome(Sections(sections), text)


def batch(
    path: Locations,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    name: str | Iterable[str] | None = None,
    user: str | Iterable[str] | None = None,
    status: str | Iterable[str] | None = None,
    min_size: Size | None = None,
    max_size: Size | None = None,
    reports: Location | None = None,
    cache: bool = True,
    **options: Unpack[Options],
) -> results.FleetReport:
    """Every application under folders, buckets or a History Server, with the jobs that could save the most.

    The filters are the flags of `emberlens batch`. `reports` is a folder for a page of each application.
    """
    arguments = encode(
        options,
        since=since,
        until=until,
        name=listed(name),
        user=listed(user),
        status=listed(status),
        min_size=size(min_size),
        max_size=size(max_size),
    )
    pages = None if reports is None else location(reports)
    sections, text = _native.batch(locations(path), pages, cache, arguments, options.get("redact", False))
    return results.FleetReport(Sections(sections), text)

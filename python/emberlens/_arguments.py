"""Values as Python users give them, written as the library reads them."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta, timezone
from typing import Any, TypeAlias, TypedDict

Location: TypeAlias = str | os.PathLike[str]
"""A path, or a URL such as `s3://bucket/logs/app-1` or a History Server's address."""
Locations: TypeAlias = Location | Iterable[Location]
Duration: TypeAlias = timedelta | str | float
"""A `timedelta`, a text such as `"20m"`, or seconds."""
Size: TypeAlias = str | int
"""A text such as `"16g"`, or bytes."""
Share: TypeAlias = str | float
"""`"30%"` or `0.3`."""
Moment: TypeAlias = datetime | date | timedelta | str
"""A time (in UTC unless it has a zone), a day, or a `timedelta` for so long ago."""


class Options(TypedDict, total=False):
    """What every call that reads logs takes. Each is the command's flag of the same name."""

    attempt: str | int
    job_group: str
    notebook: str
    query: str | int
    window: str
    redact: bool
    config: Location
    price_core_hour: float
    price_gb_hour: float
    price_node_hour: float
    price_surcharge: str | float
    currency: str


def listed(value: Any) -> list[Any]:
    """One value or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, (str, os.PathLike)) else [value]


def location(value: Location) -> str:
    return os.path.expanduser(value)


def locations(values: Locations | None) -> list[str]:
    return [location(value) for value in listed(values)]


def size(value: Size | None) -> str | None:
    return value if value is None or isinstance(value, str) else f"{value}b"


def encode(options: Mapping[str, Any] | None = None, **arguments: Any) -> str:
    options = dict(options or {})
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    return json.dumps({name: value for name, value in (options | arguments).items() if value is not None}, default=_written)


def _written(value: Any) -> Any:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.3f}s"
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=timezone.utc)).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return location(value)
    # NumPy's numbers.
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"{type(value).__name__} is no value for emberlens")

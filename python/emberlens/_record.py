"""Typed, read-only views of the library's JSON."""

import copy
import functools
import json
import types
import typing
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any


class Record:
    """A part of a result. Its attributes are the keys of its JSON, with times in milliseconds and sizes in bytes."""

    def __init__(self, data: Mapping[str, Any], text: str | None = None) -> None:
        self.__dict__.update(_data=data, _text=text)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--format json`."""
        data = self.__dict__["_data"]
        return {key: data[key] for key in data} if isinstance(data, Sections) else copy.deepcopy(dict(data))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        """For a whole result, the text that the command prints."""
        text: str | None = self.__dict__["_text"]
        return text or f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"

    def __dir__(self) -> list[str]:
        return [*type(self).__annotations__, "to_dict"]

    # Hidden from type checkers, which would otherwise take any name for an attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            fields = _fields(type(self))
            if name not in fields:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}", name=name, obj=self)
            # A key that is a word of Python's, such as `from`, has an underscore after it.
            value = self.__dict__[name] = _typed(self._data.get(name.removesuffix("_")), fields[name])
            return value


class Sections(Mapping[str, Any]):
    """A result whose top-level values are parsed when they are asked for. Most of a large report never is."""

    def __init__(self, sections: list[tuple[str, str]]) -> None:
        self._json = dict(sections)

    def __getitem__(self, key: str) -> Any:
        return json.loads(self._json[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)


@functools.cache
def _fields(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _typed(value: Any, kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin in (types.UnionType, typing.Union):
        return _typed(value, arguments[0])
    if origin is list:
        return [_typed(item, arguments[0]) for item in value]
    if origin is dict:
        return {key: _typed(item, arguments[1]) for key, item in value.items()}
    return kind(value) if isinstance(kind, type) and issubclass(kind, Record) else value

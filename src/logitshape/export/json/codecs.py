"""The pieces in which the JSON format is stated. Each writes a value, and reads it with checks."""

import math
import re
import reprlib
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from operator import attrgetter, itemgetter, methodcaller
from typing import Any, Literal, NamedTuple

import numpy as np

from logitshape.errors import listing

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST = sys.float_info.max
_BRIEF = reprlib.Repr()
_BRIEF.maxlevel = 1


class Unfit(Exception):
    """A value that the format has no place for. `path` grows as the error travels outwards."""

    path = ""


class Codec(NamedTuple):
    """Between a Python value and what the ``json`` module takes and gives."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def require(condition: object, problem: str) -> None:
    """Raise `Unfit` unless the condition holds."""
    if not condition:
        raise Unfit(problem)


def expect(condition: object, wanted: str, found: object) -> None:
    """Raise `Unfit`, showing the start of what was found, unless the condition holds."""
    if not condition:
        raise Unfit(f"expected {wanted}, found {_BRIEF.repr(found)}")


def expect_distinct(values: Sequence[Any], noun: str) -> None:
    """Raise `Unfit` if a value stands twice."""
    expect(len(set(values)) == len(values), f"no {noun} twice", values)


def _at(place: str | int, convert: Callable[[Any], Any], value: Any) -> Any:
    try:
        return convert(value)
    except Unfit as error:
        error.path = (f".{place}" if isinstance(place, str) else f"[{place}]") + error.path
        raise


def _scalar(wanted: str, accepts: Callable[[Any], object]) -> Codec:
    def convert(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        expect(accepts(value), wanted, value)
        return value

    return Codec(convert, convert)


TEXT = _scalar("text", lambda value: isinstance(value, str) and not _SURROGATE.search(value))
FLAG = _scalar("true or false", lambda value: type(value) is bool)
INTEGER = _scalar("a whole number", lambda value: type(value) is int)
COUNT = _scalar("a count", lambda value: type(value) is int and 0 <= value < 2**53)


def choice(options: Collection[str]) -> Codec:
    """One of some words."""
    return _scalar(f"one of {listing(options, 20)}", lambda v: isinstance(v, str) and v in options)


def number(low: float = -_LARGEST, high: float = _LARGEST, *, nan: bool = False) -> Codec:
    """A float within bounds. JSON has no token for NaN or infinity, so they go as text."""
    bounds = [f"at least {low:g}"] * (low > -_LARGEST) + [f"at most {high:g}"] * (high < _LARGEST)
    wanted = f"a number of {' and '.join(bounds)}" if bounds else "a finite number"

    def write(value: Any) -> float | str:
        expect(isinstance(value, Real), wanted, value)
        if math.isfinite(value):
            return float(value)
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"

    def read(data: Any) -> float:
        spelled = isinstance(data, str) and data in _NOT_FINITE
        expect(spelled or (type(data) in (int, float) and abs(data) <= _LARGEST), wanted, data)
        value = _NOT_FINITE[data] if spelled else float(data)
        expect(low <= value <= high or (nan and math.isnan(value)), wanted, data)
        return value

    return Codec(write, read)


def optional(codec: Codec) -> Codec:
    """A value, or null for None."""
    return Codec(
        lambda value: None if value is None else codec.write(value),
        lambda data: None if data is None else codec.read(data),
    )


def sequence(item: Codec, least: int = 0, build: Callable[[list[Any]], Any] = tuple) -> Codec:
    """A list of at least `least` values of one kind."""

    def write(values: Any) -> list[Any]:
        expect(isinstance(values, Iterable), "a list", values)
        return [_at(i, item.write, value) for i, value in enumerate(values)]

    def read(data: Any) -> Any:
        expect(isinstance(data, list), "a list", data)
        expect(len(data) >= least, f"a list of {least} or more", data)
        return build([_at(i, item.read, entry) for i, entry in enumerate(data)])

    return Codec(write, read)


def array(item: Codec, dimensions: int, dtype: type = float) -> Codec:
    """A NumPy array, as nested lists. Only the last dimension may be empty."""

    def stack(rows: list[Any]) -> Any:
        require(len({row.shape for row in rows}) == 1, "the rows differ in length")
        return np.array(rows)

    codec = sequence(item, build=lambda values: np.array(values, dtype=dtype))
    for _ in range(dimensions - 1):
        codec = sequence(codec, 1, stack)
    return Codec(lambda values: codec.write(values.tolist()), codec.read)


Source = str | Callable[[Any], Any]


def record(build: Callable[..., Any], /, **fields: Codec | tuple[Codec, Source]) -> Codec:
    """An object with exactly these fields, which `build` takes by keyword.

    A field is the attribute of its own name. Give a dotted path or a function beside its codec
    where the value lies elsewhere; the stored names must not follow renamings in the code.
    """
    plan: list[tuple[str, Codec, Callable[[Any], Any], str]] = []
    for key, field in fields.items():
        codec, source = (field, key) if isinstance(field, Codec) else field
        if isinstance(source, str):
            plan.append((key, codec, attrgetter(source), source.rpartition(".")[2]))
        else:
            plan.append((key, codec, source, key))

    def write(value: Any) -> dict[str, Any]:
        return {key: _at(key, codec.write, get(value)) for key, codec, get, _ in plan}

    def read(data: Any) -> Any:
        expect(isinstance(data, dict), "an object", data)
        if data.keys() != fields.keys():
            missing = [key for key in fields if key not in data]
            require(not missing, f"{listing(missing)} is missing")
            raise Unfit(f"{_BRIEF.repr(min(data.keys() - fields.keys()))} is not a known field")
        return build(**{name: _at(key, codec.read, data[key]) for key, codec, _, name in plan})

    return Codec(write, read)


def either(wanted: str, *options: tuple[Any, Any, Codec]) -> Codec:
    """The first that applies of several (Python types, JSON types, codec)."""

    def convert(side: Literal[0, 1], value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        matches = [option[2] for option in options if isinstance(value, option[side])]
        expect(matches, wanted, value)
        return matches[0][side](value)

    return Codec(lambda value: convert(0, value), lambda data: convert(1, data))


def tagged(kinds: Mapping[str, tuple[type, Codec]]) -> Codec:
    """One of several records, each for an exact type, which the field ``kind`` tells apart."""

    def write(value: Any) -> dict[str, Any]:
        kind = next(name for name, (held, _) in kinds.items() if type(value) is held)
        return {"kind": kind, **kinds[kind][1].write(value)}

    def read(data: Any) -> Any:
        expect(isinstance(data, dict), "an object", data)
        require("kind" in data, "'kind' is missing")
        return kinds[choice(kinds).read(data.pop("kind"))][1].read(data)

    return Codec(write, read)


def itself(value: Any) -> Any:
    """Give the value, as the source of a field that holds all of it."""
    return value


FINITE = number()
NONNEGATIVE = number(0.0)
ANY_NUMBER = number(-math.inf, math.inf, nan=True)

# Many JSON tools rewrite 1.0 as 1, so a float label says that it is one.
_FLOAT_LABEL = record(lambda float: float, float=(number(-math.inf, math.inf), itself))
LABEL = either(
    "a label that is text, a number or a boolean",
    (str, str, TEXT),
    (bool, bool, FLAG),
    (int, int, INTEGER),
    (float, dict, _FLOAT_LABEL),
)


def distinct(item: Codec, least: int) -> Codec:
    """A list in which no value stands twice."""

    def build(values: list[Any]) -> tuple[Any, ...]:
        expect_distinct(values, "value")
        return tuple(values)

    return sequence(item, least, build)


def by_column(field: str, value: Codec) -> Codec:
    """A dict whose keys are columns, as a list: JSON's own keys can only be text."""
    fields = {"column": (LABEL, itemgetter(0)), field: (value, itemgetter(1))}
    entries = sequence(record(lambda **entry: tuple(entry.values()), **fields), build=dict)
    return record(lambda by_column: by_column, by_column=(entries, methodcaller("items")))

"""Numbers that stand for something else, such as -999 for "not asked"."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.data.values import SortedValues
from logitshape.errors import DataWarning, ParameterError, as_list, warn

_CODE = re.compile(r"-[1-9]|-?(?:9+[6-9]|8{2,}|7{2,})(?:\.9+)?")
_LEAST_REPEATS = 3
_WIDE_SCALE = 30  # up to here, -1 or -2 may well be the foot of a rating scale


def read_special(special: Any, table: Table) -> dict[int, tuple[float, ...]]:
    """Give the codes of the setting ``special``, by the position of their column."""
    if not isinstance(special, Mapping | None):
        raise ParameterError(f"special must be a dict such as {{'income': [-1]}}; got {special!r}.")
    found = {}
    for key, entry in (special or {}).items():
        j, codes = table.position(key), as_list(entry)
        if not all(isinstance(code, Real) and np.isfinite(float(code)) for code in codes):
            raise ParameterError(f"special[{key!r}] must list finite numbers; got {entry!r}.")
        if table.kind(j) is not Kind.NUMBER:
            raise ParameterError(
                f"special names {key!r}, which holds {table.kind(j)} values. It is for codes among "
                "numbers; in a column of labels, each code is a level already."
            )
        found[j] = tuple(dict.fromkeys(map(float, codes)))
    return found


def without_codes(values: Floats, codes: tuple[float, ...]) -> Floats:
    """Give a column with gaps in the places of its codes."""
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def code_text(code: float) -> str:
    """Write a code as it would be typed."""
    return f"{code:z.15g}"


def looks_like_code(value: float) -> bool:
    """Say whether a number has the digits that are commonly given to codes."""
    return _CODE.fullmatch(code_text(value)) is not None


def warn_about_codes(name: str, values: Floats, counts: Floats) -> None:
    """Warn if the values at either end repeat, look like codes, and lie far from the others."""
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    repeats = np.bincount(places, counts[known])
    found = [
        code
        for side in (1, -1)
        for code in _far_codes(distinct[::side], repeats[::side] >= _LEAST_REPEATS)
    ]
    if found:
        codes = ", ".join(map(code_text, sorted(found)))
        warn(
            f"Column {name!r} repeats {codes}, far from its other values, and is fitted as if "
            f"that were an amount. If it is a code, pass special={{{name!r}: [{codes}]}} or "
            "replace it with NaN.",
            DataWarning,
        )


def _far_codes(inwards: Floats, repeated: Any) -> list[float]:
    """Give the longest run of codes at the start of these values that a wide gap sets apart."""
    run = 0
    while run < len(inwards) - 3 and looks_like_code(inwards[run]):
        run += 1
    for count in range(run, 0, -1):
        code, rest = inwards[count - 1], inwards[count:]
        # The other end may hold codes or outliers of its own.
        far = abs(rest[0] - code) > abs(rest[int(0.9 * (len(rest) - 1))] - rest[0]) / 2
        alone_below_zero = code < 0 <= rest[0] and (code <= -9 or rest[-1] > _WIDE_SCALE)
        if (far and abs(code) > 9) or alone_below_zero:
            return list(inwards[:count][repeated[:count]])
    return []


def amounts(values: Floats, outcome: Outcome, codes: tuple[float, ...]) -> SortedValues:
    """Sort the `values` of the rows that count, without gaps and codes."""
    weights = None if outcome.weights is None else outcome.row_weights()
    return SortedValues.of(np.array(without_codes(values, codes)), weights)

"""What a NumPy or pandas column holds, and its numbers as float64."""

from decimal import Decimal
from enum import StrEnum
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from logitshape._arrays import Floats
from logitshape.errors import CellTypeError, InputError

MANY_LEVELS = 12  # up to so many distinct numbers may well be codes


class Kind(StrEnum):
    """What a column holds."""

    NUMBER = "number"
    BOOL = "bool"
    TEXT = "text"
    CATEGORY = "category"
    DATE = "date"
    OTHER = "other"


_INFERRED = {
    **dict.fromkeys(
        ["floating", "integer", "mixed-integer-float", "decimal", "empty"], Kind.NUMBER
    ),
    **dict.fromkeys(["timedelta", "timedelta64"], Kind.NUMBER),
    **dict.fromkeys(["date", "datetime", "datetime64", "time", "period"], Kind.DATE),
    "boolean": Kind.BOOL,
    "string": Kind.TEXT,
    "bytes": Kind.TEXT,
    "categorical": Kind.CATEGORY,
}


def kind_of(values: Any, name: str) -> Kind:
    """Judge a column by its dtype, or by its values where the dtype is object."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Kind.TEXT if _partly_labelled(values.dtype.categories) else Kind.CATEGORY
    if values.dtype.kind in "iufm":
        return Kind.NUMBER
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} must hold real numbers.")
    if values.dtype == object:
        values = values[pd.notna(values)]
    inferred = infer_dtype(values)
    if not inferred.startswith("mixed") or inferred in _INFERRED:
        return _INFERRED.get(inferred, Kind.OTHER)
    types = set(map(type, values))
    if any(issubclass(held, str) for held in types):
        return Kind.TEXT
    # Numbers mixed with other objects go on to the conversion to float, which names the type.
    return Kind.NUMBER if any(issubclass(held, Number) for held in types) else Kind.OTHER


def _partly_labelled(categories: pd.Index) -> bool:
    """Spot a measurement in which Stata or SPSS labels a few codes, such as 99 for "Refused"."""
    if categories.dtype != object:
        return False
    numbers = sum(isinstance(category, Real) for category in categories)
    return 0 < len(categories) - numbers < numbers and numbers > MANY_LEVELS


def is_duration(values: Any) -> bool:
    """Say whether a column holds lengths of time, which are read as days."""
    if values.dtype == object:
        # The first value settles most columns, without a pass over all.
        first = infer_dtype(np.asarray(values)[:1])
        return first not in ("string", "integer") and infer_dtype(values).startswith("timedelta")
    return bool(values.dtype.kind == "m")


def as_floats(values: Any, name: str) -> Floats:
    """Give a numeric column as float64, with NaN for every kind of gap."""
    if is_duration(values):
        return np.asarray(pd.to_timedelta(np.asarray(values)) / pd.Timedelta(days=1))
    if not isinstance(values.dtype, np.dtype):
        return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
    if values.dtype != object:
        return np.asarray(values, dtype=np.float64)
    values = np.where(pd.isna(values), np.nan, values)
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        row = next(i for i, value in enumerate(values) if not isinstance(value, Real | Decimal))
        raise CellTypeError(
            f"Column {name!r} holds {values[row]!r} among its numbers, at row position {row} "
            f"({error}). Correct that value, or replace it with NaN to mark a gap."
        ) from error

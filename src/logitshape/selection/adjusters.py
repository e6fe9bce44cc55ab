"""The terms through which the other predictors enter an adjusted fit."""

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.coding import MAX_LEVELS
from logitshape.data.table import Kind, Table
from logitshape.errors import InputError
from logitshape.transforms.form import Form


def numeric_terms(values: Floats, form: Form | None = None) -> list[Floats]:
    """Give a column's terms, linear with no `form`, and an indicator if it has gaps."""
    gaps = np.isnan(values)
    if gaps.all():
        return []
    if not gaps.any():
        return form.evaluate(values) if form else [values]
    # Beside the indicator any observed value gives the same fit; a central one keeps it precise.
    filled = np.where(gaps, np.quantile(values[~gaps], 0.5, method="lower"), values)
    return [*numeric_terms(filled, form), gaps.astype(float)]


def fixed_terms(table: Table, j: int, rows: Ints | slice) -> list[Floats]:
    """Give the terms of a column that has no form to choose. Dates have none."""
    kind = table.kind(j)
    if kind is Kind.NUMBER:
        return numeric_terms(table.numbers(j)[rows])
    if kind in (Kind.DATE, Kind.OTHER) or table.numeric_text(j) is not None:
        return []
    labels = table.labels(j).at(rows)
    if len(labels.levels) > MAX_LEVELS:
        raise InputError(
            f"Column {table.names[j]!r} has {len(labels.levels):,} levels, and adjust=True takes "
            f"at most {MAX_LEVELS}. Drop it if it is an id, or merge its rare levels."
        )
    # A gap is one more level.
    return [(labels.codes == code).astype(float) for code in np.unique(labels.codes)[1:]]

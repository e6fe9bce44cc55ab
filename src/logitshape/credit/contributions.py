"""A model's log-odds as a sum over its features and pairs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats, Ints
from logitshape.credit.banding import Bands
from logitshape.data.schema import unique_name
from logitshape.data.table import Table, read_table
from logitshape.design.groups import Group, Levels, Rows
from logitshape.design.knots import codes_of
from logitshape.design.spec import DesignSpec, describe_gaps, incomplete_rows
from logitshape.errors import InputError
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel

BASELINE = "baseline"


def contributions(model: Any, X: Any) -> pd.DataFrame:
    """Split each row's log-odds into what each feature adds to the training average.

    Parameters
    ----------
    model : ShapeModel, LogisticModel, or a Pipeline that ends in one
    X : array, or pandas or polars DataFrame
        The columns of a frame are picked by name.

    Returns
    -------
    pandas.DataFrame
        With the index of X. ``baseline`` is the mean log-odds of the training rows, and each
        feature and pair has a column. A row adds up to the log-odds of the event. With more than
        two classes, the columns have the outer level ``outcome``.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, contributions
    >>> X = pd.DataFrame({"home": ["own"] * 4 + ["rent"] * 4})
    >>> model = LogisticModel().fit(X, [0, 0, 0, 1, 0, 0, 1, 1])
    >>> contributions(model, X.iloc[[0, 4]]).round(3)
       baseline   home
    0    -0.549 -0.549
    4    -0.549  0.549
    """
    state = fitted(model, FittedModel)
    table = read_features(state.design, X)
    parts = feature_parts(state, table)
    require_scores(state, table, parts)
    start = np.broadcast_to(mean_log_odds(state)[:, None, None], (len(parts), 1, table.n_rows))
    columns = pd.Index([BASELINE, *feature_names(state.design)])
    if len(parts) > 1:
        columns = pd.MultiIndex.from_product(
            (state.classes[1:], columns), names=("outcome", "feature")
        )
    values = np.concatenate((start, parts), axis=1).reshape(len(columns), table.n_rows)
    return pd.DataFrame(values.T, index_of(X), columns, copy=False)


def feature_names(design: DesignSpec) -> list[str]:
    """Name the features and pairs, apart from each other and from the baseline."""
    taken = {BASELINE}
    return [unique_name(feature.name, taken) for feature in design.features]


def index_of(X: Any) -> Any:
    """Give the index of a pandas table; other rows are numbered."""
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


def read_features(design: DesignSpec, X: Any) -> Table:
    """Give the columns on which the features are defined."""
    return replace(design.stages[0], by_name=True).read(X)


def take_rows(table: Table, rows: Ints) -> Table:
    """Give some rows of a table, under its names."""
    taken = read_table(table.take(rows))
    taken.names = table.names
    return taken


def require_scores(state: FittedModel, table: Table, parts: Floats) -> None:
    """Refuse gaps where the model's predictions do."""
    if not state.design.complete_only and np.isnan(parts).any():
        raise InputError(f"{describe_gaps(table)} Refit with missing='indicator' to score them.")


def mean_log_odds(state: FittedModel) -> Floats:
    """Give each event's mean log-odds over the training rows."""
    return state.equation.log_odds(state.sample.means[:, None])[:, 0]


def feature_parts(state: FittedModel, table: Table) -> Floats:
    """Give log-odds against the training average, in shape (events, features, rows).

    A part is NaN at a gap that the model does not fill.
    """
    design = state.design
    for stage, following in pairwise(design.stages):
        table = read_table(stage.apply(table))
        table.names = list(following.schema.names)
    parts = np.zeros((len(state.classes) - 1, len(design.features), table.n_rows))
    rows: Ints | slice = slice(None)
    if design.complete_only and (gaps := incomplete_rows(table)).any():
        parts[..., gaps], rows = np.nan, np.flatnonzero(~gaps)
        table = take_rows(table, rows)
    coded = Rows(table, out_of_range=design.out_of_range)
    for k, group, terms in groups_by_feature(design):
        coef = state.equation.coef[:, 1:][:, terms]
        parts[:, k, rows] += group.weighted(coded, coef) - coef @ state.sample.means[terms, None]
    return parts


def groups_by_feature(design: DesignSpec) -> Iterator[tuple[int, Group, slice]]:
    """Give each group that has terms, after the position of its feature, and with its terms."""
    owner = {term: k for k, feature in enumerate(design.features) for term in feature.terms}
    for group, terms in zip(design.groups, design.slices, strict=True):
        if terms.stop > terms.start:
            yield owner[terms.start], group, terms


def feature_cells(design: DesignSpec) -> dict[int, Bands | Levels]:
    """Give each single feature's levels, or its codes beside one band, by the feature's place."""
    codes: dict[tuple[int, ...], set[float]] = {}
    for stage in design.stages:
        for k, group, _ in groups_by_feature(stage):
            codes.setdefault(stage.features[k].columns, set()).update(codes_of(group))
    cells: dict[int, Bands | Levels] = {}
    for k, group, _ in groups_by_feature(design):
        if len(columns := design.features[k].columns) > 1:
            continue
        if isinstance(group, Levels):
            cells[k] = replace(group, column=columns[0])
        else:
            cells[k] = Bands(columns[0], (), tuple(sorted(codes[columns])))
    return cells


def positions(cells: Bands | Levels, table: Table) -> Ints:
    """Give each row's cell. A gap has the last, -1, and a new level the one before."""
    if isinstance(cells, Bands):
        return cells.locate(table.numbers(cells.column))
    return replace(cells, unseen=()).positions(Rows(table))

"""How far new rows have moved from those on which a model was built."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitshape._arrays import Floats, Ints
from logitshape.credit.banding import Bands
from logitshape.credit.card import Scorecard
from logitshape.credit.contributions import (
    feature_cells,
    feature_parts,
    positions,
    read_features,
    take_rows,
)
from logitshape.data.codes import without_codes
from logitshape.data.schema import unique_name
from logitshape.data.table import Table
from logitshape.data.training import read_weights
from logitshape.data.values import sort_observed
from logitshape.design.groups import Levels, plain_labels
from logitshape.errors import DataWarning, InputError, counted, warn
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel

_DECILES = np.arange(1, 10) / 10


def stability(
    model: Any, X: Any, X_new: Any, *, sample_weight: Any = None, sample_weight_new: Any = None
) -> pd.DataFrame:
    """Give the population stability index (PSI) of the score and of each feature.

    Numbers are cut at the deciles of X. Each level and code is a band, as are gaps and all new
    levels together. An empty band counts as half a row, so the index is always finite.

    Parameters
    ----------
    model : Scorecard, ShapeModel, LogisticModel, or a Pipeline that ends in one
    X, X_new : array, or pandas or polars DataFrame
        The earlier and the later rows. The columns of a frame are picked by name.
    sample_weight, sample_weight_new : array or Series, optional

    Returns
    -------
    pandas.DataFrame
        ``feature`` (``score`` comes first), ``psi``, and ``shift``: the change in the mean
        log-odds of the event. With more than two classes, each ``outcome`` has these rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, stability
    >>> X = pd.DataFrame({"home": ["own"] * 4 + ["rent"] * 4})
    >>> model = LogisticModel().fit(X, [0, 0, 0, 1, 0, 0, 1, 1])
    >>> stability(model, X, pd.DataFrame({"home": ["own", "rent", "rent", "rent"]})).round(3)
      feature    psi  shift
    0   score  0.275  0.275
    1    home  0.275  0.275
    """
    monitored = _of_card(model) if isinstance(model, Scorecard) else _of_model(model)
    old = _Period.of(monitored, X, sample_weight, "X")
    new = _Period.of(monitored, X_new, sample_weight_new, "X_new")
    names = [old.table.names[cells.column] for cells in monitored.cells.values()]
    names.insert(0, unique_name("score", set(names)))
    indices = [
        _psi(_feature_bands(cells, old, new), old, new) for cells in monitored.cells.values()
    ]
    tables = {}
    for e, event in enumerate(monitored.events):
        score = _psi(_decile_bands(old.scores[e], new.scores[e], (), old.weights), old, new)
        shifts = new.means[e] - old.means[e]
        shifts = np.append(shifts.sum(), shifts[list(monitored.cells)])
        tables[event] = pd.DataFrame({"feature": names, "psi": [score, *indices], "shift": shifts})
    table = pd.concat(tables, names=["outcome", None])
    return table.reset_index(0, drop=len(tables) == 1).reset_index(drop=True)


class _Monitored(NamedTuple):
    """A model or a card. `cells` describe its single features, by their place among its `parts`."""

    read: Callable[[Any], Table]
    parts: Callable[[Table], Floats]
    cells: dict[int, Bands | Levels]
    events: Sequence[Hashable]
    weighting: str = "auto"
    per_log_odds: float = 1.0


def _of_model(model: Any) -> _Monitored:
    state = fitted(model, FittedModel)
    read, cells = partial(read_features, state.design), feature_cells(state.design)

    def parts(table: Table) -> Floats:
        # New levels are what monitoring has to show, even if the model refuses them.
        known = np.ones(table.n_rows, dtype=bool)
        for group in cells.values():
            if isinstance(group, Levels) and group.unseen is None:
                known &= positions(group, table) != len(group.levels)
        if known.all():
            return feature_parts(state, table)
        some = feature_parts(state, take_rows(table, np.flatnonzero(known)))
        found = np.full((*some.shape[:2], table.n_rows), np.nan)
        found[..., known] = some
        return found

    return _Monitored(read, parts, cells, state.classes[1:], state.sample.weighting)


def _of_card(card: Scorecard) -> _Monitored:
    def parts(table: Table) -> Floats:
        points = [part.look_up(table) for part in card.characteristics]
        # Whole points add up exactly, so tied scores stay tied.
        return np.reshape(points, (1, len(points), table.n_rows))

    cells = {k: part.cells for k, part in enumerate(card.characteristics)}
    return _Monitored(card.design.read, parts, cells, [card.event], per_log_odds=card.scale.slope)


class _Period(NamedTuple):
    """Some rows with their `scores` (events, rows), and their mean parts (events, features)."""

    table: Table
    weights: Floats | None
    scores: Floats
    means: Floats

    @classmethod
    def of(cls, monitored: _Monitored, X: Any, sample_weight: Any, name: str) -> "_Period":
        table = monitored.read(X)
        if not table.n_rows:
            raise InputError(f"{name} has no rows.")
        weights = read_weights(table, sample_weight, monitored.weighting)
        parts = monitored.parts(table)
        scores = sum(parts.swapaxes(0, 1), np.zeros(parts.shape[::2]))
        scored = ~np.isnan(scores[0])
        if count := int(np.count_nonzero(~scored if weights is None else weights[~scored])):
            warn(
                f"{name} has {counted(count, 'row')} with a gap or a level that the model does not "
                "score. They form a band of the score, and have no part in the shifts.",
                DataWarning,
            )
        counts = scored * (1.0 if weights is None else weights)
        with np.errstate(invalid="ignore"):
            means = np.nan_to_num(parts, copy=False) @ counts / counts.sum()
        unit = monitored.per_log_odds
        return cls(table, weights, scores * np.sign(unit), means / unit)


def _feature_bands(cells: Bands | Levels, old: _Period, new: _Period) -> list[Ints]:
    if isinstance(cells, Bands):
        before, after = (period.table.numbers(cells.column) for period in (old, new))
        return _decile_bands(before, after, cells.codes, old.weights)
    labels = [plain_labels(period.table, cells.column, slice(None)) for period in (old, new)]
    return [held.recode(labels[0].levels, unseen=len(labels[0].levels)) for held in labels]


def _decile_bands(
    before: Floats, after: Floats, codes: tuple[float, ...], weights: Floats | None
) -> list[Ints]:
    """Give each value's band; one that ends at a decile includes it."""
    sample = sort_observed(without_codes(before, codes), weights)
    deciles = sample.quantile(_DECILES) if len(sample.values) else np.empty(0)
    # A value that spans several deciles is a band by itself, or a flag could have only one band.
    tied = deciles[1:][deciles[1:] == deciles[:-1]]
    edges = np.union1d(np.nextafter(deciles, np.inf), tied)
    return [Bands(0, tuple(edges.tolist()), codes).locate(values) for values in (before, after)]


def _psi(bands: list[Ints], old: _Period, new: _Period) -> float:
    size = max(band.max() for band in bands) + 2
    counts = np.array(
        [np.bincount(b + 1, p.weights, size) for b, p in zip(bands, (old, new), strict=True)]
    )
    counts = counts[:, counts.any(axis=0)]
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / totals
    # Where less than half a row was to be expected, none is no change.
    before, after = np.where(counts > 0, shares, np.minimum(0.5 / totals, shares[::-1]))
    return float((after - before) @ np.log(after / before))

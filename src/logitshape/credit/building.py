"""From a fitted model to its scorecard."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.credit.banding import Bands, choose_edges
from logitshape.credit.card import MOST_POINTS, BandingLoss, Characteristic, Scale, Scorecard
from logitshape.credit.contributions import (
    feature_cells,
    feature_parts,
    groups_by_feature,
    mean_log_odds,
    positions,
    read_features,
    require_scores,
    take_rows,
)
from logitshape.data.table import Table, read_table
from logitshape.data.training import read_weights
from logitshape.data.values import sort_observed
from logitshape.design.groups import Levels
from logitshape.errors import DataWarning, InputError, ParameterError, check_count, listing, warn
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel
from logitshape.metrics.roc import Roc

_PRICE = 5e-4  # a band has to recover this share of the variance of the score
_LEAST_WEIGHT = 0.1  # of a row whose class is all but certain, against the average row
_REACH = 20.0  # log-odds from a curve's median, beyond which it is held
_GOOD = ("good", "paid", "repaid", "fully paid")


def scorecard(
    model: Any,
    X: Any,
    pdo: float = 20,
    base: tuple[float, float] = (600, 50),
    *,
    max_bands: int = 10,
    sample_weight: Any = None,
) -> Scorecard:
    """Turn a model into a table of whole points by band, level, code and gap.

    Each curve is cut at round numbers into the few steps that follow it best. A curve that only
    rises or falls gives points that do so too.

    Parameters
    ----------
    model : ShapeModel, LogisticModel, or a Pipeline of selectors that ends in one
        With two classes and no pairs. Its event is the bad outcome: set ``reference``.
    X : array, or pandas or polars DataFrame
        The training rows. They place the edges, and give the shares and the average points.
    pdo : float, default=20
        The points that double the odds against the event.
    base : (float, float), default=(600, 50)
        A score, and the odds against the event for which it stands.
    max_bands : int, default=10
        The most bands for one feature. Weak features get fewer.
    sample_weight : array or Series, optional

    Returns
    -------
    Scorecard

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, scorecard
    >>> X = pd.DataFrame({"home": ["own"] * 5 + ["rent"] * 3})
    >>> model = LogisticModel().fit(X, [0, 0, 0, 0, 1, 0, 0, 1])
    >>> card = scorecard(model, X, pdo=20, base=(600, 4))
    >>> card.points(X.iloc[[0, 5]]).tolist()  # odds of 4 to 1, and of 2 to 1
    [600, 580]
    """
    state, scale = fitted(model, FittedModel), _read_scale(pdo, base)
    check_count("max_bands", max_bands, 2)
    _require_additive(state)
    table = read_features(state.design, X)
    given = read_weights(table, sample_weight, state.sample.weighting)
    weights = np.ones(table.n_rows) if given is None else given
    if not weights.all():
        table, weights = take_rows(table, np.flatnonzero(weights)), weights[weights > 0]
    parts = feature_parts(state, table)[0]
    require_scores(state, table, parts)
    if not len(used := np.flatnonzero(~np.isnan(parts).any(axis=0))):
        raise InputError("X has no complete row, and the model scores no others.")
    if len(used) < table.n_rows:
        table, parts, weights = take_rows(table, used), parts[:, used], weights[used]
    return _Builder(state, scale, table, parts, weights / weights.sum()).build(max_bands)


def _read_scale(pdo: Any, base: Any) -> Scale:
    def is_number(value: Any, least: float) -> bool:
        return isinstance(value, Real) and least < float(value) < MOST_POINTS

    if np.ndim(pdo):
        raise ParameterError("A scorecard takes no outcome: call scorecard(model, X, pdo=20).")
    if not is_number(pdo, 1 / MOST_POINTS):
        raise ParameterError(f"pdo must be a positive number of points; got {pdo!r}.")
    pair = isinstance(base, tuple | list) and len(base) == 2
    if not (pair and is_number(base[0], -MOST_POINTS) and is_number(base[1], 0)):
        raise ParameterError(
            f"base must be a score and its odds against the event, such as (600, 50); got {base!r}."
        )
    return Scale(float(pdo), *map(float, base))


def _require_additive(state: FittedModel) -> None:
    if len(state.classes) > 2:
        raise ParameterError(
            f"A scorecard needs two classes, but the model has {listing(state.classes)}. Fit it "
            f"on one class against the rest, as in y == {state.classes[-1]!r}."
        )
    if pairs := [feature.name for feature in state.design.features if len(feature.columns) > 1]:
        raise ParameterError(
            f"A scorecard adds up single features, but the model has the pairs {listing(pairs)}. "
            "Refit it with interactions=None."
        )
    if state.design.stages[0].source is not None:
        raise ParameterError(
            "A scorecard's bands are in the raw columns, so only a TransformSelector may come "
            "before the model. Apply the other steps to the data first, or use ShapeModel, which "
            "needs no scaling, imputing or encoding."
        )
    if str(event := state.classes[1]).strip().casefold() in _GOOD:
        warn(
            f"The model's event is {event!r}, so the worst rows get the most points. Refit it with "
            f"reference={event!r}.",
            DataWarning,
        )


def _joined(part: Characteristic) -> Characteristic:
    """Make one band of neighbours that have the same points."""
    if isinstance(cells := part.cells, Levels):
        return part
    steps = np.flatnonzero(np.diff(part.points[: len(cells.edges) + 1]))
    starts = np.concatenate(([0], steps + 1, np.arange(len(cells.edges) + 1, len(part.points))))
    cells = replace(cells, edges=tuple(cells.edges[i] for i in steps))
    shares = np.add.reduceat(part.shares, starts).clip(max=1)
    return Characteristic(cells, part.points[starts], shares)


class _Builder:
    """Works in exact points. `parts` are log-odds by feature and row, and `weights` add up to 1."""

    def __init__(
        self, state: FittedModel, scale: Scale, table: Table, parts: Floats, weights: Floats
    ) -> None:
        self.state, self.scale, self.table, self.weights = state, scale, table, weights
        self.curves = scale.slope * parts
        average = scale.even + scale.slope * mean_log_odds(state)[0]
        self.exact = average + self.curves.sum(axis=0)
        if not max(np.abs(self.exact).max(), np.abs(self.curves).max(initial=0)) < MOST_POINTS / 2:
            raise ParameterError(
                f"Some rows would get over {MOST_POINTS:,} points. Use a smaller pdo and base, "
                "and look for extreme values in X."
            )
        # An error in the log-odds costs log-loss in proportion to p (1 - p).
        log_odds = scale.log_odds(self.exact)
        variance = expit(log_odds) * expit(-log_odds) + 1e-12
        self.working = weights * (variance + _LEAST_WEIGHT * (weights @ variance))
        self.working /= self.working.sum()
        # A line can put a few rows so far out that their squared errors would take all bands.
        for curve in self.curves:
            if np.ptp(curve) > (reach := -scale.slope * _REACH):
                middle = sort_observed(curve, weights * len(weights)).quantile(0.5)
                curve.clip(middle - reach, middle + reach, out=curve)
        self.target = average + self.curves.sum(axis=0)

    def build(self, max_bands: int) -> Scorecard:
        design = self.state.design
        features = feature_cells(design)
        special = self._without_rows(features)
        price = _PRICE * float(self.working @ (self.target - self.working @ self.target) ** 2)
        found, banded = [], np.zeros(self.table.n_rows)
        for k, cells in features.items():
            points = special[k]
            if isinstance(cells, Bands):
                cells, steps = self._bands(cells, self.curves[k], price, max_bands)
                points = np.concatenate((steps, points))
            else:
                cells = Levels(cells.column, cells.levels)
            places = positions(cells, self.table) % len(points)
            shares = np.bincount(places, self.weights, len(points)).astype(float)
            shares /= shares.sum()
            points = points - math.trunc(shares @ np.nan_to_num(points))
            # With the commonest cell at a whole number, its distance to any other is rounded once.
            points = np.round(points - math.remainder(points[shares.argmax()], 1)) + 0.0
            if np.nanmax(points) > np.nanmin(points):
                found.append(_joined(Characteristic(cells, points, shares)))
                banded += points[places]
        start = round(float(self.working @ (self.target - banded)))
        schema, loss = design.stages[0].schema, self._loss(start + banded)
        return Scorecard(schema, self.state.classes, self.scale, start, tuple(found), loss)

    def _bands(self, cells: Bands, curve: Floats, price: float, most: int) -> tuple[Bands, Floats]:
        """Give the bands and the curve's mean in each."""
        values = self.table.numbers(cells.column)
        amounts = cells.locate(values) == 0
        if not amounts.any():
            return cells, np.zeros(1)
        values, curve, weights = values[amounts], curve[amounts], self.working[amounts]
        cells = replace(cells, edges=choose_edges(values, curve, weights, price, most))
        bands = cells.locate(values)
        return cells, np.bincount(bands, weights * curve) / np.bincount(bands, weights)

    def _without_rows(self, features: dict[int, Bands | Levels]) -> dict[int, Floats]:
        """Give the points of all cells but the bands. X need not hold any row in them."""
        state = replace(self.state, design=replace(self.state.design, complete_only=False))
        numeric = {k: cells for k, cells in features.items() if isinstance(cells, Bands)}
        longest = max((len(cells.codes) for cells in numeric.values()), default=0)
        probes = np.full((longest + 1, len(self.table.names)), np.nan)
        for cells in numeric.values():
            probes[: len(cells.codes), cells.column] = cells.codes
        parts = feature_parts(state, read_table(pd.DataFrame(probes, columns=self.table.names)))[0]
        found = {k: parts[k, : len(cells.codes) + 1] for k, cells in numeric.items()}
        for k, group, terms in groups_by_feature(state.design):
            if isinstance(group, Levels):
                centred = group.lookup - state.sample.means[terms, None]
                found[k] = state.equation.coef[0, 1:][terms] @ centred
        return {k: self.scale.slope * part for k, part in found.items()}

    def _loss(self, points: Floats) -> BandingLoss:
        error, log_odds = points - self.exact, self.scale.log_odds(self.exact)
        events, others = self.weights * expit(log_odds), self.weights * expit(-log_odds)

        def auc(scores: Floats) -> float:
            risk, places = np.unique(-scores, return_inverse=True)
            totals = np.array([np.bincount(places, weights) for weights in (events, others)])
            return Roc(risk, totals[0], totals[1], places).auc

        def log_loss(scores: Floats) -> float:
            logits = self.scale.log_odds(scores)
            return float(events @ np.logaddexp(0, -logits) + others @ np.logaddexp(0, logits))

        return BandingLoss(
            math.sqrt(self.weights @ error**2),
            float(np.abs(error).max()),
            auc(self.exact) - auc(points),
            log_loss(points) - log_loss(self.exact),
        )

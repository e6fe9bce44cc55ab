"""The scores of some predictions with confidence limits, from each row's influence on them.

To first order, a score errs by the weighted sum of its rows' influences. That one rule serves
frequencies, sampling weights and clusters, and for the AUC it is DeLong's method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from logitshape._arrays import Floats, Ints, Mask
from logitshape.metrics.distributions import critical_z
from logitshape.metrics.predictions import Predictions
from logitshape.metrics.recalibration import Recalibration
from logitshape.metrics.roc import Roc
from logitshape.metrics.scores import log_losses, squared_errors

_PEAK_OF_WALK = 0.7907  # the mean maximum of W(t) - t^2, for a two-sided Brownian motion W
_LOST_ON_GRID = 0.5826  # standard deviations of a step that a walk's maximum loses on a grid


class Interval(NamedTuple):
    """A score and its limits."""

    value: float
    ci_low: float
    ci_high: float

    def within(self, low: float, high: float) -> "Interval":
        """Keep to the values that the score can take."""
        return Interval(*np.clip(self, low, high).tolist())


@dataclass(frozen=True)
class SamplingError:
    """The sampling error of scores, for rows that came one by one or in numbered `clusters`."""

    predictions: Predictions
    clusters: Ints | None
    confidence: float

    @property
    def independent(self) -> bool:
        """Whether each unit of weight is an observation of its own."""
        return self.clusters is None and not self.predictions.sampling

    @property
    def z(self) -> float:
        """The half-width of an interval, in standard errors that are known well."""
        return critical_z(self.confidence)

    def margin(self, influence: Floats) -> float:
        """Give the half-width of the interval of a score with these influences."""
        parts = self.predictions.counts * influence
        if self.independent:
            return self.z * float(np.sqrt(parts @ influence))
        squares = (parts if self.clusters is None else np.bincount(self.clusters, parts)) ** 2
        if not (total := squares.sum()) > 0:
            return float(total)
        # A few heavy rows or clusters can make up most of a variance, which is then known badly.
        count, spread = len(squares), ((squares / total - 1 / len(squares)) ** 2).sum()
        df = 2 / max(spread, 2 / (count - 1))
        return float(stdtrit(df, 0.5 + self.confidence / 2) * np.sqrt(total * count / (count - 1)))

    def design_effect(self, influence: Floats) -> float:
        """Give how many times its variance is that from as many independent rows."""
        plain = float(self.predictions.counts @ influence**2)
        return (self.margin(influence) / self.z) ** 2 / plain if plain > 0 else 1.0

    def around(self, value: float, influence: Floats) -> Interval:
        """Give a symmetric interval."""
        margin = self.margin(influence)
        return Interval(value, value - margin, value + margin)

    def around_log(self, value: float, influence: Floats) -> Interval:
        """Give an interval that is symmetric on the log scale, as suits a skewed score."""
        with np.errstate(over="ignore"):
            factor = np.exp(self.margin(influence) / value) if value else np.nan
        return Interval(value, value / factor, value * factor)


def score_table(predictions: Predictions, clusters: Ints | None, confidence: float) -> pd.DataFrame:
    """Give one row per score: ``value``, ``ci_low`` and ``ci_high``."""
    errors = SamplingError(predictions, clusters, confidence)
    rows = dict(_discrimination(errors))
    for name, losses in (("log_loss", log_losses), ("brier", squared_errors)):
        rows[name] = _mean(errors, losses(predictions))
    rows |= _calibration_line(errors)
    for code in predictions.scored:
        rows[_of_class("observed_over_expected", predictions, code)] = _ratio(errors, code)
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="metric"))


def _of_class(name: str, predictions: Predictions, code: int) -> str:
    return name if len(predictions.classes) == 2 else f"{name}[{predictions.classes[code]}]"


def _mean(errors: SamplingError, losses: Floats) -> Interval:
    counts = errors.predictions.counts
    mean = float(np.average(losses, weights=counts))
    return errors.around_log(mean, (losses - mean) / counts.sum())


def _ratio(errors: SamplingError, code: int) -> Interval:
    predictions = errors.predictions
    expected = float(predictions.proba[code] @ predictions.counts) or np.nan
    ratio = float(predictions.totals[code]) / expected
    influence = (predictions.observed[code] - ratio * predictions.proba[code]) / expected
    return errors.around_log(ratio, influence)


def _discrimination(errors: SamplingError) -> Iterator[tuple[str, Interval]]:
    """Give the AUC, Gini and KS: of more than two classes, the mean over those that occur."""
    predictions = errors.predictions
    codes = [code for code in predictions.scored if predictions.totals[code]]
    values, influences = np.zeros(3), np.zeros((2, len(predictions.codes)))
    for code in codes:
        roc = Roc.of(predictions, code)
        of_auc, of_ks = _rank_influences(roc, predictions.observed[code], errors.independent)
        values += roc.auc, roc.ks, _ks_excess(roc, errors.design_effect(of_ks))
        influences += of_auc, of_ks
    (auc, ks, excess), influences = (values / len(codes)).tolist(), influences / len(codes)
    area = errors.around(auc, influences[0]).within(0, 1)
    yield "auc", area
    yield "gini", Interval(*(2 * end - 1 for end in area))
    _, low, high = errors.around(ks - excess, influences[1])
    yield "ks", Interval(ks, low, max(high, ks)).within(0, 1)


def _rank_influences(roc: Roc, events: Mask, independent: bool) -> list[Floats]:
    """Give each row's influence on the AUC and on KS."""
    sizes = np.array([[roc.others.sum()], [roc.events.sum()]])
    if independent:  # DeLong divides each class's squares by its size less one
        sizes = np.sqrt(sizes * np.where(sizes > 1, sizes - 1, np.nan))
    false, true = (shares[roc.widest] for shares in roc.shares)
    above = np.arange(len(roc.risk)) >= roc.widest
    on_auc = np.array(roc.placements) - roc.auc
    on_ks = np.array([false - above, above - true]) * np.sign(true - false)
    cells = events * len(roc.risk) + roc.position
    return [(by_class_and_risk / sizes).take(cells) for by_class_and_risk in (on_auc, on_ks)]


def _ks_excess(roc: Roc, design_effect: float) -> float:
    """Estimate by how much KS is too large, for being the widest of many noisy differences.

    Near its peak the difference is a parabola, taken from two normal classes, plus a random walk.
    """
    if not 0 < roc.ks < 1:
        return 0.0
    variance = design_effect * (1 / roc.events.sum() + 1 / roc.others.sum())
    half_distance = float(ndtri(0.5 + roc.ks / 2))
    curvature = half_distance * np.sqrt(2 * np.pi) * np.exp(half_distance**2 / 2)
    steps = -np.diff(np.add(*roc.shares)) / 2
    excess = _PEAK_OF_WALK * np.cbrt(variance**2 / curvature)
    return max(float(excess - _LOST_ON_GRID * np.sqrt(variance * (steps @ steps))), 0.0)


def _calibration_line(errors: SamplingError) -> Iterator[tuple[str, Interval]]:
    predictions = errors.predictions
    line, events = Recalibration.of(predictions), range(1, len(predictions.classes))
    margins = np.full(len(line.coef), np.nan)
    if np.isfinite(line.coef).all():
        scores, information = line.derivatives()
        covariance = np.linalg.pinv(information, hermitian=True)
        if errors.independent:
            margins = errors.z * np.sqrt(covariance.diagonal())
        else:
            influences = np.zeros(predictions.proba.shape)
            influences[:, line.rows] = covariance @ scores
            margins = np.array([errors.margin(influence) for influence in influences])
    names = [_of_class("calibration_intercept", predictions, code) for code in events]
    for name, value, margin in zip([*names, "calibration_slope"], line.coef, margins, strict=True):
        yield name, Interval(value, value - margin, value + margin)

"""How well a risk puts events above the other rows: the ROC curve, the AUC and KS."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.metrics.predictions import Predictions


@dataclass(frozen=True)
class Roc:
    """The distinct values of `risk`, rising, with the weight of `events` and `others` at each.

    `position` gives each row's place among them.
    """

    risk: Floats
    events: Floats
    others: Floats
    position: Ints

    @classmethod
    def of(cls, predictions: Predictions, code: int = 1) -> "Roc":
        """Rank the rows by their probability of one class."""
        risk, position = np.unique(predictions.proba[code], return_inverse=True)
        cells = 2 * position + predictions.observed[code]
        totals = np.asarray(np.bincount(cells, predictions.counts, 2 * len(risk)), float)
        return cls(risk, totals[1::2], totals[::2], position)

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """The shares of other rows and of events at or above each risk, and then above all."""
        return _share_from(self.others), _share_from(self.events)

    @cached_property
    def placements(self) -> tuple[Floats, Floats]:
        """At each risk, the share of events above it and of others below it; a tie counts half."""
        false, true = self.shares
        return (true[:-1] + true[1:]) / 2, 1 - (false[:-1] + false[1:]) / 2

    @property
    def auc(self) -> float:
        """The chance that an event has a higher risk than another row; NaN if either is absent."""
        return float(self.placements[1] @ -np.diff(self.shares[1]))

    @cached_property
    def widest(self) -> int:
        """The place from which the shares of events and of other rows differ most."""
        return int(np.abs(np.subtract(*self.shares)).argmax())

    @property
    def ks(self) -> float:
        """Kolmogorov and Smirnov's statistic: that difference."""
        false, true = self.shares
        return float(abs(true[self.widest] - false[self.widest]))


def _share_from(weights: Floats) -> Floats:
    above = np.append(np.cumsum(weights[::-1])[::-1], 0.0)
    return np.asarray(above / (above[0] or np.nan))

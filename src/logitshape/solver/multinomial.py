"""The likelihood of one model with several classes.

Class 0 is the reference. Coefficients are flat: all terms of class 1, then of class 2, and so on.
A row's rivals are the other classes, counted on from its own and wrapping around.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.solver.likelihood import Likelihood, escaping
from logitshape.solver.newton import Derivatives
from logitshape.solver.whitening import row_blocks

_NEGLIGIBLE = -200.0  # results that underflow are many times slower to compute, and add nothing


def rivals(codes: Ints, n_classes: int) -> Ints:
    """Give each row's other classes, in shape (n_classes - 1, rows)."""
    return (codes + np.arange(1, n_classes)[:, None]) % n_classes


def rival_margins(log_odds: Floats, codes: Ints) -> Floats:
    """Turn log-odds against the reference into those of each row's class against its rivals."""
    if len(log_odds) == 1:
        return np.where(codes > 0, log_odds, -log_odds)
    scores = np.vstack((np.zeros(len(codes)), log_odds))
    rows = np.arange(len(codes))
    return np.asarray(scores[codes, rows] - scores[rivals(codes, len(scores)), rows])


@dataclass(frozen=True)
class Multinomial(Likelihood):
    """Whitened `terms` (k, rows), the first of them ones, with each row's class and weight.

    `beaten` marks the rivals that separation has ruled out for each row.
    """

    terms: Floats
    codes: Ints
    n_classes: int
    weights: Floats
    beaten: Mask | None = None
    offset: Floats | None = None
    precision: Floats | None = None

    @cached_property
    def class_totals(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.n_classes).astype(float)[None]

    def class_sums(self) -> Floats:
        members = self.codes == np.arange(self.n_classes)[:, None]
        return np.asarray((members * self.weights) @ self.terms.T)[None]

    def null_model(self) -> tuple[Floats, Floats] | None:
        if self.beaten is None and self.offset is None and self.class_totals.all():
            return self.intercepts_only(len(self.terms))
        origin = np.zeros((1, (self.n_classes - 1) * len(self.terms)))
        return origin, self.derivatives(origin).value

    def anchored(self) -> "Multinomial":
        """Penalise the directions in which the beaten rivals leave the likelihood flat."""
        origin = np.zeros((1, (self.n_classes - 1) * len(self.terms)))
        values, vectors = np.linalg.eigh(self.derivatives(origin).information[0])
        flat = vectors[:, values <= 1e-11 * values[-1]]
        anchor = values[-1] * flat @ flat.T
        return replace(self, precision=anchor + (0 if self.precision is None else self.precision))

    def escapes(self, coef: Floats, step: Floats) -> Mask:
        now, change = (part.reshape(-1, len(self.terms)) @ self.terms for part in (coef, step))
        now += 0 if self.offset is None else self.offset
        leaving = escaping(rival_margins(now, self.codes), rival_margins(change, self.codes))
        return np.array([(leaving if self.beaten is None else leaving & ~self.beaten).any()])

    def derivatives(self, coef: Floats) -> Derivatives:
        count, size = self.n_classes, len(self.terms)
        slopes = np.vstack((np.zeros(size), coef.reshape(-1, size)))
        value, gradient = 0.0, np.zeros((count, size))
        products = np.zeros((count * size, count * size))
        for rows in row_blocks(len(self.codes), count * size // 4):
            terms, codes, weights = self.terms[:, rows], self.codes[rows], self.weights[rows]
            scores, index = slopes @ terms, np.arange(len(codes))
            if self.offset is not None:
                scores[1:] += self.offset[:, rows]
            if self.beaten is not None:
                scores[rivals(codes, count), index] -= np.where(self.beaten[:, rows], np.inf, 0.0)
            scores -= scores.max(axis=0)
            shares = np.exp(np.maximum(scores, _NEGLIGIBLE))
            sums = shares.sum(axis=0)
            shares /= sums
            own = index + len(codes) * codes.astype(np.intp)
            value += (scores.take(own) - np.log(sums)) @ weights
            stacked = ((shares * np.sqrt(weights))[:, None] * terms).reshape(count * size, -1)
            products += stacked @ stacked.T
            shares.put(own, shares.take(own) - 1.0)
            gradient -= (shares * weights) @ terms.T
        # p (1 - p) is summed from its products with the other classes, so nothing cancels.
        blocks, each = -products.reshape(count, size, count, size), np.arange(count)
        blocks[each, :, each] = 0.0
        blocks[each, :, each] = -blocks.sum(axis=2)
        information = blocks[1:, :, 1:].reshape(1, coef.size, coef.size)
        at = Derivatives(np.array([value]), gradient[1:].reshape(1, -1), information)
        return at.penalised(coef, self.precision)

"""The likelihood of one model with several classes, and its maximum.

Class 0 is the reference. Coefficients are flat: all terms of class 1, then of class 2, and so on.
A row's rivals are the other classes, counted on from its own and wrapping around.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.backends.binary import Verdict, escaping, is_flat
from logitshape.backends.conditioning import row_blocks
from logitshape.backends.newton import Derivatives, maximize, tolerance
from logitshape.backends.single import Remembering, Single, Subspace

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
class Multinomial(Remembering, Single):
    """Whitened `terms` (k, rows), the first of them ones, with each row's class and weight.

    `beaten` marks the rivals that separation has ruled out for each row.
    """

    terms: Floats
    codes: Ints
    n_classes: int
    weights: Floats
    beaten: Mask | None = None

    @cached_property
    def total(self) -> Floats:
        """The number of rows, weights counted."""
        return np.array([self.weights.sum()])

    @cached_property
    def span(self) -> Floats:
        """The directions, as orthonormal columns, in which the likelihood changes."""
        size = (self.n_classes - 1) * len(self.terms)
        if self.beaten is None:
            return np.eye(size)
        values, vectors = np.linalg.eigh(self.derivatives(np.zeros((1, size))).information[0])
        return vectors[:, values > 1e-11 * values[-1]]

    def margins(self, coef: Floats) -> Floats:
        """Give each row's log-odds against each rival."""
        return rival_margins(coef.reshape(-1, len(self.terms)) @ self.terms, self.codes)

    def _compute(self, coef: Floats) -> tuple[Derivatives, Floats]:
        count, size = self.n_classes, len(self.terms)
        slopes = np.vstack((np.zeros(size), coef.reshape(-1, size)))
        value, rss, gradient = 0.0, 0.0, np.zeros((count, size))
        products = np.zeros((count * size, count * size))
        for rows in row_blocks(len(self.codes), count * size // 4):
            terms, codes, weights = self.terms[:, rows], self.codes[rows], self.weights[rows]
            scores, index = slopes @ terms, np.arange(len(codes))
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
            wrong = 1.0 - shares.take(own)
            rss += float(wrong**2 @ weights)
            shares.put(own, -wrong)
            gradient -= (shares * weights) @ terms.T
        # p (1 - p) is summed from its products with the other classes, so nothing cancels.
        blocks, each = -products.reshape(count, size, count, size), np.arange(count)
        blocks[each, :, each] = 0.0
        blocks[each, :, each] = -blocks.sum(axis=2)
        information = blocks[1:, :, 1:].reshape(1, coef.size, coef.size)
        at = Derivatives(np.array([value]), gradient[1:].reshape(1, -1), information)
        return at, np.array([rss])

    def maximize(self, guess: Floats) -> tuple[Floats, Mask]:
        """Give the best coefficients, of shape (1, size), and whether they converged."""
        null, enough = np.zeros((self.n_classes - 1, len(self.terms))), tolerance(self.total)
        totals = np.bincount(self.codes, self.weights, self.n_classes)
        if self.beaten is not None or not totals.all():
            return Subspace(self, null.ravel(), self.span).maximize(enough)
        null[:, 0] = np.log(totals[1:] / totals[0])
        null_value = np.array([totals @ np.log(totals / self.total)], dtype=float)
        return maximize(self, null.reshape(1, -1), null_value, guess, enough)

    def judge(self, coef: Floats) -> Verdict:
        """Score coefficients, and check that nothing is left to gain."""
        (value, gradient, information), rss = self.evaluate(coef)
        at = Derivatives(value, gradient @ self.span, self.span.T @ information @ self.span)
        step, promise = at.newton_step()
        sound = (promise < tolerance(self.total)) & ~is_flat(at.information, self.total)
        if sound[0] and np.abs(step).max() > 1e-7:
            leaving = escaping(self.margins(coef), self.margins(step @ self.span.T))
            sound[0] = not (leaving if self.beaten is None else leaving & ~self.beaten).any()
        return Verdict(value, rss, information, sound)

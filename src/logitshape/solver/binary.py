"""The likelihood of a batch of two-class models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.solver.likelihood import Likelihood, escaping
from logitshape.solver.newton import Derivatives
from logitshape.solver.whitening import row_blocks

_FLOOR = -700.0  # exp overflows a little further out
_HALF_EACH = np.array([[-0.5], [0.5]])


@dataclass(frozen=True)
class Binary(Likelihood):
    """Models with `shared` terms (k0, rows) in common, and `own` terms (members, s, rows).

    Coefficients are in that order. `sign` is 1 for an event and -1 otherwise. It and `weights`
    have one row, or one per member. A weight of zero pads a member that has fewer rows.
    """

    shared: Floats
    own: Floats
    sign: Floats
    weights: Floats
    offset: Floats | None = None
    precision: Floats | None = None

    @classmethod
    def single(cls, terms: Floats, sign: Floats, weights: Floats) -> "Binary":
        """Make a batch of one model."""
        return cls(terms, np.empty((1, 0, len(sign))), sign[None], weights[None])

    def subset(self, members: Mask) -> Self:
        if members.all():
            return self
        sign, weights = (a if len(a) == 1 else a[members] for a in (self.sign, self.weights))
        return replace(self, own=self.own[members], sign=sign, weights=weights)

    @cached_property
    def class_totals(self) -> Floats:
        totals = np.empty((len(self.own), 2))
        totals[:, 0] = np.vecdot(self.weights, (self.sign < 0).astype(float))
        totals[:, 1] = np.vecdot(self.weights, (self.sign > 0).astype(float))
        return totals

    def class_sums(self) -> Floats:
        # Whitened terms add up to zero over both classes.
        sums = self._sums(self.sign * self.weights)[:, None] * _HALF_EACH
        sums[..., 0] = self.class_totals
        return np.asarray(sums)

    def null_model(self) -> tuple[Floats, Floats] | None:
        size = len(self.shared) + self.own.shape[1]
        return self.intercepts_only(size) if self.offset is None else None

    def margins(self, coef: Floats, rows: slice = slice(None)) -> Floats:
        """Give each row's log-odds of its own class."""
        k0 = len(self.shared)
        shared = self.shared[:, rows]
        linear = coef[:, :1] * shared if k0 == 1 else coef[:, :k0] @ shared
        for term in range(self.own.shape[1]):
            linear += coef[:, k0 + term, None] * self.own[:, term, rows]
        if self.offset is not None:
            linear += self.offset[:, rows]
        linear *= self.sign[:, rows]
        return np.asarray(linear)

    def escapes(self, coef: Floats, step: Floats) -> Mask:
        margins = self.margins(coef)
        return np.asarray(escaping(margins, self.margins(coef + step) - margins).any(axis=1))

    def derivatives(self, coef: Floats) -> Derivatives:
        return self._sweep(coef)

    def evaluate(self, coef: Floats) -> tuple[Derivatives, Floats, Floats]:
        rss, rss_gradient = np.zeros(len(coef)), np.zeros(coef.shape)
        return self._sweep(coef, (rss, rss_gradient)), rss, rss_gradient

    def _sweep(self, coef: Floats, squares: tuple[Floats, Floats] | None = None) -> Derivatives:
        members, size = coef.shape
        sums = Derivatives(np.zeros(members), np.zeros(coef.shape), np.zeros((members, size, size)))
        for rows in row_blocks(self.own.shape[2], members + len(self.shared) // 4):
            weights = self.weights[:, rows]
            loss, right, wrong = row_losses(self.margins(coef, rows))
            sums.value[:] -= np.vecdot(loss, weights)
            residual = np.multiply(wrong, weights, out=loss)
            working_weights = np.multiply(right, residual, out=right)
            residual *= self.sign[:, rows]
            sums.gradient[:] += self._sums(residual, rows)
            self._add_information(sums.information, rows, working_weights)
            if squares:
                wrong *= self.sign[:, rows]
                squares[0][:] += np.vecdot(residual, wrong)
                squares[1][:] -= 2 * self._sums(np.multiply(wrong, right, out=wrong), rows)
        return sums.penalised(coef, self.precision)

    def _sums(self, values: Floats, rows: slice = slice(None)) -> Floats:
        """Give each member's sums of its terms times `values`."""
        k0 = len(self.shared)
        sums = np.empty((len(self.own), k0 + self.own.shape[1]))
        sums[:, :k0] = values @ self.shared[:, rows].T
        if self.own.shape[1]:
            np.vecdot(self.own[..., rows], values[:, None], out=sums[:, k0:])
        return sums

    def _add_information(self, information: Floats, rows: slice, weights: Floats) -> None:
        shared, k0 = self.shared[:, rows], len(self.shared)
        if k0 == 1:
            information[:, :1, 0] += weights @ (shared * shared).T
        else:
            scaled = (shared * root for root in np.sqrt(weights))
            information[:, :k0, :k0] += [part @ part.T for part in scaled]
        for term in range(self.own.shape[1]):
            weighted = weights * self.own[:, term, rows]
            with_own = np.vecdot(weighted[:, None], self.own[:, : term + 1, rows])
            products = np.concatenate((weighted @ shared.T, with_own), axis=1)
            information[:, k0 + term, : k0 + term + 1] += products
            information[:, : k0 + term, k0 + term] += products[:, :-1]


def row_losses(margins: Floats) -> tuple[Floats, Floats, Floats]:
    """Give each row's log-loss, and its probability of its own and of the other class.

    This overwrites `margins`.
    """
    beyond = None
    if margins.min() < _FLOOR:
        beyond = np.maximum(_FLOOR - margins, 0.0)
        np.maximum(margins, _FLOOR, out=margins)
    # Results that underflow are many times slower to compute, and add nothing.
    np.minimum(margins, 200.0, out=margins)
    odds = np.exp(np.negative(margins, out=margins), out=margins)
    right = odds + 1.0
    loss = np.log(right)
    np.divide(1.0, right, out=right)
    odds *= right
    return loss if beyond is None else loss + beyond, right, odds

"""Many models that differ from one fit by a few terms, all fitted with that fit's Hessian.

The part of the Hessian that they share is factored once, and each model adds the Schur
complement of its own terms. That predicts every likelihood, and lets a quasi-Newton iteration
finish any of the fits with gradients alone.

Terms are multiplied by each row's sign here, so that they add up to the row's margin: the
log-odds of its own class.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtri

from logitshape._arrays import Floats, Ints, Mask
from logitshape.solver.binary import row_losses
from logitshape.solver.likelihood import escaping
from logitshape.solver.newton import maximize_by_gradients
from logitshape.solver.whitening import row_blocks, whiten

_ALIASED = 1e-12  # a share of a term's variance that is the rounding of a Gram matrix
_READABLE = 1e-10  # the least eigenvalue of a Schur complement that rounding leaves intact
_FEW_ROWS, _FEW_SHARE = 3, 1e-3
_FADED = 0.01  # of a row's working weight
_CERTAIN = 1e-80  # a probability of the other class that counts as none


class Expansion:
    """A log-likelihood to second order, about some `margins`. They need not be its maximum.

    It takes over `terms`, the first of which are ones. Those within each of the slices `alike`
    may be nearly parallel.
    """

    def __init__(
        self, terms: Floats, sign: Floats, weights: Floats, margins: Floats, alike: Iterable[slice]
    ) -> None:
        self.terms, self.sign, self.weights = terms, sign, weights
        loss, right, wrong = row_losses(margins.copy())
        residual = weights * wrong * (wrong > _CERTAIN)
        self.working_weights = working = residual * right
        self.shares = working / working.sum()
        self.response = working * margins + residual
        self.value = -float(loss @ weights)
        self.value_at_zero = self.value - float((self.response + residual) @ margins) / 2
        for part in alike:
            whiten(terms[None, part], working[None])
        self.information = np.zeros((len(terms), len(terms)))
        self.gradient_at_zero = np.zeros(len(terms))
        for term in terms[1:]:
            term -= term @ self.shares
            term *= 1 / (np.abs(term) @ self.shares or 1.0)
        for rows in row_blocks(len(sign), len(terms) // 4):
            terms[:, rows] *= sign[rows]
            self.gradient_at_zero += terms[:, rows] @ self.response[rows]
            scaled = terms[:, rows] * np.sqrt(working[rows])
            self.information += scaled @ scaled.T

    def inverse_root(self, kept: Ints) -> Floats:
        """Give R, with ``R.T @ R`` the inverse information of the kept terms, less aliased ones."""
        if len(whole := self._inverse_root_of_all) < len(self.terms):
            # Without some terms, one that was aliased may be needed.
            return whole if len(kept) == len(self.terms) else self._factor(kept)
        left_out = np.ones(len(self.terms), dtype=bool)
        left_out[kept] = False
        directions = np.linalg.qr(whole[:, left_out])[0]
        root = np.dot(directions, -(directions.T @ whole))
        root += whole
        root[:, left_out] = 0.0
        return np.asarray(root)

    @cached_property
    def _inverse_root_of_all(self) -> Floats:
        return np.ascontiguousarray(self._factor(np.arange(len(self.terms))))

    def _factor(self, kept: Ints) -> Floats:
        scale = 1 / np.sqrt(self.information.diagonal()[kept] + 1e-300)
        balanced = self.information[kept][:, kept] * scale * scale[:, None]
        if not np.isfinite(balanced).all() or not balanced[0, 0]:
            return np.full((1, len(self.terms)), np.nan)
        factor, pivots, rank, _ = dpstrf(balanced.T, _ALIASED, lower=True, overwrite_a=True)
        used, root = pivots[:rank] - 1, np.zeros((len(self.terms), rank))
        root[kept[used]] = (
            np.tril(dtrtri(factor[:rank, :rank], lower=True)[0]).T * scale[used, None]
        )
        return root.T


class Fits(NamedTuple):
    """Each member's fit. Only a `regular` one is plainly at a finite maximum."""

    coef: Floats
    value: Floats
    rss: Floats
    regular: Mask


@dataclass(frozen=True)
class Extensions:
    """Models with an expansion's `kept` terms, and each member with some of the `own` terms.

    Coefficients are for all terms of both kinds, and zero where a member lacks one. `places` has
    each member's own terms, padded with a last term that is all zero, and `inverses` its inverted
    Schur complement. `slopes` are those of the own terms on the whitened shared ones.
    """

    base: Expansion
    kept: Ints
    root: Floats
    own: Floats
    slopes: Floats
    gradient_at_zero: Floats
    places: Ints
    inverses: Floats
    spread_out: Mask

    @classmethod
    def of(
        cls, base: Expansion, kept: Ints, own: Floats, members: Sequence[Sequence[int]]
    ) -> "Extensions":
        """Take over the `own` terms, the last of which is the padding."""
        size, count = len(own), len(base.sign)
        gram, cross = np.zeros((size, size)), np.zeros((size, len(base.terms)))
        gradient, fourth, centre = np.zeros(size), np.zeros(size), (own @ base.shares)[:, None]
        for rows in row_blocks(count, size // 2):
            part = own[:, rows]
            part -= centre
            part *= base.sign[rows]
            gradient += part @ base.response[rows]
            weighted = part * base.working_weights[rows]
            gram += weighted @ part.T
            cross += weighted @ base.terms[:, rows].T
            weighted *= part
            fourth += np.vecdot(weighted, weighted)
        root, variance = base.inverse_root(kept), gram.diagonal()
        slopes = cross @ root.T
        places = np.full((len(members), max(*map(len, members), 1)), size - 1)
        for row, member in zip(places, members, strict=True):
            row[: len(member)] = member
        # Far-out rows that dominate a term pin a step down, though a fit could leave them behind.
        spread_out = variance**2 >= fourth * max(_FEW_ROWS, _FEW_SHARE * count)
        inverses = _inverses(gram - slopes @ slopes.T, variance, places)
        gradient = np.append(base.gradient_at_zero, gradient)
        return cls(
            base, kept, root, own, slopes, gradient, places, inverses, spread_out[places].all(1)
        )

    def subset(self, members: Ints) -> "Extensions":
        """Keep some members, and only the own terms that they have."""
        used, places = np.unique(np.append(self.places[members], len(self.own) - 1), False, True)
        shared, own = np.split(self.gradient_at_zero, [len(self.base.terms)])
        return replace(
            self,
            own=self.own if len(used) == len(self.own) else self.own[used],
            slopes=self.slopes[used],
            gradient_at_zero=np.append(shared, own[used]),
            places=places[:-1].reshape(len(members), -1),
            inverses=self.inverses[members],
            spread_out=self.spread_out[members],
        )

    def step(self, gradient: Floats) -> Floats:
        """Give each member's Newton step for its row of `gradient`, or for the only one."""
        size, members = len(self.base.terms), np.arange(len(self.places))[:, None]
        whitened = gradient[:, :size] @ self.root.T
        net = gradient[:, size:] - whitened @ self.slopes.T
        step = np.zeros((len(members), gradient.shape[1]))
        own, mine = step[:, size:], net[members % len(net), self.places]
        own[members, self.places] = np.vecdot(self.inverses, mine[:, None])
        step[:, :size] = (whitened - own @ self.slopes) @ self.root
        return step

    def predicted(self) -> Floats:
        """Give each member's log-likelihood as one step predicts it; NaN where that is unsafe."""
        gains = self.step(self.gradient_at_zero[None]) @ self.gradient_at_zero / 2
        return np.where(self.spread_out, self.base.value_at_zero + gains, np.nan)

    def margins(self, coef: Floats, rows: slice | Ints = slice(None)) -> Floats:
        """Give the margins for each row of `coef`."""
        shared = self.base.terms
        margins = coef[:, : len(shared)] @ shared[:, rows]
        margins += coef[:, len(shared) :] @ self.own[:, rows]
        return np.asarray(margins)

    def _blocks(self, members: int) -> list[slice]:
        return row_blocks(
            len(self.base.sign), members + (len(self.base.terms) + len(self.own)) // 4
        )

    def _gradient(self, coef: Floats) -> Floats:
        gradient, shared = np.zeros(coef.shape), self.base.terms
        for rows in self._blocks(len(coef)):
            residual = self.margins(coef, rows)
            np.exp(residual, out=residual)
            residual += 1.0
            np.divide(self.base.weights[rows], residual, out=residual)
            gradient[:, : len(shared)] += residual @ shared[:, rows].T
            gradient[:, len(shared) :] += residual @ self.own[:, rows].T
        return gradient

    def fit(self, enough: float) -> Fits:
        """Maximize each member's likelihood, until the Newton decrement is below `enough`."""
        base, guess = self.base, self.step(self.gradient_at_zero[None])
        coef, gradient, step = maximize_by_gradients(self._gradient, self.step, guess, enough)
        coef, regular = coef + step, self._stationary(gradient, step, enough)
        value, rss, lost = np.zeros((3, len(coef)))
        for rows in self._blocks(len(coef)):
            weights, before = base.weights[rows], base.working_weights[rows]
            loss, right, wrong = row_losses(self.margins(coef, rows))
            value -= loss @ weights
            right *= wrong
            rss += np.square(wrong, out=wrong) @ weights
            faded = (right < _FADED * before / weights) & regular[:, None]
            for member in np.flatnonzero(faded.any(axis=1)).tolist():
                lost[member] += self._leverage(member, rows.start + np.flatnonzero(faded[member]))
        # The old Hessian vouches for a maximum only while the rows that made it keep their weight,
        # and says nothing of those that had none.
        weightless = np.flatnonzero(base.working_weights < 1e-6 * base.weights)
        leaving = escaping(self.margins(coef, weightless), self.margins(step, weightless))
        return Fits(coef, value, rss, regular & (lost < 0.9) & ~leaving.any(axis=1))

    def _stationary(self, gradient: Floats, step: Floats, enough: float) -> Mask:
        """Say which members' gradients are as good as zero."""
        # Secants from far away can overstate the curvature, so the first Hessian has to agree.
        agreed = np.vecdot(self.step(gradient), gradient) < 30 * enough
        # A term can seem aliased only because the rows that tell it apart had no weight.
        level = (
            gradient[:, self.kept] ** 2
            <= 100 * enough * self.base.information.diagonal()[self.kept]
        )
        return np.asarray((np.vecdot(step, gradient) < enough) & agreed & level.all(axis=1))

    def _leverage(self, member: int, rows: Ints) -> float:
        """Add up some rows' shares in one member's information."""
        places, whitened = self.places[member], self.root @ self.base.terms[:, rows]
        net = self.own[places[:, None], rows] - self.slopes[places] @ whitened
        squares = (whitened**2).sum(axis=0) + (net * (self.inverses[member] @ net)).sum(axis=0)
        return float(squares @ self.base.working_weights[rows])


def _inverses(complement: Floats, variance: Floats, places: Ints) -> Floats:
    """Invert each member's block of a Schur complement; NaN where rounding has spoilt it."""
    real = places < len(variance) - 1
    scale = np.where(real, 1 / np.sqrt(variance[places]), 0.0)
    scales = scale[:, :, None] * scale[:, None, :]
    blocks = complement[places[:, :, None], places[:, None, :]] * scales
    blocks += np.eye(places.shape[1]) * ~real[:, None]
    blocks[~np.isfinite(blocks).all(axis=(1, 2))] = 0.0
    values, vectors = np.linalg.eigh(blocks)
    values[values < _READABLE] = np.nan
    return np.asarray((vectors / values[:, None]) @ vectors.mT * scales)

"""The maximum likelihood of one two-class model, however awkward its rows are."""

from dataclasses import dataclass, replace

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.backends.binary import Batch, row_losses
from logitshape.backends.conditioning import Basis, whiten
from logitshape.backends.separation import Separation, find_separation

_SATURATED = 15.0  # log-odds past which a row may be set aside, if it then stays there
_MAX_RESCUES = 20


@dataclass(frozen=True)
class Estimate:
    """A fit on `rows`. The other rows are predicted with certainty, and add nothing to a score.

    `coef` and `information` are for the intercept and the terms of `basis` that are not aliased.
    """

    rows: Mask
    basis: Basis
    coef: Floats
    information: Floats
    log_likelihood: float
    rss: float
    converged: bool
    sound: bool
    separation: Separation | None = None

    def linear(self, terms: Floats) -> Floats:
        """Give the log-odds of any rows, without the separating direction."""
        turned = self.basis.apply(terms)[0, ~self.basis.aliased[0]]
        return np.asarray(self.coef[0] + self.coef[1:] @ turned)


def whitened_design(terms: Floats, weights: Floats) -> tuple[Floats, Basis]:
    """Give a row of ones over the whitened terms that are not redundant, and their basis."""
    design = np.empty((len(terms) + 1, len(weights)))
    design[0], design[1:] = 1.0, terms
    basis = whiten(design[None, 1:], weights[None])
    if basis.aliased.any():
        design = design[np.append(True, ~basis.aliased[0])]
    return design, basis


def estimate(terms: Floats, sign: Floats, weights: Floats) -> Estimate:
    """Fit an intercept and finite `terms` (k, rows) to both classes, with positive weights.

    Under separation this is the limit that the fit tends to.
    """
    with np.errstate(all="ignore"):
        fit = _fit_rows(terms, sign, weights, np.ones(len(sign), dtype=bool))
        if fit.sound:
            return fit
        separation = find_separation(terms, sign)
        if separation is not None:
            fit = _fit_rows(terms, sign, weights, ~separation.separated)
        return replace(_rescue(fit, terms, sign, weights), separation=separation)


def _fit_rows(terms: Floats, sign: Floats, weights: Floats, rows: Mask) -> Estimate:
    if not rows.any() or np.ptp(sign[rows]) == 0:
        size = len(terms)
        none = np.zeros((1, size))
        empty = Basis(none, none, np.zeros((1, size, size)), none == 0, np.ones(1, dtype=bool))
        return Estimate(rows & False, empty, np.zeros(1), np.zeros((1, 1)), 0.0, 0.0, True, True)
    if not rows.all():
        terms, sign, weights = terms[:, rows], sign[rows], weights[rows]
    design, basis = whitened_design(terms, weights)
    batch = Batch.single(design, sign, weights)
    coef, converged = batch.maximize()
    value, rss, information, sound = (entry[0] for entry in batch.judge(coef))
    return Estimate(rows, basis, coef[0], information, value, rss, converged[0] or sound, sound)


def _rescue(fit: Estimate, terms: Floats, sign: Floats, weights: Floats) -> Estimate:
    """Refit without far-out rows that are already certain, as long as that is no worse for all.

    Whitening around such a row squeezes the others together, and their slope is lost.
    """
    best, latest, counted = fit, fit, fit.rows
    for _ in range(_MAX_RESCUES):
        rows = latest.rows & ~(sign * latest.linear(terms) > _SATURATED)
        if latest.sound or (rows == latest.rows).all():
            break
        latest = _fit_rows(terms, sign, weights, rows)
        aside = counted & ~latest.rows
        loss, _, wrong = row_losses(sign[aside] * latest.linear(terms[:, aside]))
        value = latest.log_likelihood - loss @ weights[aside]
        if value >= best.log_likelihood:
            best = replace(latest, log_likelihood=value, rss=latest.rss + wrong**2 @ weights[aside])
    return best

"""The last resort for terms that span many powers of ten.

No one whitening suits such terms, as far-out rows first dominate them and then drop out. Here
they are whitened afresh for every step, under the weight that each row has at that point.
"""

from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.backends.binary import escaping, row_losses
from logitshape.backends.conditioning import Basis, whiten
from logitshape.backends.newton import LEAP, tolerance

_FAR_OUT = 1e8
_MAX_STEPS = 150
_MAX_HALVINGS = 1000


class Summit(NamedTuple):
    """Where the climb ended; the fields are those of an `Estimate`."""

    basis: Basis
    coef: Floats
    information: Floats
    log_likelihood: float
    rss: float
    converged: bool


def untangle(terms: Floats) -> None:
    """Recombine terms in place, so that a far-out row is large in only one of them.

    Otherwise the fits that keep that row's log-odds finite would need more digits than float64 has.
    """
    for i, term in enumerate(terms[:-1], 1):
        peak = np.abs(term).argmax()
        if abs(term[peak]) > _FAR_OUT * np.median(np.abs(term)) > 0:
            terms[i:] -= np.outer(terms[i:, peak], term / term[peak])


def climb(terms: Floats, sign: Floats, weights: Floats, margins: Floats) -> Summit:
    """Maximize a two-class likelihood that is not separated, from the `margins` of some fit."""
    enough = float(tolerance(weights.sum()))
    loss, right, wrong = row_losses(margins.copy())
    for count in range(_MAX_STEPS):
        bend = weights * right * wrong
        turned = terms[None].copy()
        basis = whiten(turned, bend[None])
        design = np.vstack((np.ones(len(sign)), turned[0, ~basis.aliased[0]]))
        gradient = design @ (weights * sign * wrong)
        change = sign * (gradient @ design) / bend.sum()
        converged = bool(gradient @ gradient < enough * bend.sum())
        moving = escaping(margins, np.abs(change)).any()
        if converged and moving and count % 2:
            change *= LEAP
        ceiling = (loss @ weights) * (1 + 1e-13)
        for _ in range(_MAX_HALVINGS):
            loss, right, wrong = row_losses(margins + change)
            if loss @ weights <= ceiling:
                break
            change /= 2
        margins = margins + change
        if converged and not moving:
            break
    coef = design @ (bend * sign * margins) / bend.sum()
    information = bend.sum() * np.eye(len(coef))
    value, rss = -float(loss @ weights), float(wrong**2 @ weights)
    return Summit(basis, coef, information, value, rss, converged)

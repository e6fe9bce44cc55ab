"""What is to be fitted, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.solver.separation import Separation
from logitshape.solver.whitening import Basis


@dataclass(frozen=True)
class Problem:
    """A logistic model with an intercept and finite `terms`, in shape (terms, rows).

    Attributes
    ----------
    codes, n_classes
        Each row's class. Class 0 is the reference, and the others are the events.
    weights : ndarray of shape (rows,)
        Positive frequencies.
    offset : ndarray of shape (events, rows), optional
        A part of the log-odds that is known.
    penalty : ndarray of shape (contrasts, events, terms), optional
        Sums of the slopes, each with a standard normal prior: half their squares are subtracted.
    beaten : ndarray of shape (events, rows), optional
        The rival classes that separation rules out, as the solver finds them.
    """

    terms: Floats
    codes: Ints
    weights: Floats
    n_classes: int = 2
    offset: Floats | None = None
    penalty: Floats | None = None
    beaten: Mask | None = None

    @classmethod
    def binary(cls, terms: Floats, sign: Floats, weights: Floats) -> "Problem":
        """State two classes by a `sign` of 1 for the event and -1 otherwise."""
        return cls(terms, (sign > 0).view(np.int8), weights)

    @classmethod
    def joined(cls, parts: Sequence["Problem"]) -> "Problem":
        """Put the rows of problems with no offset or penalty together."""
        terms, codes, weights = zip(*((p.terms, p.codes, p.weights) for p in parts), strict=True)
        return cls(np.hstack(terms), np.hstack(codes), np.hstack(weights), parts[0].n_classes)

    @property
    def sign(self) -> Floats:
        """1 for the event of two classes, and -1 for the reference."""
        return 2.0 * self.codes - 1.0

    def at(self, rows: Mask | Ints) -> "Problem":
        """Keep some rows."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        # Indexing along the last axis would give column-major terms, which are slow to sweep.
        by_row = {
            name: values.take(rows, axis=-1)
            for name in ("terms", "codes", "weights", "offset", "beaten")
            if (values := getattr(self, name)) is not None
        }
        return replace(self, **by_row)

    def with_terms(self, kept: Mask) -> "Problem":
        """Keep some terms of a problem with no penalty."""
        return self if kept.all() else replace(self, terms=self.terms[kept])


@dataclass(frozen=True)
class Solution:
    """A fit on `rows`. The other rows are predicted with certainty, and add nothing to a score.

    `coef` and `information` are for the intercept and the terms of `basis` that are not aliased,
    class after class. `information` includes the penalty's `precision`; `log_likelihood` does not
    include the penalty. A `regular` fit is plainly at a finite maximum.
    """

    rows: Mask
    basis: Basis
    coef: Floats
    information: Floats
    log_likelihood: float
    rss: float
    converged: bool
    regular: bool
    precision: Floats | None = None
    separation: Separation | None = None

    def log_odds(self, terms: Floats) -> Floats:
        """Give each event's log-odds, without the offset and the separating direction."""
        turned = self.basis.apply(terms)[0, ~self.basis.aliased[0]]
        coef = self.coef.reshape(-1, len(turned) + 1)
        return np.asarray(coef[:, :1] + coef[:, 1:] @ turned)

    def linear(self, terms: Floats) -> Floats:
        """Give the log-odds of any rows in a two-class model."""
        return np.asarray(self.log_odds(terms)[0])

    def covariance_factor(self) -> Floats:
        """Give F, such that ``F @ F.T`` is the covariance of `coef`."""
        values, vectors = np.linalg.eigh(self.information)
        return np.asarray(vectors / np.sqrt(np.maximum(values, 1e-16 * values.max(initial=1e-280))))

"""Ruling out adjusted candidates by one least-squares step from the present fit.

Candidates share terms (44 fractional polynomials have 16), so one weighted Gram matrix of the
adjusters and the distinct terms gives every candidate's step.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.selection.column import Column
from logitshape.selection.criteria import Criterion
from logitshape.selection.results import Score, Status
from logitshape.selection.trials import Points, Trial
from logitshape.solver.whitening import row_blocks
from logitshape.transforms.form import Form

_CLEAR_LEAD = 1.0
_FEW_ROWS, _FEW_SHARE = 3, 1e-3
_READABLE = 1e-11  # the least eigenvalue of a correlation matrix that rounding leaves intact


@dataclass(frozen=True)
class Screen:
    """The criterion as one step predicts it for each model, from the fit of the `present` one."""

    present: str
    scores: dict[str, Score]
    values: dict[str, float]
    criterion: Criterion

    @classmethod
    def of(
        cls, column: Column, samples: Sequence[Points | None], present: str, criterion: Criterion
    ) -> "Screen":
        """Take the step. A model that it cannot judge is left out, and so never ruled out."""
        gains = sum((_decrements(s, column) for s in samples if s), np.zeros(len(column.models)))
        scores = {
            model: Score(model, Status.OK, n=column.n, k=column.k(form), log_likelihood=gain / 2)
            for (model, form), gain in zip(column.models.items(), gains.tolist(), strict=True)
            if np.isfinite(gain)
        }
        if present not in scores:
            return cls(present, {}, {}, criterion)
        values = criterion.values(list(scores.values()))
        return cls(present, scores, dict(zip(scores, values, strict=True)), criterion)

    def rule_out(self, fitted: Collection[str], slack: float) -> dict[str, Sequence[Trial]]:
        """Give a skipped trial for each model that trails by more than about `slack`.

        A model that was `fitted` and lost sets no standard: the step misjudged it.
        """
        waiting = {model: value for model, value in self.values.items() if model not in fitted}
        if not waiting:
            return {}
        yardsticks = self.criterion.yardsticks(list(self.scores.values()))
        needed = {"identity", self.present, *(score.transform for score in yardsticks)}
        present = self.values[self.present]
        best = min(present, *waiting.values())
        # The step errs more the further a model is from the present one. While one is set to
        # win clearly, it goes first, and the rest are judged from its fit.
        limit = best if best < present - _CLEAR_LEAD else present + slack
        note = "screened out: a first step leaves it about {:,.0f} behind the winner".format
        return {
            model: [Trial(Status.SCREENED_OUT, note=note(value - present))]
            for model, value in waiting.items()
            if value > limit and model not in needed
        }


def _decrements(sample: Points, column: Column) -> Floats:
    """Give twice the log-likelihood that each model adds in one step; NaN if that is unclear."""
    terms, members = column.distinct_terms
    decrements = np.full(len(members), np.nan)
    with np.errstate(all="ignore"):
        gram, gradient, readable = _partial_gram(sample, terms)
    for size in set(map(len, members)):
        which = np.flatnonzero([len(member) == size for member in members])
        index = np.array([members[i] for i in which])
        values, vectors = np.linalg.eigh(gram[index[:, :, None], index[:, None, :]])
        along = np.vecdot(vectors.mT, gradient[index][:, None])
        clear = (values > _READABLE) & readable[index]
        decrements[which] = (along**2 / np.where(clear, values, np.nan)).sum(axis=1)
    return decrements


def _partial_gram(sample: Points, terms: Form) -> tuple[Floats, Floats, Mask]:
    """Give the scaled terms' Gram matrix and gradient net of the adjusters, and which to trust."""
    assert sample.adjusters is not None
    _, shared, _, working_weights, response = sample.adjusters
    k0, size = len(shared), len(shared) + len(terms.terms)
    gram, gradient, fourth = np.zeros((size, size)), np.zeros(size), np.zeros(size - k0)
    # Any central value will do to keep a large offset out of the squares.
    some = np.sort(sample.values[:: len(working_weights) // 100 + 1])
    centre = np.array(terms.evaluate(some[len(some) // 2, None]))
    for rows in row_blocks(len(working_weights), 4):
        design = np.vstack((shared[:, rows], *terms.evaluate(sample.values[rows])))
        design[k0:] -= centre
        gradient += design @ response[rows]
        design *= np.sqrt(working_weights[rows])
        gram += design @ design.T
        squares = design[k0:] ** 2
        fourth += np.vecdot(squares, squares)
    scale = 1 / np.sqrt(gram.diagonal()[k0:])
    # The adjusters are orthogonal under these weights.
    slopes = gram[:k0, k0:] / gram[0, 0]
    net = (gram[k0:, k0:] - gram[k0:, :k0] @ slopes) * np.outer(scale, scale)
    net_gradient = (gradient[k0:] - gradient[:k0] @ slopes) * scale
    # Far-out rows that dominate a term pin the step down, though a full fit could leave them
    # behind. The term's weight is spread over about this many rows:
    spread = 1 / (fourth * scale**4)
    readable = spread > max(_FEW_ROWS, _FEW_SHARE * len(working_weights))
    return np.where(np.isfinite(net), net, 0.0), np.where(readable, net_gradient, 0.0), readable

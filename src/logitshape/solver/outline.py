"""What one pass learns of a problem whose rows lie in partitions: enough to whiten and start."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.parts import Partitions
from logitshape.solver.problem import Problem
from logitshape.solver.whitening import row_blocks

_SAMPLE_ROWS = 20_000  # of each class
_SAMPLE_VALUES = 4_000_000


@dataclass(frozen=True)
class Outline:
    """Two short problems that resemble a long one, and the ends of its terms.

    In `moments` every class has the weight, means and covariances that it has in all rows. The
    `sample` holds real rows, weighted to stand for the rest.
    """

    moments: Problem
    sample: Problem
    low: Floats
    high: Floats

    @classmethod
    def of(cls, parts: Partitions[Problem]) -> "Outline":
        """Make the pass."""
        return parts.reduce(partial(_outline, len(parts.delayed)), _merged)

    @property
    def ranges(self) -> Floats:
        """The distance between each term's ends."""
        return self.high - self.low

    def with_terms(self, kept: Mask) -> "Outline":
        """Keep some terms."""
        short = (self.moments.with_terms(kept), self.sample.with_terms(kept))
        return Outline(*short, self.low[kept], self.high[kept])


def rows_to_send(part: Problem, n_parts: int) -> int:
    """Give the number of rows that one of so many parts adds to a sample."""
    return min(_SAMPLE_ROWS, _SAMPLE_VALUES // (len(part.terms) + 1)) // n_parts + 1


def _outline(n_parts: int, part: Problem) -> Outline:
    random, count, drawn = np.random.default_rng(0), rows_to_send(part, n_parts), []
    for rows in _class_rows(part):
        some = part.at(random.choice(rows, min(count, len(rows)), replace=False))
        some.weights[:] *= part.weights[rows].sum() / some.weights.sum()
        drawn.append(some)
    ends = part.terms.min(axis=1, initial=np.inf), part.terms.max(axis=1, initial=-np.inf)
    return Outline(_moments(part), Problem.joined(drawn or [part]), *ends)


def _merged(parts: Sequence[Outline]) -> Outline:
    return Outline(
        _moments(Problem.joined([part.moments for part in parts])),
        Problem.joined([part.sample for part in parts]),
        np.min([part.low for part in parts], axis=0),
        np.max([part.high for part in parts], axis=0),
    )


def _class_rows(problem: Problem) -> list[Ints]:
    found = (np.flatnonzero(problem.codes == code) for code in range(problem.n_classes))
    return [rows for rows in found if len(rows)]


def _moments(problem: Problem) -> Problem:
    """Replace each class by two rows a term, one to each side of its mean."""
    classes = []
    for rows in _class_rows(problem):
        terms, weights = problem.terms.take(rows, axis=1), problem.weights[rows]
        shares, mean = weights / weights.sum(), np.zeros((len(terms), 1))
        for _ in range(2):  # the second round removes the rounding of the first
            shift = (terms @ shares)[:, None]
            terms -= shift
            mean += shift
        terms *= np.sqrt(shares)
        # A Gram matrix would lose the digits that tell a redundant term from a nearly repeated one.
        blocks = row_blocks(len(rows), len(terms) // (1 + len(terms) // 8) ** 2)
        stacked = np.vstack([np.linalg.qr(terms[:, block].T, mode="r") for block in blocks])
        spread = np.asarray(np.linalg.qr(stacked, mode="r")).T
        spread = spread * np.sqrt(spread.shape[1]) if spread.size else np.zeros_like(mean)
        points = mean + np.hstack((spread, -spread))
        each = np.full(points.shape[1], weights.sum() / points.shape[1])
        codes = np.full(len(each), problem.codes[rows[0]])
        classes.append(Problem(points, codes, each, problem.n_classes))
    return Problem.joined(classes or [problem])

"""Columns as terms on all rows, for the fits that need several of them at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.codes import without_codes
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.design.groups import Rows
from logitshape.design.learning import CodingRules, learn_group, unreadable
from logitshape.design.shape import Shape
from logitshape.selection.settings import Settings
from logitshape.selection.trials import PERFECT, Trial, trial_of
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.transforms.classic import IDENTITY
from logitshape.transforms.form import Form

Solver = Callable[[Problem], Solution]


@dataclass(frozen=True)
class Terms:
    """A column's `main` terms, and the `indicators` of its gaps and codes.

    The main terms are those of a `curve`, or else dummies.
    """

    main: Sequence[Floats] = ()
    indicators: Sequence[Floats] = ()
    curve: bool = False

    @property
    def all(self) -> list[Floats]:
        """Both kinds."""
        return [*self.main, *self.indicators]


def column_terms(
    table: Table, j: int, outcome: Outcome, settings: Settings, form: Form | None = None
) -> Terms:
    """Give a column in some form, by default linear or as dummies. A date has no terms."""
    if table.kind(j) is not Kind.NUMBER:
        if unreadable(table, j):
            return Terms()
        group = learn_group(table, j, outcome, CodingRules("indicator"))
        terms = list(group.code(Rows(table, outcome.rows)))
        count = len(terms) - group.n_indicators
        return Terms(terms[:count], terms[count:])
    values, codes = table.numbers(j)[outcome.rows], settings.codes.get(j, ())
    seen = values[~np.isnan(without_codes(values, codes))]
    if not len(seen):
        return Terms()
    # Beside an indicator any observed value gives the same fit; a central one keeps it precise.
    fill = float(np.quantile(seen, 0.5, method="lower")) if len(seen) < len(values) else None
    form, flagged = form or IDENTITY.form, bool(np.isnan(values).any())
    terms = Shape(form, -np.inf, np.inf, fill, flagged, codes, fill).apply(values, "clip")[0]
    return Terms(terms[: len(form.terms)], terms[len(form.terms) :], curve=True)


@dataclass(frozen=True)
class ClassPair:
    """The rows of one class and of the reference, among those that count."""

    rows: Ints
    sign: Floats
    weights: Floats

    def at(self, keep: Mask) -> "ClassPair":
        """Keep some rows."""
        if keep.all():
            return self
        return ClassPair(self.rows[keep], self.sign[keep], self.weights[keep])

    def pick(self, values: Floats) -> Floats:
        """Give these rows of a column."""
        return values if len(self.rows) == len(values) else values.take(self.rows)

    def stack(self, terms: Sequence[Floats], zeros: int = 0) -> Floats:
        """Give these rows of some terms, in shape (terms, rows), and `zeros` more that are zero."""
        stacked = np.zeros((len(terms) + zeros, len(self.rows)))
        for term, target in zip(terms, stacked, strict=False):
            target[:] = self.pick(term)
        return stacked

    def solve(self, stacked: Floats, solver: Solver = solve) -> "PairFit":
        """Fit terms that have been stacked."""
        # Rare levels separate rows in most raw tables, and Newton's method is slow to show it.
        uncertain, separating = np.ones(len(self.rows), dtype=bool), np.zeros(len(stacked), bool)
        pair, terms, varied = self, stacked, ~separating
        while not pair.has_one_class:
            separated, culprits, varied = _separated_by_one_term(terms, pair.sign > 0)
            if not culprits.any():
                break
            uncertain[uncertain], separating = ~separated, separating | culprits
            pair, terms = pair.at(~separated), terms.compress(~separated, axis=1)
        if pair.has_one_class:
            return PairFit(uncertain & False, separating, None, varied)
        fit = solver(
            Problem.binary(terms if varied.all() else terms[varied], pair.sign, pair.weights)
        )
        if fit.separation is not None:
            uncertain[uncertain] = ~fit.separation.separated & fit.rows.any()
            separating[varied] |= fit.separation.direction[1:] != 0
        return PairFit(uncertain, separating, fit, varied)

    @property
    def has_one_class(self) -> bool:
        """Whether nothing is left to tell apart."""
        return bool((self.sign == self.sign[:1]).all())


def _separated_by_one_term(terms: Floats, event: Mask) -> tuple[Mask, Mask, Mask]:
    """Give the rows that some term separates on its own, those terms, and the terms that vary."""
    separated = np.zeros(len(event), dtype=bool)
    events, others = (terms.compress(rows, axis=1) for rows in (event, ~event))
    low, high = (np.array([end(events, axis=1), end(others, axis=1)]) for end in (np.min, np.max))
    varied = low.min(axis=0) < high.max(axis=0)
    # The classes' ranges meet in one value at most.
    floor, ceiling = low.max(axis=0), high.min(axis=0)
    culprits = varied & ((high[0] <= low[1]) | (high[1] <= low[0]))
    for i in np.flatnonzero(culprits):
        separated |= (terms[i] != floor[i]) | (floor[i] > ceiling[i])
    return separated, culprits, varied


@dataclass(frozen=True)
class PairFit:
    """A `solution` for the `varied` terms on the rows that stay `uncertain`, if any do.

    The `separating` terms take part in predicting the other rows.
    """

    uncertain: Mask
    separating: Mask
    solution: Solution | None
    varied: Mask

    def linear(self, stacked: Floats) -> Floats:
        """Give the log-odds, without the separating direction."""
        if self.solution is None:
            return np.zeros(stacked.shape[1])
        return self.solution.linear(stacked if self.varied.all() else stacked[self.varied])

    def trial(self, size: int) -> Trial:
        """Judge the last `size` terms."""
        if self.solution is None:
            return PERFECT
        varied = int(self.varied[len(self.varied) - size :].sum())
        return trial_of(self.solution, varied, size - varied, not self.uncertain.all())


def class_pairs(outcome: Outcome, reference: int) -> dict[int, ClassPair]:
    """Pair each other class with the reference."""
    codes, weights, pairs = outcome.labels.codes[outcome.rows], outcome.row_weights(), {}
    for event in sorted(set(range(len(outcome.classes))) - {reference}):
        rows = np.flatnonzero((codes == event) | (codes == reference))
        pairs[event] = ClassPair(rows, np.where(codes[rows] == event, 1.0, -1.0), weights[rows])
    return pairs

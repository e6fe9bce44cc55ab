"""Columns as terms on all rows, for the fits that need several of them at once."""

from collections.abc import Sequence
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
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.transforms.classic import IDENTITY
from logitshape.transforms.form import Form


@dataclass(frozen=True)
class Terms:
    """A column's `main` terms, and the `indicators` of its gaps and codes."""

    main: Sequence[Floats] = ()
    indicators: Sequence[Floats] = ()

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
    return Terms(terms[: len(form.terms)], terms[len(form.terms) :])


@dataclass(frozen=True)
class ClassPair:
    """The rows of one class and of the reference, among those that count."""

    rows: Ints
    sign: Floats
    weights: Floats

    def at(self, keep: Mask) -> "ClassPair":
        """Keep some rows."""
        return ClassPair(self.rows[keep], self.sign[keep], self.weights[keep])

    def stack(self, terms: Sequence[Floats]) -> Floats:
        """Give these rows of some terms, in shape (terms, rows)."""
        stacked = np.empty((len(terms), len(self.rows)))
        for term, target in zip(terms, stacked, strict=True):
            target[:] = term if len(self.rows) == len(term) else term.take(self.rows)
        return stacked

    def solve(self, stacked: Floats) -> Solution:
        """Fit terms that have been stacked."""
        return solve(Problem.binary(stacked, self.sign, self.weights))


def class_pairs(outcome: Outcome, reference: int) -> dict[int, ClassPair]:
    """Pair each other class with the reference."""
    codes, weights, pairs = outcome.labels.codes[outcome.rows], outcome.row_weights(), {}
    for event in sorted(set(range(len(outcome.classes))) - {reference}):
        rows = np.flatnonzero((codes == event) | (codes == reference))
        pairs[event] = ClassPair(rows, np.where(codes[rows] == event, 1.0, -1.0), weights[rows])
    return pairs

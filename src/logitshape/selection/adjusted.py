"""Choosing each form with all other predictors in the model (Sauerbrei and Royston, 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.design.groups import Rows
from logitshape.design.learning import learn_group, unreadable
from logitshape.design.shape import Shape
from logitshape.selection.column import Column
from logitshape.selection.progress import progress
from logitshape.selection.results import Selection
from logitshape.selection.screening import Screen
from logitshape.selection.search import read_column
from logitshape.selection.settings import Settings
from logitshape.selection.trials import PERFECT, Job, Points, Trial, run_trials
from logitshape.solver.family import Adjusters
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.solver.threads import one_blas_thread
from logitshape.transforms.classic import IDENTITY
from logitshape.transforms.form import Form

MAX_CYCLES = 5
_SOME_ROWS, _MANY_ROWS = 2_000, 100_000
_FEW_CANDIDATES, _MANY_CANDIDATES = 8, 20
# Screening lets through what could win, or for the report, all that could be a near tie.
_COULD_WIN, _COULD_TIE = 1.0, 3.0


def _numeric_terms(values: Floats, form: Form = IDENTITY.form) -> list[Floats]:
    """Give a column's terms, and an indicator if it has gaps."""
    seen = values[~np.isnan(values)]
    if not len(seen):
        return []
    # Beside the indicator any observed value gives the same fit; a central one keeps it precise.
    fill = float(np.quantile(seen, 0.5, method="lower")) if len(seen) < len(values) else None
    return Shape(form, -np.inf, np.inf, fill, fill is not None).apply(values, "clip")[0]


def _fixed_terms(table: Table, j: int, rows: Ints | slice) -> list[Floats]:
    """Give the terms of a column that has no form to choose. Dates have none."""
    if table.kind(j) is Kind.NUMBER:
        return _numeric_terms(table.numbers(j)[rows])
    if unreadable(table, j):
        return []
    return list(learn_group(table, j, rows, fill_gaps=True).code(Rows(table, rows)))


@dataclass
class _Pair:
    """One class against the reference, and the log-odds of the present model if it is plain."""

    rows: Ints
    sign: Floats
    weights: Floats
    linear: Floats | None = None

    def fit(self, terms: Sequence[Floats], keep: Mask | slice = slice(None)) -> Solution:
        return solve(Problem.binary(self.stack(terms, keep), self.sign[keep], self.weights[keep]))

    def stack(self, terms: Sequence[Floats], keep: Mask | slice = slice(None)) -> Floats:
        rows = self.rows[keep]
        stacked = np.empty((len(terms), len(rows)))
        for term, target in zip(terms, stacked, strict=True):
            target[:] = term if len(rows) == len(term) else term.take(rows)
        return stacked

    def adopt(self, keep: Mask, sample: Points | None, trial: Trial) -> Points | None:
        """Make a trial the present fit, and give the sample that starts from it."""
        if trial.linear is None or sample is None or sample.adjusters is None:
            self.linear = None
            return sample
        start = trial.linear()
        if keep.all():
            self.linear = start
        elif self.linear is not None:
            self.linear[keep] = start
        adjusters = Adjusters.of(sample.adjusters.raw, start, sample.sign, sample.weights)
        return replace(sample, adjusters=adjusters)


class _Search:
    """The model as it stands: each column's terms, and the fit of each pair of classes."""

    def __init__(
        self,
        table: Table,
        outcome: Outcome,
        columns: dict[int, Column],
        settings: Settings,
        winners_only: bool,
    ) -> None:
        self.columns, self.settings, self.winners_only = columns, settings, winners_only
        self.chosen = dict.fromkeys(columns, "identity")
        self.values = {j: table.floats(j)[outcome.rows] for j in columns}
        self.terms = {
            j: _numeric_terms(self.values[j])
            if j in columns
            else _fixed_terms(table, j, outcome.rows)
            for j in range(len(table.names))
        }
        codes, weights = outcome.labels.codes[outcome.rows], outcome.row_weights()
        reference = next(iter(columns.values())).reference
        self.pairs: dict[int, _Pair] = {}
        for event in sorted(set(range(len(outcome.classes))) - {reference}):
            rows = np.flatnonzero((codes == event) | (codes == reference))
            pair = _Pair(rows, np.where(codes[rows] == event, 1.0, -1.0), weights[rows])
            self.pairs[event] = self._started(pair)

    def _others(self, j: int | None) -> list[Floats]:
        return [term for i, terms in self.terms.items() if i != j for term in terms]

    def _started(self, pair: _Pair) -> _Pair:
        """Drop, once for all, the rows that categories separate, and fit the linear model."""
        fixed = [t for j, terms in self.terms.items() for t in terms[j in self.columns :]]
        if fixed and (found := pair.fit(fixed).separation) and not found.separated.all():
            kept = ~found.separated
            pair = _Pair(pair.rows[kept], pair.sign[kept], pair.weights[kept])
        terms = pair.stack(self._others(None))
        fit = solve(Problem.binary(terms, pair.sign, pair.weights))
        pair.linear = fit.linear(terms) if fit.separation is None else None
        return pair

    def order(self) -> list[int]:
        """Sort the columns by ascending drop-one p-value in the present, linear model."""

        def likelihood_without(j: int) -> float:
            # All tests have the same degrees of freedom, so the likelihood decides.
            terms = self._others(j) + self.terms[j][1:]
            return round(sum(pair.fit(terms).log_likelihood for pair in self.pairs.values()), 6)

        return sorted(self.columns, key=likelihood_without)

    def screens(self, j: int) -> bool:
        """Say whether fitting all of column `j`'s candidates would take too long."""
        rows, count = len(self.values[j]), len(self.columns[j].candidates)
        costly = rows > _MANY_ROWS or (rows > _SOME_ROWS and count > _MANY_CANDIDATES)
        # One step predicts the likelihood, which the RSS follows only roughly.
        able = self.settings.external is None and self.settings.criterion.follows_likelihood
        # In a short list, such as the classic one, the forms lie too far apart for one step.
        return able and count > _FEW_CANDIDATES and (costly or self.winners_only)

    def visit(self, j: int, slack: float) -> Selection:
        """Score column `j`'s candidates beside the other terms, and adopt the winner."""
        column, values = self.columns[j], self.values[j]
        scored = (values >= column.fences[0]) & (values <= column.fences[1])
        pairs = [self.pairs[event] for event in column.events]
        kept, samples = zip(*(self._sample(j, pair, scored) for pair in pairs), strict=True)
        trials: dict[str, Sequence[Trial]] = {}
        screen = None
        while True:
            if self.screens(j) and (screen is None or screen.present != self.chosen[j]):
                screen = Screen.of(column, samples, self.chosen[j], self.settings.criterion)
            settled = trials | (screen.rule_out(trials, slack) if screen else {})
            forms = {model: form for model, form in column.models.items() if model not in settled}
            if not forms:
                return column.select(settled, self.settings)
            by_pair = [self._trials(sample, list(forms.values())) for sample in samples]
            trials |= {model: [found[i] for found in by_pair] for i, model in enumerate(forms)}
            winner = column.ranking(trials, self.settings).winner
            if winner and winner.model != self.chosen[j]:
                self.chosen[j] = winner.model
                self.terms[j] = _numeric_terms(values, column.models[winner.model])
                samples = tuple(map(_Pair.adopt, pairs, kept, samples, trials[winner.model]))

    def _trials(self, sample: Points | None, forms: Sequence[Form]) -> list[Trial]:
        if sample is None:
            return [PERFECT] * len(forms)
        return run_trials([Job(sample, form) for form in forms], self.settings.external)

    def _sample(self, j: int, pair: _Pair, scored: Mask) -> tuple[Mask, Points | None]:
        """Give the rows that the other predictors leave uncertain, and those as a sample."""
        keep, start = scored[pair.rows], pair.linear
        if not 0 < np.count_nonzero(keep & (pair.sign > 0)) < np.count_nonzero(keep):
            return keep, None
        raw = pair.stack(self._others(j), keep)
        if start is None or not keep.all():
            base = solve(Problem.binary(raw, pair.sign[keep], pair.weights[keep]))
            if not base.rows.any():
                return keep, None
            if base.separation is not None:
                raw = raw.compress(~base.separation.separated, axis=1)
                keep[keep] = ~base.separation.separated
            start = base.linear(raw) if start is None else start[keep]
        sign, weights = pair.sign[keep], pair.weights[keep]
        adjusters = Adjusters.of(raw, start, sign, weights)
        return keep, Points(self.values[j][pair.rows[keep]], sign, weights, None, adjusters)


def search_adjusted(
    table: Table, outcome: Outcome, settings: Settings, *, winners_only: bool = False
) -> tuple[list[Selection], list[str]]:
    """Cycle over the columns until no form changes. Also gives remarks for the warning.

    On large data, and for `winners_only`, hopeless candidates are not fitted to the end.
    """
    read = [read_column(table, j, outcome, settings) for j in range(len(table.names))]
    columns = {j: column for j, column in enumerate(read) if not column.obstacle}
    selections = {j: c.select({}, settings) for j, c in enumerate(read) if c.obstacle}
    with one_blas_thread():
        settled = not columns or _cycle(
            _Search(table, outcome, columns, settings, winners_only), selections
        )
    remarks = []
    if not settled:
        remarks.append(
            f"The adjusted forms were still changing after {MAX_CYCLES} cycles, and the last "
            "cycle's stand. Predictors that are nearly copies of each other cause this."
        )
    return [selections[j] for j in range(len(table.names))], remarks


def _cycle(search: _Search, selections: dict[int, Selection]) -> bool:
    order = search.order()
    # A column's scores stand for as long as no other column changes.
    stale = set(order)
    for cycle in range(MAX_CYCLES):
        changed, reported = False, cycle > 0 and not search.winners_only
        with progress(search.settings.verbose, len(order)) as advance:
            for j in order:
                if j in stale:
                    before = search.chosen[j]
                    selections[j] = search.visit(j, _COULD_TIE if reported else _COULD_WIN)
                    if search.chosen[j] != before:
                        stale, changed = set(order), True
                    if reported or search.winners_only or not search.screens(j):
                        stale.discard(j)
                advance(1)
        if not stale:
            return True
    return not changed

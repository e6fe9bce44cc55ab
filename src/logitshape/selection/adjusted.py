"""Choosing each form with all other predictors in the model (Sauerbrei and Royston, 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.backends.estimate import Estimate, estimate, whitened_design
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.selection.adjusters import fixed_terms, numeric_terms
from logitshape.selection.column import Column
from logitshape.selection.progress import progress
from logitshape.selection.results import Selection
from logitshape.selection.search import read_column
from logitshape.selection.settings import Settings
from logitshape.selection.trials import PERFECT, Adjusters, Job, Sample, Trial, run_trials

MAX_CYCLES = 5


@dataclass
class _Pair:
    """One class against the reference, and the log-odds of the present model if it is plain."""

    rows: Ints
    sign: Floats
    weights: Floats
    linear: Floats | None = None

    def fit(self, terms: Sequence[Floats], keep: Mask | slice = slice(None)) -> Estimate:
        return estimate(self.stack(terms, keep), self.sign[keep], self.weights[keep])

    def stack(self, terms: Sequence[Floats], keep: Mask | slice = slice(None)) -> Floats:
        rows = self.rows[keep]
        stacked = np.empty((len(terms), len(rows)))
        for term, target in zip(terms, stacked, strict=True):
            target[:] = term if len(rows) == len(term) else term.take(rows)
        return stacked


class _Search:
    """The model as it stands: each column's terms, and the fit of each pair of classes."""

    def __init__(
        self, table: Table, outcome: Outcome, columns: dict[int, Column], settings: Settings
    ) -> None:
        self.columns, self.settings = columns, settings
        self.values = {j: table.floats(j)[outcome.rows] for j in columns}
        self.terms = {
            j: numeric_terms(self.values[j])
            if j in columns
            else fixed_terms(table, j, outcome.rows)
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
        fit = estimate(terms, pair.sign, pair.weights)
        pair.linear = fit.linear(terms) if fit.separation is None else None
        return pair

    def order(self) -> list[int]:
        """Sort the columns by ascending drop-one p-value in the present, linear model."""

        def likelihood_without(j: int) -> float:
            # All tests have the same degrees of freedom, so the likelihood decides.
            terms = self._others(j) + self.terms[j][1:]
            return round(sum(pair.fit(terms).log_likelihood for pair in self.pairs.values()), 6)

        return sorted(self.columns, key=likelihood_without)

    def visit(self, j: int) -> Selection:
        """Score column `j`'s candidates beside the other terms, and adopt the winner."""
        column, values = self.columns[j], self.values[j]
        scored = (values >= column.fences[0]) & (values <= column.fences[1])
        by_pair = [self._trials(j, self.pairs[event], scored) for event in column.events]
        trials: dict[str, Sequence[Trial]] = {
            model: [found[i] for _, found in by_pair] for i, model in enumerate(column.models)
        }
        selection = column.select(trials, self.settings)
        if selection.shape and selection.winner:
            with np.errstate(all="ignore"):
                self.terms[j] = numeric_terms(values, selection.shape.form)
            winning = trials[selection.winner.model]
            for event, (keep, _), trial in zip(column.events, by_pair, winning, strict=True):
                self._adopt(self.pairs[event], keep, trial)
        return selection

    def _adopt(self, pair: _Pair, keep: Mask, trial: Trial) -> None:
        if trial.linear is not None and keep.all():
            pair.linear = trial.linear
        elif trial.linear is not None and pair.linear is not None:
            pair.linear[keep] = trial.linear
        else:
            pair.linear = None

    def _trials(self, j: int, pair: _Pair, scored: Mask) -> tuple[Mask, list[Trial]]:
        forms, others = list(self.columns[j].models.values()), self._others(j)
        keep, start = scored[pair.rows], pair.linear
        if np.ptp(pair.sign[keep] if keep.any() else [0]) == 0:
            return keep, [PERFECT] * len(forms)
        raw = pair.stack(others, keep)
        if start is None or not keep.all():
            # Rows that the other predictors separate are certain under every candidate.
            base = estimate(raw, pair.sign[keep], pair.weights[keep])
            if not base.rows.any():
                return keep, [PERFECT] * len(forms)
            if base.separation is not None:
                raw = raw[:, ~base.separation.separated]
                keep[keep] = ~base.separation.separated
            start = base.linear(raw) if start is None else start[keep]
        weights = pair.weights[keep]
        adjusters = Adjusters(raw, whitened_design(raw, weights)[0], start)
        sample = Sample(self.values[j][pair.rows[keep]], pair.sign[keep], weights, None, adjusters)
        return keep, run_trials([Job(sample, form) for form in forms], self.settings.backend)


def search_adjusted(
    table: Table, outcome: Outcome, settings: Settings
) -> tuple[list[Selection], list[str]]:
    """Cycle over the columns until no form changes. Also gives remarks for the warning."""
    selections: dict[int, Selection] = {}
    columns: dict[int, Column] = {}
    for j, name in enumerate(table.names):
        column = read_column(table, j, outcome, settings)
        if isinstance(column, Column) and not column.obstacle:
            columns[j] = column
        else:
            reason = column if isinstance(column, str) else column.obstacle
            selections[j] = Selection.passed_over(name, reason or "")
    remarks = []
    if columns and not _cycle(_Search(table, outcome, columns, settings), selections):
        remarks.append(
            f"The adjusted forms were still changing after {MAX_CYCLES} cycles, and the last "
            "cycle's stand. Predictors that are nearly copies of each other cause this."
        )
    return [selections[j] for j in range(len(table.names))], remarks


def _cycle(search: _Search, selections: dict[int, Selection]) -> bool:
    order = search.order()
    chosen = dict.fromkeys(order, "identity")
    # A column's scores stand for as long as no other column changes.
    stale = set(order)
    for _ in range(MAX_CYCLES):
        changed = False
        with progress(search.settings.verbose, len(order)) as advance:
            for j in order:
                if j in stale:
                    stale.discard(j)
                    selections[j] = search.visit(j)
                    if (winner := selections[j].winner) and winner.transform != chosen[j]:
                        chosen[j], stale, changed = winner.transform, set(order) - {j}, True
                advance(1)
        if not stale:
            return True
    return not changed

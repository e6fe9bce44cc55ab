"""Choosing each form with all other predictors in the model (Sauerbrei and Royston, 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.backends.binary import pair_products
from logitshape.backends.estimate import Estimate, estimate, whitened_design
from logitshape.backends.threads import one_blas_thread
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.selection.adjusters import fixed_terms, numeric_terms
from logitshape.selection.column import Column
from logitshape.selection.progress import progress
from logitshape.selection.results import Selection
from logitshape.selection.screening import screened_out
from logitshape.selection.search import read_column
from logitshape.selection.settings import Settings
from logitshape.selection.trials import PERFECT, Adjusters, Job, Sample, Trial, run_trials
from logitshape.transforms.form import Form

MAX_CYCLES = 5
SCREENED_ABOVE = 100_000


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

    def adopt(self, keep: Mask, trial: Trial) -> None:
        if trial.linear is not None and keep.all():
            self.linear = trial.linear()
        elif trial.linear is not None and self.linear is not None:
            self.linear[keep] = trial.linear()
        else:
            self.linear = None


class _Search:
    """The model as it stands: each column's terms, and the fit of each pair of classes."""

    def __init__(
        self,
        table: Table,
        outcome: Outcome,
        columns: dict[int, Column],
        settings: Settings,
        screen: bool,
    ) -> None:
        self.columns, self.settings, self.screen = columns, settings, screen
        self.chosen = dict.fromkeys(columns, "identity")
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
        pairs = [self.pairs[event] for event in column.events]
        kept, samples = zip(*(self._sample(j, pair, scored) for pair in pairs), strict=True)
        trials: dict[str, Sequence[Trial]] = {}
        if self.screen:
            trials |= screened_out(column, samples, self.chosen[j], self.settings.criterion)
        forms = {model: form for model, form in column.models.items() if model not in trials}
        by_pair = [self._trials(sample, list(forms.values())) for sample in samples]
        trials |= {model: [found[i] for found in by_pair] for i, model in enumerate(forms)}
        selection = column.select(trials, self.settings)
        if selection.shape and (winner := selection.winner):
            self.chosen[j] = winner.model
            with np.errstate(all="ignore"):
                self.terms[j] = numeric_terms(values, selection.shape.form)
            for pair, keep, trial in zip(pairs, kept, trials[winner.model], strict=True):
                pair.adopt(keep, trial)
        return selection

    def _trials(self, sample: Sample | None, forms: Sequence[Form]) -> list[Trial]:
        if sample is None:
            return [PERFECT] * len(forms)
        return run_trials([Job(sample, form) for form in forms], self.settings.backend)

    def _sample(self, j: int, pair: _Pair, scored: Mask) -> tuple[Mask, Sample | None]:
        """Give the rows that the other predictors leave uncertain, and those as a sample."""
        keep, start = scored[pair.rows], pair.linear
        if not 0 < np.count_nonzero(keep & (pair.sign > 0)) < np.count_nonzero(keep):
            return keep, None
        raw = pair.stack(self._others(j), keep)
        if start is None or not keep.all():
            base = estimate(raw, pair.sign[keep], pair.weights[keep])
            if not base.rows.any():
                return keep, None
            if base.separation is not None:
                raw = raw.compress(~base.separation.separated, axis=1)
                keep[keep] = ~base.separation.separated
            start = base.linear(raw) if start is None else start[keep]
        sign, weights = pair.sign[keep], pair.weights[keep]
        whitened = whitened_design(raw, weights)[0]
        adjusters = Adjusters(raw, whitened, pair_products(whitened), start)
        return keep, Sample(self.values[j][pair.rows[keep]], sign, weights, None, adjusters)


def search_adjusted(
    table: Table, outcome: Outcome, settings: Settings, *, winners_only: bool = False
) -> tuple[list[Selection], list[str]]:
    """Cycle over the columns until no form changes. Also gives remarks for the warning.

    On large data, and for `winners_only`, hopeless candidates are not fitted to the end.
    """
    screen = settings.backend is None and (winners_only or table.n_rows > SCREENED_ABOVE)
    selections: dict[int, Selection] = {}
    columns: dict[int, Column] = {}
    for j, name in enumerate(table.names):
        column = read_column(table, j, outcome, settings)
        if isinstance(column, Column) and not column.obstacle:
            columns[j] = column
        else:
            reason = column if isinstance(column, str) else column.obstacle
            selections[j] = Selection.passed_over(name, reason or "")
    with one_blas_thread():
        settled = not columns or _cycle(
            _Search(table, outcome, columns, settings, screen), selections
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
    for _ in range(MAX_CYCLES):
        changed = False
        with progress(search.settings.verbose, len(order)) as advance:
            for j in order:
                if j in stale:
                    stale.discard(j)
                    before, selections[j] = search.chosen[j], search.visit(j)
                    if search.chosen[j] != before:
                        # Screening is sharpest from the winner's own fit, so it goes again too.
                        stale, changed = {i for i in order if i != j or search.screen}, True
                advance(1)
        if not stale:
            return True
    return not changed

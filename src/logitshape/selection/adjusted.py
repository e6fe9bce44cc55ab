"""Choosing each form with all other predictors in the model (Sauerbrei and Royston, 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.data.codes import without_codes
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.selection.column import Column
from logitshape.selection.copies import copied, find_copies
from logitshape.selection.dropping import with_drop_test
from logitshape.selection.progress import progress
from logitshape.selection.results import DROPPED, Selection
from logitshape.selection.screening import Screen
from logitshape.selection.search import read_column, reference_position
from logitshape.selection.settings import Settings
from logitshape.selection.trials import PERFECT, Job, Points, Trial, run_trials
from logitshape.selection.whole_rows import ClassPair, Terms, class_pairs, column_terms
from logitshape.solver.family import Adjusters
from logitshape.solver.threads import one_blas_thread
from logitshape.transforms.form import Form

MAX_CYCLES = 5
_SOME_ROWS, _MANY_ROWS = 2_000, 100_000
_FEW_CANDIDATES, _MANY_CANDIDATES = 8, 20
# Screening lets through what could win, or for the report, all that could be a near tie.
_COULD_WIN, _COULD_TIE = 1.0, 3.0


@dataclass
class _PairFit:
    """A pair of classes, and the log-odds of the present model if that is plain."""

    pair: ClassPair
    linear: Floats | None = None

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
        self.terms_of = partial(column_terms, table, outcome=outcome, settings=settings)
        self.terms = {j: self.terms_of(j) for j in columns}
        self.values = {
            j: without_codes(table.floats(j)[outcome.rows], column.codes)
            for j, column in columns.items()
            if not column.obstacle
        }
        self.pairs = class_pairs(outcome, reference_position(outcome, settings))
        self.fits = {event: self._started(pair) for event, pair in self.pairs.items()}

    def _others(self, j: int | None) -> list[Floats]:
        pairs = (pair for pair in self.settings.interactions if j not in pair)
        products = [
            a * b for pair in pairs for a, b in product(*(self.terms[i].main for i in pair))
        ]
        return [term for i, terms in self.terms.items() if i != j for term in terms.all] + products

    def _started(self, pair: ClassPair) -> _PairFit:
        """Drop, once for all, the rows that categories separate, and fit the linear model."""
        fixed = [
            term
            for j, terms in self.terms.items()
            for term in (terms.indicators if j in self.values else terms.all)
        ]
        if fixed and (found := pair.solve(pair.stack(fixed)).separation):
            pair = pair if found.separated.all() else pair.at(~found.separated)
        terms = pair.stack(self._others(None))
        fit = pair.solve(terms)
        return _PairFit(pair, fit.linear(terms) if fit.separation is None else None)

    def order(self) -> list[int]:
        """Give the fixed columns, the others by ascending drop-one p-value, and then the rest."""

        def likelihood_without(j: int) -> float:
            # All tests have the same degrees of freedom, so the likelihood decides.
            terms = [*self._others(j), *self.terms[j].indicators]
            fits = (fit.pair.solve(fit.pair.stack(terms)) for fit in self.fits.values())
            return round(sum(fit.log_likelihood for fit in fits), 6)

        fixed = self.settings.fixed
        order = sorted(self.values, key=lambda j: -np.inf if j in fixed else likelihood_without(j))
        rest = (j for j in self.columns if j not in self.values and self.terms[j].all)
        return order + list(filter(self.settings.may_drop, rest))

    def screens(self, j: int) -> bool:
        """Say whether fitting all of column `j`'s candidates would take too long."""
        if j not in self.values or self.settings.partners(j):
            return False
        rows, count = len(self.values[j]), len(self.columns[j].candidates)
        costly = rows > _MANY_ROWS or (rows > _SOME_ROWS and count > _MANY_CANDIDATES)
        # One step predicts the likelihood, which the RSS follows only roughly.
        able = self.settings.external is None and self.settings.criterion.follows_likelihood
        # In a short list, such as the classic one, the forms lie too far apart for one step.
        return able and count > _FEW_CANDIDATES and (costly or self.winners_only)

    def visit(self, j: int, slack: float) -> Selection:
        """Choose column `j`'s form, and then whether it is to stay at all."""
        was_dropped = self.chosen[j] == DROPPED
        if j in self.values:
            selection = self._choose_form(j, slack)
        else:
            selection = self.columns[j].select({}, self.settings)
        if not self.settings.may_drop(j):
            return selection
        if was_dropped and selection.shape is None:
            self.chosen[j], self.terms[j] = "identity", self.terms_of(j)
        own, pairs = self.terms[j].all, self.pairs.values()
        selection = with_drop_test(selection, own, self._others(j), pairs, self.settings)
        if selection.dropped:
            self.chosen[j], self.terms[j] = DROPPED, Terms()
            self.fits = {event: _PairFit(fit.pair) for event, fit in self.fits.items()}
        return selection

    def _choose_form(self, j: int, slack: float) -> Selection:
        """Score column `j`'s candidates beside the other terms, and adopt the winner."""
        column, values = self.columns[j], self.values[j]
        partners = [term for i in self.settings.partners(j) for term in self.terms[i].main]
        column = replace(column, n_partners=len(partners)) if partners else column
        scored = (values >= column.fences[0]) & (values <= column.fences[1])
        fits = [self.fits[event] for event in column.events]
        kept, samples = zip(*(self._sample(j, fit, scored, partners) for fit in fits), strict=True)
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
                self.terms[j] = self.terms_of(j, form=column.models[winner.model])
                samples = tuple(map(_PairFit.adopt, fits, kept, samples, trials[winner.model]))

    def _trials(self, sample: Points | None, forms: Sequence[Form]) -> list[Trial]:
        if sample is None:
            return [PERFECT] * len(forms)
        return run_trials([Job(sample, form) for form in forms], self.settings.external)

    def _sample(
        self, j: int, fit: _PairFit, scored: Mask, partners: Sequence[Floats]
    ) -> tuple[Mask, Points | None]:
        """Give the rows that the other predictors leave uncertain, and those as points."""
        keep, start = scored[fit.pair.rows], fit.linear
        pair = fit.pair.at(keep)
        if not 0 < np.count_nonzero(pair.sign > 0) < len(pair.rows):
            return keep, None
        raw = pair.stack(self._others(j))
        if start is None or not keep.all():
            base = pair.solve(raw)
            if not base.rows.any():
                return keep, None
            if base.separation is not None:
                keep[keep] = uncertain = ~base.separation.separated
                raw, pair = raw.compress(uncertain, axis=1), pair.at(uncertain)
            start = base.linear(raw) if start is None else start[keep]
        adjusters = Adjusters.of(raw, start, pair.sign, pair.weights)
        values, factors = self.values[j][pair.rows], list(pair.stack(partners))
        return keep, Points(values, pair.sign, pair.weights, None, adjusters, factors)


def search_adjusted(
    table: Table, outcome: Outcome, settings: Settings, *, winners_only: bool = False
) -> tuple[list[Selection], list[str]]:
    """Cycle over the columns until no form changes. Also gives remarks for the warning.

    On large data, and for `winners_only`, hopeless candidates are not fitted to the end.
    """
    read = [read_column(table, j, outcome, settings) for j in range(len(table.names))]
    selections = {j: c.select({}, settings) for j, c in enumerate(read) if c.obstacle}
    free = {
        j: column.profile
        for j, column in enumerate(read)
        if not (column.obstacle or column.fixed or column.codes or settings.partners(j))
    }
    # Where columns can be dropped, a copy goes by that rule.
    values = {} if settings.drop else {j: table.floats(j)[outcome.rows] for j in free}
    copies = find_copies(values, free)
    columns = {j: column for j, column in enumerate(read) if j not in copies}
    with one_blas_thread():
        settled = (len(selections) == len(read) and not settings.drop) or _cycle(
            _Search(table, outcome, columns, settings, winners_only), selections
        )
    selections |= {j: copied(selections[c.original], c, free[j]) for j, c in copies.items()}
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

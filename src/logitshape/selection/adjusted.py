"""Choosing each form with all other predictors in the model (Sauerbrei and Royston, 1999)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from logitshape._arrays import Floats
from logitshape.backends.refit import solve_with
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
from logitshape.selection.surroundings import PresentFit, PresentTerms, Rivals, Surroundings
from logitshape.selection.trials import Trial, pooled
from logitshape.selection.whole_rows import Terms, class_pairs, column_terms
from logitshape.solver.threads import one_blas_thread
from logitshape.solver.whitening import row_blocks

MAX_CYCLES = 5
_FEW_ROWS = 2_000  # up to here, the report has every candidate's scores
_FEW_CANDIDATES = 8

_ByEvent = dict[int, Rivals]


class _Search:
    """The model as it stands: each column's chosen form, and the fit of each pair of classes."""

    def __init__(
        self, table: Table, outcome: Outcome, columns: dict[int, Column], settings: Settings
    ) -> None:
        self.columns, self.settings = columns, settings
        self.chosen = dict.fromkeys(columns, "identity")
        self.terms_of = partial(column_terms, table, outcome=outcome, settings=settings)
        self.design = PresentTerms({j: self.terms_of(j) for j in columns}, settings.interactions)
        self.values = {
            j: without_codes(table.floats(j)[outcome.rows], column.codes)
            for j, column in columns.items()
            if not column.obstacle
        }
        pairs = class_pairs(outcome, reference_position(outcome, settings))
        self.fits = {event: PresentFit(pair, self.design) for event, pair in pairs.items()}

    def order(self) -> list[int]:
        """Give the fixed columns, the others by ascending drop-one p-value, and then the rest."""

        def likelihood_without(j: int) -> float:
            # All tests have the same degrees of freedom, so the likelihood decides.
            marks = self.design.columns[j].indicators
            rough = 0.1 + 1e-5 * len(self.values[j])
            rivals = self._on_all_rows(j, marks, [range(len(marks))])
            return round(
                sum(pair.trials([0], enough=rough)[0].log_likelihood for pair in rivals.values()), 6
            )

        fixed = self.settings.fixed
        order = sorted(self.values, key=lambda j: -np.inf if j in fixed else likelihood_without(j))
        rest = (j for j, terms in self.design.columns.items() if terms.all and j not in self.values)
        return order + list(filter(self.settings.may_drop, rest))

    def screens(self, j: int) -> bool:
        """Say whether one step can tell which of column `j`'s candidates are hopeless."""
        column, settings = self.columns[j], self.settings
        # One step predicts the likelihood, which the RSS follows only roughly.
        able = settings.external is None and settings.criterion.follows_likelihood
        # In a short list, such as the classic one, the forms lie too far apart for one step.
        many = len(column.candidates) > _FEW_CANDIDATES and not column.floored
        return able and many and j in self.values

    def visit(self, j: int, reported: bool) -> Selection:
        """Choose column `j`'s form, and then whether it is to stay at all.

        Unless the selection is to be `reported`, only its winner is sure to be right.
        """
        column, may_drop = self.columns[j], self.settings.may_drop(j)
        if j not in self.values:
            return self._test_drop(j, column.select({}, self.settings), "identity")
        if partners := self._partners(j):
            column = replace(column, n_partners=len(partners))
        rivals, trials = self._try_forms(j, column, reported, may_drop)
        selection = column.select(trials, self.settings)
        model = selection.winner.model if selection.winner else "identity"
        if may_drop:
            return self._test_drop(j, selection, model)
        if selection.winner and model != self.chosen[j]:
            self._adopt(j, model, rivals, trials[model])
        return selection

    def _try_forms(
        self, j: int, column: Column, reported: bool, exact: bool
    ) -> tuple[_ByEvent, dict[str, Sequence[Trial]]]:
        """Give a trial for each of column `j`'s models, beside the other terms."""
        external = self.settings.external
        solver = partial(solve_with, external) if external else None
        rivals, models = self._rivals(j, column), list(column.models)
        trials: dict[str, Sequence[Trial]] = {}

        def fit(wanted: Sequence[str]) -> None:
            by_pair = [
                pair.trials([models.index(m) for m in wanted], solver) for pair in rivals.values()
            ]
            trials.update(zip(wanted, zip(*by_pair, strict=True), strict=True))

        if not self.screens(j) or (reported and len(self.values[j]) <= _FEW_ROWS):
            fit(models)
            return rivals, trials
        screen = Screen.of(column, self.settings, rivals.values())
        while (leader := screen.far_leader) and leader not in trials:
            fit([leader])
            if pooled(trials[leader]).log_likelihood > screen.start:
                self._adopt(j, leader, rivals, trials[leader])
                rivals = self._rivals(j, column)
                screen = Screen.of(column, self.settings, rivals.values())
        while wanted := screen.wanted(trials, self.chosen[j], reported or exact):
            fit(wanted)
        return rivals, (screen.ruled_out(trials) if reported else screen.guesses()) | trials

    def _partners(self, j: int) -> list[Floats]:
        return [term for i in self.settings.partners(j) for term in self.design.columns[i].main]

    def _rivals(self, j: int, column: Column) -> _ByEvent:
        """Set up column `j`'s models on its scored rows, for each pair of classes."""
        values, partners = self.values[j], self._partners(j)
        scored = (values >= column.fences[0]) & (values <= column.fences[1])
        form, members = column.distinct_terms
        size = len(form.terms)
        members = [[i + size * k for k in range(1 + len(partners)) for i in m] for m in members]

        def terms(place: Surroundings) -> Floats:
            some, factors = place.pair.pick(values), place.pair.stack(partners)
            terms = np.empty((size * (1 + len(partners)) + 1, len(some)))
            for rows in row_blocks(len(some), 4):
                for term, part in zip(terms, form.evaluate(some[rows]), strict=False):
                    term[rows] = part
            terms[size:-1], terms[-1] = (factors[:, None] * terms[:size]).reshape(-1, len(some)), 0
            return terms

        places = {event: self.fits[event].around(j, scored) for event in column.events}
        return {e: Rivals(place, partial(terms, place), members) for e, place in places.items()}

    def _on_all_rows(
        self, j: int, terms: Sequence[Floats], members: Sequence[Sequence[int]]
    ) -> _ByEvent:
        places = {event: fit.around(j) for event, fit in self.fits.items()}
        return {e: Rivals(p, partial(p.pair.stack, terms, 1), members) for e, p in places.items()}

    def _test_drop(self, j: int, selection: Selection, model: str) -> Selection:
        """Let no term at all compete with the winning `model`, and adopt the better."""
        own = self._terms(j, model).all
        rivals = self._on_all_rows(j, own, [[], range(len(own))])
        without, present = zip(*(pair.trials([0, 1]) for pair in rivals.values()), strict=True)
        # Where rows are separated, a term can be redundant on the rest and yet be of use.
        idle = sum(
            t.n_idle
            for t, pair in zip(present, rivals.values(), strict=True)
            if pair.place.kept.all()
        )
        pairs = [fit.pair for fit in self.fits.values()]
        added = len(own) * len(pairs) - idle
        selection = with_drop_test(selection, without, present, added, pairs, self.settings)
        model, trials = (DROPPED, without) if selection.dropped else (model, present)
        if model != self.chosen[j]:
            self._adopt(j, model, rivals, trials)
        return selection

    def _terms(self, j: int, model: str) -> Terms:
        if model == self.chosen[j]:
            return self.design.columns[j]
        form = self.columns[j].models[model] if model not in ("identity", DROPPED) else None
        return Terms() if model == DROPPED else self.terms_of(j, form=form)

    def _adopt(self, j: int, model: str, rivals: _ByEvent, trials: Sequence[Trial]) -> None:
        """Give column `j` the terms of a model, and go on from its trials."""
        fitted = dict(zip(rivals, trials, strict=True))
        self.design = replace(self.design, columns=self.design.columns | {j: self._terms(j, model)})
        self.chosen[j] = model
        for event, fit in self.fits.items():
            if event in fitted:
                fit.adopt(self.design, rivals[event].place, fitted[event])
            else:
                self.fits[event] = PresentFit(fit.pair, self.design)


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
    with one_blas_thread(), np.errstate(all="ignore"):
        settled = (len(selections) == len(read) and not settings.drop) or _cycle(
            _Search(table, outcome, columns, settings), selections, winners_only
        )
    selections |= {j: copied(selections[c.original], c, free[j]) for j, c in copies.items()}
    remarks = []
    if not settled:
        remarks.append(
            f"The adjusted forms were still changing after {MAX_CYCLES} cycles, and the last "
            "cycle's stand. Predictors that are nearly copies of each other cause this."
        )
    return [selections[j] for j in range(len(table.names))], remarks


def _cycle(search: _Search, selections: dict[int, Selection], winners_only: bool) -> bool:
    order = search.order()
    # A column's choice and its scores stand for as long as no other column changes.
    stale, unreported, quiet = set(order), set(order), 0
    for cycle in range(1, MAX_CYCLES + 1):
        changed = False
        with progress(search.settings.verbose, len(order)) as advance:
            for j in order:
                if j in (stale if winners_only else unreported):
                    # Full scores are wasted while changes are still frequent.
                    likely_last = 3 * quiet >= len(order) or j not in stale or cycle == MAX_CYCLES
                    before, reported = search.chosen[j], likely_last and not winners_only
                    selections[j], quiet = search.visit(j, reported), quiet + 1
                    if search.chosen[j] != before:
                        stale, unreported, changed, quiet = set(order), set(order), True, 0
                    stale.discard(j)
                    if reported or not search.screens(j):
                        unreported.discard(j)
                advance(1)
        if not (stale if winners_only else unreported):
            return True
    return not changed

"""Letting no term at all compete with a column's chosen form."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace

from logitshape._arrays import Floats
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.selection.criteria import TIE
from logitshape.selection.results import DROPPED, Score, Selection, Status
from logitshape.selection.search import reference_position
from logitshape.selection.settings import Settings
from logitshape.selection.whole_rows import ClassPair, class_pairs, column_terms


def with_drop_test(
    selection: Selection,
    own: Sequence[Floats],
    others: Sequence[Floats],
    pairs: Collection[ClassPair],
    settings: Settings,
) -> Selection:
    """Add the candidate of leaving out the `own` terms, indicators too, on all rows."""
    without, present = _score(DROPPED, others, pairs), _score("identity", [*others, *own], pairs)
    searched = selection.shape.form.searched if selection.shape else 0
    # Like every candidate's, these counts leave out the other predictors' coefficients.
    present = present._replace(k=len(pairs) + present.k - without.k + searched)
    without = without._replace(k=len(pairs), note="the column is left out")
    if selection.winner is None:
        values = tuple(settings.criterion.values([present]))
        selection = Selection(selection.feature, (present,), values, chosen="identity")
    ranked = selection.scores[: len(selection.values)]
    winner = next(i for i, score in enumerate(ranked) if score.transform == selection.chosen)
    margin = settings.criterion.drop_margin(without, present, ranked[winner], ranked)
    value = selection.values[winner] + margin
    at = bisect_left(selection.values, value - TIE)
    selection = replace(
        selection,
        scores=(*selection.scores[:at], without, *selection.scores[at:]),
        values=(*selection.values[:at], value, *selection.values[at:]),
    )
    return replace(selection, shape=None, chosen=DROPPED) if margin <= TIE else selection


def _score(name: str, terms: Sequence[Floats], pairs: Collection[ClassPair]) -> Score:
    fits = [pair.solve(pair.stack(terms)) for pair in pairs]
    return Score(
        name,
        Status.OK,
        model=name,
        n=float(sum(pair.weights.sum() for pair in pairs)),
        # Where rows are separated, a term can be redundant on the rest and yet be of use.
        k=sum(len(terms) if fit.separation else len(fit.coef) - 1 for fit in fits),
        rss=float(sum(fit.rss for fit in fits)),
        log_likelihood=float(sum(fit.log_likelihood for fit in fits)),
    )


def drop_marginally(
    table: Table, outcome: Outcome, settings: Settings, selections: Sequence[Selection]
) -> list[Selection]:
    """Test each column on its own against the intercept alone."""
    pairs = class_pairs(outcome, reference_position(outcome, settings)).values()

    def tested(j: int, selection: Selection) -> Selection:
        form = selection.shape.form if selection.shape else None
        own = column_terms(table, j, outcome, settings, form).all if settings.may_drop(j) else []
        return with_drop_test(selection, own, [], pairs, settings) if own else selection

    return [tested(j, selection) for j, selection in enumerate(selections)]

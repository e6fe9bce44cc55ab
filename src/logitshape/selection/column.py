"""A column made ready for the search: its summary, its outliers, and the forms that apply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from logitshape.data.bins import Bins, reduce
from logitshape.data.codes import without_codes
from logitshape.data.profile import Profile, count_distinct
from logitshape.data.table import Kind, Table
from logitshape.data.training import Outcome
from logitshape.data.values import SortedValues, sort_by_class
from logitshape.design.shape import Shape
from logitshape.errors import InputError
from logitshape.selection.criteria import Ranking, rank
from logitshape.selection.guards import prefer_floored, restrain, restrain_pole
from logitshape.selection.results import Score, Selection, Status
from logitshape.selection.settings import Settings
from logitshape.selection.trials import NOT_FINITE, Trial, pooled
from logitshape.transforms.form import Form
from logitshape.transforms.formula import Formula, call
from logitshape.transforms.transform import NotApplicable, Term, Transform

ROWS_PER_SLOPE = 5


def unread(table: Table, j: int, settings: Settings) -> str | None:
    """Say why column `j` is not read as numbers, if it is not."""
    if settings.candidates[j] is None:
        return "it is not in columns"
    if (kind := table.kind(j)) is Kind.NUMBER:
        return None
    if j in settings.requested and kind is Kind.TEXT and table.numeric_text(j) is not None:
        table.numbers(j)
    return f"it holds {kind} values"


@dataclass(frozen=True)
class Column:
    """The values that are scored, by class: as `bins`, and as `rows` if they are in memory.

    `profile` describes all observed values, the outliers beyond the `fences` too. A column that
    is not read as numbers has no bins, and says why in `unread`. A `fixed` form wins whatever
    its score. Each term of a form is also multiplied by `n_partners` terms of other columns.
    """

    candidates: tuple[Transform, ...]
    profile: Profile
    bins: Sequence[Bins]
    reference: int
    n_missing: float
    rows: Sequence[SortedValues] = field(default=(), repr=False)
    fences: tuple[float, float] = (-np.inf, np.inf)
    n_outliers: float = 0.0
    note: str = ""
    unread: str | None = None
    codes: tuple[float, ...] = ()
    fixed: str | None = None
    n_partners: int = 0

    @classmethod
    def of(
        cls,
        profile: Profile,
        j: int,
        settings: Settings,
        bins: Sequence[Bins],
        reference: int,
        n_missing: float,
        rows: Sequence[SortedValues] = (),
    ) -> "Column":
        """Join the summary of column `j` to its settings."""
        candidates, codes, fixed = (
            settings.candidates[j],
            settings.codes.get(j),
            settings.fixed.get(j),
        )
        return cls(
            candidates or (),
            profile,
            bins,
            reference,
            n_missing,
            rows,
            codes=codes or (),
            fixed=fixed,
        )

    @classmethod
    def read(
        cls, table: Table, j: int, outcome: Outcome, settings: Settings, reference: int, size: int
    ) -> "Column":
        """Sort and summarise a numeric column in `size` bins a class."""
        if reason := unread(table, j, settings):
            return cls((), Profile(table.names[j], ()), (), reference, 0.0, unread=reason)
        rows, n_missing = sorted_amounts(table, j, outcome, settings)
        bins = [reduce(part, size) for part in rows]
        column = cls.of(
            Profile(table.names[j], bins, rows), j, settings, bins, reference, n_missing, rows
        )
        if settings.outliers is None or column.obstacle:
            return column
        return column._without_outliers(settings.outliers, size)

    def _without_outliers(self, rule: str | tuple[float, float], size: int) -> "Column":
        values = self.profile.values
        low, high = values.tukey_fences() if isinstance(rule, str) else values.quantile(rule)
        rows = [part.between(low, high) for part in self.rows]
        bins = [reduce(part, size) for part in rows]
        if count_distinct(bins) < 3:
            return replace(self, note="outliers kept: the fences leave under 3 distinct values")
        left_out = sum(a.total - b.total for a, b in zip(self.rows, rows, strict=True))
        fenced = replace(self, bins=bins, rows=rows, fences=(low, high), n_outliers=left_out)
        if fenced.events != self.events or fenced.obstacle:
            return replace(self, note="outliers kept: the fences would remove a whole class")
        return fenced

    def exact_bins(self) -> list[Bins]:
        """Count each class's distinct values."""
        return [Bins.exact(part.distinct()) for part in self.rows]

    @cached_property
    def totals(self) -> list[float]:
        """Each class's number of scored rows, weights counted."""
        return [float(part.count.sum()) for part in self.bins]

    @cached_property
    def events(self) -> list[int]:
        """The classes that are each fitted against the reference."""
        return [code for code, n in enumerate(self.totals) if n and code != self.reference]

    @cached_property
    def n(self) -> float:
        """The rows of all two-class fits together."""
        return sum(self.totals[code] + self.totals[self.reference] for code in self.events)

    @cached_property
    def obstacle(self) -> str | None:
        """Why this column is not examined, if it is not."""
        if self.unread:
            return self.unread
        if self.profile.n_distinct < 3:
            reasons = ("it has no observed values", "it is constant", "it has only two values")
            return reasons[self.profile.n_distinct]
        if sum(map(bool, self.totals)) < 2:
            return "it is observed in only one class"
        if not self.totals[self.reference]:
            return "it is not observed in the reference class"
        return None

    @cached_property
    def learned(self) -> dict[str, Form | str]:
        """Each candidate's form, or the reason why it does not apply."""
        learned = {transform.name: self._learn(transform) for transform in self.candidates}
        if self.profile.has_zeros:
            for plain, floored in self.floored.items():
                if isinstance(learned[plain], Form) and isinstance(f := self._learn(floored), Form):
                    learned[floored.name] = f
        return learned

    @cached_property
    def floored(self) -> dict[str, Transform]:
        """The forms that are fitted in case a zero-safe one wins, by the name of that one."""
        return {t.name: t.floored for t in self.candidates if t.floored}

    def _learn(self, transform: Transform) -> Form | str:
        try:
            form = transform.learn(self.profile)
        except NotApplicable as reason:
            return str(reason)
        slopes = len(form.terms)
        if slopes > 1 and not self.fixed and self.rarest < ROWS_PER_SLOPE * slopes:
            return f"the rarest class has fewer than {ROWS_PER_SLOPE} rows per slope"
        if self.n_outliers:
            with np.errstate(all="ignore"):
                if not np.isfinite(form.evaluate(self.profile.values.values)).all():
                    return NOT_FINITE.note
        return form if form.name == transform.name else replace(form, name=transform.name)

    @cached_property
    def models(self) -> dict[str, Form]:
        """One form for each distinct model."""
        forms = [form for form in self.learned.values() if isinstance(form, Form)]
        found: dict[str, Form] = {}
        for form in forms:
            if not form.model or form.model not in self.learned:
                found.setdefault(form.model or form.name, form)
        return found

    @cached_property
    def smooth_models(self) -> dict[str, Form]:
        """The models that a summary can score."""
        rough = {transform.name for transform in self.candidates if not transform.smooth}
        return {model: form for model, form in self.models.items() if form.name not in rough}

    @cached_property
    def distinct_terms(self) -> tuple[Form, list[list[int]]]:
        """All models' terms as one form, each term once, and where each model's are."""
        places: dict[Term, int] = {}
        forms = self.models.values()
        members = [[places.setdefault(term, len(places)) for term in form.terms] for form in forms]
        return Form("all", tuple(places)), members

    def scores(self, trials: Mapping[str, Sequence[Trial]]) -> list[Score]:
        """Add up each model's trials, one per event class. Models with none are left out."""
        scores = []
        for name, form in self.learned.items():
            if isinstance(form, str):
                scores.append(Score(name, Status.NOT_APPLICABLE, form))
            elif (model := form.model or name) in trials:
                scores.append(self._score(form, model, pooled(trials[model])))
        return scores

    def _score(self, form: Form, model: str, trial: Trial) -> Score:
        status, value, rss, note = trial[:4]
        if status in (Status.NOT_APPLICABLE, Status.SCREENED_OUT):
            return Score(form.name, status, note, form.text)
        note = f"{note}; {self.note}" if note and self.note else note or self.note
        return Score(form.name, status, note, form.text, model, self.n, self.k(form), rss, value)

    def k(self, form: Form) -> int:
        """Count a form's coefficients in all two-class fits, and the constants searched for it."""
        return (1 + len(form.terms) * (1 + self.n_partners)) * len(self.events) + form.searched

    @cached_property
    def rarest(self) -> float:
        """The rows of the rarest class that is observed."""
        return min(filter(None, self.totals))

    def contenders(self, trials: Mapping[str, Sequence[Trial]]) -> tuple[list[Score], list[Score]]:
        """Give the scores of the candidates, and apart from them those of the floored forms."""
        scores = self.scores(trials)
        floored = list(self.learned)[len(self.candidates) :]
        extra = [score for score in scores if score.transform in floored] if floored else []
        return scores[: len(scores) - len(extra)], extra

    def ranking(self, trials: Mapping[str, Sequence[Trial]], settings: Settings) -> Ranking:
        """Order the candidates, and name the winner."""
        (scores, extra), criterion = self.contenders(trials), settings.criterion
        if guarded := {transform.name for transform in self.candidates if transform.guarded}:
            scores = restrain(scores, guarded, self.rarest, criterion)
        ranking = rank(scores, criterion, settings.min_gain)
        if self.fixed:
            return ranking._replace(winner=scores[-1] if scores[-1].can_win else None)
        if self._has_pole(ranking.winner) and (rest := restrain_pole(ranking, scores)):
            return rank(rest, criterion, settings.min_gain)
        if ranking.winner and (wanted := self.floored.get(ranking.winner.transform)):
            for floored in (score for score in extra if score.transform == wanted.name):
                return prefer_floored(scores, ranking.winner, floored, criterion)
        return ranking

    def _has_pole(self, winner: Score | None) -> bool:
        """Say whether this is a preset's zero-safe form, on a column of both signs."""
        signed = self.profile.low < 0 < self.profile.high
        return signed and winner is not None and winner.transform in self.floored

    def select(self, trials: Mapping[str, Sequence[Trial]], settings: Settings) -> Selection:
        """Choose the winner."""
        name, shape = self.profile.name, None
        if self.obstacle:
            return Selection.passed_over(name, self.obstacle)
        scores, values, winner = self.ranking(trials, settings)
        if winner is not None and isinstance(form := self.learned[winner.transform], Form):
            shape = self._shape(self._held(form) if self._has_pole(winner) else form, settings)
            scores = tuple(
                s._replace(formula=shape.form.text) if s is winner else s for s in scores
            )
        elif self.fixed:
            why = next(score.note for score in scores if score.transform == self.fixed)
            raise InputError(
                f"fixed: {self.fixed!r} cannot be applied to {name!r}, as {why}. Name a simpler "
                "form, such as a spline with fewer knots, or leave the column linear."
            )
        counts = (self.n_missing, self.n_outliers)
        return Selection(name, scores, values, shape, *counts, fixed=bool(self.fixed))

    def _held(self, form: Form) -> Form:
        """Keep a form's values within those that it had in training, on either side of its pole."""
        (term,) = form.terms
        assert isinstance(term, Formula)
        least, most = sorted(term(np.array(self.profile.around_zero)).tolist())
        return replace(form, terms=(call("min", call("max", term, least), most),))

    def _shape(self, form: Form, settings: Settings) -> Shape:
        profile, fills = self.profile, settings.fill_gaps
        median = float(profile.values.quantile(0.5)) if fills or self.codes else None
        fill, code_fill = median if fills else None, median if self.codes else None
        flagged = fills and self.n_missing > 0
        return Shape(form, profile.low, profile.high, fill, flagged, self.codes, code_fill)


def sorted_amounts(
    table: Table, j: int, outcome: Outcome, settings: Settings
) -> tuple[list[SortedValues], float]:
    """Give each class's values other than codes, and count the gaps."""
    values, codes = table.floats(j), settings.codes.get(j, ())
    rows = sort_by_class(without_codes(values, codes), outcome)
    # Infinity sorts to an end, so it costs no pass to find.
    if any(math.isinf(part.values[end]) for part in rows if len(part.values) for end in (0, -1)):
        table.numbers(j)
    seen = sort_by_class(values, outcome) if codes else rows
    classes = zip(seen, outcome.class_rows, outcome.totals.tolist(), strict=True)
    return rows, float(
        sum(n - part.total for part, held, n in classes if len(part.values) < len(held))
    )


def refuse_unfixable(selection: Selection, j: int, settings: Settings) -> None:
    """Raise if a column that is to take a fixed form was not examined."""
    if not selection.examined and settings.fixed.get(j, "identity") != "identity":
        why = selection.scores[0].note.removeprefix("not examined: ")
        raise InputError(f"fixed: {selection.feature!r} cannot take a form, as {why}.")

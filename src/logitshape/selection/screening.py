"""Which adjusted candidates are worth a full fit, by the likelihoods that one step predicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitshape.selection.column import Column
from logitshape.selection.results import Status
from logitshape.selection.settings import Settings
from logitshape.selection.surroundings import Rivals
from logitshape.selection.trials import Trial

Trials = Mapping[str, Sequence[Trial]]

_FAR = 10.0  # a gain in log-likelihood beyond which one step is a poor guide
_ERROR_SHARE = 0.2  # of a predicted change
# In log-likelihood, what could change a winner, and what could be a near tie in the report.
_COULD_WIN, _COULD_TIE = 0.5, 1.5


@dataclass(frozen=True)
class Screen:
    """The log-likelihoods of those models that the step can judge, and that at its `start`."""

    column: Column
    settings: Settings
    predicted: dict[str, float]
    start: float

    @classmethod
    def of(cls, column: Column, settings: Settings, rivals: Iterable[Rivals]) -> "Screen":
        """Take the step for each pair of classes."""
        values, starts = zip(*(pair.predicted() for pair in rivals), strict=True)
        pairs = zip(column.models, np.sum(values, axis=0).tolist(), strict=True)
        return cls(column, settings, {m: v for m, v in pairs if np.isfinite(v)}, sum(starts))

    def guesses(self, slack: float = 0.0, but: str = "") -> dict[str, Sequence[Trial]]:
        """Give the predictions as trials; with a `slack`, the most that all `but` one may reach."""

        def guess(model: str, value: float) -> Trial:
            error = slack + _ERROR_SHARE * abs(value - self.start) if slack and model != but else 0
            return Trial(Status.OK, value + error)

        return {model: [guess(model, value)] for model, value in self.predicted.items()}

    def _values(self, trials: Trials) -> dict[str, float]:
        scores = [score for score in self.column.scores(trials) if score.can_win]
        values = self.settings.criterion.values(scores) if scores else []
        return {score.model: value for score, value in zip(scores, values, strict=True)}

    @cached_property
    def far_leader(self) -> str | None:
        """The model that is set to win by so much that the rest are better judged from its fit."""
        if max(self.predicted.values(), default=-np.inf) < self.start + _FAR:
            return None
        values = self._values(self.guesses())
        leader = min(values, key=values.__getitem__)
        return leader if self.predicted[leader] >= self.start + _FAR else None

    def wanted(self, fitted: Trials, present: str, reported: bool) -> list[str]:
        """Name the models to fit next: all that could displace the `present` one.

        For a selection that is `reported`, also the winner, identity and all near ties.
        """
        column, known = self.column, self.guesses() | dict(fitted)
        hopeful = self.guesses(_COULD_TIE) if reported else self.guesses(_COULD_WIN, present)
        hopeful |= fitted
        needed = column.models.keys() - self.predicted.keys()
        scores = [score for score in column.scores(known) if score.can_win]
        needed |= {score.model for score in self.settings.criterion.yardsticks(scores)}
        leader = None if reported else column.ranking(hopeful, self.settings).winner
        if leader is None or not (leader.model == present or leader.model in fitted):
            winner = column.ranking(known, self.settings).winner
            limit = self._values(known)[winner.model] if winner else np.inf
            needed |= {model for model, value in self._values(hopeful).items() if value <= limit}
            needed |= {present, leader.model if leader else "identity"}
            needed |= {winner.model} if winner else set()
        return [model for model in column.models if model in needed and model not in fitted]

    def ruled_out(self, fitted: Trials) -> dict[str, Sequence[Trial]]:
        """Give a skipped trial for each model that was not `fitted`."""
        known = self.guesses() | dict(fitted)
        winner, values = self.column.ranking(known, self.settings).winner, self._values(known)
        best = values[winner.model] if winner else np.inf
        note = "screened out: a first step leaves it about {:,.0f} behind the winner".format
        return {
            model: [Trial(Status.SCREENED_OUT, note=note(values[model] - best))]
            for model in self.predicted
            if model not in fitted
        }

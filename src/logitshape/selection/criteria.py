"""The criteria, and choosing among a feature's scored candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import chdtri

from logitshape.errors import ParameterError, check_choice, listing
from logitshape.selection.results import Score
from logitshape.transforms.classic import IDENTITY
from logitshape.transforms.polynomial import FractionalPolynomial
from logitshape.transforms.transform import Transform

TIE = 1e-6
NEAR_TIE = 2.0
CLEAR_GAIN = 6.0


@dataclass(frozen=True)
class Criterion:
    """A score, of which lower is better, and the words for it."""

    name: str
    label: str
    definition: str

    clear_gain = CLEAR_GAIN
    preset = "classic"  # for the columns that a dict of candidates omits

    @property
    def follows_likelihood(self) -> bool:
        """Whether the likelihood and k alone decide."""
        return self.name != "aic_rss"

    @property
    def measure_label(self) -> str:
        """The name of `measure`."""
        return self.label

    def measure(self, score: Score) -> float:
        """Give the figure that describes one candidate, whatever its rivals are."""
        return float(getattr(score, self.name))

    def values(self, scores: Sequence[Score]) -> list[float]:
        """Give the values by which rivals are ranked."""
        return [getattr(score, self.name) for score in scores]

    def drop_margin(
        self, without: Score, present: Score, winner: Score, scores: Sequence[Score]
    ) -> float:
        """Give by how much a column that is `present`, as the `winner` of `scores`, beats none."""
        none, some = self.measure(without), self.measure(present)
        return 0.0 if none == some else none - some

    def yardsticks(self, scores: Sequence[Score]) -> list[Score]:
        """Give the scores on which the others' values depend, however far behind they are."""
        return []

    def check(self, candidates: Iterable[Transform]) -> None:
        """Refuse candidates that it cannot compare."""


@dataclass(frozen=True)
class ClosedTest(Criterion):
    """The closed test of fractional polynomials (Royston and Sauerbrei, 2008), as a score.

    The richest forms are tested against the line, and only if that is significant, against those
    in between. With each deviance raised by the critical value that it has to overcome, the
    lowest sum is the test's choice.
    """

    alpha: float

    clear_gain = 0.0  # the values already hold the critical values
    preset = "fp2"
    measure_label = "Deviance"

    def measure(self, score: Score) -> float:
        return -2 * score.log_likelihood

    def values(self, scores: Sequence[Score]) -> list[float]:
        best = {score.k: self.measure(score) for score in self.yardsticks(scores)}
        plainest, richest = min(best), max(best)
        critical = {k: float(chdtri(richest - k, self.alpha)) if k < richest else 0.0 for k in best}
        full = critical[plainest]
        curved = best[plainest] - best[richest] > full
        hurdle = {k: full - critical[k] if curved or k == plainest else full for k in best}
        return [self.measure(score) + hurdle[score.k] for score in scores]

    def drop_margin(
        self, without: Score, present: Score, winner: Score, scores: Sequence[Score]
    ) -> float:
        # The test's first step: the richest form against no term.
        richest = max(self.yardsticks(scores), key=lambda score: score.k)
        gain = self.measure(without) - self.measure(present)
        gain += self.measure(winner) - self.measure(richest)
        df = present.k - without.k + richest.k - winner.k
        return gain - float(chdtri(df, self.alpha)) if df > 0 else 0.0

    def yardsticks(self, scores: Sequence[Score]) -> list[Score]:
        worst_first = sorted(scores, key=self.measure, reverse=True)
        return list({score.k: score for score in worst_first}.values())

    def check(self, candidates: Iterable[Transform]) -> None:
        others = {
            transform.name: None
            for transform in candidates
            if transform is not IDENTITY and not isinstance(transform, FractionalPolynomial)
        }
        if others:
            raise ParameterError(
                f"criterion='closed_test' compares fractional polynomials, not {listing(others)}. "
                "Use candidates='fp1' or 'fp2' for every column, or another criterion."
            )


_SCORES = {
    "aic_rss": (
        "AIC (RSS)",
        "the lowest AIC, computed as n ln(RSS / n) + 2k from the squared differences between "
        "outcome and predicted probability",
    ),
    "aic_loglik": ("AIC", "the lowest AIC (-2 log-likelihood + 2k)"),
    "bic": ("BIC", "the lowest BIC (-2 log-likelihood + k ln n)"),
}
CRITERIA = (*_SCORES, "closed_test")


def criterion_named(name: str, alpha: float) -> Criterion:
    """Turn the settings ``criterion`` and ``alpha`` into an object."""
    check_choice("criterion", name, CRITERIA)
    if name in _SCORES:
        return Criterion(name, *_SCORES[name])
    words = f"the closed test of fractional polynomials at the {100 * alpha:g}% level"
    return ClosedTest(name, "penalised deviance", words, alpha)


class Ranking(NamedTuple):
    """Scores best first, the criterion's values for those that can win, and the winner."""

    scores: tuple[Score, ...]
    values: tuple[float, ...]
    winner: Score | None


def rank(scores: Sequence[Score], criterion: Criterion, min_gain: float) -> Ranking:
    """Order scores, which come identity first and then in the order of the candidates."""
    able = [score for score in scores if score.can_win]
    if not able:
        return Ranking(tuple(scores), (), None)
    values = criterion.values(able)
    order = _order(able, values)
    winner = able[order[0]]
    if able[0].transform == "identity" and not values[0] - values[order[0]] > min_gain:
        winner = able[0]
    rest = (score for score in scores if not score.can_win)
    return Ranking((*(able[i] for i in order), *rest), tuple(values[i] for i in order), winner)


def _order(scores: Sequence[Score], values: Sequence[float]) -> list[int]:
    """Sort by value; among values that tie with the best one left, by k and then position."""
    keys, leader = [], None
    for position in sorted(range(len(values)), key=values.__getitem__):
        if leader is None or values[position] > leader + TIE:
            leader = values[position]
        keys.append((leader, scores[position].k, position))
    return [position for *_, position in sorted(keys)]

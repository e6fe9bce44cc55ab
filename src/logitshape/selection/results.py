"""What a search leaves behind. The report, the plots and the exports derive from these."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from logitshape.design.shape import Shape

DROPPED = "none"  # the candidate of no term at all


class Status(StrEnum):
    """How a candidate's fit ended, from best to worst."""

    OK = "ok"
    SEPARATED = "separated"
    NOT_CONVERGED = "not_converged"
    NOT_APPLICABLE = "not_applicable"
    SET_ASIDE = "set_aside"  # fitted, but with less of a lead than its guard asks
    SCREENED_OUT = "screened_out"  # one step of its fit showed that it cannot win
    NOT_EXAMINED = "not_examined"  # said of the column

    @property
    def reported(self) -> str:
        """The word in ``report_``, where the note gives the reason for a skip."""
        return self.value if self.value in ("ok", "separated", "not_converged") else "skipped"


class Score(NamedTuple):
    """One candidate's fit, summed over the classes. Candidates of one `model` fit alike."""

    transform: str
    status: Status
    note: str = ""
    formula: str = ""
    model: str = ""
    n: float = math.nan
    k: int = 0
    rss: float = math.nan
    log_likelihood: float = math.nan

    @property
    def can_win(self) -> bool:
        """Whether the scores are those of the best fit, or of its limit."""
        return self.status is Status.OK or self.status is Status.SEPARATED

    @property
    def was_compared(self) -> bool:
        """Whether it took part in the choice, ranked or not."""
        return self.can_win or self.status in (Status.SET_ASIDE, Status.SCREENED_OUT)

    @property
    def aic_rss(self) -> float:
        """``n ln(RSS / n) + 2k``."""
        share = self.rss / self.n
        return self.n * math.log(share) + 2 * self.k if share else -math.inf

    @property
    def aic_loglik(self) -> float:
        """``-2LL + 2k``."""
        return -2 * self.log_likelihood + 2 * self.k

    @property
    def bic(self) -> float:
        """``-2LL + k ln n``."""
        return -2 * self.log_likelihood + self.k * math.log(self.n)


@dataclass(frozen=True)
class Selection:
    """One feature's candidates, best first, and the winner's `shape`.

    `values` are the criterion's, for the leading scores that can win. A feature with no shape
    passes through. One that was not examined has a single score that says why. `chosen`
    names the winner, which is `fixed` if the user named it.
    """

    feature: str
    scores: tuple[Score, ...]
    values: tuple[float, ...] = ()
    shape: Shape | None = None
    n_missing: float = math.nan
    n_outliers: float = math.nan
    chosen: str | None = None
    fixed: bool = False

    def __post_init__(self) -> None:
        if self.shape:
            object.__setattr__(self, "chosen", self.shape.form.name)

    @property
    def examined(self) -> bool:
        """Whether forms were fitted to it."""
        return not math.isnan(self.n_missing)

    @property
    def dropped(self) -> bool:
        """Whether no term at all did best."""
        return self.shape is None and self.chosen == DROPPED

    @classmethod
    def passed_over(cls, feature: str, reason: str) -> "Selection":
        """Describe a feature that was not examined."""
        return cls(feature, (Score("identity", Status.NOT_EXAMINED, f"not examined: {reason}"),))

    @property
    def winner(self) -> Score | None:
        """The score of the chosen candidate."""
        return next((score for score in self.scores if score.transform == self.chosen), None)

    def having(self, status: Status) -> list[Score]:
        """Give the scores with one status."""
        return [score for score in self.scores if score.status is status]

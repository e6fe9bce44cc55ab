"""The report as a table, and the warning about winners that need a second look."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from logitshape.errors import FitWarning, listing, warn
from logitshape.selection.criteria import NEAR_TIE, Criterion
from logitshape.selection.results import Selection, Status

_COLUMNS = {
    "feature": object,
    "transform": object,
    "selected": bool,
    "rank": int,
    "delta": float,
    "aic_rss": float,
    "rss": float,
    "n": float,
    "k": int,
    "log_likelihood": float,
    "aic_loglik": float,
    "bic": float,
    "status": object,
    "note": object,
    "formula": object,
    "gain": float,
    "beats_linear": bool,
    "near_tie": bool,
    "n_missing": float,
    "n_outliers": float,
}


def report_table(selections: Sequence[Selection], criterion: Criterion) -> pd.DataFrame:
    """Give one row per feature and candidate."""
    rows = [row for selection in selections for row in _rows(selection, criterion)]
    columns = {}
    for (name, dtype), entries in zip(_COLUMNS.items(), zip(*rows, strict=True), strict=True):
        values: NDArray[Any] = np.array(entries, dtype=dtype)
        columns[name] = pd.arrays.IntegerArray(values, values == 0) if dtype is int else values
    return pd.DataFrame(columns, copy=False)


def _rows(selection: Selection, criterion: Criterion) -> Iterator[tuple[object, ...]]:
    winner, ranked = selection.winner, list(zip(selection.scores, selection.values, strict=False))
    value_of = {score.transform: value for score, value in ranked}
    best, linear = min(selection.values, default=math.nan), value_of.get("identity", math.nan)
    close = set()
    if winner is not None:
        chosen = value_of[winner.transform]
        aside = [(s, criterion.measure(s)) for s in selection.having(Status.SET_ASIDE)]
        close = {
            score.model for score, value in ranked + aside if abs(_minus(value, chosen)) < NEAR_TIE
        }
    for position, score in enumerate(selection.scores, 1):
        value = value_of.get(score.transform, math.nan)
        gain = _minus(linear, value)
        yield (
            selection.feature,
            score.transform,
            score is winner,
            position if position <= len(ranked) else 0,
            _minus(value, best) if position > 1 or not ranked else 0.0,
            score.aic_rss,
            score.rss,
            score.n,
            score.k,
            score.log_likelihood,
            score.aic_loglik,
            score.bic,
            score.status.reported,
            score.note,
            score.formula,
            gain,
            gain > criterion.clear_gain,
            len(close) > 1 and score.model in close,
            selection.n_missing,
            selection.n_outliers,
        )


def _minus(first: float, second: float) -> float:
    # Two completely separated candidates both score minus infinity, and tie.
    return 0.0 if first == second else first - second


def warn_about_winners(selections: Sequence[Selection], remarks: Sequence[str] = ()) -> None:
    """Warn once: about separated winners, columns with no winner, and any `remarks`."""
    separated, without = [], []
    for selection in selections:
        winner = selection.winner
        if winner is not None and winner.status is Status.SEPARATED:
            separated.append(selection.feature)
        elif winner is None and selection.examined:
            without.append(selection.feature)
    sentences = []
    if separated:
        sentences.append(
            f"The winning form of {listing(separated)} separates the classes, so its coefficients "
            "are infinite and it is scored at their limit. Check for a leak of the outcome."
        )
    if without:
        sentences.append(
            f"No candidate could be fitted for {listing(without)}, which will pass through "
            "unchanged; the notes in report_ say why."
        )
    if sentences or remarks:
        warn(" ".join([*sentences, *remarks]), FitWarning)

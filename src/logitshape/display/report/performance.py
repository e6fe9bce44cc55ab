"""The report's figures of performance, with development and test rows kept apart."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from logitshape.credit.card import Scorecard
from logitshape.credit.monitoring import stability
from logitshape.data.table import read_table
from logitshape.display.report import pictures, wording
from logitshape.display.report.pictures import Picture
from logitshape.errors import InputError, ParameterError, counted
from logitshape.fitted import setting
from logitshape.inspection.performance.evaluation import predictions_of
from logitshape.metrics.calibration import HosmerLemeshow
from logitshape.metrics.gains import gains
from logitshape.metrics.intervals import score_table
from logitshape.metrics.layout import Section, count_text, fixed, level_text, percent
from logitshape.metrics.predictions import Predictions

_SCORES = {
    "auc": "AUC (C statistic)",
    "gini": "Gini",
    "ks": "Kolmogorov-Smirnov",
    "log_loss": "Log-loss",
    "brier": "Brier score",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "observed_over_expected": "Observed over expected",
}
_TEST = "Test rows"
_SHIFTS = {0.25: "large", 0.1: "moderate", 0.0: "small"}  # the least PSI of each, by convention


class Given(NamedTuple):
    """Rows as the user passed them."""

    X: Any
    y: Any
    sample_weight: Any = None

    @classmethod
    def of_test(cls, test: Any) -> "Given":
        """Read the argument ``test``."""
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise ParameterError(
                "test must be (X_new, y_new) or (X_new, y_new, sample_weight); got "
                f"{counted(len(test), 'item') if isinstance(test, tuple) else type(test).__name__}."
            )
        return cls(*test)


class Cohort(NamedTuple):
    """The figures of one set of rows."""

    name: str
    counts: str
    calibration: Picture
    gains: Section | None
    verdict: str = ""
    decision: Picture | None = None


class ResultsPart(NamedTuple):
    """The page's part on performance."""

    scores: Section
    cohorts: list[Cohort]
    stability: Section | None
    methods: str


def results_part(
    model: Any, own: Given, apparent: Predictions, test: Given | None, name: str
) -> ResultsPart:
    """Score the `own` rows, which go by `name` and give `apparent`, and then the `test` rows."""
    is_card, confidence = isinstance(model, Scorecard), setting(model, "confidence", 0.95)
    if test is None:
        cohorts = [_cohort(name, own, apparent, is_card)]
        return ResultsPart(_scores(name, apparent, None, confidence), cohorts, None, "")
    try:
        held_out = predictions_of(model, *test)
    except ValueError as error:
        raise InputError(f"The test rows cannot be scored. {error}") from error
    first, second = _cohort(name, own, apparent, is_card), _cohort(_TEST, test, held_out, is_card)
    second = second._replace(verdict=replace(HosmerLemeshow.of(held_out), external=True).verdict())
    if len(held_out.classes) == 2 and not is_card:
        second = second._replace(decision=pictures.decision(held_out))
    return ResultsPart(
        _scores(name, apparent, held_out, confidence),
        [first, second],
        _stability(model, own, test) if is_card else None,
        _test_methods(second.counts, held_out.sampling),
    )


def _scores(
    name: str, apparent: Predictions, held_out: Predictions | None, confidence: float
) -> Section:
    # On a model's own rows, an interval would only lend weight to a flattering figure.
    values = score_table(apparent, None, confidence)["value"]
    header, rows = ["Measure", name], [[_label(row), fixed(v)] for row, v in values.items()]
    if held_out is not None:
        header += [_TEST, f"Their {level_text(confidence)} interval"]
        tested = score_table(held_out, None, confidence).to_numpy()
        for row, (value, low, high) in zip(rows, tested, strict=True):
            row += [fixed(value), "-" if np.isnan(low) else f"{fixed(low)} to {fixed(high)}"]
    notes = [
        "Higher is better for the first three, and lower for the next two. A calibrated model has "
        "an intercept of 0, and a slope and a ratio of 1."
    ]
    if len(apparent.classes) > 2:
        notes.append("The first three are means over the classes, each against the rest.")
    return Section("", header, rows, notes)


def _label(row: str) -> str:
    score, _, label = row.partition("[")
    return _SCORES[score] + (f": {label[:-1]}" if label else "")


def _cohort(name: str, given: Given, predictions: Predictions, with_gains: bool) -> Cohort:
    used = len(predictions.codes)
    counts = wording.class_counts(
        predictions.classes, predictions.totals, used, predictions.sampling
    )
    if lost := read_table(given.X).n_rows - used:
        counts += f" Left out: {counted(lost, 'row')} with no outcome, weight or prediction."
    table = _gains(predictions) if with_gains else None
    return Cohort(name, counts, pictures.calibration(predictions, name), table)


def _test_methods(counts: str, sampling: bool) -> str:
    source = (
        "come from sandwich variances"
        if sampling
        else "take the rows as independent; that of the AUC is DeLong's"
    )
    return (
        f"The test rows were scored with no refit. They are {counts} Their intervals {source}. "
        "The calibration intercept and slope come from one logistic regression of the outcome on "
        "the predicted log-odds, and the smooth curve from a restricted cubic spline of them."
    )


def _gains(predictions: Predictions) -> Section:
    header = ["Band of risk", "Predicted", "Observed", "Rows", "Events", "Lift"]
    header += ["Rows so far", "Events so far", "KS"]
    count = (lambda n: f"{n:,.1f}") if predictions.sampling else count_text
    rows = [
        [
            f"{row.Index}: {percent(row.risk_low)} to {percent(row.risk_high)}",
            *map(percent, (row.predicted, row.rate)),
            *map(count, (row.rows, row.events)),
            fixed(row.lift, 2),
            *map(percent, (row.cumulative_share, row.cumulative_capture)),
            fixed(row.ks),
        ]
        for row in gains(predictions).itertuples()
    ]
    notes = ["Counts are weighted, and add up to the effective size."] * predictions.sampling
    return Section("", header, rows, notes)


def _stability(card: Scorecard, own: Given, test: Given) -> Section:
    weights = {"sample_weight": own.sample_weight, "sample_weight_new": test.sample_weight}
    rows = [
        [
            row.feature,
            fixed(row.psi),
            next((word for least, word in _SHIFTS.items() if row.psi >= least), "small"),
            f"{row.shift * card.scale.slope:+z.1f}",
        ]
        for row in stability(card, own.X, test.X, **weights).itertuples()
    ]
    note = (
        "The population stability index (PSI) compares the test rows with the development rows, in "
        "deciles or levels. By convention a shift is moderate from 0.1, and large from 0.25."
    )
    return Section("", ["Feature", "PSI", "Shift", "Change in mean points"], rows, [note])

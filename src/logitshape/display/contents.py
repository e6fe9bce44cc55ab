"""The parts of the report, as plain text, tables and pictures for the template to lay out."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from logitshape.display import canvas, pictures, wording
from logitshape.display.marginal import Study
from logitshape.display.pictures import Picture
from logitshape.display.plots.effects import obstacle
from logitshape.display.plots.ratios import ends_text
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.evaluation import predictions_of
from logitshape.inspection.odds import ratio_table
from logitshape.inspection.probe import Probe
from logitshape.metrics.layout import count_text, fixed, p_text, ratio_text
from logitshape.selection.criteria import Criterion
from logitshape.selector import TransformSelector

MAX_DRAWN = 30
_MAX_FOREST = 120
_CHECKS = {
    "vif": "Variance inflation",
    "correlation": "Correlation of a pair",
    "relevance": "Relevance (p-value)",
    "linearity": "Linearity of the logit (p-value)",
    "influence": "Influence (largest Cook's distance)",
    "numeric_scale": "Scale (distinct values)",
    "outcome_coding": "Outcome coding (classes)",
}


class Choice(NamedTuple):
    """One feature's chosen form. `candidates` are table rows, each with whether it was chosen."""

    name: str
    form: str
    gain: str
    evidence: str
    reasons: str
    formula: str
    candidates: list[tuple[bool, list[str]]]
    picture: Picture | None


class Forms(NamedTuple):
    """One selector's part of the page."""

    criterion: Criterion
    adjusted: bool
    changed: list[str]
    choices: list[Choice]
    passed_over: list[tuple[str, str]]
    picture: Picture | None


class Model(NamedTuple):
    """The model's part of the page."""

    level: str
    problems: list[str]
    other_rows: str
    ratios: list[list[str]]
    forest: Picture | None
    effects: list[Picture]
    n_undrawn: int
    calibration: Picture


class Check(NamedTuple):
    """One row of the assumption checks."""

    name: str
    feature: str
    value: str
    result: str
    advice: str


def forms_part(selector: TransformSelector, study: Study, observations: bool) -> Forms:
    """Describe what a selector chose."""
    state = study.state
    tables = dict(iter(selector.report_.groupby("feature", sort=False)))
    shaped = [j for j, selection in enumerate(state.selections) if selection.shape]
    winners = {j: tables[state.design.schema.names[j]].query("selected").iloc[0] for j in shaped}
    gains = pd.Series({j: winner["gain"] for j, winner in winners.items()}, dtype=float)
    drawn = sorted(gains.fillna(math.inf).nlargest(MAX_DRAWN).index)
    choices = []
    for j, winner in winners.items():
        rows, name = tables[winner["feature"]], winner["transform"]
        choices.append(
            Choice(
                winner["feature"],
                wording.form_words(name).removeprefix("the ").removeprefix("a "),
                "" if name == "identity" else _score(winner["gain"]),
                wording.evidence(rows, state.selections[j]),
                wording.reasons(rows, state.selections[j], state.criterion, selector.min_gain),
                "" if name == "identity" else winner["formula"],
                [(row.selected, _candidate(row, state.criterion)) for row in rows.itertuples()],
                pictures.feature(study, j, observations) if j in drawn else None,
            )
        )
    selections = [state.selections[j] for j in drawn]
    return Forms(
        state.criterion,
        bool(selector.adjust),
        [name for name, form in selector.selected_.items() if form != "identity"],
        choices,
        [(s.feature, s.scores[0].note) for s in state.selections if s.shape is None],
        pictures.scores(selections, state.criterion) if len(selections) > 1 else None,
    )


def _score(value: float) -> str:
    return fixed(value, 1).replace("inf", "∞")


def _candidate(row: Any, criterion: Criterion) -> list[str]:
    rank, size = ("-" if pd.isna(count) else str(count) for count in (row.rank, row.k))
    value = criterion.measure(row)
    note = row.note if row.status in ("ok", "separated") else f"not ranked: {row.note}"
    return [row.transform, rank, _score(value), _score(row.delta), size, note]


def model_part(model: Any, X: Any, y: Any, sample_weight: Any, observations: bool) -> Model:
    """Describe a fitted model on the rows given."""
    predictions = predictions_of(model, X, y, sample_weight)
    probe = Probe(model, X, sample_weight)
    table, state = ratio_table(probe), probe.state
    used = set(table["feature"])
    curves = [j for j, one in enumerate(probe.features) if one.name in used and not obstacle(one)]
    total = len(predictions.codes) if predictions.weights is None else predictions.weights.sum()
    other_rows, fitted_on = "", state.sample.totals.sum()
    if not math.isclose(total, fitted_on):
        other_rows = (
            f"The model was fitted on {count_text(fitted_on)} observations, and its summary "
            f"describes those. The plots, quartiles and checks use {count_text(total)}."
        )
    return Model(
        f"{100 * state.confidence:g}%",
        state.problems(),
        other_rows,
        [_ratio(row, state) for row in table.itertuples()],
        pictures.forest(table, probe) if 0 < len(table) <= _MAX_FOREST else None,
        pictures.effect_rows(probe, curves[:MAX_DRAWN], observations),
        max(0, len(curves) - MAX_DRAWN),
        pictures.calibration(predictions),
    )


def _ratio(row: Any, state: FittedModel) -> list[str]:
    ends = ends_text(row.high, row.low, width=200)
    outcome = f"{row.outcome} against {state.classes[0]}"
    return [row.feature, *ends, outcome, ratio_text(row.odds_ratio, row.ci_low, row.ci_high)]


def checks_part(findings: pd.DataFrame, observations: bool) -> Iterator[Check]:
    """Word the table of `check_assumptions`."""
    for row in findings.itertuples():
        result = "to consider" if pd.isna(row.passed) else "passed" if row.passed else "failed"
        advice = row.advice
        if result == "failed" and row.check == "influence" and not observations:
            advice = "The estimates hinge on a few rows."
        value = "" if math.isnan(row.value) else canvas.number(row.value).replace("inf", "∞")
        if value and row.check in ("relevance", "linearity"):
            value = p_text(row.value)
        name = _CHECKS.get(row.check, row.check.replace("_", " ").capitalize())
        yield Check(name, row.feature, value, result, advice)

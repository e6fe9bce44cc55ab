"""The report's assumption checks: those that bear on the model as it was fitted."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitshape.data.codes import read_special
from logitshape.data.table import read_table
from logitshape.data.training import read_outcome
from logitshape.design.learning import CodingRules
from logitshape.design.spec import DesignSpec
from logitshape.display.plots import canvas
from logitshape.display.report import wording
from logitshape.display.report.performance import Given
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inference.shapes import group_name, shape_report
from logitshape.inspection.assumptions.checklist import check_table
from logitshape.inspection.assumptions.findings import Finding
from logitshape.metrics.layout import p_text

_NAMES = {
    "vif": "Variance inflation",
    "correlation": "Correlation of a pair",
    "relevance": "Relevance (p-value)",
    "direction": "Adjusted against crude direction",
    "linearity": "Linearity of the logit (p-value)",
    "influence": "Influence (largest Cook's distance)",
    "numeric_scale": "Scale (distinct values)",
    "outcome_coding": "Outcome coding (classes)",
}
_OF_INDEPENDENCE = ["independence", "serial_correlation", "repeated_rows"]
_OF_ONE_EFFECT = ["vif", "correlation", "relevance", "direction"]
_CONSTANT = 1e-6  # a standard deviation of log-odds


class Check(NamedTuple):
    """One row of the table."""

    name: str
    feature: str
    value: str
    result: str
    advice: str


class ChecksPart(NamedTuple):
    """The table, a note on what it covers, and a caution for the top of the page."""

    rows: list[Check]
    scope: str
    caution: str


def checks_part(state: FittedModel, estimator: Any, given: Given, observations: bool) -> ChecksPart:
    """Run the checks, and word them."""
    notes = []
    if state.method is Method.SHAPES:
        findings = _of_shapes(state, given)
        notes.append(
            "A model of shrunken curves assumes no straight lines and cannot be separated, so only "
            "the overlap and the direction of its curves are checked."
        )
    else:
        findings = _of_terms(state, estimator, given)
        if state.method is not Method.MAXIMUM_LIKELIHOOD or state.robust:
            notes.append("The checks refit these terms with no penalty and no robust errors.")
        if paired := _interacting(state.design):
            of_paired = [not paired.isdisjoint(name.split(", ")) for name in findings["feature"]]
            findings = findings[~(findings["check"].isin(_OF_ONE_EFFECT) & np.array(of_paired))]
            notes.append(
                "A predictor overlaps with its interactions by design, and has no single effect, "
                "so those are not checked for collinearity, relevance or direction."
            )
    if state.n_clusters:
        findings = findings[~findings["check"].isin(_OF_INDEPENDENCE)]
        notes.append("The standard errors allow for clusters, so rows need not be independent.")
    turned = findings[(findings["check"] == "direction") & ~findings["passed"].fillna(True)]
    caution = (
        "With the other predictors held fixed, the effect runs against the crude one for "
        f"{wording.join(list(dict.fromkeys(turned['feature'])))}. See the assumption checks."
    )
    return ChecksPart(
        list(_rows(findings, observations)), " ".join(notes), caution * bool(len(turned))
    )


def _of_terms(state: FittedModel, estimator: Any, given: Given) -> pd.DataFrame:
    table = state.design.read(given.X)
    missing = "indicator" if estimator.missing == "indicator" else "drop"
    rules = CodingRules(missing, codes=read_special(estimator.special, table))
    source, weighting = state.design.source, state.sample.weighting
    findings = check_table(table, given.y, given.sample_weight, weighting, source, rules)
    # A model that drops incomplete rows has settled that question, and its methods count them.
    return findings[(findings["check"] != "missing_values") | (estimator.missing != "drop")]


def _interacting(design: DesignSpec) -> set[str]:
    """Name the interactions and their predictors, and all the terms of these."""
    columns = {j for feature in design.features if feature.columns[1:] for j in feature.columns}
    features = [feature for feature in design.features if columns & {*feature.columns}]
    return {name for f in features for name in (f.name, *(design.terms[j] for j in f.terms))}


def _of_shapes(state: FittedModel, given: Given) -> pd.DataFrame:
    """Check each event's curves as if they were the columns of a linear model."""
    table, design = state.design.read(given.X), state.design
    outcome = read_outcome(given.y, given.sample_weight, state.sample.weighting, beside=table)
    codes, parts = outcome.labels.recode(state.classes), list(state.equation.parts(design, table))
    # A refit would take any faint curve for real, as these rows shaped it.
    moving = set(shape_report(state).query("direction != 'flat'")["feature"]) & {
        *design.schema.names
    }
    found = [pd.DataFrame(columns=Finding._fields).astype({"passed": "boolean"})]
    for code, event in enumerate(state.classes[1:], 1):
        rows = np.isin(codes, (0, code))
        curves = pd.DataFrame(
            {group_name(state, i): p[code - 1, rows] for i, p in enumerate(parts)}
        )
        curves = curves.loc[:, curves.std() > _CONSTANT]
        if curves.size and np.ptp(codes[rows]):
            y = pd.Categorical.from_codes(codes[rows] // code, [state.classes[0], event])
            weights = outcome.given_at(rows)
            findings = check_table(read_table(curves), y, weights, state.sample.weighting)
            names = {"vif": design.schema.names, "direction": moving}
            found += [
                findings[(findings["check"] == c) & findings["feature"].isin(n)]
                for c, n in names.items()
            ]
    return pd.concat(found[1:] or found)


def _rows(findings: pd.DataFrame, observations: bool) -> Iterator[Check]:
    for row in findings.itertuples():
        result = "to consider" if pd.isna(row.passed) else "passed" if row.passed else "failed"
        advice = row.advice
        if result == "failed" and row.check == "influence" and not observations:
            advice = "The estimates hinge on a few rows."
        value = "" if math.isnan(row.value) else canvas.number(row.value).replace("inf", "∞")
        if value and row.check in ("relevance", "linearity"):
            value = p_text(row.value)
        name = _NAMES.get(row.check, row.check.replace("_", " ").capitalize())
        yield Check(name, row.feature, value, result, advice)

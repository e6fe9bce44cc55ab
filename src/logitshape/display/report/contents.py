"""The parts of the report, as plain text, tables and pictures for the template to lay out."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitshape.display.equation import equation
from logitshape.display.plots.effects import obstacle
from logitshape.display.plots.ratios import ends_text
from logitshape.display.plots.study import Study
from logitshape.display.report import pictures, wording
from logitshape.display.report.pictures import Picture
from logitshape.errors import ExportError, LogitshapeError
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.shapes import group_name
from logitshape.inference.summary import Summary
from logitshape.inspection.effects.anova import anova
from logitshape.inspection.effects.odds import ratio_table
from logitshape.inspection.effects.probe import Probe
from logitshape.metrics.layout import Section, fixed, level_text, p_text, ratio_text
from logitshape.selection.criteria import Criterion
from logitshape.selection.report import report_table
from logitshape.selector import TransformSelector

MAX_DRAWN = 30
_MAX_FOREST = 120
_TESTS = {"overall": "Overall", "nonlinear": "Nonlinear", "interaction": "Interaction"}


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


class FormsPart(NamedTuple):
    """One selector's part of the page."""

    criterion: Criterion
    adjusted: bool
    searched: bool
    changed: list[str]
    choices: list[Choice]
    dropped: list[str]
    passed_over: list[tuple[str, str]]
    picture: Picture | None


class ModelPart(NamedTuple):
    """The model's part of the page."""

    level: str
    ratios: list[list[str]]
    forest: Picture | None
    shaped: bool
    effects: list[Picture]
    n_undrawn: int
    summary: str
    equation: str


def forms_part(selector: TransformSelector, study: Study, observations: bool) -> FormsPart:
    """Describe what a selector chose."""
    state = study.state
    tables = dict(
        iter(report_table(state.selections, state.criterion).groupby("feature", sort=False))
    )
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
    selections = [state.selections[j] for j in drawn if not state.selections[j].fixed]
    return FormsPart(
        state.criterion,
        bool(selector.adjust),
        bool(selector.drop or wording.searched(state)),
        [s.feature for s in state.selections if s.shape and s.shape.form.name != "identity"],
        choices,
        [s.feature for s in state.selections if s.dropped],
        [
            (s.feature, s.scores[0].note or "kept, as it beats no term at all")
            for s in state.selections
            if s.shape is None and not s.dropped
        ],
        pictures.scores(selections, state.criterion) if len(selections) > 1 else None,
    )


def _score(value: float) -> str:
    return fixed(value, 1).replace("inf", "∞")


def _candidate(row: Any, criterion: Criterion) -> list[str]:
    rank, size = ("-" if pd.isna(count) else str(count) for count in (row.rank, row.k))
    value = criterion.measure(row)
    note = row.note if row.status in ("ok", "separated") else f"not ranked: {row.note}"
    return [row.transform, rank, _score(value), _score(row.delta), size, note]


def model_part(model: Any, X: Any, sample_weight: Any, observations: bool) -> ModelPart:
    """Describe a fitted model on the rows given."""
    probe = Probe(model, X, sample_weight)
    table, state = ratio_table(probe), probe.state
    if state.importance is None:
        used = set(table["feature"])
        curves = [
            j for j, one in enumerate(probe.features) if one.name in used and not obstacle(one)
        ]
        drawn = pictures.effect_rows(probe, curves[:MAX_DRAWN], observations)
    else:
        curves = np.argsort(-state.importance, kind="stable").tolist()
        drawn = [pictures.shape_grid(model, [group_name(state, i) for i in curves[:MAX_DRAWN]])]
    try:
        written = equation(model).text
    except ExportError:  # a step of another library has no formula
        written = ""
    return ModelPart(
        level_text(state.confidence),
        [_ratio(row, state) for row in table.itertuples()],
        pictures.forest(table, probe) if 0 < len(table) <= _MAX_FOREST else None,
        state.importance is not None,
        drawn,
        max(0, len(curves) - MAX_DRAWN),
        Summary(state).to_html(),
        written,
    )


def _ratio(row: Any, state: FittedModel) -> list[str]:
    ends = ends_text(row.high, row.low, width=200)
    outcome = f"{row.outcome} against {state.classes[0]}"
    ratio = ratio_text(row.odds_ratio, row.ci_low, row.ci_high)
    remarks = (f"at {row.held}" * bool(row.held), row.note * (row.note != ratio))
    return [row.feature, *ends, outcome, ratio, "; ".join(filter(None, remarks))]


def tests_part(model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Section:
    """Word the table of `anova`, or say why there is none."""
    try:
        table = anova(model, X, y, sample_weight=sample_weight, groups=groups)
    except LogitshapeError as error:
        return Section("", notes=[f"Not available. {error}"])
    kinds = [kind for kind in _TESTS if (table["test"] == kind).any()]
    rows = []
    for feature, tests in table.groupby("feature", sort=False):
        cells = {
            t.test: [f"{fixed(t.statistic, 1)} ({round(t.df, 1):g})", p_text(t.p_value)]
            for t in tests.itertuples()
        }
        rows.append([feature, *(cell for kind in kinds for cell in cells.get(kind, ["", ""]))])
    return Section(
        "", ["Feature", *(h for k in kinds for h in (f"{_TESTS[k]}: chi-square (df)", "p"))], rows
    )

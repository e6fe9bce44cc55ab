"""The assumptions of logistic regression, checked in one table."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from logitshape.data.coding import Coding, read_predictor
from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome, read_training
from logitshape.errors import InputError
from logitshape.evaluation.fitting import read_cases
from logitshape.inspection import design_checks
from logitshape.inspection.findings import Finding, Parts
from logitshape.inspection.fit_checks import FitChecks
from logitshape.inspection.pipeline import selector_state
from logitshape.selector import SelectorState, TransformSelector

_BY_DESIGN = Finding(
    "independence",
    "",
    np.nan,
    None,
    "Only the study design settles this. Rows must not be repeated measures, matched pairs or "
    "members of the same cluster.",
)


def check_assumptions(
    X: Any, y: Any, *, selector: TransformSelector | None = None, sample_weight: Any = None
) -> pd.DataFrame:
    """Check the assumptions of the model that has every column of `X` as a linear term.

    Rows with gaps, and columns that the model would refuse, are reported and left out.

    Parameters
    ----------
    X : table of shape (rows, columns)
    y : array-like of shape (rows,)
    selector : TransformSelector, optional
        Fitted. Check the forms that it gives the columns of `X` instead. The terms that come from
        one column are judged together, as those of a spline overlap by design.
    sample_weight : array-like of shape (rows,), optional
        Frequencies. They do not count as repeated rows, and leave serial correlation open.

    Returns
    -------
    DataFrame
        Columns ``check``, ``feature``, ``value``, ``passed`` and ``advice``. ``passed`` is missing
        where the data cannot settle the question.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> checks = check_assumptions(X[["mean radius", "mean area", "mean texture"]], y)
    >>> checks.loc[(checks["check"] == "vif") & ~checks["passed"], "feature"].tolist()
    ['mean radius', 'mean area']
    """
    if selector is None:
        return check_table(read_table(X), y, sample_weight)
    state = selector_state(selector)
    table = read_table(selector.transform(X))
    table.names = state.output.flat_names
    return check_table(table, y, sample_weight, state)


def check_table(
    table: Table, y: Any, sample_weight: Any, state: SelectorState | None = None
) -> pd.DataFrame:
    """Give the result of `check_assumptions` for a table, which may be the output of `state`."""
    outcome, sources = read_training(table.native, y, sample_weight)[1], {}
    if state is not None:
        pairs = zip(state.schema.names, state.output.names, strict=True)
        features = [feature for feature, names in pairs for _ in names]
        sources = dict(zip(table.names, features, strict=True))
    table, refused = _usable(table, outcome)
    cases = read_cases(table, outcome, None, drop=True)
    model, coding = FitChecks(cases), cases.coding
    parts = _parts(coding, sources)
    firsts = (cases.terms[part.start] for part in coding.slices)
    findings = [
        *design_checks.outcome_coding(cases),
        *refused,
        *map(design_checks.numeric_scale, coding.predictors, firsts),
        *design_checks.sample_size(cases, model.n_terms),
        *design_checks.multicollinearity(cases, parts),
        *model.relevance(parts),
        design_checks.repeated_rows(cases, parts),
        model.serial_correlation(),
        _BY_DESIGN,
        *model.linearity(parts),
        model.separation(),
        model.influence(),
    ]
    return pd.DataFrame(findings).astype({"value": float, "passed": "boolean"})


def _parts(coding: Coding, sources: Mapping[str, str]) -> Parts:
    """Join the terms of the columns that have one source, under its name."""
    named = zip((predictor.name for predictor in coding.predictors), coding.slices, strict=True)
    parts = []
    for source, group in groupby(named, lambda pair: sources.get(pair[0], pair[0])):
        names, slices = zip(*group, strict=True)
        parts.append((source if names[1:] else names[0], slice(slices[0].start, slices[-1].stop)))
    return parts


def _usable(table: Table, outcome: Outcome) -> tuple[Table, list[Finding]]:
    """Set aside the columns that cannot be predictors, each with the model's complaint."""
    kept, refused = {}, []
    for j, name in enumerate(table.names):
        try:
            read_predictor(table, j, outcome.rows)
            kept[name] = j
        except InputError as error:
            refused.append(Finding("numeric_scale", name, np.nan, False, str(error)))
    if not kept:
        raise InputError(f"No column of X can be a predictor. {refused[0].advice}")
    if refused:
        table = read_table(table.assemble(kept))
        table.names = list(kept)
    return table, refused

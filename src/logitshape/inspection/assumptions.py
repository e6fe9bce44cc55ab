"""The assumptions of logistic regression, checked in one table."""

from typing import Any

import numpy as np
import pandas as pd

from logitshape.data.coding import read_predictor
from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome, read_training
from logitshape.errors import InputError
from logitshape.evaluation.fitting import read_cases
from logitshape.inspection import design_checks
from logitshape.inspection.findings import Finding
from logitshape.inspection.fit_checks import FitChecks

_BY_DESIGN = Finding(
    "independence",
    "",
    np.nan,
    None,
    "Only the study design settles this. Rows must not be repeated measures, matched pairs or "
    "members of the same cluster.",
)


def check_assumptions(X: Any, y: Any, *, sample_weight: Any = None) -> pd.DataFrame:
    """Check the assumptions of the model that has every column of `X` as a linear term.

    Rows with gaps, and columns that the model would refuse, are reported and left out.

    Parameters
    ----------
    X : table of shape (rows, columns)
        To check chosen forms, pass the transformed table.
    y : array-like of shape (rows,)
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
    return check_table(read_table(X), y, sample_weight)


def check_table(table: Table, y: Any, sample_weight: Any) -> pd.DataFrame:
    """Give the result of `check_assumptions`, under the table's own names."""
    outcome = read_training(table.native, y, sample_weight)[1]
    table, refused = _usable(table, outcome)
    cases = read_cases(table, outcome, None, drop=True)
    model, coding = FitChecks(cases), cases.coding
    firsts = (cases.terms[part.start] for part in coding.slices)
    findings = [
        *design_checks.outcome_coding(cases),
        *refused,
        *map(design_checks.numeric_scale, coding.predictors, firsts),
        *design_checks.sample_size(cases, model.n_terms),
        *design_checks.multicollinearity(cases),
        *model.relevance(),
        design_checks.repeated_rows(cases),
        model.serial_correlation(),
        _BY_DESIGN,
        *model.linearity(),
        model.separation(),
        model.influence(),
    ]
    return pd.DataFrame(findings).astype({"value": float, "passed": "boolean"})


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

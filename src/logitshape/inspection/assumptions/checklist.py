"""The assumptions of logistic regression, checked in one table."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome, read_training
from logitshape.design.groups import Shaped
from logitshape.design.learning import CodingRules, learn_group
from logitshape.design.spec import DesignSpec, FeatureTerms
from logitshape.errors import InputError
from logitshape.fitted import fitted_selector
from logitshape.inference.cases import read_cases
from logitshape.inspection.assumptions import design_checks
from logitshape.inspection.assumptions.findings import Finding
from logitshape.inspection.assumptions.fit_checks import FitChecks
from logitshape.selector import TransformSelector

_BY_DESIGN = Finding(
    "independence",
    "",
    np.nan,
    None,
    "Only the study design settles this. Rows must not be repeated measures, matched pairs or "
    "members of the same cluster.",
)


def check_assumptions(
    X: Any,
    y: Any,
    *,
    selector: TransformSelector | None = None,
    sample_weight: Any = None,
    weighting: str = "auto",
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
        As for `LogisticModel`. They are no repeated rows, and leave serial correlation open.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        As for `LogisticModel`; "auto" follows the `selector`, if there is one. Tests and ratios
        count sampling weights as their effective size.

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
        return check_table(read_table(X), y, sample_weight, weighting)
    design = fitted_selector(selector).design
    table = read_table(design.transform(X))
    table.names = design.terms
    weighting = selector.weighting if weighting == "auto" else weighting
    return check_table(table, y, sample_weight, weighting, design)


def check_table(
    table: Table,
    y: Any,
    sample_weight: Any,
    weighting: str,
    source: Any = None,
    rules: CodingRules | None = None,
) -> pd.DataFrame:
    """Give the result of `check_assumptions` for a table, which may be the output of `source`."""
    outcome = read_training(table.native, y, sample_weight, weighting)[1]
    table, kept, refused = _usable(table, outcome)
    cases = read_cases(table, outcome, None, rules or CodingRules("drop"))
    parts = _parts(cases.design, source, kept)
    model = FitChecks(cases, parts)
    findings = [
        *design_checks.outcome_coding(cases),
        *refused,
        *design_checks.numeric_scale(cases),
        *design_checks.sample_size(cases, model.n_terms),
        *design_checks.multicollinearity(cases, parts),
        *model.relevance(),
        *model.direction(),
        design_checks.repeated_rows(cases, parts),
        model.serial_correlation(),
        _BY_DESIGN,
        *model.linearity(_searched(source)),
        model.separation(),
        model.influence(),
    ]
    return pd.DataFrame(findings).astype({"value": float, "passed": "boolean"})


def _searched(source: Any) -> set[str]:
    """Name the columns that a selector has shaped, and their terms."""
    if not isinstance(source, DesignSpec):
        return set()
    shaped = zip(source.groups, source.group_terms, strict=True)
    pairs = [(group.column, terms) for group, terms in shaped if isinstance(group, Shaped)]
    return {name for j, terms in pairs for name in (source.schema.names[j], *terms)}


def _parts(design: DesignSpec, source: Any, kept: list[int]) -> list[FeatureTerms]:
    """Join the terms of the columns that have one source, under its name."""
    if not isinstance(source, DesignSpec):
        return design.features
    owners = {term: feature for feature in source.features for term in feature.terms}
    parts = []
    for owner, run in groupby(design.features, lambda column: owners[kept[column.columns[0]]]):
        first, *rest = run
        terms = [term for column in (first, *rest) for term in column.terms]
        parts.append(FeatureTerms(owner.name if rest else first.name, owner.columns, terms))
    return parts


def _usable(table: Table, outcome: Outcome) -> tuple[Table, list[int], list[Finding]]:
    """Set aside the columns that cannot be predictors, each with the model's complaint."""
    kept, refused = {}, []
    for j, name in enumerate(table.names):
        try:
            learn_group(table, j, outcome, CodingRules())
            kept[name] = j
        except InputError as error:
            refused.append(Finding("numeric_scale", name, np.nan, False, str(error)))
    if not kept:
        raise InputError(f"No column of X can be a predictor. {refused[0].advice}")
    if refused:
        table = read_table(table.assemble(kept))
        table.names = list(kept)
    return table, list(kept.values()), refused

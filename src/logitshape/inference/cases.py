"""From a table and an outcome to the rows of a fit, and the problem that they pose."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.codes import looks_like_code, warn_about_codes
from logitshape.data.table import Table
from logitshape.data.training import Outcome, read_beside
from logitshape.design.learning import CodingRules, learn_design
from logitshape.design.spec import DesignSpec, describe_gaps, incomplete_rows
from logitshape.errors import InputError, counted
from logitshape.inference.fitted_model import Sample
from logitshape.metrics.predictions import reference_first, sorted_classes
from logitshape.solver.problem import Problem

MAX_COEFFICIENTS = 5000  # their Hessian takes 200 MB


@dataclass(frozen=True)
class Cases:
    """The rows of a fit, and their problem with no penalty."""

    design: DesignSpec
    sample: Sample
    outcome: Outcome
    problem: Problem


def read_cases(table: Table, outcome: Outcome, reference: Hashable, rules: CodingRules) -> Cases:
    """Code the rows that count. `rules` say what becomes of those with gaps."""
    n_incomplete = 0
    if rules.missing == "drop" and (gaps := incomplete_rows(table)[outcome.rows]).any():
        n_incomplete, every = int(gaps.sum()), outcome.rows
        outcome = outcome.restrict(np.arange(table.n_rows)[every][~gaps])
        if len(outcome.classes) < 2:
            raise InputError(
                f"{describe_gaps(table, every)} The complete rows hold fewer than two classes of "
                "y. Leave out the emptiest columns, or pass missing='indicator'."
            )
    design = learn_design(table, outcome, rules)
    _require_room(design, len(outcome.classes) - 1)
    terms, weights = design.matrix(table, outcome.rows), outcome.row_weights()
    means = terms @ (weights / weights.sum())
    if np.isnan(means).any():
        raise InputError(
            f"{describe_gaps(table, outcome.rows)} Pass missing='indicator' to the model to keep "
            "those rows, or missing='drop' to fit the complete ones."
        )
    classes = reference_first(outcome.classes, reference)
    codes = outcome.labels.recode(classes)[outcome.rows]
    sample = describe_sample(outcome, classes, means, n_incomplete)
    return Cases(design, sample, outcome, Problem(terms, codes, weights, len(classes)))


def describe_sample(
    outcome: Outcome, classes: tuple[Hashable, ...], means: Floats, n_incomplete: int = 0
) -> Sample:
    """Sum up the rows of a fit, whose `classes` start with the reference."""
    order, weights = sorted_classes(classes), outcome.row_weights()
    codes = outcome.labels.recode(order)[outcome.rows]
    digest = hashlib.sha256(codes.astype(np.int8).tobytes())
    if outcome.weights is not None and (weights != 1).any():
        digest.update(weights.astype("<f8").tobytes())
    totals = np.bincount(codes, weights).astype(float)[[order.index(label) for label in classes]]
    counts = (len(codes), n_incomplete, outcome.n_unlabelled)
    weighting = (outcome.weighting.setting, outcome.weighting.sampling)
    return Sample(outcome.name, classes, totals, *counts, digest.hexdigest(), means, *weighting)


def read_clusters(groups: Any, table: Table, outcome: Outcome) -> Ints:
    """Number the clusters of the rows that count."""
    labels = read_beside(groups, "groups", table).labels(0).at(outcome.rows)
    if (gaps := labels.codes < 0).any():
        raise InputError(f"groups is missing in {counted(int(gaps.sum()), 'row')}; fill them in.")
    if len(labels.levels) < 2:
        raise InputError("groups holds one cluster, and clustered errors need many.")
    return labels.codes.astype(np.intp)


def warn_about_coded_terms(cases: Cases) -> None:
    """Warn about the linear terms that seem to hold a code, such as -999."""
    terms = cases.problem.terms
    lows, highs = terms.min(axis=1).tolist(), terms.max(axis=1).tolist()
    for j, name in enumerate(cases.design.terms):
        if looks_like_code(lows[j]) or looks_like_code(highs[j]):
            warn_about_codes(name, terms[j], cases.problem.weights)


def _require_room(design: DesignSpec, n_events: int) -> None:
    if (size := n_events * (1 + len(design.terms))) > MAX_COEFFICIENTS:
        largest = max(design.features, key=lambda feature: len(feature.terms))
        raise InputError(
            f"The model would have {size:,} coefficients ({1 + len(design.terms):,} for each of "
            f"{n_events} events), and the limit is {MAX_COEFFICIENTS:,}. Merge rare classes or "
            f"levels, or leave out columns; {largest.name!r} has {len(largest.terms)}."
        )

"""From a table and an outcome to the rows of a fit, and the problem that they pose."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.classes import reference_first, sorted_classes
from logitshape.data.codes import looks_like_code, warn_about_codes
from logitshape.data.labels import Labels
from logitshape.data.parts import Whole
from logitshape.data.table import Table
from logitshape.data.training import Outcome, read_beside
from logitshape.design.learning import CodingRules, learn_design
from logitshape.design.spec import DesignSpec, describe_gaps, incomplete_rows
from logitshape.errors import InputError, counted
from logitshape.inference.fitted_model import Sample
from logitshape.solver.problem import Problem

MAX_COEFFICIENTS = 5000  # their Hessian takes 200 MB
TOO_FEW_COMPLETE = (
    "The complete rows hold fewer than two classes of y. Leave out the emptiest columns, or pass "
    "missing='indicator'."
)


class CodedRows(NamedTuple):
    """Some rows of a fit. Their `clusters` are read only in the one pass that needs them."""

    problem: Problem
    weighted: bool
    clusters: Callable[[], Labels] | None


@dataclass(frozen=True)
class Cases:
    """The rows of a fit, their problem with no penalty, and their clusters if there are any."""

    design: DesignSpec
    sample: Sample
    outcome: Outcome
    problem: Problem
    clusters: Callable[[], Labels] | None = None

    @property
    def coded(self) -> Whole[CodedRows]:
        """The rows as one part."""
        return Whole(CodedRows(self.problem, self.outcome.weights is not None, self.clusters))

    def warn_about_coded_terms(self) -> None:
        """Warn about the linear terms that seem to hold a code, such as -999."""
        terms = self.problem.terms
        for j in terms_ending_in_codes(terms.min(axis=1), terms.max(axis=1)):
            warn_about_codes(self.design.terms[j], terms[j], self.problem.weights)


def read_cases(table: Table, outcome: Outcome, reference: Hashable, rules: CodingRules) -> Cases:
    """Code the rows that count. `rules` say what becomes of those with gaps."""
    every, n_incomplete = outcome.rows, 0
    if rules.missing == "drop":
        outcome, n_incomplete = complete_cases(table, outcome)
        if len(outcome.classes) < 2:
            raise InputError(f"{describe_gaps(table, every)} {TOO_FEW_COMPLETE}")
    design = learn_design(table, outcome, rules)
    require_room(design, len(outcome.classes) - 1)
    terms, weights = design.matrix(table, outcome.rows), outcome.row_weights()
    means = terms @ (weights / weights.sum())
    refuse_gaps(means, table, outcome)
    classes = reference_first(outcome.classes, reference)
    codes = outcome.labels.recode(classes)[outcome.rows]
    sample = describe_sample(outcome, classes, means, n_incomplete)
    return Cases(design, sample, outcome, Problem(terms, codes, weights, len(classes)))


def complete_cases(table: Table, outcome: Outcome) -> tuple[Outcome, int]:
    """Leave out the rows with a gap, and count them."""
    if not (gaps := incomplete_rows(table)[outcome.rows]).any():
        return outcome, 0
    return outcome.restrict(outcome.positions[~gaps]), int(gaps.sum())


def refuse_gaps(coded: Floats, table: Table, outcome: Outcome) -> None:
    """Refuse a table whose terms, or their sums, have come out with gaps."""
    if np.isnan(coded).any():
        raise InputError(
            f"{describe_gaps(table, outcome.rows)} Pass missing='indicator' to the model to keep "
            "those rows, or missing='drop' to fit the complete ones."
        )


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


def cluster_labels(groups: Any, table: Table, outcome: Outcome) -> Labels:
    """Read the clusters of the rows that count."""
    labels = read_beside(groups, "groups", table).labels(0).at(outcome.rows)
    if (gaps := labels.codes < 0).any():
        raise InputError(f"groups is missing in {counted(int(gaps.sum()), 'row')}; fill them in.")
    return labels


def require_clusters(count: int) -> None:
    """Refuse a single cluster."""
    if count == 1:
        raise InputError("groups holds one cluster, and clustered errors need many.")


def read_clusters(groups: Any, table: Table, outcome: Outcome) -> Ints:
    """Number the clusters of the rows that count."""
    labels = cluster_labels(groups, table, outcome)
    require_clusters(len(labels.levels))
    return labels.codes.astype(np.intp)


def terms_ending_in_codes(low: Floats, high: Floats) -> list[int]:
    """Find the terms whose smallest or largest value looks like a code."""
    ends = enumerate(zip(low.tolist(), high.tolist(), strict=True))
    return [j for j, (first, last) in ends if looks_like_code(first) or looks_like_code(last)]


def require_room(design: DesignSpec, n_events: int) -> None:
    """Refuse a design whose Hessian would be too large."""
    if (size := n_events * (1 + len(design.terms))) > MAX_COEFFICIENTS:
        largest = max(design.features, key=lambda feature: len(feature.terms))
        raise InputError(
            f"The model would have {size:,} coefficients ({1 + len(design.terms):,} for each of "
            f"{n_events} events), and the limit is {MAX_COEFFICIENTS:,}. Merge rare classes or "
            f"levels, or leave out columns; {largest.name!r} has {len(largest.terms)}."
        )

"""From Dask collections to the rows of a fit, which stay in their partitions."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.bins import Bins
from logitshape.data.classes import reference_first
from logitshape.data.codes import warn_about_codes
from logitshape.data.lazy import lazy_layout
from logitshape.data.parts import Partitions
from logitshape.data.ranks import in_bins, merge_each
from logitshape.data.schema import Schema
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.data.values import SortedValues
from logitshape.data.weights import Weighting
from logitshape.design.groups import Group
from logitshape.design.learning import CodingRules, learn_group
from logitshape.design.spec import DesignSpec
from logitshape.inference.cases import (
    CodedRows,
    cluster_labels,
    refuse_gaps,
    require_room,
    terms_ending_in_codes,
)
from logitshape.inference.fitted_model import Sample
from logitshape.inference.training_sets import LazyTraining, Observed
from logitshape.solver.partitioned import Partitioned
from logitshape.solver.problem import Problem


@dataclass(frozen=True)
class LazyCases:
    """As `Cases`, for rows in partitions."""

    design: DesignSpec
    sample: Sample
    coded: Partitions[CodedRows]
    problem: Partitioned

    def warn_about_coded_terms(self) -> None:
        """Warn about the linear terms that seem to hold a code, such as -999."""
        outline = self.problem.outline
        if suspects := terms_ending_in_codes(outline.low, outline.high):
            found = self.problem.parts.reduce(partial(_binned_terms, suspects), merge_each)
            for j, bins in zip(suspects, found, strict=True):
                warn_about_codes(self.design.terms[j], bins.low, bins.count)


def read_lazy_cases(
    data: tuple[Any, ...], weighting: str, reference: Hashable, rules: CodingRules
) -> LazyCases:
    """Learn the design of X, y, weights and groups, and outline their problem."""
    layout, drops = lazy_layout(data[0]), rules.missing == "drop"
    filled = range(len(layout.names)) if rules.missing == "indicator" else rules.codes
    binned = {j: rules.codes.get(j, ()) for j in filled}
    training = LazyTraining.read(data, weighting, binned, complete_only=drops).exact_at(_middle)
    classes = reference_first(training.classes, reference)
    groups = (
        training.learn(j, partial(_learn, rules, rules.codes.get(j, ())))
        for j in range(len(layout.names))
    )
    design = DesignSpec(Schema.of(layout), tuple(groups), complete_only=drops)
    require_room(design, len(classes) - 1)
    coded = training.parts.map(partial(_code, design, classes, training.weighting))
    problem = Partitioned.of(coded.map(attrgetter("problem")))
    moments = problem.moments
    sample = training.sample(classes, moments.terms @ (moments.weights / moments.weights.sum()))
    return LazyCases(design, sample, coded, problem)


def _middle(sample: SortedValues) -> Floats:
    """Give the two values between which the median lies."""
    return sample.at_rank(max(sample.total - 1, 0) // 2 + np.arange(2))


def _learn(
    rules: CodingRules, codes: tuple[float, ...], table: Table, j: int, outcome: Outcome
) -> Group:
    return learn_group(table, j, outcome, replace(rules, codes={j: codes}))


def _code(
    design: DesignSpec, classes: tuple[Hashable, ...], weighting: Weighting, part: Observed
) -> CodedRows:
    (table, _, weights, groups), outcome = part.partition, part.outcome
    # The incomplete rows are out already.
    terms = replace(design, complete_only=False).matrix(table, outcome.rows)
    refuse_gaps(terms, table, outcome)
    problem = Problem(terms, *part.classes_and_weights(classes, weighting), len(classes))
    clusters = None if groups is None else partial(cluster_labels, groups, table, outcome)
    return CodedRows(problem, weights is not None, clusters)


def _binned_terms(which: list[int], part: Problem) -> list[Bins]:
    return [in_bins(SortedValues.of(part.terms[j].copy(), part.weights)) for j in which]

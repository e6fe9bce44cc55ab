"""The assumptions that can be checked without a fit: coding, size, collinearity, repeats."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.data.values import SortedValues
from logitshape.design.groups import Levels
from logitshape.design.spec import FeatureTerms
from logitshape.errors import counted, listing
from logitshape.inference.cases import Cases
from logitshape.inspection.assumptions.findings import Finding, judged
from logitshape.solver.whitening import whiten

_ROWS_PER_PARAMETER = 30
_EVENTS_PER_PARAMETER = 10
_MAX_VIF = 10.0
_STRONG_CORRELATION = 0.8
_FEW_CODES = 5


def outcome_coding(cases: Cases) -> Iterator[Finding]:
    """Say which class is the event, and how many rows have gaps."""
    sample = cases.sample
    reference, *events = sample.classes
    advice = (
        f"The event (1) is {events[0]!r}, and the reference (0) is {reference!r}."
        if len(events) == 1
        else f"The outcome is not binary. LogisticModel and these checks use a multinomial model, "
        f"of {listing(events)} against {reference!r}; make sure that the reference suits you."
    )
    yield Finding("outcome_coding", "", len(sample.classes), len(events) == 1, advice)
    remedy = (
        f"These checks leave out {counted(sample.n_incomplete, 'row')} with gaps. Fill the gaps, "
        "or fit with missing='indicator' or missing='drop'."
    )
    yield judged("missing_values", "", sample.n_incomplete, not sample.n_incomplete, remedy)


def numeric_scale(cases: Cases) -> Iterator[Finding]:
    """Question numbers that may be codes. The value is the count of distinct values."""
    design = cases.design
    for name, group, part in zip(design.schema.names, design.groups, design.slices, strict=True):
        distinct = SortedValues.of(cases.problem.terms[part.start].copy()).distinct().values
        if isinstance(group, Levels):
            advice = f"Categorical, and dummy-coded against {group.levels[0]!r}."
            yield Finding("numeric_scale", name, len(group.levels), True, advice)
        elif 2 < len(distinct) <= _FEW_CODES and (distinct % 1 == 0).all():
            advice = "A few whole numbers. If they are codes, not amounts, use the category dtype."
            yield Finding("numeric_scale", name, len(distinct), None, advice)
        else:
            yield Finding("numeric_scale", name, len(distinct), True, "")


def sample_size(cases: Cases, n_terms: int) -> Iterator[Finding]:
    """Compare the rows, and those of the rarest class, with the coefficients to estimate."""
    totals, size = cases.sample.totals, n_terms + 1
    for check, ratio, wanted in (
        ("rows_per_parameter", totals.sum() / size / (len(totals) - 1), _ROWS_PER_PARAMETER),
        ("events_per_parameter", totals.min() / size, _EVENTS_PER_PARAMETER),
    ):
        remedy = (
            f"Below {wanted}, estimates tend to be too extreme. Use fewer predictors or levels, "
            f"more rows, or {'firth=True' if len(totals) == 2 else 'a ridge'}."
        )
        yield judged(check, "", ratio, ratio >= wanted, remedy)


def multicollinearity(cases: Cases, parts: list[FeatureTerms]) -> Iterator[Finding]:
    """Give each predictor's variance inflation factor, and the strongly correlated pairs.

    Interactions are left out, as a product overlaps with its factors by design, and so are
    indicators that mark the same gaps again.
    """
    products = [j for part in parts if part.columns[1:] for j in part.terms]
    turned = cases.problem.terms[None].copy()
    turned[0, products] = 0.0
    basis = whiten(turned, cases.problem.weights[None])
    scaled = cases.problem.terms * basis.scale.T - basis.centre.T
    shared_gaps = [j for j in cases.design.gap_indicators if basis.aliased[0, j]]
    scaled[products + shared_gaps] = 0.0
    covariance = (scaled * cases.problem.weights) @ scaled.T / cases.problem.weights.sum()
    precision = basis.rotation[0].T @ basis.rotation[0]
    for name, _, terms in (part for part in parts if not part.columns[1:]):
        part = [j for j in terms if j not in shared_gaps]
        if basis.aliased[0, part].any():
            remedy = "Constant, or in part an exact combination of earlier predictors. Remove it."
            yield judged("vif", name, np.inf, False, remedy)
            continue
        # Fox and Monette's generalised factor, per degree of freedom so that one limit serves.
        block = np.ix_(part, part)
        factor = np.exp(np.linalg.slogdet(covariance[block] @ precision[block])[1] / len(part))
        remedy = "The other predictors nearly determine this one. Remove or combine some of them."
        yield judged("vif", name, factor, factor < _MAX_VIF, remedy)
    yield from _strong_pairs(cases, parts, covariance)


def _strong_pairs(cases: Cases, parts: list[FeatureTerms], covariance: Floats) -> Iterator[Finding]:
    owner = np.concatenate([[j] * len(part.terms) for j, part in enumerate(parts)])
    varies = (np.ptp(cases.problem.terms, axis=1) > 0) & (covariance.diagonal() > 0)
    first, second = np.nonzero((owner[:, None] < owner) & varies[:, None] & varies)
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance[first, second] / spread[first] / spread[second]
    strong = np.abs(correlation) >= _STRONG_CORRELATION
    # With no strong pair, the strongest is shown.
    for pair in np.argsort(-np.abs(correlation), kind="stable")[: max(1, int(strong.sum()))]:
        names = f"{cases.design.terms[first[pair]]}, {cases.design.terms[second[pair]]}"
        remedy = "These two carry much the same information. Keep one, or combine them."
        yield judged("correlation", names, correlation[pair], not strong[pair], remedy)


def repeated_rows(cases: Cases, parts: list[FeatureTerms]) -> Finding:
    """Count the copies of earlier rows, against the count when each predictor is shuffled."""
    parts = [part for part in parts if not part.columns[1:]]  # a product follows its factors
    random, problem = np.random.default_rng(0), cases.problem
    order = random.permutation(len(problem.codes))
    found, by_chance = np.zeros((2, len(order)), dtype=np.uint64)
    # One shuffle serves all columns, if each starts at another place in it.
    starts = random.choice(len(order), len(parts) + 1, replace=len(parts) >= len(order))
    columns = [[problem.terms[j] for j in part.terms] for part in parts] + [[problem.codes + 0.0]]
    for column, start in zip(columns, starts, strict=True):
        keys = reduce(lambda a, b: pd.util.hash_array(a) + b, (t.view(np.uint64) for t in column))
        found = pd.util.hash_array(found + keys)
        by_chance = pd.util.hash_array(by_chance + np.roll(keys.take(order), start))
    count, expected = (int((np.diff(np.sort(keys)) == 0).sum()) for keys in (found, by_chance))
    if (limit := 3 * expected + 2) >= len(found) / 2:
        advice = "The predictors take so few values that rows repeat by chance."
        return Finding("repeated_rows", "", count, None, advice)
    remedy = (
        f"Copies of earlier rows: {count:,}, where chance gives about {expected:,}. Remove any "
        "that were entered twice: they make the standard errors too small."
    )
    return judged("repeated_rows", "", count, count <= limit, remedy)

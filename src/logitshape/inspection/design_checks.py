"""The assumptions that can be checked without a fit: coding, size, collinearity, repeats."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.backends.conditioning import whiten
from logitshape.data.coding import Predictor
from logitshape.errors import counted, listing
from logitshape.evaluation.fitting import Cases
from logitshape.inspection.findings import Finding, Parts, judged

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
        "or fit with missing='drop'."
    )
    yield judged("missing_values", "", sample.n_incomplete, not sample.n_incomplete, remedy)


def numeric_scale(predictor: Predictor, values: Floats) -> Finding:
    """Question a number that may be a code. The value is the count of distinct values."""
    name, distinct = predictor.name, pd.unique(values)
    if predictor.levels is not None:
        advice = f"Categorical, and dummy-coded against {predictor.levels[0]!r}."
        return Finding("numeric_scale", name, len(predictor.levels), True, advice)
    if 2 < len(distinct) <= _FEW_CODES and (distinct % 1 == 0).all():
        advice = "A few whole numbers. If they are codes, not amounts, use the category dtype."
        return Finding("numeric_scale", name, len(distinct), None, advice)
    return Finding("numeric_scale", name, len(distinct), True, "")


def sample_size(cases: Cases, n_terms: int) -> Iterator[Finding]:
    """Compare the rows, and those of the rarest class, with the coefficients to estimate."""
    totals, size = cases.sample.totals, n_terms + 1
    for check, ratio, wanted in (
        ("rows_per_parameter", totals.sum() / size / (len(totals) - 1), _ROWS_PER_PARAMETER),
        ("events_per_parameter", totals.min() / size, _EVENTS_PER_PARAMETER),
    ):
        remedy = (
            f"Below {wanted}, estimates tend to be too extreme. Use fewer predictors or levels, "
            "more rows, or (with two classes) firth=True."
        )
        yield judged(check, "", ratio, ratio >= wanted, remedy)


def multicollinearity(cases: Cases, parts: Parts) -> Iterator[Finding]:
    """Give each predictor's variance inflation factor, and the strongly correlated pairs."""
    turned = cases.terms[None].copy()
    basis = whiten(turned, cases.weights[None])
    scaled = cases.terms * basis.scale.T - basis.centre.T
    covariance = (scaled * cases.weights) @ scaled.T / cases.weights.sum()
    precision = basis.rotation[0].T @ basis.rotation[0]
    for name, part in parts:
        if basis.aliased[0, part].any():
            remedy = "Constant, or in part an exact combination of earlier predictors. Remove it."
            yield judged("vif", name, np.inf, False, remedy)
            continue
        # Fox and Monette's generalised factor, per degree of freedom so that one limit serves.
        log_factor = np.linalg.slogdet(covariance[part, part] @ precision[part, part])[1]
        factor = np.exp(log_factor / (part.stop - part.start))
        remedy = "The other predictors nearly determine this one. Remove or combine some of them."
        yield judged("vif", name, factor, factor < _MAX_VIF, remedy)
    yield from _strong_pairs(cases, parts, covariance)


def _strong_pairs(cases: Cases, parts: Parts, covariance: Floats) -> Iterator[Finding]:
    owner = np.concatenate([[j] * (s.stop - s.start) for j, (_, s) in enumerate(parts)])
    varies = np.ptp(cases.terms, axis=1) > 0
    first, second = np.nonzero((owner[:, None] < owner) & varies[:, None] & varies)
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance[first, second] / spread[first] / spread[second]
    strong = np.abs(correlation) >= _STRONG_CORRELATION
    # With no strong pair, the strongest is shown.
    for pair in np.argsort(-np.abs(correlation), kind="stable")[: max(1, int(strong.sum()))]:
        names = f"{cases.coding.terms[first[pair]]}, {cases.coding.terms[second[pair]]}"
        remedy = "These two carry much the same information. Keep one, or combine them."
        yield judged("correlation", names, correlation[pair], not strong[pair], remedy)


def repeated_rows(cases: Cases, parts: Parts) -> Finding:
    """Count the copies of earlier rows, against the count when each predictor is shuffled."""
    random = np.random.default_rng(0)
    columns = [cases.terms[part] for _, part in parts] + [cases.codes[None]]
    found, by_chance = np.zeros((2, len(cases.codes)), dtype=np.uint64)
    for column in columns:
        keys = pd.util.hash_pandas_object(pd.DataFrame(column.T), index=False).to_numpy()
        found = pd.util.hash_array(found + keys)
        by_chance = pd.util.hash_array(by_chance + random.permutation(keys))
    count, expected = (len(keys) - len(pd.unique(keys)) for keys in (found, by_chance))
    if (limit := 3 * expected + 2) >= len(found) / 2:
        advice = "The predictors take so few values that rows repeat by chance."
        return Finding("repeated_rows", "", count, None, advice)
    remedy = (
        f"Copies of earlier rows: {count:,}, where chance gives about {expected:,}. Remove any "
        "that were entered twice: they make the standard errors too small."
    )
    return judged("repeated_rows", "", count, count <= limit, remedy)

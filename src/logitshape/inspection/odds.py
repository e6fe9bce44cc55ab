"""Odds ratios in the units of the data, whatever forms lie between them and the model."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.design.learning import MAX_LEVELS
from logitshape.errors import DataWarning, ParameterError, listing, warn
from logitshape.inspection.features import Feature
from logitshape.inspection.probe import Probe

_COLUMNS = ["feature", "low", "high", "odds_ratio", "ci_low", "ci_high", "outcome"]


def odds_ratios(
    model: Any, X: Any, at: Mapping[Any, Any] | None = None, *, sample_weight: Any = None
) -> pd.DataFrame:
    """Give odds ratios in the original units, through any fitted form.

    A number is compared at its upper and its lower quartile; where these are equal, or it has
    only two values, at its largest and smallest value. Each level of a categorical predictor is
    compared with the first. The other predictors stay at their median or most frequent level,
    which matters only if the model has interactions.

    The intervals take the form as given: they do not allow for its having been chosen.

    Parameters
    ----------
    model : LogisticModel, or a Pipeline that ends in one
        Fitted. The intervals are at its ``confidence``.
    X : array, or pandas or polars DataFrame
        Rows as the model takes them, normally those it was fitted on.
    at : dict, optional
        For some features, a pair ``(low, high)`` or a list of pairs to compare instead.
    sample_weight : array or Series, optional
        Frequencies, for the quartiles.

    Returns
    -------
    DataFrame
        ``feature``, ``low``, ``high``, ``odds_ratio`` (of `high` against `low`), ``ci_low``,
        ``ci_high``, and ``outcome``, the event. A ratio that is separated or aliased is NaN.
        A column that is constant, or that the Pipeline drops, has no row.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklearn.pipeline import make_pipeline
    >>> from logitshape import LogisticModel, TransformSelector, odds_ratios
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.lognormal(3, 1.5, 5000)})
    >>> y = rng.logistic(size=5000) < np.log(X["dose"]) - 3
    >>> model = make_pipeline(TransformSelector(), LogisticModel()).fit(X, y)
    >>> odds_ratios(model, X, at={"dose": [(10, 20), (100, 110)]}).round(1)
      feature    low   high  odds_ratio  ci_low  ci_high  outcome
    0    dose   10.0   20.0         2.0     1.9      2.1     True
    1    dose  100.0  110.0         1.1     1.1      1.1     True
    """
    return ratio_table(Probe(model, X, sample_weight), at)


def ratio_table(probe: Probe, at: Mapping[Any, Any] | None = None) -> pd.DataFrame:
    """Give the table of `odds_ratios`."""
    if not isinstance(at, Mapping | None):
        raise ParameterError(f"at must be a dict such as {{'age': (40, 60)}}; got {at!r}.")
    wanted = {probe.table.position(key): entry for key, entry in (at or {}).items()}
    pairs = [
        _given_pairs(feature, wanted[j]) if j in wanted else _default_pairs(feature)
        for j, feature in enumerate(probe.features)
    ]
    changes = [(j, _tried(probe.features[j], both)) for j, both in enumerate(pairs)]
    rows: list[list[tuple[Hashable, ...]]] = [[] for _ in probe.state.classes[1:]]
    crowded = []
    for j, terms in enumerate(probe.terms(changes) if any(map(len, pairs)) else []):
        feature, count = probe.features[j], len(pairs[j])
        if j not in wanted and not (terms != terms[:, :1]).any():
            continue
        if j not in wanted and not feature.ordered and len(feature.levels) > MAX_LEVELS:
            crowded.append(feature.name)
            continue
        with np.errstate(over="ignore"):
            ratios = np.exp(probe.contrast(terms[:, count : 2 * count], terms[:, :count]))
        for i, event in enumerate(probe.state.classes[1:]):
            for (low, high), numbers in zip(pairs[j], ratios[:, i].T, strict=True):
                ends = feature.shown(low), feature.shown(high)
                rows[i].append((feature.name, *ends, *numbers, event))
    if crowded:
        warn(
            f"Left out {listing(crowded)}, with more than {MAX_LEVELS} levels. Name the levels to "
            "compare in at.",
            DataWarning,
        )
    return pd.DataFrame([row for block in rows for row in block], columns=_COLUMNS)


def _tried(feature: Feature, pairs: Floats) -> Floats:
    """Give the lows, the highs, and the extremes, to see if the model uses the column at all."""
    values = feature.sample.values
    return np.concatenate((*pairs.T, values[:1], values[-1:]))


def _default_pairs(feature: Feature) -> Floats:
    """Give the values to compare, in shape (pairs, 2)."""
    values = feature.sample.values
    if len(values) < 2:
        return np.empty((0, 2))
    if not feature.ordered:
        others = values[1:MAX_LEVELS]
        return np.column_stack((np.zeros_like(others), others))
    low, high = feature.quantile([0.25, 0.75])
    return np.array([[low, high] if low < high else [values[0], values[-1]]])


def _given_pairs(feature: Feature, entry: Any) -> Floats:
    items = _items(entry)
    pairs = [_items(item) for item in items] if any(map(_items, items)) else [items]
    if any(len(pair) != 2 for pair in pairs):
        raise ParameterError(
            f"at[{feature.name!r}] must be a pair (low, high) or a list of pairs; got {entry!r}."
        )
    return np.array([[read_value(feature, value, "at") for value in pair] for pair in pairs])


def _items(entry: Any) -> list[Any]:
    return list(entry) if isinstance(entry, Iterable) and not isinstance(entry, str) else []


def read_value(feature: Feature, value: Any, setting: str) -> float:
    """Check a number or a level that the user names, and give it as the probe takes it."""
    if feature.rows is None:
        if isinstance(value, Real) and np.isfinite(float(value)):
            return float(value)
        raise ParameterError(
            f"{setting} needs finite numbers for {feature.name!r}, which is numeric; got {value!r}."
        )
    if value not in feature.levels:
        raise ParameterError(
            f"{setting} names {value!r}, which does not occur in column {feature.name!r} of X. "
            f"Use one of {listing(feature.levels)}."
        )
    return float(feature.levels.index(value))

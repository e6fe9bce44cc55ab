"""Odds ratios in the units of the data, whatever forms lie between them and the model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.effects.bands import log_ratios
from logitshape.inspection.effects.contrasts import FLAT, NOT_MONOTONE, Contrasts, contrasts
from logitshape.inspection.effects.features import GAP, Feature
from logitshape.inspection.effects.probe import Probe

_COLUMNS = ["feature", "low", "high", "odds_ratio", "ci_low", "ci_high", "outcome"]


def odds_ratios(
    model: Any,
    X: Any,
    at: Mapping[Any, Any] | None = None,
    by: Any = None,
    *,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Give odds ratios in the original units, through any fitted form.

    A number is compared at its upper and its lower quartile; where these are equal, or it has
    only two values, at its largest and smallest value. If its curve is not monotone, the 5th and
    the 95th percentile are also compared with the median. Each level of a categorical predictor
    is compared with the first. A gap and each special code have a row of their own.

    The intervals take the form as given: they do not allow for its having been chosen.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted. The intervals are at its ``confidence``.
    X : array, or pandas or polars DataFrame
        Rows as the model takes them, normally those it was fitted on.
    at : dict, optional
        For some features, values to compare with the first of them, or a list of pairs
        ``(low, high)``. None stands for a gap.
    by : column name or dict, optional
        The features that interact with this column get rows for each of its levels, its
        quartiles, or the values in ``{"age": [40, 60]}``.
    sample_weight : array or Series, optional
        For the quantiles.

    Returns
    -------
    DataFrame
        ``feature``, ``low``, ``high`` (NaN for a gap), ``odds_ratio`` (of `high` against `low`),
        ``ci_low``, ``ci_high``, and ``outcome``, the event. Then ``by``, if it was given;
        ``held``, the values of the columns on which the ratio depends; and a ``note``.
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
    >>> table = odds_ratios(model, X, at={"dose": [(10, 20), (100, 110)]})
    >>> table.loc[:, :"outcome"].round(1)
      feature    low   high  odds_ratio  ci_low  ci_high  outcome
    0    dose   10.0   20.0         2.0     1.9      2.1     True
    1    dose  100.0  110.0         1.1     1.1      1.1     True
    """
    return ratio_table(Probe(model, X, sample_weight), at, by)


def ratio_table(probe: Probe, at: Mapping[Any, Any] | None = None, by: Any = None) -> pd.DataFrame:
    """Give the table of `odds_ratios`."""
    events = probe.state.classes[1:]
    rows: list[list[tuple[Any, ...]]] = [[] for _ in events]
    for part in contrasts(probe, at, by):
        feature, ratios = probe.features[part.column], ratios_of(probe.state, part)
        level = [probe.features[j].shown(value) for j, value in part.held.items()] or [None]
        where = [*level[: by is not None], probe.held_text(probe.partners[part.column], part.held)]
        for i, (pair, note) in enumerate(zip(part.pairs, notes(feature, part), strict=True)):
            ends = [feature.shown(value) for value in pair]
            for block, event, numbers in zip(rows, events, ratios[:, :, i].T, strict=True):
                remark = "not estimable" if np.isnan(numbers[0]) else note
                block.append((feature.name, *ends, *numbers, event, *where, remark))
    columns = [*_COLUMNS, *["by"] * (by is not None), "held", "note"]
    return pd.DataFrame([row for block in rows for row in block], columns=columns)


def ratios_of(state: FittedModel, part: Contrasts) -> Floats:
    """Give odds ratios and their limits, in shape (3, events, pairs)."""
    with np.errstate(over="ignore"):
        ratios = np.exp(log_ratios(state, part.high_terms, part.low_terms))
    # Such a ratio is 1 whatever the data say, so they put no limits on it.
    ratios[1:, :, part.flat] = np.nan
    return np.asarray(ratios)


def notes(feature: Feature, part: Contrasts) -> list[str]:
    """Say for each pair what its ratio alone would hide."""
    values, found = feature.sample.values, []
    for pair, flat in zip(part.pairs, part.flat, strict=True):
        plain = [v for v in pair if not feature.is_apart(v)]
        remarks = {
            GAP: np.isnan(pair).any(),
            "special code": any(feature.is_apart(v) and not np.isnan(v) for v in pair),
            FLAT: flat,
            NOT_MONOTONE: not part.monotone and len(plain) == 2,
            "beyond the data": any(not values[0] <= value <= values[-1] for value in plain),
        }
        found.append("; ".join(remark for remark, holds in remarks.items() if holds))
    return found

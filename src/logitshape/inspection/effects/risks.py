"""Risks with their intervals: of single rows, and standardised over many."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from logitshape._arrays import Floats, Ints
from logitshape.errors import ParameterError
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.effects.bands import Band, class_logits, reported_classes
from logitshape.inspection.effects.contrasts import items, read_at, read_by
from logitshape.inspection.effects.probe import Probe

_MEASURES = [
    measure + end for measure in ("risk", "difference", "ratio") for end in ("", "_low", "_high")
]


def predict_interval(model: Any, X: Any) -> pd.DataFrame:
    """Give each row's probability, with a confidence interval.

    The interval is Wald's on the logit scale, from the model's covariance. It shows how well the
    risk of such rows is known, and takes the forms as given.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted. The intervals are at its ``confidence``.
    X : array, or pandas or polars DataFrame

    Returns
    -------
    DataFrame
        With the index of `X`: the event's ``probability``, ``ci_low`` and ``ci_high``. With more
        than two classes, each heads these three columns: ``table[label]``. The limits are NaN
        where separation leaves a probability undetermined.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, predict_interval
    >>> X = pd.DataFrame({"arm": ["a"] * 20 + ["b"] * 20})
    >>> model = LogisticModel().fit(X, [1] * 3 + [0] * 17 + [1] * 12 + [0] * 8)
    >>> predict_interval(model, X.drop_duplicates()).round(2)
        probability  ci_low  ci_high
    0          0.15    0.05     0.38
    20         0.60    0.38     0.79
    """
    probe = Probe(model, X)
    state, rows = probe.state, np.arange(probe.table.n_rows)
    classes = [state.classes[k] for k in reported_classes(state)]
    values = np.empty((len(classes), 3, len(rows)))
    for part in probe.blocks(len(rows)):
        with np.errstate(invalid="ignore"):  # rows with gaps, under missing="drop"
            band = class_logits(state, probe.observed(rows[part]))
        values[:, :, part] = expit(np.stack(band, axis=1))
    columns = ["probability", "ci_low", "ci_high"]
    if len(classes) > 1:
        columns = pd.MultiIndex.from_product((classes, columns), names=("outcome", None))
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    return pd.DataFrame(values.reshape(-1, len(rows)).T, index, columns, copy=False)


def risks(
    model: Any, X: Any, at: Mapping[Any, Any], by: Any = None, *, sample_weight: Any = None
) -> pd.DataFrame:
    """Give the mean risk if every row had one value of a feature, and compare such values.

    This is standardisation, or the g-formula: each row keeps its other columns. The intervals are
    by the delta method, with the rows taken as fixed, on the logit scale for a risk and on the log
    scale for a ratio.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted. The intervals are at its ``confidence``.
    X : array, or pandas or polars DataFrame
        The population to standardise to. Under ``missing="drop"``, its complete rows.
    at : dict
        The values to set, as in ``{"bmi": [25, 17, 35]}``. Features are set one at a time.
    by : column name, optional
        Standardise within each level of this column.
    sample_weight : array or Series, optional
        The weights of the mean.

    Returns
    -------
    DataFrame
        ``feature``, ``value``, ``risk``, ``risk_low``, ``risk_high``, and likewise ``difference``
        and ``ratio`` against the feature's first value. A comparison has no limits where the model
        makes the two risks equal by construction. ``by`` comes last if it was given, and
        ``outcome`` with more than two classes, each of which has its rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitshape import LogisticModel, risks
    >>> X = pd.DataFrame({"arm": ["a"] * 20 + ["b"] * 20})
    >>> model = LogisticModel().fit(X, [1] * 3 + [0] * 17 + [1] * 12 + [0] * 8)
    >>> table = risks(model, X, at={"arm": ["a", "b"]})
    >>> table[["value", "risk", "difference", "ratio", "ratio_low", "ratio_high"]].round(2)
      value  risk  difference  ratio  ratio_low  ratio_high
    0     a  0.15        0.00    1.0        NaN         NaN
    1     b  0.60        0.45    4.0       1.33       12.05
    """
    probe = Probe(model, X, sample_weight)
    if not (wanted := read_at(probe, at)):
        raise ParameterError("at must name a feature and its values, such as {'age': [40, 60]}.")
    state, found = probe.state, []
    classes, subgroups = reported_classes(state), _subgroups(probe, by)
    for j, entry in wanted.items():
        feature = probe.features[j]
        values = [feature.value_of(value, "at") for value in items(entry) or [entry]]
        for level, rows in subgroups:
            means = [_standardise(probe, rows, j, value) for value in values]
            for k in classes:
                found += [
                    (feature.name, feature.shown(value), *numbers, level, state.classes[k])
                    for value, numbers in zip(values, _compare(state, means, k), strict=True)
                ]
    table = pd.DataFrame(found, columns=["feature", "value", *_MEASURES, "by", "outcome"])
    return table.drop(columns=["by"] * (by is None) + ["outcome"] * (len(classes) == 1))


def _subgroups(probe: Probe, by: Any) -> list[tuple[Any, Ints]]:
    """Give each level of `by`, its gap and codes too, with its rows."""
    if by is None:
        return [(None, probe.rows)]
    strata = read_by(probe, by)
    feature = probe.features[j := next(iter(strata[0]))]
    if not feature.categorical or isinstance(by, Mapping):
        raise ParameterError(
            f"by must name a column with levels or few values, whose rows are averaged apart; got "
            f"{by!r}. For a band of {feature.name!r}, pass only its rows as X."
        )
    column = feature.column(probe.table, j, probe.rows)
    return [
        (feature.shown(level), probe.rows[np.isnan(column) if np.isnan(level) else column == level])
        for level in (*feature.sample.values, *feature.apart)
    ]


class _Mean(NamedTuple):
    """Each class's mean risk, and its gradient in shape (classes, events, 1 + terms)."""

    risk: Floats
    gradient: Floats
    determined: bool


def _standardise(probe: Probe, rows: Ints, j: int, value: float) -> _Mean:
    equation, count = probe.state.equation, len(probe.state.classes)
    weights = probe.outcome.weights
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    shares = shares / shares.sum()
    risk, gradient, separated = np.zeros(count), np.zeros((count, *equation.coef.shape)), 0.0
    for part in probe.blocks(len(rows)):
        terms = probe.observed(rows[part], {j: value})
        proba, by_coef = equation.probabilities(terms), equation.gradient(terms)
        risk += proba @ shares[part]
        for k, own in enumerate(np.eye(count)[:, 1:, None]):
            gradient[k] += (shares[part] * proba[k] * (own - proba[1:])) @ by_coef.T
        if equation.free.size:
            separated += np.isnan(equation.std_error(by_coef)).any(axis=0) @ shares[part]
    # A few separated rows, as of a rare level, do not make the mean of all rows unknown.
    return _Mean(risk, gradient, separated < 0.5)


def _compare(state: FittedModel, means: list[_Mean], k: int) -> Floats:
    """Give class `k`'s measures, in shape (values, 9)."""
    equation = replace(state.equation, free=state.equation.free[..., :0])
    risk = np.array([mean.risk[k] for mean in means])
    gradient = np.stack([mean.gradient[k] for mean in means], axis=-1)
    known = np.array([mean.determined for mean in means])
    differs = (gradient != gradient[..., :1]).any(axis=(0, 1)) & known & known[0]

    def band(value: Floats, slope: Floats, valid: Any) -> Floats:
        return np.array(
            Band.wald(value, np.where(valid, equation.std_error(slope), np.nan), state.z)
        )

    with np.errstate(all="ignore"):
        relative = gradient / risk
        own = expit(band(logit(risk), relative / (1 - risk), known))
        difference = band(risk - risk[0], gradient - gradient[..., :1], differs)
        ratio = np.exp(band(np.log(risk / risk[0]), relative - relative[..., :1], differs))
    return np.vstack((own, difference, ratio)).T

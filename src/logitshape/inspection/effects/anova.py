"""Joint Wald tests of each feature: whether it matters, bends, or interacts.

A hypothesis says that some differences between made-up rows have no effect on the log-odds. It is
stated without knowing any form, and so holds through every step of a Pipeline.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import qr

from logitshape._arrays import Floats
from logitshape.data.table import Kind
from logitshape.data.values import SortedValues
from logitshape.errors import InputError
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inspection.effects.features import Feature
from logitshape.inspection.effects.probe import Probe, difference, spread
from logitshape.inspection.effects.refits import Refitter, refuse_unused_groups
from logitshape.metrics.distributions import chi_square_p
from logitshape.selection.results import DROPPED
from logitshape.transforms.extended import has_zero_spike
from logitshape.transforms.spline import place_knots, spline_terms
from logitshape.transforms.transform import NotApplicable

_RANK = 1e-7
_REACH = 1e6  # times the span of the knots
_UNCAPPED = 0.94  # of the rows; no built-in form caps a column within them
_Test = tuple[str, float, float]


def anova(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None
) -> pd.DataFrame:
    """Test each feature jointly over its terms, with the model's covariance.

    ``overall`` tests all that depends on the feature: its interactions, gap and codes too.
    ``nonlinear`` tests it against a straight line, if its form holds one. ``interaction`` tests
    all its products with other features. For fixed forms these are the tests of R's rms.

    A test of a form that won a search would reject too often. Such a feature is tested in a
    refit, with a spline of four knots in place of the winner. So is one that the search dropped.

    Parameters
    ----------
    model : LogisticModel, ShapeModel, or a Pipeline that ends in one
        Fitted. Under a penalty the degrees of freedom are the effective ones.
    X, y, sample_weight, groups
        As they were passed to ``fit``.

    Returns
    -------
    DataFrame
        ``feature``, ``test``, ``statistic``, ``df`` and ``p_value``. With more than two classes,
        each test is over all events. A test that involves a separated term is NaN.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklearn.pipeline import make_pipeline
    >>> from logitshape import LogisticModel, TransformSelector, anova
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.normal(size=1000)})
    >>> y = rng.logistic(size=1000) < X["dose"] ** 2 - 1
    >>> model = make_pipeline(TransformSelector(fixed={"dose": "spline4"}), LogisticModel())
    >>> anova(model.fit(X, y), X, y).query("p_value < 0.001")[["feature", "test", "df"]]
      feature       test  df
    0    dose    overall   3
    1    dose  nonlinear   2
    """
    if y is None:
        raise InputError("anova needs the y on which the model was fitted; got None.")
    probe = Probe(model, X, sample_weight, y)
    refuse_unused_groups(probe.state, groups)
    chosen = chosen_columns(probe)
    refitter = Refitter(probe, groups, "the test of a searched form") if chosen else None
    rows = []
    for j, feature in enumerate(probe.features):
        if refitter and j in chosen:
            tests = _refitted_tests(probe, refitter, j, curved=chosen[j])
        else:
            tests = _fitted_tests(probe, j)
        rows += [(feature.name, *test) for test in tests]
    table = pd.DataFrame(rows, columns=["feature", "test", "statistic", "df"])
    statistic, df = (table[name].to_numpy(dtype=float) for name in ("statistic", "df"))
    whole = np.allclose(df, df.round(), rtol=0, atol=1e-9)
    return table.assign(
        df=df.round().astype(int) if whole else df, p_value=chi_square_p(statistic, df)
    )


def chosen_columns(probe: Probe) -> dict[int, bool]:
    """Find the columns whose terms the outcome chose, and say if their form was searched."""
    design, chosen = probe.state.design, dict[int, bool]()
    if probe.state.method is Method.SHAPES:  # it bends whatever form it is given
        return chosen
    names = design.stages[0].schema.names if probe.transparent else probe.table.names
    first = design.stages[0] if probe.transparent else None
    for selector in probe.selectors:
        traceable = selector.design.schema.named or (
            first and selector.design.groups is first.groups
        )
        for selection in selector.selections:
            rivals = [s for s in selection.scores if s.was_compared and s.transform != DROPPED]
            searched = len(rivals) > 1 and not selection.fixed
            if traceable and selection.feature in names:
                if searched or selection.dropped:
                    chosen[names.index(selection.feature)] = searched
            elif searched:
                # Another step hides where the column came from, so it could be any.
                numbers = [j for j, f in enumerate(probe.features) if f.kind is Kind.NUMBER]
                return chosen | {j: True for j in numbers if j in probe.used}
    return chosen


def _fitted_tests(probe: Probe, j: int) -> Iterator[_Test]:
    state, feature = probe.state, probe.features[j]
    overall, interaction = probe.effects(j)
    if not overall.any():
        return
    yield "overall", *_wald(state, overall)
    several = np.count_nonzero(overall.any(axis=1)) > 1
    if several and feature.kind is Kind.NUMBER and len(feature.sample.values) > 2:
        # A capped spline holds a line only between its caps.
        for values in (feature.sample.values, feature.central(_UNCAPPED).values):
            moves, bends = _bends(probe, j, values)
            if len(_span(state, bends)[0]) < len(_span(state, moves)[0]):
                if bends.any():
                    yield "nonlinear", *_wald(state, bends)
                break
    if interaction.any():
        yield "interaction", *_wald(state, interaction)


def _bends(probe: Probe, j: int, values: Floats) -> tuple[Floats, Floats]:
    """Give how the terms move along some values, and how far they leave the chord."""
    mixed, low, high = probe.mixed, values[0], values[-1]
    along = np.resize(spread(values, len(mixed[j])), len(mixed[j]))
    terms, first, last = (probe.typical(mixed | {j: v + 0 * along}) for v in (along, low, high))
    share = (along - low) / (high - low)
    return difference([terms], [first]), difference([terms], [(1 - share) * first, share * last])


def _span(state: FittedModel, changes: Floats) -> tuple[Floats, Floats]:
    """Give independent sums of slopes that span `changes`, and each term's share in them."""
    used = np.flatnonzero(changes.any(axis=1) & ~state.equation.aliased)
    basis, shares = np.zeros((0, len(changes))), np.zeros(len(changes))
    if len(used):
        sizes = np.abs(changes[used])
        scale = np.nanmedian(np.where(sizes > 0, sizes, np.nan), axis=1)
        scaled = changes[used] / scale[:, None]
        # One far-out row would leave the others below the rank's threshold.
        scaled /= np.maximum(np.abs(scaled).max(axis=0), 1.0)
        directions, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
        directions = directions[:, sizes > _RANK * sizes[0]]
        if directions.shape[1] == len(used):
            directions = np.eye(len(used))
        basis = np.zeros((directions.shape[1], len(changes)))
        basis[:, used], shares[used] = directions.T * scale, (directions**2).sum(axis=1)
    return basis, shares


def _wald(state: FittedModel, changes: Floats) -> tuple[float, float]:
    """Test that none of these `changes` in the terms moves the log-odds of any event."""
    (basis, shares), equation = _span(state, changes), state.equation
    if state.method is Method.SHAPES:
        # Knots outnumber the curves that the prior mixes: only those directions can vary.
        factor = np.concatenate(basis @ equation.factor[:, 1:])
        turned = np.linalg.lstsq(factor, (equation.coef[:, 1:] @ basis.T).ravel(), rcond=_RANK)[0]
        return float(turned @ turned), float(state.edf[basis.any(axis=0)].sum())
    sums = np.pad(basis, ((1, 0), (1, 0)))
    summed = replace(
        equation,
        coef=equation.coef @ sums.T,
        factor=sums @ equation.factor,
        free=sums @ equation.free,
        aliased=np.zeros(len(basis), dtype=bool),
    )
    return summed.joint_wald(range(len(basis)))[0], float(shares @ _edf(state))


def _edf(state: FittedModel) -> Floats:
    """Give each term's degrees of freedom. The weak prior is only on terms that have no test."""
    return state.equation.edf(None) if state.method is Method.WEAK_PRIOR else state.edf


def _refitted_tests(probe: Probe, refitter: Refitter, j: int, curved: bool) -> Iterator[_Test]:
    """Test column `j` in terms that owe nothing to the outcome, beside the model's others."""
    feature = probe.features[j]
    if not len(feature.sample.values):
        return
    moved, aliased = probe.effects(j)[0].any(axis=1), probe.state.equation.aliased
    if moved.any() and aliased[moved].all():  # a copy of an earlier column
        yield from _fitted_tests(probe, j)
        return
    main, flags = _planned_terms(feature, feature.column(probe.table, j, probe.rows), curved)
    if not main and not flags:  # a single level
        return
    factors = _modifiers(probe, j) if probe.partners[j] else []
    own = [*main, *flags, *(term * factor for term in main for factor in factors)]
    # With the column held, its own terms are constant; mixed with others' they still count.
    held = {j: feature.typical}
    kept = ~moved | (np.ptp(np.nan_to_num(probe.typical(probe.mixed | held)), axis=1) > 0)
    kept &= ~aliased
    start = int(kept.sum())
    terms = np.empty((start + len(own), len(probe.rows)))
    for part in probe.blocks(len(probe.rows)):
        terms[:start, part] = probe.observed(probe.rows[part], held)[kept]
    terms[start:] = own
    fit = refitter.fit(terms, probe.state.ridge)
    # For each own term: the main term that it holds, and whether it is a product.
    holds = np.array(
        [*range(len(main)), *[0] * len(flags), *np.repeat(range(len(main)), len(factors))]
    )
    product = np.arange(len(own)) >= len(main) + len(flags)
    for name, chosen in (
        ("overall", holds >= 0),
        ("nonlinear", (holds > 0) & curved),
        ("interaction", product),
    ):
        if len(index := start + np.flatnonzero(chosen)):
            yield name, fit.equation.joint_wald(index.tolist())[0], float(_edf(fit)[index].sum())


def _modifiers(probe: Probe, j: int) -> list[Floats]:
    """Give the independent terms of other columns by which column `j`'s are multiplied."""
    low, high = probe.features[j].sample.values[[0, -1]]
    first, last = (probe.typical(probe.mixed | {j: v}) for v in (low, high))
    slopes = difference([last], [first])
    slopes = difference([slopes], [slopes[:, :1]])
    varied = np.flatnonzero(slopes.any(axis=1))
    if not len(varied):
        return []
    triangle, order = qr(
        (slopes[varied].T / np.abs(slopes[varied]).max(axis=1)), mode="r", pivoting=True
    )
    diagonal = np.abs(triangle.diagonal())
    chosen = varied[order[: np.count_nonzero(diagonal > _RANK * diagonal[0])]]
    parts = [
        (probe.observed(probe.rows[part], {j: high}) - probe.observed(probe.rows[part], {j: low}))[
            chosen
        ]
        for part in probe.blocks(len(probe.rows))
    ]
    return list(np.hstack(parts))


def _planned_terms(
    feature: Feature, column: Floats, curved: bool
) -> tuple[list[Floats], list[Floats]]:
    """Give a column's line and bends, or its dummies; and the indicators of its codes and gap."""
    flags = [np.isnan(column) if np.isnan(value) else column == value for value in feature.apart]
    sample, values = feature.sample, feature.sample.values
    column = np.where(np.any(flags, axis=0), feature.typical, column)
    main: list[Any]
    if not feature.ordered:
        main = [column == level for level in values[1:]]
    elif not curved:
        main = [column]
    elif len(values) < 6:
        main = [column, *(column == value for value in values[2:])]
    else:
        try:
            knots = place_knots(sample, 4)
        except NotApplicable:  # ties have merged the quantiles of the rows
            knots = place_knots(SortedValues(values), 4)
        # Further out, one value would leave the line and the bends no digits to differ in.
        reach = _REACH * (knots[-1] - knots[0])
        near = column.clip(knots[0] - reach, knots[-1] + reach)
        main = [term(near) for term in spline_terms(knots)]
        if has_zero_spike(sample.between(0, 0).total, sample.total):
            main.append(column == 0)
    return main, flags

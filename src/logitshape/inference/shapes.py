"""The tables of a `ShapeModel`: its curves, its pairs, and what each is worth."""

from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.design.groups import Product, Tabled
from logitshape.design.knots import Blend, Knots
from logitshape.inference.equation import Effect
from logitshape.inference.fitted_model import FittedModel
from logitshape.transforms.classic import CLASSIC

_SLIGHT, _MARKED = 0.1, 0.3  # moves against the trend, as shares of the curve's range
_CLEAR = 2.5  # standard errors; more than for one value, as a curve has many
_BAND = ["log_odds", "ci_low", "ci_high"]


def cell_effects(model: FittedModel, index: int) -> Effect:
    """Give a group's log-odds against the training average, in shape (events, *cells)."""
    group, part = model.design.groups[index], model.design.slices[index]
    if isinstance(group, Tabled):
        terms = group.lookup[:, group.cells]
    else:
        first, second = (np.array(side.curves)[:, side.source.cells] for side in sides(group))
        terms = np.einsum("ai,bj->abij", first, second).reshape(-1, first.shape[1], second.shape[1])
    centred = terms.T - model.equation.centre[part]
    coef, factor = model.equation.coef[:, 1:][:, part], model.equation.factor[:, 1:][:, part]
    variances = [np.vecdot(centred @ (own @ own.T), centred).T for own in factor]
    return Effect((centred @ coef.T).T, np.sqrt(np.abs(variances)))


def sides(pair: Any) -> tuple[Blend, Blend]:
    """Give the two sides of a pair."""
    return pair.first, pair.second


def group_name(model: FittedModel, index: int) -> str:
    """Name a feature, or a pair as ``first:second``."""
    return ":".join(model.design.schema.names[j] for j in model.design.groups[index].columns)


def shape_table(model: FittedModel) -> pd.DataFrame:
    """Give a row for every knot, level, code and gap."""
    rows = [
        (event, group_name(model, index), value, *band)
        for index, group in enumerate(model.design.groups)
        if isinstance(group, Tabled)
        for event, bands in zip(model.classes[1:], _bands(model, index), strict=True)
        for value, band in zip(_values(group), bands, strict=True)
    ]
    return _frame(model, rows, ["value"])


def pair_table(model: FittedModel) -> pd.DataFrame:
    """Give a row for every two cells of each pair."""
    rows = [
        (event, group_name(model, index), first, second, *band)
        for index, group in enumerate(model.design.groups)
        if isinstance(group, Product)
        for event, grid in zip(model.classes[1:], _bands(model, index), strict=True)
        for first, bands in zip(_values(sides(group)[0].source), grid, strict=True)
        for second, band in zip(_values(sides(group)[1].source), bands, strict=True)
    ]
    return _frame(model, rows, ["first", "second"])


def _values(group: Tabled) -> list[Any]:
    return [*group.known, *[np.nan] * group.flagged]


def _bands(model: FittedModel, index: int) -> Any:
    value, error = cell_effects(model, index)
    return (value[..., None] + np.array([0, -model.z, model.z]) * error[..., None]).tolist()


def _frame(model: FittedModel, rows: list[tuple[Any, ...]], values: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["outcome", "feature", *values, *_BAND])
    return table if len(model.classes) > 2 else table.drop(columns="outcome")


def shape_report(model: FittedModel) -> pd.DataFrame:
    """Give a row per feature and pair, the most important first."""
    groups = range(len(model.design.groups))
    directions, forms = zip(*(_describe(model, index) for index in groups), strict=True)
    columns = {
        "feature": [group_name(model, index) for index in groups],
        "importance": model.importance,
        "edf": [model.edf[part].sum() for part in model.design.slices],
        "direction": directions,
        "nearest_form": forms,
    }
    table = pd.DataFrame(columns)
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _describe(model: FittedModel, index: int) -> tuple[str, str | None]:
    """Give a group's direction and nearest form."""
    group = model.design.groups[index]
    if not isinstance(group, Tabled):
        return "mixed", None
    count = group.n_ordered or (0 if isinstance(group, Knots) else len(group.cells))
    value, error = (part[:, :count] for part in cell_effects(model, index))
    shares = group.shares[:count] / (group.shares[:count].sum() or 1)
    value = value - (value @ shares)[:, None]
    moving = (np.abs(value) > _CLEAR * error + 1e-3).any(axis=1)
    if not moving.any():
        return "flat", None
    found = set(map(_direction, value[moving], error[moving])) if group.n_ordered else set()
    form = _nearest_form(np.array(group.knots), value, shares) if isinstance(group, Knots) else None
    return found.pop() if len(found) == 1 else "mixed", form


def _direction(curve: Floats, error: Floats) -> str:
    """Pass over a move against the trend that is slight, or else within the band and not marked."""
    slack = np.clip(2 * error, _SLIGHT * np.ptp(curve) / 2, _MARKED * np.ptp(curve) / 2)
    rising = curve if curve[-1] > curve[0] else -curve
    if (np.maximum.accumulate(rising - slack) > rising + slack).any():
        return "mixed"
    return "rising" if rising is curve else "falling"


def _nearest_form(knots: Floats, curves: Floats, shares: Floats) -> str:
    """Name the classic transform that explains most of the centred curves' variance."""
    explained = {}
    for transform in CLASSIC:
        with np.errstate(all="ignore"):
            term = np.where(knots == 0, 0.0, transform.form.evaluate(knots)[0])
            term = (term - term @ shares) / np.ptp(term)
            share = (((curves * shares) @ term) ** 2).sum() / (term**2 @ shares)
        explained[transform.name] = np.nan_to_num(share / (curves**2 @ shares).sum()).round(9)
    return max(explained, key=explained.__getitem__)

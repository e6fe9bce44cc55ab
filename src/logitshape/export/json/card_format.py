"""The stored form of a scorecard. docs/json-format.md describes every field."""

import math
from itertools import pairwise
from typing import Any

from logitshape.credit.banding import Bands
from logitshape.credit.card import MOST_POINTS, BandingLoss, Characteristic, Scale, Scorecard
from logitshape.design.groups import Level, Levels
from logitshape.export.json import codecs as c
from logitshape.export.json.codecs import expect, require
from logitshape.export.json.design_format import COLUMNS


def _write_points(points: float) -> int | None:
    return None if math.isnan(points) else int(points)


def _read_points(data: Any) -> float:
    if data is None:
        return math.nan
    expect(abs(c.INTEGER.read(data)) <= MOST_POINTS, f"at most {MOST_POINTS:,} points", data)
    return float(data)


def _bands(**fields: Any) -> Bands:
    cells = Bands(**fields)
    require(all(low < high for low, high in pairwise(cells.edges)), "the edges do not ascend")
    return cells


def _levels(column: int, levels: tuple[Level, ...]) -> Levels:
    return Levels(column, levels)


def _characteristic(**fields: Any) -> Characteristic:
    part = Characteristic(**fields)
    size = len(list(part.lines()))
    require(len(part.points) == len(part.shares) == size, f"each of {size} cells needs its values")
    known = size - 1 - isinstance(part.cells, Levels)
    require(not any(map(math.isnan, part.points[:known])), "a band, code or level has no points")
    return part


def _card(baseline: float, **fields: Any) -> Scorecard:
    require(len(fields["classes"]) == 2, "a scorecard has two classes")
    require(not math.isnan(baseline), "the baseline has no points")
    card = Scorecard(baseline=int(baseline), **fields)
    columns = [part.cells.column for part in card.characteristics]
    require(max(columns, default=0) < len(card.schema.names), "a column is past the last")
    c.expect_distinct(columns, "column")
    return card


_POINTS = c.Codec(_write_points, _read_points)
_BANDS = c.record(_bands, column=c.COUNT, edges=c.sequence(c.FINITE), codes=c.distinct(c.FINITE, 0))
_LEVELS = c.record(_levels, column=c.COUNT, levels=c.distinct(c.LABEL, 0))
_CHARACTERISTIC = c.record(
    _characteristic,
    cells=c.tagged({"bands": (Bands, _BANDS), "levels": (Levels, _LEVELS)}),
    points=c.array(_POINTS, 1),
    shares=c.array(c.number(0.0, 1.0), 1),
)
SCORECARD = c.record(
    _card,
    columns=(COLUMNS, "schema"),
    classes=c.distinct(c.LABEL, 2),
    scale=c.record(
        Scale,
        pdo=c.number(1 / MOST_POINTS, MOST_POINTS),
        points=c.number(-MOST_POINTS, MOST_POINTS),
        odds=c.number(math.ulp(0.0)),
    ),
    baseline=_POINTS,
    features=(c.sequence(_CHARACTERISTIC), "characteristics"),
    banding_loss=(c.record(BandingLoss, **dict.fromkeys(BandingLoss._fields, c.FINITE)), "loss"),
)

"""The stored form of a design: its columns and its groups of terms."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from logitshape.data.schema import Schema
from logitshape.design.groups import Group, Levels, Plain, Product, Shaped, Tabled
from logitshape.design.knots import Blend, Knots
from logitshape.design.shape import Shape
from logitshape.design.spec import DesignSpec
from logitshape.export.json import codecs as c
from logitshape.export.json.codecs import Codec, Unfit, expect, require
from logitshape.transforms.form import Barrier, Form
from logitshape.transforms.formula import OPERATIONS, Formula, x

_HEADERS = {"text": (True, True), "other": (True, False), "none": (False, False)}


def _headers(schema: Schema) -> str:
    return next(word for word, flags in _HEADERS.items() if flags == (schema.named, schema.text))


def _schema(names: tuple[str, ...], headers: str, durations: tuple[str, ...]) -> Schema:
    if headers == "none":
        expect(names == tuple(f"x{j}" for j in range(len(names))), "x0, x1, ...", names)
    expect(set(durations) <= set(names), "durations that are among the names", durations)
    return Schema(names, *_HEADERS[headers], durations)


COLUMNS = c.record(
    _schema,
    names=c.distinct(c.TEXT, 1),
    headers=(c.choice(_HEADERS), _headers),
    durations=c.distinct(c.TEXT, 0),
)


def _write_formula(formula: Formula) -> Any:
    return "x" if formula.op == "x" else [formula.op, *_ARGUMENTS.write(formula.args)]


def _read_formula(data: Any) -> Formula:
    if data == "x":
        return x
    expect(isinstance(data, list) and data, '"x" or a list that starts with an operation', data)
    arity = OPERATIONS[c.choice(OPERATIONS).read(data[0])].arity
    expect(len(data) == 1 + arity, f"{data[0]} with {arity} arguments", data)
    return Formula(data[0], _ARGUMENTS.read(data[1:]))


_FORMULA = Codec(_write_formula, _read_formula)
_ARGUMENTS = c.sequence(
    c.either(
        "a formula or a number",
        (Formula, list, _FORMULA),
        ((), str, Codec(c.itself, lambda word: x if word == "x" else c.ANY_NUMBER.read(word))),
        ((int, float), (int, float), c.ANY_NUMBER),
    )
)
TERMS = c.sequence(_FORMULA)


def _shape(**fields: Any) -> Shape:
    shape = Shape(**fields)
    form, low, high = shape.form, shape.low, shape.high
    require(shape.suffixes(), "there is no term")
    require(bool(shape.codes) == (shape.code_fill is not None), "code_fill goes with codes")
    require(low <= high, "low is above high")
    for fill in (shape.fill, shape.code_fill):
        require(fill is None or low <= fill <= high, "a fill is outside the training range")
    try:
        with np.errstate(all="ignore"):
            ends = form.evaluate(np.array([low, high]))
    except (ArithmeticError, ValueError) as error:
        raise Unfit(f"a term cannot be computed ({error})") from None
    require(all(np.shape(term) == (2,) for term in ends), "a term does not depend on x")
    require(np.isrealobj(ends), "a term is not a real number")
    require(np.isfinite(ends).all(), "a term is not finite at low or high")
    return shape


_SHAPE = c.record(
    _shape,
    form=c.record(
        Form,
        name=c.TEXT,
        terms=TERMS,
        barrier=c.optional(c.record(Barrier, at=c.FINITE, kind=c.choice(("pole", "root")))),
        searched_df=(c.COUNT, "searched"),
        same_fit_as=(c.TEXT, "model"),
    ),
    low=c.FINITE,
    high=c.FINITE,
    fill=c.optional(c.FINITE),
    missing_indicator=(c.FLAG, "flagged"),
    codes=c.distinct(c.FINITE, 0),
    code_fill=c.optional(c.FINITE),
)


def _levels(**fields: Any) -> Levels:
    group = Levels(**fields)
    size = len(group.dummies) + group.flagged
    require(size, "there is no term")
    for terms in (group.unseen, group.gap):
        expect(terms is None or len(terms) == size, f"a value for each of {size} terms", terms)
    return group


def _knots(**fields: Any) -> Knots:
    group = Knots(**fields)
    require(all(a < b for a, b in pairwise(group.knots)), "the knots do not ascend")
    require(group.cells, "there is no term")
    size = max(len(group.cells) - 1, 1)
    expect(len(group.average) == size, f"a value for each of {size} terms", group.average)
    return group


def _blend(source: Tabled, curves: tuple[tuple[float, ...], ...]) -> Blend:
    size = len(source.known) + 2
    expect(all(len(curve) == size for curve in curves), f"curves of {size} values", curves)
    return Blend(source, curves)


_SHARES = c.sequence(c.number(0.0, 1.0))
_AVERAGE = c.optional(_SHARES)
_TABLED: dict[str, tuple[type, Codec]] = {
    "levels": (
        Levels,
        c.record(
            _levels,
            column=c.COUNT,
            levels=c.distinct(c.LABEL, 0),
            missing_indicator=(c.FLAG, "flagged"),
            unseen=_AVERAGE,
            gap=_AVERAGE,
        ),
    ),
    "knots": (
        Knots,
        c.record(
            _knots,
            column=c.COUNT,
            knots=c.sequence(c.FINITE),
            codes=c.distinct(c.FINITE, 0),
            missing_indicator=(c.FLAG, "flagged"),
            average=_SHARES,
        ),
    ),
}
_OF_ONE_COLUMN = _TABLED | {
    "plain": (Plain, c.record(Plain, column=c.COUNT)),
    "shaped": (Shaped, c.record(Shaped, column=c.COUNT, shape=_SHAPE)),
}
_BLEND = c.record(_blend, source=c.tagged(_TABLED), curves=c.sequence(c.sequence(c.FINITE), 1))
_FACTOR = c.tagged(_OF_ONE_COLUMN | {"blend": (Blend, _BLEND)})
_PRODUCT = c.record(Product, first=_FACTOR, second=_FACTOR)
GROUPS = c.sequence(c.tagged(_OF_ONE_COLUMN | {"product": (Product, _PRODUCT)}))

_CODE = c.either("a number", (int, int, c.INTEGER), (object, object, c.FINITE))
SPECIAL = c.optional(
    c.by_column(
        "codes",
        c.either(
            "a number or a list of numbers",
            (Iterable, list, c.sequence(_CODE, build=list)),
            (object, object, _CODE),
        ),
    )
)


def checked_design(schema: Schema, groups: tuple[Group, ...], **rules: Any) -> DesignSpec:
    """Join stored columns and groups."""
    positions = [j for group in groups for j in group.columns]
    require(max(positions, default=0) < len(schema.names), "a group reads a column past the last")
    design = DesignSpec(schema, groups, **rules)
    c.expect_distinct(design.terms, "term")
    return design

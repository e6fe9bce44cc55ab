"""The stored form of a ``TransformSelector``. docs/json-format.md describes every field."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, get_args

import numpy as np

from logitshape.data.container import own_container
from logitshape.data.schema import Schema
from logitshape.design.shape import RANGE_RULES, Shape
from logitshape.export import codecs as c
from logitshape.export.codecs import Codec, Unfit, expect, expect_distinct, require
from logitshape.fitted import fitted_selector, restore
from logitshape.selection.criteria import CRITERIA, criterion_named
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selection.results import Score, Selection, Status
from logitshape.selector import TransformSelector
from logitshape.transforms.catalog import TRANSFORMS
from logitshape.transforms.form import Barrier, Form
from logitshape.transforms.formula import OPERATIONS, Formula, x
from logitshape.transforms.transform import Domain, Transform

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
_TERMS = c.sequence(_FORMULA, 1)


def _shape(form: Form, low: float, high: float, fill: float | None, flagged: bool) -> Shape:
    require(low <= high, "low is above high")
    require(fill is None or low <= fill <= high, "fill is outside the training range")
    try:
        with np.errstate(all="ignore"):
            ends = form.evaluate(np.array([low, high]))
    except (ArithmeticError, ValueError) as error:
        raise Unfit(f"a term cannot be computed ({error})") from None
    require(all(np.shape(term) == (2,) for term in ends), "a term does not depend on x")
    require(np.isrealobj(ends), "a term is not a real number")
    require(np.isfinite(ends).all(), "a term is not finite at low or high")
    return Shape(form, low, high, fill, flagged)


_SHAPE = c.record(
    _shape,
    form=c.record(
        Form,
        name=c.TEXT,
        terms=_TERMS,
        barrier=c.optional(c.record(Barrier, at=c.FINITE, kind=c.choice(("pole", "root")))),
        searched_df=(c.COUNT, "searched"),
        same_fit_as=(c.TEXT, "model"),
    ),
    low=c.FINITE,
    high=c.FINITE,
    fill=c.optional(c.FINITE),
    missing_indicator=(c.FLAG, "flagged"),
)

_TOTAL = c.number(0.0, math.inf, nan=True)
_STATUS = c.choice([status.value for status in Status])
_SCORE = c.record(
    Score,
    transform=c.TEXT,
    status=Codec(lambda status: status.value, lambda word: Status(_STATUS.read(word))),
    note=c.TEXT,
    formula=c.TEXT,
    same_fit_as=(c.TEXT, "model"),
    n=c.number(math.ulp(0.0), nan=True),
    k=c.COUNT,
    rss=_TOTAL,
    log_likelihood=c.ANY_NUMBER,
)


def _selection(**fields: Any) -> Selection:
    selection = Selection("", **fields)
    names = [score.transform for score in selection.scores]
    expect_distinct(names, "candidate")
    require(len(selection.values) <= len(names), "there are more criterion values than scores")
    if selection.shape:
        ranked = names[: len(selection.values)]
        require(selection.shape.form.name in ranked, "the chosen form is not a ranked candidate")
    return selection


_SELECTION = c.record(
    _selection,
    chosen=(c.optional(_SHAPE), "shape"),
    scores=c.sequence(_SCORE, 1),
    criterion_values=(c.sequence(c.ANY_NUMBER), "values"),
    n_missing=_TOTAL,
    n_outliers=_TOTAL,
)


def _refused(what: str, example: str) -> Codec:
    """Refuse a parameter that is code. Only a new fit reads it, so it can be reset."""

    def refuse(value: Any) -> None:
        name = getattr(value, "name", getattr(value, "__name__", type(value).__name__))
        raise Unfit(
            f"the {what} {name!r} is Python code, which JSON cannot hold. The fit does not "
            f"change if you call set_params({example}) on the selector first"
        )

    return Codec(refuse, refuse)


def _transform(name: str, terms: tuple[Formula, ...], domain: Domain) -> Transform:
    require(name, "the name is empty")
    return Transform(name, terms, domain)


_OWN_TRANSFORM = c.record(
    _transform, name=c.TEXT, terms=(_TERMS, "form.terms"), domain=c.choice(get_args(Domain))
)


def _write_transform(transform: Transform) -> Any:
    # Neither a name nor a formula carries a guard, and a new fit without it would differ.
    if not transform.guarded:
        # By type, not identity: `clone` copies the built-in ones.
        if type(transform) is type(TRANSFORMS.get(transform.name)):
            return transform.name
        if type(transform) is Transform and transform.form.is_formula:
            return _OWN_TRANSFORM.write(transform)
    return _refused("transform", "candidates='classic'").write(transform)


_ONE = ((str, str, c.TEXT), (Transform, dict, Codec(_write_transform, _OWN_TRANSFORM.read)))
_SEVERAL = c.sequence(c.either("a name or a transform", *_ONE), build=list)
_GROUP = c.either("a name, a transform or a list of them", *_ONE, (Iterable, list, _SEVERAL))
_ENTRY = c.record(
    lambda column, candidates: (column, candidates),
    column=(c.LABEL, itemgetter(0)),
    candidates=(_GROUP, itemgetter(1)),
)
_BY_COLUMN = c.record(
    lambda by_column: by_column, by_column=(c.sequence(_ENTRY, build=dict), lambda d: d.items())
)


def _write_candidates(value: Any) -> Any:
    return (_BY_COLUMN if isinstance(value, Mapping) else _GROUP).write(value)


def _read_candidates(data: Any) -> Any:
    return (_BY_COLUMN if isinstance(data, dict) and "by_column" in data else _GROUP).read(data)


_PARAMETERS = c.record(
    TransformSelector,
    candidates=Codec(_write_candidates, _read_candidates),
    criterion=c.choice(CRITERIA),
    backend=c.either(
        "a name", (str, str, c.TEXT), (object, (), _refused("backend", "backend='newton'"))
    ),
    columns=c.optional(
        c.either(
            "a column or a list of columns",
            (Callable, (), _refused("function", "columns=None")),
            ((str, int, float), (str, int, dict), c.LABEL),
            (Iterable, list, c.sequence(c.LABEL, build=list)),
        )
    ),
    adjust=c.FLAG,
    min_gain=c.number(0.0, math.inf),
    alpha=c.number(0.0, 1.0),
    outliers=c.optional(
        c.either(
            "'iqr' or two quantiles",
            (str, str, c.choice(("iqr",))),
            (Iterable, list, c.sequence(c.number(0.0, 1.0), 2)),
        )
    ),
    missing=c.choice(("keep", "indicator")),
    out_of_range=c.choice(RANGE_RULES),
    reference=c.optional(c.LABEL),
    n_jobs=c.optional(c.INTEGER),
    verbose=(c.FLAG, lambda selector: bool(selector.verbose)),
)


def _selector(
    parameters: TransformSelector,
    output: str | None,
    schema: Schema,
    classes: tuple[Any, ...],
    criterion: str,
    selections: tuple[Selection, ...],
) -> Any:
    require(len(selections) == len(schema.names), "features and columns differ in number")
    named = (replace(s, feature=name) for s, name in zip(selections, schema.names, strict=True))
    state = FittedSelector.of(
        schema, classes, criterion_named(criterion, parameters.alpha), list(named)
    )
    return restore(parameters.set_output(transform=output), state)


_STORED = c.record(
    _selector,
    parameters=_PARAMETERS,
    output=c.optional(c.choice(("default", "pandas", "polars"))),
    columns=(COLUMNS, "design.schema"),
    classes=c.distinct(c.LABEL, 0),
    criterion=(c.choice(CRITERIA), lambda state: state.criterion.name),
    features=(c.sequence(_SELECTION), "selections"),
)


def _write(selector: TransformSelector) -> Any:
    state, output = fitted_selector(selector), own_container(selector)
    return _STORED.write(SimpleNamespace(**vars(state), parameters=selector, output=output))


SELECTOR = Codec(_write, _STORED.read)

"""The stored form of a ``TransformSelector``. docs/json-format.md describes every field."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, get_args

from logitshape.data.container import own_container
from logitshape.data.schema import Schema
from logitshape.data.weights import WEIGHTINGS
from logitshape.design.groups import Group, Shaped
from logitshape.design.shape import RANGE_RULES
from logitshape.export.json import codecs as c
from logitshape.export.json.codecs import Codec, Unfit, expect_distinct, require
from logitshape.export.json.design_format import COLUMNS, GROUPS, SPECIAL, TERMS, checked_design
from logitshape.fitted import fitted_selector, restore
from logitshape.selection.criteria import CRITERIA, criterion_named
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selection.results import Score, Selection, Status
from logitshape.selector import TransformSelector
from logitshape.transforms.catalog import TRANSFORMS
from logitshape.transforms.formula import Formula
from logitshape.transforms.transform import Domain, Transform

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
    ranked = names[: len(selection.values)]
    require(selection.chosen in (None, *ranked), "the chosen form is not a ranked candidate")
    return selection


_SELECTION = c.record(
    _selection,
    chosen=c.optional(c.TEXT),
    fixed=c.FLAG,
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
    require(name and terms, "the name or the list of terms is empty")
    return Transform(name, terms, domain)


_OWN_TRANSFORM = c.record(
    _transform, name=c.TEXT, terms=(TERMS, "form.terms"), domain=c.choice(get_args(Domain))
)


def _write_transform(transform: Transform) -> Any:
    # Neither a name nor a formula carries a guard, and a new fit without it would differ.
    if not (transform.guarded or transform.floored):
        # By type, not identity: `clone` copies the built-in ones.
        if type(transform) is type(TRANSFORMS.get(transform.name)):
            return transform.name
        if type(transform) is Transform and transform.form.is_formula:
            return _OWN_TRANSFORM.write(transform)
    return _refused("transform", "candidates='classic'").write(transform)


_ONE = ((str, str, c.TEXT), (Transform, dict, Codec(_write_transform, _OWN_TRANSFORM.read)))
_SEVERAL = c.sequence(c.either("a name or a transform", *_ONE), build=list)
_GROUP = c.either("a name, a transform or a list of them", *_ONE, (Iterable, list, _SEVERAL))
_BY_COLUMN = c.by_column("candidates", _GROUP)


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
    special=SPECIAL,
    fixed=c.optional(c.by_column("form", c.either("a name or a transform", *_ONE))),
    interactions=c.optional(c.sequence(c.sequence(c.LABEL, 2), build=list)),
    drop=c.FLAG,
    weighting=c.choice(WEIGHTINGS),
    reference=c.optional(c.LABEL),
    n_jobs=c.optional(c.INTEGER),
    verbose=(c.FLAG, lambda selector: bool(selector.verbose)),
)


def _selector(
    parameters: TransformSelector,
    output: str | None,
    schema: Schema,
    groups: tuple[Group, ...],
    classes: tuple[Any, ...],
    criterion: str,
    selections: tuple[Selection, ...],
) -> Any:
    require(len(selections) == len(schema.names), "features and columns differ in number")
    shapes = {group.column: group.shape for group in groups if isinstance(group, Shaped)}
    named = tuple(
        replace(s, feature=name, shape=shapes.get(j) if s.chosen and s.examined else None)
        for j, (s, name) in enumerate(zip(selections, schema.names, strict=True))
    )
    require(all(s.shape.form.name == s.chosen for s in named if s.shape), "a form was not chosen")
    design = checked_design(schema, groups, out_of_range=parameters.out_of_range)
    state = FittedSelector(design, classes, criterion_named(criterion, parameters.alpha), named)
    return restore(parameters.set_output(transform=output), state)


_STORED = c.record(
    _selector,
    parameters=_PARAMETERS,
    output=c.optional(c.choice(("default", "pandas", "polars"))),
    columns=(COLUMNS, "design.schema"),
    groups=(GROUPS, "design.groups"),
    classes=c.distinct(c.LABEL, 0),
    criterion=(c.choice(CRITERIA), lambda state: state.criterion.name),
    features=(c.sequence(_SELECTION), "selections"),
)


def _write(selector: TransformSelector) -> Any:
    state, output = fitted_selector(selector), own_container(selector)
    return _STORED.write(SimpleNamespace(**vars(state), parameters=selector, output=output))


SELECTOR = Codec(_write, _STORED.read)

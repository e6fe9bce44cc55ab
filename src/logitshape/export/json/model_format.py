"""The stored form of the classifiers. docs/json-format.md describes every field."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from logitshape.classifier import Classifier
from logitshape.data.schema import Schema
from logitshape.data.weights import WEIGHTINGS
from logitshape.design.groups import Group, Levels, Product
from logitshape.design.knots import Blend, Knots
from logitshape.export.json import codecs as c
from logitshape.export.json.codecs import expect, require
from logitshape.export.json.design_format import COLUMNS, GROUPS, SPECIAL, checked_design
from logitshape.fitted import fitted, restore
from logitshape.inference.equation import Equation
from logitshape.inference.fitted_model import FittedModel, Method, Sample
from logitshape.inference.shapes import shape_report
from logitshape.metrics.calibration import HosmerLemeshow
from logitshape.metrics.classification import ClassificationTable
from logitshape.model import LogisticModel
from logitshape.shape_model import ShapeModel

# Loading builds a square matrix of this side, however short the document is.
MAX_TERMS = 5000

# Sums and squares of counts up to this stay finite.
_MOST_ROWS = 1e150

_SHARE = c.number(0.0, 1.0)
_LEVEL = c.number(math.ulp(0.0), math.nextafter(1.0, 0.0))
_COUNTS = c.array(c.number(0.0, _MOST_ROWS), 2)


def _model(
    parameters: Classifier,
    schema: Schema,
    groups: tuple[Group, ...],
    sample: Sample,
    classification: dict[str, Any],
    calibration: dict[str, Any],
    **fields: Any,
) -> Any:
    require(groups, "there is no group")
    shapes, drops = isinstance(parameters, ShapeModel), getattr(parameters, "missing", "") == "drop"
    require(shapes == (fields["method"] is Method.SHAPES), "the method is that of another kind")
    require(not shapes or all(map(_is_shape, groups)), "a group is not one of a shape model")
    state = FittedModel(
        design=checked_design(schema, groups, complete_only=drops, by_name=shapes),
        sample=sample,
        classification=ClassificationTable(sample.classes, **classification),
        calibration=HosmerLemeshow(sample.classes, **calibration),
        **fields,
    )
    _check_shapes(state)
    _check_values(state)
    return restore(parameters, state)


def _is_shape(group: Group) -> bool:
    if isinstance(group, Product):
        sides = (group.first, group.second)
        return all(isinstance(side, Blend) and _is_shape(side.source) for side in sides)
    if isinstance(group, Levels):
        return group.unseen is not None and (group.flagged or group.gap is not None)
    return isinstance(group, Knots)


def _check_shapes(state: FittedModel) -> None:
    classes, terms, equation = len(state.classes), len(state.design.terms), state.equation
    require(terms <= MAX_TERMS, f"the model has {terms:,} terms, and the limit is {MAX_TERMS:,}")
    by_term = (classes - 1, 1 + terms)
    by_group = (classes, max(state.calibration.observed.shape[1], 1))
    shapes = {
        "sample.class_totals": (state.sample.totals.shape, (classes,)),
        "sample.term_means": (state.sample.means.shape, (terms,)),
        "edf": (state.edf.shape, (terms,)),
        "equation.centre": (equation.centre.shape, (terms,)),
        "equation.aliased": (equation.aliased.shape, (terms,)),
        "equation.coefficients": (equation.coef.shape, by_term),
        "equation.covariance_factor": (equation.factor.shape[:2], by_term),
        "equation.free_directions": (equation.free.shape[:2], by_term),
        "classification.counts": (state.classification.cells.shape, (classes, classes)),
        "hosmer_lemeshow.observed": (state.calibration.observed.shape, by_group),
        "hosmer_lemeshow.expected": (state.calibration.expected.shape, by_group),
    }
    if state.profile is not None:
        require(classes == 2, "profile_limits are for two classes")
        shapes["profile_limits"] = (state.profile.shape, (2, 1 + terms))
    if state.importance is not None:
        shapes["importance"] = (state.importance.shape, (len(state.design.groups),))
    for name, (found, wanted) in shapes.items():
        expect(found == wanted, f"{name} in shape {wanted}", found)


def _check_values(state: FittedModel) -> None:
    """Refuse numbers that no fit gives, and from which the tables cannot be computed."""
    require(state.classification.cells.any(), "the classification table is empty")
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            state.coefficients()
            state.statistics()
            state.predictor_tests() if state.importance is None else shape_report(state)
    except FloatingPointError as error:
        raise c.Unfit(f"the model's tables cannot be computed ({error})") from None


_METHODS = {method.name.lower(): method for method in Method}
_SETTINGS = {
    "reference": c.optional(c.LABEL),
    "threshold": _SHARE,
    "special": SPECIAL,
    "weighting": c.choice(WEIGHTINGS),
    "confidence": _LEVEL,
}
_FIELDS: dict[str, Any] = dict(  # noqa: C408
    columns=(COLUMNS, "design.schema"),
    groups=(GROUPS, "design.groups"),
    sample=(
        c.record(
            Sample,
            outcome=c.TEXT,
            classes=c.distinct(c.LABEL, 2),
            class_totals=(c.array(c.number(math.ulp(0.0), _MOST_ROWS), 1), "totals"),
            n_rows=c.COUNT,
            n_incomplete=c.COUNT,
            n_unlabelled=c.COUNT,
            digest=c.TEXT,
            term_means=(c.array(c.FINITE, 1), "means"),
            weighting=c.choice(WEIGHTINGS),
            sampling=c.FLAG,
        ),
        "sample",
    ),
    equation=(
        c.record(
            Equation,
            centre=c.array(c.FINITE, 1),
            coefficients=(c.array(c.FINITE, 2), "coef"),
            covariance_factor=(c.array(c.FINITE, 3), "factor"),
            free_directions=(c.array(c.FINITE, 3), "free"),
            aliased=c.array(c.FLAG, 1, bool),
        ),
        "equation",
    ),
    method=c.Codec(lambda m: m.name.lower(), lambda word: _METHODS[c.choice(_METHODS).read(word)]),
    edf=c.array(c.number(-_MOST_ROWS, _MOST_ROWS), 1),
    ridge=c.NONNEGATIVE,
    robust=c.FLAG,
    n_clusters=c.COUNT,
    deviance=c.NONNEGATIVE,
    null_deviance=c.number(math.ulp(0.0)),
    converged=c.FLAG,
    confidence=_LEVEL,
    profile_limits=(c.optional(c.array(c.ANY_NUMBER, 2)), "profile"),
    classification=(
        c.record(dict, counts=(_COUNTS, "cells"), threshold=_SHARE),
        "classification",
    ),
    hosmer_lemeshow=(c.record(dict, observed=_COUNTS, expected=_COUNTS), "calibration"),
)


def _classifier(parameters: c.Codec, **more: c.Codec) -> c.Codec:
    stored = c.record(_model, parameters=parameters, **_FIELDS, **more)

    def write(model: Classifier) -> Any:
        return stored.write(SimpleNamespace(**vars(fitted(model, FittedModel)), parameters=model))

    return c.Codec(write, stored.read)


MODEL = _classifier(
    c.record(
        LogisticModel,
        **_SETTINGS,
        firth=c.FLAG,
        missing=c.choice(("error", "drop", "indicator")),
        unknown=c.choice(("error", "average")),
        separation=c.choice(("shrink", "limit")),
        ridge=c.either("a ridge", (str, str, c.choice(("auto",))), (object, object, c.NONNEGATIVE)),
        covariance=c.choice(("auto", "model", "robust")),
    )
)
SHAPE_MODEL = _classifier(
    c.record(
        ShapeModel,
        **_SETTINGS,
        monotone=c.optional(c.by_column("sign", c.Codec(int, c.INTEGER.read))),
        interactions=c.optional(
            c.either(
                "'auto' or a list of pairs",
                (str, str, c.choice(("auto",))),
                (object, list, c.sequence(c.sequence(c.LABEL, 2), build=list)),
            )
        ),
        verbose=c.Codec(bool, c.FLAG.read),
    ),
    importance=c.array(c.NONNEGATIVE, 1),
)

"""What holds for every function that takes a model, whatever the model and the frame library.

Each function meets each kind of model, and then gives the same result or says why it gives none.
The slow ones take the variations in turn, so as to meet each with some kind. The report, which
calls most of the others, meets one.
"""

import inspect
import re
from copy import deepcopy
from functools import cache
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.artist import Artist
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import logitshape as ls
from logitshape import LogisticModel, ShapeModel, TransformSelector, plots
from logitshape.errors import LogitshapeError
from tests.display.support import Page, all_lines, axes

# The names that an array's columns get, so that results can be compared in full.
DOSE, AGE, NOISE, SEX = "x0", "x1", "x2", "x3"
CODES = {AGE: [-1]}
PLANNED = TransformSelector(
    ["identity", "ln"],
    criterion="bic",
    adjust=True,
    fixed={AGE: "spline3"},
    interactions=[(AGE, SEX)],
    special=CODES,
    missing="indicator",
    drop=True,
)
ENCODER = make_column_transformer((StandardScaler(), [0, 1, 2]), (OneHotEncoder(drop="first"), [3]))
MODELS = {
    "plain": LogisticModel(),
    "firth": LogisticModel(firth=True),
    "clustered ridge": LogisticModel(ridge=2.0),
    "planned": make_pipeline(PLANNED, LogisticModel()),
    "encoded": make_pipeline(ENCODER, LogisticModel()),
    "shapes": ShapeModel(interactions=[(AGE, SEX)], special=CODES),
    "three classes": LogisticModel(missing="indicator", special=CODES),
}
RAW = ("planned", "shapes", "three classes")


class Rows(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any
    groups: Any


@cache
def rows_for(kind, n=160):
    rng = np.random.default_rng(0)
    dose, age = rng.lognormal(1, 0.8, n).round(1) + 0.1, rng.integers(20, 70, n)
    sex = rng.choice(["f", "m"], n)
    score = 1.5 * np.log(dose / 3) + (age - 45) / 20 * (0.3 + (sex == "m")) + rng.logistic(size=n)
    if kind in RAW:
        dose[::9], age[3::7] = np.nan, -1
    X = pd.DataFrame({DOSE: dose, AGE: age, NOISE: rng.normal(size=n).round(1), SEX: sex})
    cuts = [-1, 1] if kind == "three classes" else [0]
    y = pd.Series(np.array(["a", "b", "c"])[np.digitize(score, cuts)], name="y")
    groups = np.arange(n) // 4 if kind == "clustered ridge" else None
    return Rows(X, y, rng.integers(0, 3, n), groups)


def repeated(rows):
    each = np.repeat(np.arange(len(rows.y)), rows.sample_weight)
    groups = None if rows.groups is None else rows.groups[each]
    return Rows(rows.X.iloc[each], rows.y.iloc[each], None, groups)


FORMS = {
    "pandas": lambda r: r,
    "polars": lambda r: r._replace(X=pl.from_pandas(r.X), y=pl.from_pandas(r.y)),
    "arrow": lambda r: r._replace(X=pa.table(r.X), y=pa.chunked_array([r.y.tolist()])),
    "arrays": lambda r: r._replace(X=r.X.to_numpy(), y=r.y.to_numpy()),
    "json": lambda r: r,
    "repeated": repeated,
    "sampled": lambda r: r._replace(sample_weight=r.sample_weight + 0.5),
    "rescaled": lambda r: r._replace(sample_weight=(r.sample_weight + 0.5) / 1234),
}
# Each variation, and the form whose result it must give.
SAME_AS = dict.fromkeys(["polars", "arrow", "arrays", "json", "repeated"], "pandas")
SAME_AS["rescaled"] = "sampled"


def fit(model, rows):
    if not isinstance(model, Pipeline):
        clusters = {} if rows.groups is None else {"groups": rows.groups}
        return model.fit(rows.X, rows.y, rows.sample_weight, **clusters)
    ours = [name for name, step in model.steps if hasattr(step, "weighting")]
    return model.fit(rows.X, rows.y, **{f"{name}__sample_weight": rows[2] for name in ours})


@cache
def model_for(kind, form):
    if form == "json":
        return ls.from_json(ls.to_json(model_for(kind, "pandas")))
    rows = FORMS[form](rows_for(kind))
    before = deepcopy(rows)
    model = fit(clone(MODELS[kind]), rows)
    assert unchanged(rows, before)
    return model


def against_sex_alone(full, X, y, sample_weight, groups):
    sex = X[:, 3:] if isinstance(X, np.ndarray) else pa.table(X).select([SEX])
    reduced = LogisticModel(firth=getattr(full, "firth", False))
    return vars(ls.likelihood_ratio_test(fit(reduced, Rows(sex, y, sample_weight, groups)), full))


class Function(NamedTuple):
    """A function, its further arguments, and the kinds of model that it refuses, with the reason.

    It meets one in `every` of the variations, but for those that it `tells_apart` on purpose.
    """

    call: Any
    arguments: Any = ()
    refuses: Any = ()
    every: int = 1
    tells_apart: Any = ()


FOREIGN = {"encoded": "cannot be exported"}
ROW_COUNTS = ("repeated", "rescaled")  # the number of rows and the weights are on record
FUNCTIONS = {
    "anova": Function(ls.anova, every=3),
    "contributions": Function(ls.contributions),
    "equation": Function(ls.equation, refuses={"encoded": "other steps' formulas"}),
    "evaluate": Function(ls.evaluate),
    "html_report": Function(
        ls.html_report,
        {"observations": False, "checks": False},
        every=6,
        tells_apart=ROW_COUNTS,
    ),
    "likelihood_ratio_test": Function(
        against_sex_alone,
        refuses={"clustered ridge": "no chi-square", "shapes": "no chi-square"},
        every=3,
    ),
    "odds_ratios": Function(ls.odds_ratios, every=2),
    "odds_table": Function(ls.odds_table, every=3),
    "predict_interval": Function(ls.predict_interval),
    "risks": Function(ls.risks, {"at": {DOSE: [2, 5]}, "by": SEX}, every=2),
    "scorecard": Function(
        ls.scorecard,
        refuses={
            "planned": "interactions=None",
            "shapes": "interactions=None",
            "encoded": "only a TransformSelector may come before",
            "three classes": "needs two classes",
        },
    ),
    "stability": Function(ls.stability),
    "to_json": Function(ls.to_json, refuses=FOREIGN, tells_apart=("arrays", *ROW_COUNTS)),
    "to_sql": Function(ls.to_sql, {"table": "t"}, FOREIGN, every=6),
    "validate": Function(ls.validate, {"cv": 2}, every=6, tells_apart=("repeated",)),
    "calibration": Function(plots.calibration, {"groups": 4}, every=6),
    "decision_curve": Function(plots.decision_curve, refuses={"three classes": "event="}, every=6),
    "effect": Function(plots.effect, {"feature": DOSE}, every=6),
    "forest": Function(plots.forest, every=6),
    "shapes": Function(
        plots.shapes,
        {"features": DOSE},
        {kind: "must be a ShapeModel" for kind in MODELS if kind != "shapes"},
    ),
}


def run(name, kind, form):
    """Call a function with all that it takes, and check that it leaves its input alone."""
    function, model = FUNCTIONS[name], model_for(kind, form)
    takes = inspect.signature(function.call).parameters
    # Without weights a function gives a result for each row, so all forms get the same rows.
    weighs = "sample_weight" in takes or form != "repeated"
    rows = FORMS[form if weighs else "pandas"](rows_for(kind))
    later = FORMS["pandas" if form == "repeated" else form](rows_for(kind, 60)).X
    offered = rows._asdict() | {"X_new": later}
    if "ax" in takes:
        offered["ax"] = axes(2 if name == "calibration" else 1)
    before = deepcopy(rows)
    given = {key: value for key, value in offered.items() if key in takes}
    result = function.call(model, **given | dict(function.arguments))
    assert unchanged(rows, before)
    return result


@cache
def result_of(name, kind, form):
    found = cells(run(name, kind, form))
    words = [float if isinstance(cell, Real) else cell for cell in found]
    return words, [cell for cell in found if isinstance(cell, Real)]


def unchanged(rows, before):
    return all(cells(now) == cells(then) for now, then in zip(rows, before, strict=True))


def cells(result):
    """Give all that a result holds as a list of numbers and words, with None for a gap."""
    if isinstance(result, Artist):
        result = all_lines(result.figure)
    elif hasattr(result, "table"):
        result = result.table
    elif isinstance(result, pl.DataFrame | pl.Series | pa.Table | pa.ChunkedArray):
        result = result.to_pandas()
    elif isinstance(result, dict):
        result = pd.Series(result)
    if isinstance(result, pd.DataFrame | pd.Series | np.ndarray):
        values = np.asarray(result, dtype=object).ravel()
        return [*getattr(result, "columns", ()), *np.where(pd.isna(values), None, values)]
    text = Page(result).text if str(result).lower().startswith("<!doctype") else str(result)
    pieces = re.split(r"(-?\d+\.\d+(?:e[-+]?\d+)?)", text)
    return [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)]


def cases():
    for (i, name), (j, kind) in product(enumerate(FUNCTIONS), enumerate(MODELS)):
        function = FUNCTIONS[name]
        forms = [
            form
            for form in SAME_AS
            if form not in function.tells_apart
            and (kind, form) != ("encoded", "json")
            # Sampling weights bring robust errors, under which there is no such test.
            and (name, form) != ("likelihood_ratio_test", "rescaled")
        ]
        if kind not in function.refuses and (name != "html_report" or kind == "shapes"):
            chosen = forms[(i + j) % min(function.every, len(forms)) :: function.every]
            yield from ((name, kind, form) for form in chosen)


@pytest.mark.filterwarnings("ignore:.* folds warned")  # half of so few rows can be separated
@pytest.mark.parametrize(("name", "kind", "form"), list(cases()))
def test_the_result_does_not_depend_on_the_form_of_the_input(name, kind, form):
    if (kind, form) == ("encoded", "arrow"):
        pytest.importorskip("sklearn", "1.7", "an older ColumnTransformer does not read Arrow")
    words, numbers = result_of(name, kind, form)
    expected_words, expected_numbers = result_of(name, kind, SAME_AS[form])
    assert numbers
    assert words == expected_words
    assert_allclose(numbers, expected_numbers, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for name, f in FUNCTIONS.items() for kind in f.refuses]
)
def test_a_model_that_does_not_fit_the_function_is_refused_with_the_reason(name, kind):
    with pytest.raises(LogitshapeError, match=FUNCTIONS[name].refuses[kind]):
        run(name, kind, "pandas")


PUBLIC = {name: getattr(home, name) for home in (ls, plots) for name in home.__all__}
SIGNATURES = {name: inspect.signature(f).parameters for name, f in PUBLIC.items() if callable(f)}


def test_every_function_that_takes_a_model_is_under_contract():
    takers = {name for name, takes in SIGNATURES.items() if {"model", "obj", "full"} & {*takes}}
    assert takers == set(FUNCTIONS)


def test_every_function_that_reads_an_outcome_takes_weights():
    assert not [
        n for n, takes in SIGNATURES.items() if "y" in takes and "sample_weight" not in takes
    ]


@pytest.mark.parametrize(
    ("argument", "default"),
    [("sample_weight", None), ("weighting", "auto"), ("event", None), ("verbose", False)],
)
def test_an_argument_has_one_default(argument, default):
    found = {takes[argument].default for takes in SIGNATURES.values() if argument in takes}
    assert found == {default}

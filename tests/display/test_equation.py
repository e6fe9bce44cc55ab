"""The printed equation, read back as a reader would and computed on the rows."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitshape import LogisticModel, Transform, TransformSelector, equation
from logitshape.errors import ExportError, FitWarning
from logitshape.transforms.catalog import TRANSFORMS
from tests.inspection.support import births_model, messy, messy_model, women

FUNCTIONS = {"ln": np.log, "max": np.maximum, "min": np.minimum, "asinh": np.arcsinh}
FUNCTIONS |= {name: getattr(np, name) for name in ("exp", "sqrt", "log10", "cbrt", "where")}


def by_hand(text, X, codes=()):
    """Give each printed probability. Nothing but the text and the rows goes in."""

    def bracket(match):
        names, _, level = match[1].removesuffix(" is missing").partition(" = ")
        columns = X[names.split(" or ")]
        if not level:
            holds = columns.isna().any(axis=1)
        elif pd.api.types.is_numeric_dtype(X[names]):
            holds = X[names] == float(level)
        else:
            holds = X[names].astype(str) == level
        known[key := f"b{len(known)}"] = holds.to_numpy(float)
        return key

    def compute(expression):
        expression = re.sub(r"\[(.*?)\]", bracket, expression).replace("'", "_").replace("^", "**")
        expression = re.sub(
            r"\((0) if (\w+) = 0, else (.*)\)", r"where(\2 == 0, \1, \3)", expression
        )
        with np.errstate(all="ignore"):
            return eval(expression, known)

    numbers = X.select_dtypes("number").astype(float).replace(list(codes), np.nan)
    known = FUNCTIONS | {name: column.to_numpy() for name, column in numbers.items()}
    links, *paragraphs = [p for p in text.split("\n\n") if re.match(r"[\w']+ = |P\(", p)]
    sums = [p for p in paragraphs if p.startswith("L")]
    for line in "\n".join(p for p in paragraphs if p not in sums).splitlines():
        name, expression = line.split(" = ", 1)
        known[name.replace("'", "_")] = compute(expression)
    for paragraph in sums:
        name, expression = " ".join(paragraph.split()).split(" = ", 1)
        addends = re.split(r" (?=[-+] [\d.e-]+ \* )", expression)
        known[name] = sum(np.nan_to_num(compute(addend)) for addend in addends)
    return np.column_stack([compute(line.split(") = ")[1]) for line in links.splitlines()])


def check(model, X, codes=()):
    found = by_hand(equation(model).text, X, codes)
    assert_allclose(found, model.predict_proba(X)[:, -found.shape[1] :], atol=5e-5, rtol=0)


def one_column(values, form):
    rank = pd.Series(values).rank(pct=True)
    y = np.random.default_rng(1).logistic(size=len(values)) < 2 * np.sin(4 * rank) - 1
    X = pd.DataFrame({"v": values})
    return make_pipeline(TransformSelector(fixed={"v": form}), LogisticModel()).fit(X, y), X


@pytest.mark.parametrize(
    "form", [name for name in TRANSFORMS if "fp(" not in name] + ["fp(-2,-2)", "fp(-0.5,3)"]
)
def test_every_form_gives_the_predictions(form):
    rng = np.random.default_rng(0)
    model, X = one_column(rng.lognormal(3, 1, 400) * (rng.random(400) < 0.9), form)
    check(model, pd.concat([X, 1.5 * X]))


@pytest.mark.parametrize("form", ["identity", "quadratic", "spline4", "capped_spline3", "fp(0,2)"])
@pytest.mark.parametrize(("centre", "unit"), [(2005, 8), (1.7e9, 1e5), (0, 1e-9), (-40, 3)])
def test_no_unit_or_origin_costs_digits(centre, unit, form):
    check(*one_column(centre + unit * np.random.default_rng(0).normal(size=400), form))


def test_a_column_of_unknown_range_keeps_its_digits():
    X, y = messy()
    X = pd.DataFrame({"year": 2000 + X["age"] / 5, "debt": 1e7 * (X["age"] - 50) ** 3})
    check(LogisticModel().fit(X, y), X)


def test_interactions_name_each_knot_once():
    model, X, _ = births_model()
    check(model, X)
    # rcspline.eval(birthwt$lwt, nk=4, knots.only=TRUE)
    knots = re.findall(r"max\(lwt - ([\d.]+), 0\)\^3", equation(model).text)
    assert knots == ["94.4", "115", "130.2", "188.2"]


@pytest.mark.parametrize("missing", ["keep", "indicator"])
def test_gaps_and_codes_give_the_predictions(missing):
    X, y = messy()
    settings = {"fixed": {"pay": "capped_spline3"}, "missing": missing}
    model = messy_model(**settings, interactions=[("pay", "job")]).fit(X, y)
    check(model, X, [-999])
    check(LogisticModel(missing="indicator", special={"pay": [-999]}).fit(X, y), X, [-999])


def test_several_classes_give_the_predictions():
    X, y = women()
    check(make_pipeline(TransformSelector(fixed={0: "spline3"}), LogisticModel()).fit(X, y), X)


def test_a_function_goes_by_its_name_and_an_aliased_term_is_left_out():
    X, y = messy()
    X = X[["age"]].assign(same=1.0)
    selector = TransformSelector(fixed={"age": Transform("cbrt", np.cbrt)})
    with pytest.warns(FitWarning):
        model = make_pipeline(selector, LogisticModel()).fit(X, y)
    check(model, X)
    assert "same" not in equation(model).text


def test_names_stay_text():
    X = pd.DataFrame({"a-b $\\input{x}%": ["50%_{"] * 20 + ["<b>&"] * 20})
    written = equation(LogisticModel().fit(X, np.repeat([1, 0] * 2, [3, 17, 12, 8])))
    assert "2.1401 * [`a-b $\\input{x}%` = <b>&]" in written.text
    expected = r"\text{a-b }\$\backslash \text{input}\{\text{x}\}\% = {<}\text{b}{>}\&"
    assert expected in written.latex


def test_other_steps_are_refused_with_a_way_out():
    X, y = messy()
    model = make_pipeline(StandardScaler(), LogisticModel()).fit(X[["age"]], y)
    with pytest.raises(ExportError, match=r"equation\(pipeline\[-1\]\)"):
        equation(model)

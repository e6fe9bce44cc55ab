"""Transforms that users write, and the formulas that they can write them in."""

import numpy as np
import pandas as pd
import pytest

from logitshape import Transform
from logitshape.errors import ParameterError
from logitshape.transforms import Form, NotApplicable, call, x
from tests.selector.support import by_statsmodels, draw, fit, rows, sample
from tests.transforms.support import learn

X, y = sample()


def test_a_step_function_is_fitted_on_all_rows():
    values = pd.Series(np.random.default_rng(0).lognormal(size=20_000), name="x")
    outcome = draw(2.0 * (values > 1.2345) - 1, 1)
    selector = fit(values, outcome, candidates=[Transform("above", lambda v: v > 1.2345)])
    expected = by_statsmodels((values > 1.2345) * 1.0, outcome)[0]
    assert rows(selector, "x").loc["above", "rss"] == pytest.approx(expected, abs=1e-7)
    assert selector.transform(pd.DataFrame({"x": [1, 2]}))["x_above"].tolist() == [0, 1]


def test_a_list_gives_a_coefficient_each():
    pair = Transform("pair", [np.log, np.sqrt])
    score = rows(fit(X["income"], y, candidates=[pair]), "income").loc["pair"]
    expected = by_statsmodels(np.c_[np.log(X["income"]), np.sqrt(X["income"])], y)[0]
    assert (score["k"], score["rss"]) == (3, pytest.approx(expected))


def test_a_subclass_learns_its_constants_in_training():
    class Capped(Transform):
        def learn(self, column):
            return Form(self.name, (call("min", x, float(column.values.quantile(0.8))),))

    selector = fit(X["income"], y, candidates=[Capped("capped")])
    result = selector.transform(pd.DataFrame({"income": [1, 1e6]}))
    assert result["income_capped"].tolist() == pytest.approx([1, X["income"].quantile(0.8)])


def test_a_function_that_works_in_place_does_no_harm():
    frame = X[["income"]].copy()
    selector = fit(frame, y, candidates=[Transform("log", lambda v: np.log(v, out=v))])
    np.testing.assert_allclose(selector.transform(frame), np.log(X[["income"]]))
    pd.testing.assert_frame_equal(frame, X[["income"]])


def test_a_function_with_gaps_in_its_result_is_skipped():
    report = rows(fit(X["change"], y, candidates=[Transform("log", np.log)]), "change")
    assert report["status"].to_dict() == {"identity": "ok", "log": "skipped"}


@pytest.mark.parametrize(
    ("domain", "allowed", "refused"),
    [
        ("nonnegative", [0, 1, 2], [-1, 1, 2]),
        ("positive", [1, 2, 3], [0, 1, 2]),
        ("nonzero", [-1, 1, 2], [-1, 0, 2]),
    ],
)
def test_domains(domain, allowed, refused):
    transform = Transform("f", np.cbrt, domain)
    assert learn(transform, allowed).name == "f"
    with pytest.raises(NotApplicable, match="the column has"):
        learn(transform, refused)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Transform(np.cbrt), "a name and then a function"),
        (lambda: Transform("f"), "a name and then a function"),
        (lambda: Transform("f", np.cbrt, "real"), "domain must be"),
        (lambda: np.cbrt, r"Transform\(name, function\)"),
        (lambda: Transform("ln", np.log2), "Two candidates are called 'ln'"),
        (lambda: Transform("f", lambda v: np.c_[v, v]), "one value per row"),
        (lambda: Transform("f", lambda v: v / v.max()), "depends on the other rows"),
        (lambda: Transform("f", lambda v: np.log(v - v.min() + 1)), "depends on the other rows"),
        (lambda: Transform("f", call("exp", x)), "No operation 'exp'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ParameterError, match=message):
        fit(X, y, candidates=["ln", make()])


@pytest.mark.parametrize(
    ("formula", "text", "at_two"),
    [
        (1 - (x - 3), "1 - (x - 3)", 2),
        (8 / (x * x), "8 / (x * x)", 2),
        ((x**2) ** 3, "(x^2)^3", 64),
        (2 * (x + -5) ** 3, "2 * (x - 5)^3", -54),
        (x**-2 + 0, "x^-2", 0.25),
        (-(x**2), "-1 * x^2", -4),
        (np.float64(3) * x, "3 * x", 6),
        (call("max", x - 1, 0) / 4, "max(x - 1, 0) / 4", 0.25),
        (1 + call("if_zero", x, 0, 1 / x), "1 + (0 if x = 0, else 1 / x)", 1.5),
    ],
)
def test_a_formula_prints_as_it_computes(formula, text, at_two):
    assert (str(formula), formula(np.array([2.0])).item()) == (text, at_two)

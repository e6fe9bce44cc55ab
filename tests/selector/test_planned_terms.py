"""fixed, interactions and drop, against mfp2's stored results and against statsmodels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector, bootstrap_selection
from logitshape.errors import InputError, ParameterError
from tests import datasets
from tests.selector.support import by_statsmodels, draw, fit, rows, sample

X, Y = sample(600)
X["sex"] = np.resize(["female", "male", "male"], 600)
MALE = (X["sex"] == "male").astype(float)


def log_likelihood(*terms, y=Y):
    return pytest.approx(by_statsmodels(np.column_stack(terms), y)[1])


@pytest.mark.parametrize("criterion", ["bic", "closed_test"])
def test_a_fixed_form_is_applied_though_it_loses_and_adjusts_the_others(criterion):
    settings = {"criterion": criterion, "adjust": True, "columns": ["income"]}
    selector = fit(X, Y, candidates=["fp(0)"], fixed={"change": "cubic"}, **settings)
    assert selector.selected_ == {"income": "fp(0)", "change": "cubic"}
    assert rows(selector, "change").loc["cubic", "gain"] < 0
    terms = (np.log(X["income"]), np.vander(X["change"], 4)[:, :3], X["debt"], MALE)
    assert rows(selector, "income").loc["fp(0)", "log_likelihood"] == log_likelihood(*terms)


def test_no_columns_leaves_the_others_linear():
    names = fit(X, Y, columns=[], fixed={"debt": "spline3"}).get_feature_names_out()
    assert list(names) == ["income", "change", "debt_spline3_1", "debt_spline3_2", "sex"]


def test_interactions_append_products(as_library):
    selector = TransformSelector(
        columns=[],
        fixed={"income": "quadratic"},
        interactions=[("income", "sex"), ("change", "debt"), ("debt", "change")],
    )
    found = selector.fit_transform(as_library(X), Y)
    expected = {
        "income_quadratic_1:sex[male]": X["income"] * MALE,
        "income_quadratic_2:sex[male]": X["income"] ** 2 * MALE,
        "change:debt": X["change"] * X["debt"],
    }
    assert list(selector.get_feature_names_out()[5:]) == list(expected)
    for name, values in expected.items():
        assert_allclose(np.asarray(found[name]), values)


def test_interactions_count_in_the_adjusted_search():
    data, income = X[["income", "change", "sex"]], np.log(X["income"])
    y = draw(income * (2 * MALE - 1) + X["change"])
    settings = {"criterion": "bic", "adjust": True, "candidates": ["ln", "sqrt"]}
    selector = fit(data, y, interactions=[("sex", "income")], **settings)
    assert selector.selected_["income"] == "ln"
    expected = log_likelihood(income, income * MALE, MALE, X["change"], y=y)
    assert rows(selector, "income").loc["ln", ["log_likelihood", "k"]].tolist() == [expected, 3]
    assert rows(selector, "change").loc["identity", "log_likelihood"] == expected


@pytest.mark.parametrize(
    ("name", "expected"), list(datasets.reference("fractional").groupby("dataset"))
)
def test_dropping_by_the_closed_test_is_that_of_mfp2(name, expected):
    settings = {"candidates": "fp2", "criterion": "closed_test", "adjust": True, "drop": True}
    selector = fit(*datasets.numeric(name, complete=True), **settings)
    powers = expected.set_index("feature")["powers_with_drop"]
    assert set(selector.dropped_) == set(powers.index[powers == "dropped"])
    kept = powers[powers != "dropped"]
    forms = kept.map(lambda p: "identity" if p == "1" else f"fp({p.replace(' ', ',')})")
    assert selector.selected_ == forms.to_dict()


@pytest.mark.parametrize("adjust", [False, True])
def test_noise_is_dropped_unless_it_is_planned_or_its_gaps_tell(adjust):
    noise = np.random.default_rng(5).normal(size=(4, 600))
    data = X[["income", "sex"]].assign(noise=noise[0], planned=noise[1], partner=noise[2], lone=1)
    data["grade"] = np.where(draw(2.0 * Y - 1, 7), "a", "b")
    data["asked"] = np.where(draw(2.0 * Y - 2, 8), np.nan, noise[3])
    settings = {"fixed": {"planned": "identity"}, "interactions": [("partner", "planned")]}
    selector = fit(
        data, Y, criterion="bic", adjust=adjust, drop=True, missing="indicator", **settings
    )
    assert selector.dropped_ == ["sex", "noise", "lone"]
    assert not {"sex", "noise", "lone"} & set(selector.transform(data))
    assert rows(selector, "sex").query("selected").index.tolist() == ["none"]
    assert make_pipeline(selector, LogisticModel()).fit(data, Y).score(data, Y) > 0.7


def test_no_term_is_scored_like_any_candidate():
    selector = fit(
        X[["income", "sex"]], Y, candidates=["ln"], criterion="bic", adjust=True, drop=True
    )
    report, without = rows(selector, "sex"), by_statsmodels(np.log(X["income"]), Y)[1]
    gain = by_statsmodels(np.c_[np.log(X["income"]), MALE], Y)[1] - without
    assert report.loc["none", "log_likelihood"] == pytest.approx(without)
    assert report.loc["identity", "delta"] == pytest.approx(np.log(600) - 2 * gain)
    wins = bootstrap_selection(selector, X[["income", "sex"]], Y, 10, 0)
    assert wins.query("feature == 'sex'")["transform"].iloc[0] == "none"


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"fixed": {"change": "ln"}}, InputError, "'ln' cannot be applied to 'change'.*negative"),
        ({"fixed": {"sex": "ln"}}, InputError, "'sex' cannot take a form"),
        ({"fixed": {"debt": "extended"}}, ParameterError, "must be one form"),
        ({"fixed": {"debt": ["ln", "sqrt"]}}, ParameterError, "must be one form"),
        ({"fixed": "ln"}, ParameterError, "must be a dict"),
        ({"interactions": ("debt", "sex")}, ParameterError, "pairs of two different"),
        ({"interactions": [("debt", "debt")]}, ParameterError, "pairs of two different"),
        ({"interactions": [("debt", "age")]}, InputError, "no column 'age'"),
        ({"drop": "yes"}, ParameterError, "drop must be"),
    ],
)
def test_bad_settings_are_named(settings, error, message):
    with pytest.raises(error, match=message):
        fit(X, Y, **settings)

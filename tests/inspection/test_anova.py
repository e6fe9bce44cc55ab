"""Joint tests. In R, f is the model of `planned`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import chi2
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from logitshape import LogisticModel, TransformSelector, anova
from logitshape.errors import FitWarning, InputError, ParameterError
from tests import datasets
from tests.inspection.support import births, births_model, messy, messy_model, planned, women


def fit(X, y, *steps, **selector):
    return make_pipeline(TransformSelector(**selector), *steps, LogisticModel()).fit(X, y)


def by_test(table):
    return table.set_index(["feature", "test"])


def test_splines_and_an_interaction_agree_with_rms():
    # anova(f)
    table = anova(*births_model())
    assert list(table) == ["feature", "test", "statistic", "df", "p_value"]
    expected = [
        ("lwt", "overall", 6.277189087, 6),
        ("lwt", "nonlinear", 2.965966889, 4),
        ("lwt", "interaction", 3.009256568, 3),
        ("smoke", "overall", 8.137132943, 4),
        ("smoke", "interaction", 3.009256568, 3),
        ("age", "overall", 2.034223296, 2),
        ("age", "nonlinear", 1.281210526, 1),
        ("race", "overall", 6.750364591, 2),
        ("ptl", "overall", 2.750445450, 1),
    ]
    assert_frame_equal(table.iloc[:, :4], pd.DataFrame(expected, columns=list(table)[:4]))
    assert_allclose(table["p_value"], chi2.sf(table["statistic"], table["df"]))


def test_a_product_of_two_splines_agrees_with_rms():
    # anova(lrm(type ~ rcs(glu, 3) * rcs(age, 3) + log(ped) + pol(bmi, 2), Pima.te, tol=1e-14))
    X, y = datasets.numeric("pima")
    X = X[["age", "ped", "bmi", "glu"]]
    forms = {"glu": "spline3", "age": "spline3", "ped": "ln", "bmi": "quadratic"}
    table = anova(fit(X, y, fixed=forms, interactions=[("glu", "age")]), X, y)
    expected = [24.847474948, 15.977487247, 4.338356448, 6.744015249, 11.462067594, 0.063964339]
    assert_allclose(table["statistic"][:6], expected, rtol=1e-6)
    assert list(table["df"]) == [6, 3, 4, 1, 2, 1, 6, 3, 4]


def test_the_covariance_in_use_is_followed():
    X, y = births()
    # anova(robcov(f))
    robust = anova(planned(covariance="robust").fit(X, y), X, y)
    assert_allclose(robust["statistic"][:3], [6.977784206, 3.517432978, 3.031728094], rtol=1e-6)
    # anova(robcov(f, cluster=seq_len(189) %% 40)), which lacks the factor G / (G - 1)
    model = planned().fit(X, y, logisticmodel__groups=np.arange(189) % 40)
    expected = np.array([8.478091872, 4.780709124, 3.101645629]) * 39 / 40
    assert_allclose(anova(model, X, y)["statistic"][:3], expected, rtol=1e-6)


@pytest.mark.parametrize("case", ["plain", "robust", "clusters", "weights", "firth", "ridge"])
def test_a_searched_form_is_tested_as_if_a_spline_had_been_planned(case):
    X, y = births()
    settings = {
        "robust": {"covariance": "robust"},
        "firth": {"firth": True},
        "ridge": {"ridge": 2.0},
    }.get(case, {})
    given = {
        "clusters": {"groups": np.arange(189) % 40},
        "weights": {"sample_weight": 1 + np.arange(189) % 3},
    }.get(case, {})
    options = {f"logisticmodel__{key}": value for key, value in given.items()}
    if case == "weights":
        options["transformselector__sample_weight"] = given["sample_weight"]
    fixed, searched = planned(**settings), planned(**settings)
    searched[0].set_params(columns=["lwt"], fixed={"age": "spline3"})
    if case == "ridge":  # a penalty depends on how the products are written
        fixed[0].interactions = searched[0].interactions = None
    expected, found = (
        anova(model.fit(X, y, **options), X, y, **given).query("feature == 'lwt'")
        for model in (fixed, searched)
    )
    assert_frame_equal(found, expected, rtol=1e-5)


def test_a_searched_form_keeps_its_gap_and_codes():
    X, y = messy()
    models = messy_model(fixed={"pay": "spline4"}), messy_model(fixed=None, columns=["pay"])
    expected, found = (anova(model.fit(X, y), X, y)[:2] for model in models)
    assert list(expected["df"]) == [5, 2]
    assert_frame_equal(found, expected, rtol=1e-6)


def test_a_dropped_feature_is_tested_as_if_it_were_added():
    X, y = births()
    X = X.assign(coin=pd.Categorical(np.arange(189) % 3))[["lwt", "ptl", "coin"]]
    model = fit(X, y, columns=[], fixed={"lwt": "identity"}, drop=True, criterion="aic_loglik")
    assert model[0].dropped_ == ["coin"]
    full = LogisticModel().fit(X, y).predictor_tests_.iloc[-1]
    assert_allclose(
        by_test(anova(model, X, y)).loc["coin"], [full[["wald", "df", "p_value"]].tolist()]
    )


@pytest.mark.parametrize(
    "search",
    [
        {},
        {"candidates": "extended", "criterion": "bic", "adjust": True},
        {"candidates": "fp2", "criterion": "closed_test"},
        {"drop": True, "fixed": {-1: "identity"}},
    ],
)
def test_noise_is_rarely_significant_after_a_search(search):
    # benchmarks/effects.py has the large version. Of 100 tests at 5%, up to 10 may reject.
    p_values = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(800, 10)), rng.random(800) < 0.4
        X = np.exp(X / 2) if search.get("candidates") == "fp2" else X
        p_values += list(anova(fit(X, y, **search), X, y)["p_value"])
    assert len(p_values) >= 95
    assert np.mean(np.less(p_values, 0.05)) <= 0.1


def test_a_search_still_finds_a_bend_and_a_spike():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"bent": rng.normal(size=1500), "few": rng.integers(0, 4, 1500)})
    X["spike"] = rng.uniform(0, 5, 1500) * (rng.random(1500) < 0.6)
    y = rng.logistic(size=1500) < 0.5 * X["bent"] ** 2 + (X["few"] == 1) - (X["spike"] == 0)
    table = anova(fit(X, y), X, y)
    assert list(table["df"]) == [3, 2, 3, 2, 4, 3]
    assert (table["p_value"] < 0.001).all()


@pytest.mark.parametrize(
    ("form", "df"), [("ln", [1]), ("capped", [1]), ("capped_spline4", [3, 2]), ("fp(0,1)", [2, 1])]
)
def test_only_a_form_that_holds_a_line_is_tested_against_it(form, df):
    X, y = datasets.numeric("pima")
    assert list(anova(fit(X[["glu"]], y, fixed={"glu": form}), X[["glu"]], y)["df"]) == df


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize("route", ["scaler", "rotation", "nested", "polars", "units"])
def test_no_test_depends_on_how_the_terms_are_written(route, searched):
    X, y = datasets.numeric("pima")
    X = X[["glu", "bmi", "ped"]]
    settings = {"columns": ["glu"] * searched, "interactions": [("glu", "bmi")]}
    settings["fixed"] = {"ped": "ln"} | ({} if searched else {"glu": "spline4"})
    settings["candidates"] = ["quadratic"]
    expected = anova(fit(X, y, **settings), X, y)
    if route == "polars":
        X = pl.DataFrame(X.to_dict("list"))
    if route == "units":
        X = X.assign(glu=1e9 + 1e5 * X["glu"], bmi=1e-9 * X["bmi"])
    model = fit(
        X,
        y,
        *{"scaler": [StandardScaler()], "rotation": [StandardScaler(), PCA()]}.get(route, []),
        **settings,
    )
    if route == "nested":
        steps = make_column_transformer((TransformSelector(**settings), list(X)))
        model = make_pipeline(steps, LogisticModel()).fit(X, y)
    assert_frame_equal(anova(model, X, y), expected, rtol=1e-4)


def test_a_search_behind_a_step_that_drops_names_is_still_paid_for():
    X, y = datasets.numeric("pima")
    X = X[["glu", "bmi"]]
    model = make_pipeline(StandardScaler(), TransformSelector(), LogisticModel()).fit(X, y)
    assert list(anova(model, X, y)["df"]) == [3, 2, 3, 2]


def test_an_encoder_s_dummies_are_tested_together():
    X, y = births()
    encoder = OneHotEncoder(drop="first")
    steps = make_column_transformer((encoder, ["race"]), ("passthrough", ["lwt"]))
    model = make_pipeline(steps, LogisticModel()).fit(X, y)
    expected = LogisticModel().fit(X[["lwt", "race"]], y).predictor_tests_
    assert_allclose(anova(model, X, y)[["statistic", "df"]], expected[["wald", "df"]])


def test_several_classes_agree_with_statsmodels():
    X, y = women()
    table = by_test(anova(fit(X, y, fixed={"hincome": "quadratic"}), X, y))
    terms = np.column_stack(
        (np.ones(len(X)), X["hincome"], X["hincome"] ** 2, X["children"] == "present")
    )
    result = sm.MNLogit(pd.factorize(y)[0], terms).fit(disp=0)
    coef, covariance = result.params.T.ravel(), result.cov_params()
    for test, index in (("overall", [1, 2, 5, 6]), ("nonlinear", [2, 6])):
        wald = coef[index] @ np.linalg.solve(covariance[np.ix_(index, index)], coef[index])
        assert_allclose(table.loc[("hincome", test)][:2], [wald, len(index)], rtol=1e-6)


def test_separated_and_aliased_features_have_no_test():
    X, y = births()
    X = X[["lwt"]].assign(twice=2 * X["lwt"], leak=(y == 1) & (X["lwt"] < 110))
    with pytest.warns(FitWarning):
        model = LogisticModel().fit(X, y)
    table = anova(model, X, y)
    assert list(table["p_value"].isna()) == [False, True, True]
    assert list(table["df"]) == [1, 0, 1]


def test_a_copy_does_not_hide_a_searched_feature():
    X, y = datasets.numeric("pima")
    X, alone = X[["glu"]].assign(twice=2 * X["glu"]), X[["glu"]]
    with pytest.warns(FitWarning):
        model = fit(X, y, candidates=["ln"], adjust=True)
    table = anova(model, X, y)
    assert_frame_equal(table[:2], anova(fit(alone, y), alone, y))
    assert list(table["df"][2:]) == [0]


def test_a_refit_needs_what_the_fit_had():
    X, y = births()
    model = make_pipeline(TransformSelector(), LogisticModel())
    model.fit(X, y, logisticmodel__groups=np.arange(189) % 40)
    with pytest.raises(ParameterError, match="Pass the same groups"):
        anova(model, X, y)
    with pytest.raises(InputError, match="fitted on 130 of 0, 59 of 1, but y has 130 of 0, 20"):
        anova(model, X[:150], y[:150])
    with pytest.raises(InputError, match="needs the y"):
        anova(model, X, None)


def test_groups_are_refused_where_the_tests_would_not_be_clustered():
    X, y = births()
    with pytest.raises(ParameterError, match="not clustered"):
        anova(LogisticModel().fit(X, y), X, y, groups=np.arange(189) % 40)


def test_a_dropped_column_with_one_level_has_no_test():
    X, y = births()
    wide = X.assign(site="north")
    tables = [anova(fit(Z, y, criterion="bic", drop=True), Z, y) for Z in (wide, X)]
    assert_frame_equal(*tables)


def test_a_searched_form_has_the_same_test_however_far_out_one_value_lies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["dose", "noise"])
    y = rng.logistic(size=200) < X["dose"]
    for row in (y.argmin(), y.argmax()):
        found = []
        for far in (1e6, 1e200):
            X.loc[row, "noise"] = far
            model = fit(X, y, candidates=["identity", "asinh"], criterion="bic", drop=True)
            found.append(by_test(anova(model, X, y)).loc["noise"])
        X.loc[row, "noise"] = 0.0
        assert_frame_equal(*found, atol=0.01)

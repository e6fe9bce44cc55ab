"""Against R and statsmodels. In R, f is glm(low ~ age + lwt + race + ftv, binomial, b)."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from logitshape import LogisticModel
from tests.datasets import numeric, reference
from tests.model.examples import births, housing

STORED = dict(list(reference("model").groupby(["dataset", "method"])))


@pytest.mark.parametrize(("dataset", "method"), STORED)
def test_stored_r_fits(dataset, method):
    expected = STORED[dataset, method]
    model = LogisticModel(firth=method == "firth").fit(*numeric(dataset, complete=True))
    assert model.coefficients_["term"].tolist() == expected["term"].tolist()
    for column in ("coef", "std_error"):
        assert_allclose(model.coefficients_[column], expected[column], rtol=1e-6)
    for name in ("deviance", "null_deviance"):
        assert_allclose(model.statistics_[name], expected[name].iloc[0], rtol=1e-9)


def test_exam_example():
    hours = np.array([2, 3, 4, 5, 6, 7, 7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 18, 19, 20, 22]) / 4
    passed = [int(digit) for digit in "00000010101010111111"]
    model = LogisticModel().fit(pd.Series(hours, name="hours"), passed)
    # glm(passed ~ hours, binomial)
    assert_allclose(model.coefficients_["coef"], [-4.07771, 1.50465], atol=5e-6)
    assert_allclose(model.coefficients_["std_error"], [1.76099, 0.62872], atol=5e-6)
    assert_allclose(
        model.statistics_[["deviance", "null_deviance"]], [16.05976, 27.72589], atol=5e-6
    )


def test_statistics():
    expected = {
        "n": 189,
        "deviance": 222.572906,
        "null_deviance": 234.671996,
        "lr_chi2": 12.099090,
        "lr_df": 5,
        "lr_p_value": 0.033455,  # pchisq(12.09909, 5, lower.tail = FALSE)
        "r2_hosmer_lemeshow": 0.051557,
        "r2_cox_snell": 0.062010,
        "r2_nagelkerke": 0.087204,
        "aic": 234.572906,
        "bic": 254.023389,
    }
    statistics = LogisticModel().fit(*births()).statistics_
    assert list(statistics.index) == list(expected)
    assert_allclose(statistics, list(expected.values()), rtol=0, atol=6e-7)


def test_coefficient_table_with_a_categorical_predictor():
    table = LogisticModel(confidence=0.9).fit(*births()).coefficients_
    assert " ".join(table["term"]) == "intercept age lwt race[black] race[other] ftv"
    # coef(summary(f))["raceblack", ] and exp(confint.default(f, level = 0.9))
    expected = {
        "coef": 1.003897823,
        "std_error": 0.497858985,
        "wald": 2.016430061**2,
        "p_value": 0.043755025,
        "odds_ratio": np.exp(1.003897823),
        "ci_low": 1.203209616,
        "ci_high": 6.189182318,
    }
    assert list(table) == ["outcome", "term", *expected]
    assert table.iloc[3, 2:].to_dict() == pytest.approx(expected, rel=1e-7)


def test_joint_tests():
    tests = LogisticModel().fit(*births()).predictor_tests_
    # car::Anova(f, test = "Wald")
    assert tests["df"].tolist() == [1, 1, 2, 1]
    assert_allclose(tests["wald"], [0.49885, 4.74297, 4.41083, 0.08693], atol=5e-6)
    assert_allclose(tests["p_value"], [0.480006, 0.029418, 0.110205, 0.768118], atol=5e-7)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_log_odds_and_contrasts_with_standard_errors(offset):
    X, y = births()
    X = X.assign(age=X["age"] + offset)
    model = LogisticModel().fit(X, y)
    equation, design = model._fitted.equation, model._fitted.design
    rows = design.matrix(design.read(X[:2]))
    # predict(f, b[1:2, ], se.fit = TRUE)
    assert_allclose(equation.at(rows).value[0], [-0.745892172, -1.413523651], rtol=1e-7)
    assert_allclose(equation.at(rows).std_error[0], [0.520088032, 0.583179581], rtol=1e-7)
    older = rows[:, :1] + 10 * np.eye(5, 1)
    assert_allclose(np.ravel(equation.contrast(older, rows[:, :1])), [-0.238229738, 0.337296226])


def test_frequency_weights():
    X, y = births()
    model = LogisticModel().fit(X.drop(columns="ftv"), y, sample_weight=X["ftv"])
    # glm(low ~ age + lwt + race, binomial, b, weights = ftv)
    coef = [5.658119665, -0.1702457502, -0.02180661399, 0.7075036305, 0.2492520205]
    error = [1.61324363, 0.04758975315, 0.009098845354, 0.6343847131, 0.4797092306]
    assert_allclose(model.coefficients_[["coef", "std_error"]].T, [coef, error], rtol=1e-6)
    assert_allclose(model.statistics_[:3], [150, 143.52381624, 175.96384043])


def test_weighted_multinomial():
    model = LogisticModel().fit(*housing())
    # nnet::multinom(Sat ~ Infl + Cont, housing, weights = Freq, reltol = 1e-15)
    coef = [
        [-0.7000046, 0.439582, 0.6517128, 0.3124564],
        [-0.7029682, 0.7477101, 1.59797, 0.360705],
    ]
    error = [
        [0.1269996, 0.1404543, 0.1847687, 0.1298026],
        [0.1229658, 0.1344602, 0.1639945, 0.1202665],
    ]
    assert model.coefficients_["outcome"].tolist() == ["Medium"] * 4 + ["High"] * 4
    assert_allclose(model.coefficients_["coef"], np.ravel(coef), rtol=1e-6)
    assert_allclose(model.coefficients_["std_error"], np.ravel(error), rtol=1e-6)
    assert_allclose(model.statistics_[["n", "deviance"]], [1681, 3532.3107885])
    # xtabs(Freq ~ Sat + predict(m), housing)
    counts = model._fitted.classification.counts
    assert counts.to_numpy().tolist() == [[282, 0, 285], [170, 0, 276], [175, 0, 493]]


def test_multinomial_against_statsmodels():
    data = sm.datasets.anes96.load_pandas().data
    X, y = data[["age", "educ", "income"]], data["PID"]
    model, peer = LogisticModel().fit(X, y), sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    # nnet::multinom(PID ~ age + educ + income)
    assert_allclose(model.statistics_[1:3], [3428.426393, 3500.693421], rtol=1e-9)
    assert_allclose(model.intercept_[6], -1.930358, atol=5e-7)
    assert_allclose(model.coef_[6], [-0.00184957, 0.10130453, 0.08705082], atol=1e-8)
    assert not model.coef_[0].any()
    assert_allclose(model.coefficients_["std_error"], peer.bse.T.to_numpy().ravel(), rtol=1e-7)
    assert_allclose(model.coefficients_["p_value"], peer.pvalues.T.to_numpy().ravel(), rtol=1e-6)
    assert_allclose(model.predict_proba(X), peer.predict(), rtol=1e-8)
    ours = model.statistics_[["lr_df", "lr_p_value", "aic", "bic", "r2_hosmer_lemeshow"]]
    assert_allclose(ours, [18, peer.llr_pvalue, peer.aic, peer.bic, peer.prsquared], rtol=1e-5)
    age = peer.wald_test(np.eye(24)[1::4], scalar=True)
    assert_allclose(model.predictor_tests_.loc[0, ["wald", "df"]].tolist(), [age.statistic, 6])

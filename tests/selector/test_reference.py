"""Agreement with R, and recovery of forms that are known."""

import numpy as np
import pandas as pd
import pytest

from tests import datasets
from tests.selector.support import draw, fit, rows

CLASSIC = datasets.reference("classic")


@pytest.mark.parametrize("backend", ["newton", "statsmodels", "sklearn"])
@pytest.mark.parametrize("dataset", datasets.SOURCES)
def test_scores_and_winners_are_those_of_r(dataset, backend):
    selector = fit(*datasets.numeric(dataset), backend=backend)
    expected = CLASSIC[CLASSIC["dataset"] == dataset].set_index(["feature", "transform"])
    report = selector.report_.set_index(["feature", "transform"])
    ours = report.loc[expected.index]
    assert (ours["n"] == expected["n"]).all()
    for score in ("aic_rss", "log_likelihood"):
        np.testing.assert_allclose(ours[score], expected[score], rtol=0, atol=1e-4)
    best = expected["aic_rss"].drop("log10", level="transform").groupby("feature").idxmin()
    # A zero that the winner scores out of order is floored; test_safe_defaults.py has that rule.
    winners = {name: form.removesuffix("_floored") for name, form in selector.selected_.items()}
    assert winners == dict(best.tolist())
    # This includes the three spam fits that R gives up on.
    assert set(report["status"]) <= {"ok", "skipped"}
    assert set(report.loc[report["status"] == "skipped", "note"]) <= {
        "the column has negative values"
    }


@pytest.mark.parametrize(
    ("name", "low", "high", "truth"),
    [
        ("identity", 0.1, 10, lambda x: x),
        ("sqrt", 0.01, 100, np.sqrt),
        ("ln", 0.01, 100, np.log),
        ("reciprocal", 0.2, 20, lambda x: 1 / x),
        ("poly2", -3, 2, lambda x: x + x**2),
        ("poly3", -3, 2, lambda x: x + x**2 + x**3),
    ],
)
@pytest.mark.parametrize("criterion", ["aic_rss", "aic_loglik", "bic"])
def test_a_known_form_is_recovered(name, low, high, truth, criterion):
    spacing = np.geomspace if low > 0 else np.linspace
    x = pd.Series(spacing(low, high, 20_000), name="x")
    term = truth(x)
    y = draw(2 * (term - term.mean()) / term.std())
    assert fit(x, y, criterion=criterion).selected_ == {"x": name}


# In R, on the observed rows, after x <- x + min(diff(sort(unique(x)))) - min(x) if min(x) <= 0:
#   glm.fit(cbind(1, x^p, x^q), y, family = binomial(), control = list(epsilon = 1e-12))$deviance
# for all powers, with log(x) for 0 and x^p * log(x) for a repeat. Listed are the deviance of the
# line, the best form with one power and with two, and by hand the closed test's choice at 5%
# (critical values 7.815, 5.991 and 3.841) when two powers and when one is allowed.
FRACTIONAL = [
    ("pima", "npreg", 401.54821, "fp(2)", 400.23914, "fp(-2,1)", 398.62109, 0, 0),
    ("pima", "bmi", 386.83896, "fp(-2)", 381.01907, "fp(-2,-2)", 380.31342, 0, 1),
    ("pima", "age", 394.43878, "fp(-2)", 376.61606, "fp(-2,-2)", 370.55652, 2, 1),
    ("mroz", "lwg", 1004.00722, "fp(3)", 963.42325, "fp(2,3)", 836.18851, 2, 1),
    ("wells", "distance", 4076.23782, "fp(2)", 4074.73432, "fp(0.5,0.5)", 4070.15553, 0, 0),
    ("wells", "education", 4100.38689, "fp(2)", 4092.12722, "fp(0,0.5)", 4082.02738, 2, 1),
    ("credit", "Seniority", 4926.60000, "fp(0)", 4856.50109, "fp(-2,0)", 4856.00304, 1, 1),
    ("credit", "Time", 5248.44530, "fp(-0.5)", 5235.64533, "fp(-2,-2)", 5230.78227, 1, 1),
    ("credit", "Income", 4507.65764, "fp(-0.5)", 4451.66154, "fp(-2,-1)", 4429.42081, 2, 1),
    ("credit", "Amount", 5191.26326, "identity", 5191.26326, "fp(0,0)", 5180.77168, 2, 0),
]


@pytest.mark.parametrize("case", FRACTIONAL, ids=lambda case: case[1])
def test_fractional_polynomials_and_the_closed_test_follow_r(case):
    dataset, feature, linear, one, one_deviance, two, two_deviance, with_two, with_one = case
    X, y = datasets.numeric(dataset)
    forms = ["identity", one, two]
    selector = fit(X[feature], y, candidates="fp2", criterion="closed_test")
    report = rows(selector, feature)
    deviance = -2 * report["log_likelihood"]
    assert deviance[forms].tolist() == pytest.approx([linear, one_deviance, two_deviance], abs=1e-4)
    assert deviance.idxmin() == two
    assert report["k"].value_counts().to_dict() == {2: 1, 3: 7, 5: 36}
    assert selector.selected_[feature] == forms[with_two]
    simpler = fit(X[feature], y, candidates="fp1", criterion="closed_test")
    assert simpler.selected_[feature] == forms[with_one]


@pytest.mark.parametrize(
    ("alpha", "expected"),
    # From the deviances above: pchisq(23.882, 3, lower = FALSE) is 2.6e-5, and
    # pchisq(6.0595, 2, lower = FALSE) is 0.0483.
    [(2e-5, "identity"), (3e-5, "fp(-2)"), (0.048, "fp(-2)"), (0.049, "fp(-2,-2)")],
)
def test_alpha_is_the_level_of_both_steps(alpha, expected):
    X, y = datasets.numeric("pima")
    selector = fit(X["age"], y, candidates="fp2", criterion="closed_test", alpha=alpha)
    assert selector.selected_ == {"age": expected}


def test_closed_test_delta_holds_the_critical_value():
    X, y = datasets.numeric("pima")
    report = rows(fit(X["age"], y, candidates="fp1", criterion="closed_test"), "age")
    assert report.loc["identity", "delta"] == pytest.approx(394.43878 - 376.61606 - 3.84146, 1e-5)


def test_spline_fits_are_those_of_rms():
    X, y = datasets.numeric("pima")
    names = ["spline3", "spline4", "spline5"]
    report = rows(fit(X["bmi"], y, candidates=names), "bmi").loc[names]
    # deviance(glm(type ~ rms::rcs(bmi, k), binomial, MASS::Pima.te)) for k in 3:5
    expected = [382.4064992, 374.546621667, 373.780854315]
    np.testing.assert_allclose(-2 * report["log_likelihood"], expected, atol=1e-4)
    assert report["k"].tolist() == [3, 4, 5]

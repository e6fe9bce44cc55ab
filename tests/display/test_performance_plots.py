"""What the smooth calibration curve and the decision curve draw."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.naive_bayes import GaussianNB

from logitshape import LogisticModel, plots
from logitshape.errors import InputError, ParameterError
from tests.display.support import axes, band_at, legend_of, limits, parts, xy
from tests.model.examples import simulated


class Given:
    """A classifier whose one column is the probability."""

    classes_ = (False, True)

    def predict_proba(self, X):
        return np.hstack((1 - X, X))


def test_the_smooth_curve_finds_a_bend_that_no_line_could():
    rng = np.random.default_rng(0)
    score = rng.normal(-1, 1, 40_000)
    y = rng.logistic(size=len(score)) < score + 0.3 * score**2
    left = plots.calibration(Given(), expit(score)[:, None], y, ax=axes(2)).axes[0]
    predicted, rate = xy(left, "smooth")
    assert_allclose(predicted[[0, -1]], expit(np.quantile(score, [0.01, 0.99])))
    inner = (predicted > 0.1) & (predicted < 0.7)
    truth = expit(logit(predicted) + 0.3 * logit(predicted) ** 2)
    assert_allclose(rate[inner], truth[inner], atol=0.025)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_band_and_the_groups_are_as_wide_as_the_noise(weighted):
    rng, p, drawn = np.random.default_rng(0), np.linspace(0.1, 0.6, 1500), []
    panels = axes(2)
    for _ in range(40):
        y = rng.random(len(p)) < p
        weights = np.where(y, 0.3, 1.7) * rng.lognormal(0, 0.5, len(p)) if weighted else None
        left = plots.calibration(
            Given(), p[:, None], y, groups=3, sample_weight=weights, ax=panels
        ).axes[0]
        at, rate = xy(left, "smooth", -1)[:, 100]
        widths = np.ptp(band_at(left, at, -1)), np.ptp(limits(left, "rates", -1)[:, 1])
        drawn.append((rate, xy(left, "rates", -1)[1, 1], *widths))
    assert_allclose(np.mean(drawn, axis=0)[2:], 3.92 * np.std(drawn, axis=0)[:2], rtol=0.25)


def test_no_curve_on_request_or_on_few_rows():
    X, y = simulated()
    model = GaussianNB().fit(X, y)
    assert parts(plots.calibration(model, X, y, ax=axes(2)).axes[0], "smooth")
    assert not parts(plots.calibration(model, X, y, smooth=False, ax=axes(2)).axes[0], "smooth")
    assert not parts(plots.calibration(model, X[:15], y[:15], ax=axes(2)).axes[0], "smooth")


def test_net_benefit_by_hand():
    p, y = np.array([[0.1], [0.25], [0.3], [0.6], [0.8]]), np.array([0, 1, 0, 0, 1]) == 1
    ax = plots.decision_curve(
        Given(), p, y, thresholds=(0.25, 0.75), sample_weight=[4, 1, 2, 1, 2], ax=axes()
    )
    # At thresholds of 0.25, 0.5 and 0.75, a false positive costs 1/3, 1 and 3.
    assert_allclose(xy(ax, "model")[1, ::50], np.array([3 - 3 / 3, 2 - 1, 2]) / 10)
    assert_allclose(xy(ax, "all")[1, ::50], np.array([3 - 7 / 3, 3 - 7, 3 - 21]) / 10)


def test_several_models_and_several_classes():
    X, y = simulated()
    y = y + (X.index % 4 == 0)
    models = {"$a$": LogisticModel().fit(X, y), "_b": GaussianNB().fit(X, y)}
    ax = plots.decision_curve(models, X, y, event=2, ax=axes())
    assert legend_of(ax) == ["$a$", "_b", "Treat all", "Treat none"]
    assert xy(ax, "model", 1)[1, 0] == pytest.approx((y == 2).mean())
    with pytest.raises(ParameterError, match="Name one with event="):
        plots.decision_curve(models, X, y, ax=axes())


def test_bad_input():
    X, y = simulated()
    one, other = (LogisticModel(reference=label).fit(X, y) for label in (0, 1))
    with pytest.raises(InputError, match="differ in their event"):
        plots.decision_curve({"one": one, "other": other}, X, y, ax=axes())
    with pytest.raises(ParameterError, match="a lower and an upper"):
        plots.decision_curve(one, X, y, thresholds=(0.5, 0.2), ax=axes())

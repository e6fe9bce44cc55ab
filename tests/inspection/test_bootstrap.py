from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from logitshape import LogisticModel, Transform, TransformSelector, bootstrap_selection
from logitshape.errors import ParameterError
from tests import datasets


@pytest.fixture(scope="module")
def pima():
    X, y = datasets.numeric("pima")
    return X[["glu", "bmi"]], y


def shares(result):
    return result.set_index(["feature", "transform"])["frequency"]


def by_refitting(selector, X, y, count):
    rng, wins = np.random.default_rng(1), Counter()
    classes = [np.flatnonzero(y == label) for label in np.unique(y)]
    for _ in range(count):
        rows = np.concatenate([rng.choice(held, len(held)) for held in classes])
        wins.update(selector.fit(X.iloc[rows], y.iloc[rows]).selected_.items())
    return pd.Series(wins) / count


def assert_alike(found, expected, count):
    # Three and a half standard errors of the difference between two shares of one half.
    assert found.sub(expected, fill_value=0).abs().max() < 3.5 * np.sqrt(0.5 / count)


@pytest.mark.parametrize(
    ("selector", "count"),
    [
        (TransformSelector(), 400),
        (TransformSelector([Transform("cbrt", np.cbrt), "poly2"], min_gain=1), 300),
        (TransformSelector(["ln", "quadratic"], criterion="aic_loglik", adjust=True), 120),
    ],
)
def test_frequencies_are_those_of_a_plain_loop_of_fits(pima, selector, count):
    found = shares(bootstrap_selection(selector, *pima, count, random_state=0))
    expected = by_refitting(selector, *pima, count).rename_axis(found.index.names)
    assert expected.max() < 0.95
    assert_alike(found, expected, count)


def test_a_summary_of_many_rows_in_three_classes_gives_the_same_frequencies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(1, 4, 6000)})
    y = pd.Series(np.digitize(X["x"] ** 0.75 + rng.logistic(size=6000), [1.5, 2.5]))
    found = shares(bootstrap_selection(TransformSelector(), X, y, 200, random_state=0))
    expected = by_refitting(TransformSelector(), X, y, 200).rename_axis(found.index.names)
    assert expected.max() < 0.95
    assert_alike(found, expected, 200)


def test_the_table_lists_examined_features_with_their_commonest_form_first(pima):
    X, y = pima
    X = X.assign(label="a", glu=X["glu"].mask(X.index < 20))
    result = bootstrap_selection(TransformSelector(), X, y, 50, random_state=0)
    assert list(result) == ["feature", "transform", "frequency"]
    groups = result.groupby("feature", sort=False)["frequency"]
    assert groups.sum().to_dict() == pytest.approx({"glu": 1.0, "bmi": 1.0})
    assert groups.is_monotonic_decreasing.all()


@pytest.mark.parametrize("adjust", [False, True])
def test_the_seed_decides_and_the_threads_do_not(pima, adjust):
    selector = TransformSelector(adjust=adjust)
    one, two, other = (
        bootstrap_selection(selector, *pima, 20, random_state=seed, n_jobs=n_jobs)
        for seed, n_jobs in [(0, None), (0, 2), (1, None)]
    )
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(other)
    assert not hasattr(selector, "selected_")


def test_weights_equal_repeated_rows(pima):
    X, y = pima
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.arange(len(y)).repeat(weights)
    selector = TransformSelector()
    weighted = bootstrap_selection(selector, X, y, 500, 0, sample_weight=weights)
    repeated = bootstrap_selection(selector, X.iloc[rows], y.iloc[rows], 500, 1)
    assert_alike(shares(weighted), shares(repeated), 500)


@pytest.mark.parametrize("classifier", [GaussianNB(), KNeighborsClassifier(25)])
def test_a_classifier_finds_the_obvious_form_whether_or_not_it_takes_weights(classifier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1))
    y = rng.logistic(size=400) < 3 * X[:, 0]
    selector = TransformSelector([Transform("square", np.square)], backend=classifier)
    assert shares(bootstrap_selection(selector, X, y, 5, 0)).to_dict() == {("x0", "identity"): 1.0}


def test_wrong_arguments_are_named(pima):
    with pytest.raises(ParameterError, match="got LogisticModel"):
        bootstrap_selection(LogisticModel(), *pima)
    with pytest.raises(ParameterError, match="n_resamples"):
        bootstrap_selection(TransformSelector(), *pima, n_resamples=0)


@pytest.mark.parametrize("weight", [1 / 332, 1e17])
def test_the_scale_of_the_weights_does_not_break_the_draw(weight):
    X, y = datasets.numeric("pima")
    weights = np.full(len(y), weight)
    result = bootstrap_selection(TransformSelector(), X[["age"]], y, 50, 0, sample_weight=weights)
    assert shares(result)["age", "reciprocal"] > 0.9

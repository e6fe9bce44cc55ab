import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import confusion_matrix, precision_score, recall_score

from logitshape import LogisticModel, classification_table
from logitshape.errors import DataWarning, InputError, ParameterError
from tests.model.examples import births


@pytest.mark.parametrize("columns", [1, slice(None)])
def test_two_classes(columns):
    X, y = births()
    table = classification_table(y, LogisticModel().fit(X, y).predict_proba(X)[:, columns])
    # table(b$low, fitted(glm(low ~ age + lwt + race + ftv, binomial, b)) >= 0.5)
    assert table.counts.to_numpy().tolist() == [[125, 5], [54, 5]]
    rates = table.accuracy, table.sensitivity, table.specificity, table.ppv, table.npv
    assert rates == pytest.approx((130 / 189, 5 / 59, 125 / 130, 5 / 10, 125 / 179))
    assert table.mean_predictive_value == pytest.approx((5 / 10 + 125 / 179) / 2)


def test_several_classes_with_weights():
    rng = np.random.default_rng(0)
    y, proba = rng.choice(["c", "a", "b"], 90), rng.dirichlet([1, 1, 1], 90)
    weights, predicted = rng.integers(5, size=90), np.array(["a", "b", "c"])[proba.argmax(axis=1)]
    table = classification_table(y, proba, sample_weight=weights)
    assert_allclose(table.counts, confusion_matrix(y, predicted, sample_weight=weights))
    for score, own, rest in (
        (recall_score, table.sensitivity, table.specificity),
        (precision_score, table.ppv, table.npv),
    ):
        assert_allclose(own, score(y, predicted, average=None, sample_weight=weights))
        assert rest["b"] == pytest.approx(score(y != "b", predicted != "b", sample_weight=weights))
    labelled = pd.DataFrame(proba, columns=["a", "b", "c"])[["c", "a", "b"]]
    assert_frame_equal(
        classification_table(y, labelled, sample_weight=weights).counts, table.counts
    )


def test_the_threshold_itself_predicts_the_named_event():
    table = classification_table(["ill", "well", "well"], [0.3, 0.3, 0.29], 0.3, event="ill")
    assert (table.sensitivity, table.specificity) == (1, 0.5)
    assert "ill against well, threshold 0.3" in str(table)


def test_categories_out_of_sorted_order_are_never_guessed():
    y = pd.Series(["well", "ill", "ill"], dtype=pd.CategoricalDtype(["well", "ill"]))
    with pytest.raises(ParameterError, match="event="):
        classification_table(y, [0.1, 0.8, 0.4])
    assert classification_table(y, [[0.1, 0.9], [0.8, 0.2], [0.4, 0.6]]).sensitivity == 0.5


def test_one_observed_class_leaves_some_rates_undefined():
    table = classification_table([0, 0], [0.1, 0.2])
    assert table.specificity == 1
    assert np.isnan([table.sensitivity, table.ppv, table.mean_predictive_value]).all()


def test_rows_without_a_probability_are_counted():
    with pytest.warns(DataWarning, match="1 row with no probability"):
        assert classification_table([0, 1, 1], [0.1, np.nan, 0.9]).accuracy == 1


@pytest.mark.parametrize(
    ("y", "proba", "message"),
    [
        ([0, 1], [0.5, 1.5], "1.5, which is not between"),
        ([0, 1], [0.5], "inconsistent numbers"),
        ([0, 1], [[0.5, 0.1], [0.5, 0.5]], "add up to 0.6"),
        ([0, 1, 2], [0.1, 0.2, 0.3], "one column per class"),
        (["a", "a"], [0.1, 0.2], "other class is unknown"),
        (pd.Series([0, 1]), pd.Series([0.1, 0.9], [1, 0]), "another order"),
    ],
)
def test_bad_input(y, proba, message):
    with pytest.raises(InputError, match=message):
        classification_table(y, proba)

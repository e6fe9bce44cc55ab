import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitshape import LogisticModel, hosmer_lemeshow
from logitshape.errors import ParameterError
from tests.model.examples import births

X, Y = births()
PROBA = LogisticModel().fit(X, Y).predict_proba(X)[:, 1]


def test_birth_weights():
    # The fitted values of glm(low ~ age + lwt + race + ftv, binomial, b), grouped in R.
    test = hosmer_lemeshow(Y, PROBA)
    assert test.table["n"].tolist() == [19, 20, 20, 19, 19, 19, 19, 19, 19, 16]
    assert (test.statistic, test.df, test.p_value) == pytest.approx((7.97542, 8, 0.43587), abs=5e-6)
    assert_allclose(test.table[["observed", "expected"]].sum(), 59)


def test_ties_make_the_row_order_and_rounding_irrelevant():
    rng = np.random.default_rng(0)
    tied, order = PROBA.round(1), rng.permutation(189)
    noisy = tied * (1 + 1e-15 * rng.integers(-2, 3, 189))
    shuffled = hosmer_lemeshow(Y.to_numpy()[order], noisy[order])
    assert shuffled.statistic == pytest.approx(hosmer_lemeshow(Y, tied).statistic)


@pytest.mark.parametrize(
    ("blocks", "sizes"),
    [
        ([8, 5, 10, 10, 7], [13, 10, 10, 7]),  # 8 + floor(5 / 2) is within the target of 10
        ([8, 6, 10, 10, 6], [8, 6, 10, 10, 6]),  # 8 + floor(6 / 2) is not
        ([10, 1, 9, 15, 5], [10, 10, 20]),  # a full group takes no more; a last one of 5 merges
    ],
)
def test_grouping_rule(blocks, sizes):
    proba = np.repeat([0.1, 0.2, 0.3, 0.4, 0.5], blocks)
    test = hosmer_lemeshow(np.arange(40) % 2, proba, groups=4)
    assert (test.table["n"].tolist(), test.df) == (sizes, len(sizes) - 2)


def test_weights_are_frequencies_and_shares_still_form_groups():
    weights = np.arange(189) % 4
    weighted = hosmer_lemeshow(Y, PROBA, sample_weight=weights)
    assert_allclose(weighted.table, hosmer_lemeshow(Y.repeat(weights), PROBA.repeat(weights)).table)
    shares = hosmer_lemeshow(Y, PROBA, sample_weight=np.full(189, 1 / 189))
    assert_allclose(shares.table, hosmer_lemeshow(Y, PROBA).table)


def test_a_named_event():
    test = hosmer_lemeshow(Y.map({0: "normal", 1: "low"}), PROBA, event="low")
    assert test.statistic == pytest.approx(7.97542, abs=5e-6)


def test_three_classes_by_hand():
    proba = np.repeat([[0.8, 0.1, 0.1], [0.5, 0.3, 0.2], [0.2, 0.4, 0.4]], 10, axis=0)
    y = np.repeat([0, 1, 2] * 3, [8, 1, 1, 5, 3, 2, 4, 2, 4])
    test = hosmer_lemeshow(y, proba, groups=3)
    assert (test.statistic, test.df) == pytest.approx((2**2 / 2 + 2**2 / 4, 2))


def test_too_few_groups():
    test = hosmer_lemeshow([0, 1, 0, 1], [0.4, 0.4, 0.6, 0.6])
    assert np.isnan(test.p_value)
    assert "not available" in str(test)
    with pytest.raises(ParameterError, match="at least 3"):
        hosmer_lemeshow(Y, PROBA, groups=2)


def test_an_impossible_event_rejects_the_model():
    assert hosmer_lemeshow([1, 0, 1], [0.0, 0.5, 1.0], groups=3).p_value == 0


def test_external_rows_spend_no_degree_of_freedom():
    test = hosmer_lemeshow(Y, PROBA, external=True)
    # pchisq(7.97542, 10, lower.tail = FALSE)
    assert (test.statistic, test.df, test.p_value) == pytest.approx(
        (7.97542, 10, 0.631238), abs=5e-6
    )

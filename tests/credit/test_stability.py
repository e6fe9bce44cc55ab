"""The population stability index against hand calculations."""

from math import log

import numpy as np
import pandas as pd
import pytest

from logitshape import LogisticModel, contributions, stability
from logitshape.errors import DataWarning, InputError
from tests.credit.support import MODELS, loans, made

X, Y = loans()
NEW = loans(900, seed=3)[0].query("age < 60 or phone")


def psi(before, after):
    """The textbook's sum, over the counts in each band."""
    shares = [(b / sum(before), a / sum(after)) for b, a in zip(before, after, strict=True)]
    return sum((a - b) * log(a / b) for b, a in shares)


def psi_of(old, new, **settings):
    old, new = pd.DataFrame({"x": old}), pd.DataFrame({"x": new})
    model = LogisticModel(ridge=1, **settings).fit(old, np.arange(len(old)) % 3 == 0)
    return stability(model, old, new)["psi"][1]


def test_deciles_with_a_gap_and_a_code():
    old = [*range(1, 101), *[np.nan] * 20, *[-9] * 5]
    new = [*range(1, 101), *range(91, 121), *[np.nan] * 5, *[-9] * 15]
    expected = psi([10] * 10 + [20, 5], [10] * 9 + [40, 5, 15])
    assert psi_of(old, new, missing="indicator", special={"x": -9}) == pytest.approx(expected)


def test_an_empty_band_counts_as_half_a_row():
    old, new = ["a"] * 60 + ["b"] * 40, ["a"] * 30 + ["c"] * 15 + ["d"] * 5
    expected = (0.01 - 0.4) * log(0.01 / 0.4) + (0.4 - 0.005) * log(0.4 / 0.005)
    assert psi_of(old, new, unknown="average") == pytest.approx(expected)


def test_a_rare_level_is_not_missed_in_a_small_batch():
    assert psi_of(["a"] * 999 + ["b"], ["a"] * 10) == pytest.approx(0.001 * log(1 / 0.999))


@pytest.mark.parametrize("ones", [5, 50, 95])
def test_a_flag_has_two_bands(ones):
    found = psi_of([0] * (100 - ones) + [1] * ones, [0] * 30 + [1] * 70)
    assert found == pytest.approx(psi([100 - ones, ones], [30, 70]))


@pytest.mark.parametrize("name", MODELS)
def test_the_score_and_the_shifts(name):
    model, card = made(name)
    table = stability(model, X, NEW).set_index("feature")
    assert table.index.tolist() == ["score", *X]
    old, new = model.decision_function(X), model.decision_function(NEW)
    edges = [-np.inf, *np.quantile(old, np.arange(1, 10) / 10), np.inf]
    counts = (pd.cut(scores, edges).value_counts() for scores in (old, new))
    assert table["psi"]["score"] == pytest.approx(psi(*counts))
    assert table["shift"]["score"] == pytest.approx(new.mean() - old.mean())
    shifts = contributions(model, NEW).mean() - contributions(model, X).mean()
    np.testing.assert_allclose(table["shift"].iloc[1:], shifts.iloc[1:], atol=1e-12)
    assert not stability(model, X, X)[["psi", "shift"]].to_numpy().any()

    banded = stability(card, X, NEW).set_index("feature")
    assert banded["psi"].iloc[1:].equals(table["psi"].iloc[1:])
    lost = card.points(X).mean() - card.points(NEW).mean()
    assert banded["shift"]["score"] == pytest.approx(lost / 20 * log(2))


def test_weights_count_as_rows():
    model, old, new = made("linear")[0], np.arange(len(X)) % 3, np.arange(len(NEW)) % 4
    repeated = (r.iloc[np.repeat(np.arange(len(r)), w)] for r, w in ((X, old), (NEW, new)))
    found = stability(model, X, NEW, sample_weight=old, sample_weight_new=new)
    pd.testing.assert_frame_equal(found, stability(model, *repeated))


def test_rows_that_the_model_refuses_are_shown():
    old = pd.DataFrame({"home": ["own"] * 40 + ["rent"] * 40})
    model = LogisticModel().fit(old, [0, 0, 0, 1] * 10 + [0, 1] * 20)
    new = pd.DataFrame({"home": ["own"] * 30 + ["rent"] * 10 + ["tent"] * 8 + [None] * 2})
    with pytest.warns(DataWarning, match="X_new has 10 rows"):
        table = stability(model, old, new)
    assert (table["psi"] > 0.5).all()
    np.testing.assert_allclose(table["shift"], -0.25 * log(3))
    with pytest.raises(InputError, match="X_new has no rows"):
        stability(model, old, new[:0])


def test_each_of_several_events_has_its_rows():
    columns = ["use", "age"]
    model = LogisticModel().fit(X[columns], Y + X["phone"])
    table = stability(model, X[columns], NEW[columns])
    assert table["outcome"].tolist() == [1, 1, 1, 2, 2, 2]
    means = [model.decision_function(rows[columns]).mean(axis=0) for rows in (X, NEW)]
    np.testing.assert_allclose(
        table.query("feature == 'score'")["shift"], (means[1] - means[0])[1:]
    )


def test_a_row_of_weight_zero_is_not_there_to_warn_about():
    X = pd.DataFrame({"home": ["own"] * 4 + ["rent"] * 4})
    model = LogisticModel().fit(X, [0, 0, 0, 1, 0, 0, 1, 1])
    later = pd.DataFrame({"home": ["own", "rent", "boat"]})
    table = stability(model, X, later, sample_weight_new=[4, 4, 0])
    assert table[["psi", "shift"]].abs().max(axis=None) < 1e-12

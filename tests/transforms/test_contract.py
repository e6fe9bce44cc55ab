"""What every built-in transform promises."""

import pickle

import numpy as np
import pandas as pd
import pytest

from logitshape.design.shape import Shape
from logitshape.transforms import NotApplicable
from logitshape.transforms.catalog import PRESETS, TRANSFORMS, resolve_candidates
from tests.selector.support import by_statsmodels, draw, fit, rows
from tests.transforms.support import learn

rng = np.random.default_rng(0)
COLUMNS = {
    "positive": rng.lognormal(0, 0.6, 300),
    "zeros": rng.uniform(1, 9, 300) * (rng.random(300) < 0.7),
    "signed": rng.normal(size=300).round(1),
    "negative": -rng.uniform(1, 9, 300).round(1),
}
POWERS = 10.0 ** np.arange(-320, 309, 4)
EXTREMES = np.concatenate((POWERS, -POWERS, [0.0, -0.0, np.finfo(float).max]))


@pytest.fixture(scope="module", params=TRANSFORMS)
def learned(request):
    """One transform's name, and its form on each column that it applies to."""
    found = []
    for values in COLUMNS.values():
        try:
            found.append((values, learn(TRANSFORMS[request.param], values)))
        except NotApplicable:
            continue
    assert found
    return request.param, found


def test_a_form_is_a_formula_with_a_name_per_term(learned):
    name, found = learned
    assert resolve_candidates([name])[-1].name == name
    for _, form in found:
        assert form.is_formula
        assert len(set(form.suffixes())) == len(form.terms)
        assert pickle.loads(pickle.dumps(form)) == form


def test_training_values_are_used_as_they_are_and_row_by_row(learned):
    for values, form in learned[1]:
        given = values.copy()
        shape = Shape(form, values.min(), values.max())
        batch, moved = shape.apply(given, "extrapolate")
        assert moved == 0
        np.testing.assert_array_equal(given, values)
        np.testing.assert_allclose(shape.apply(given[7:8], "error")[0], np.array(batch)[:, 7:8])


@pytest.mark.parametrize("rule", ["extrapolate", "clip"])
def test_finite_values_stay_finite_and_gaps_stay_gaps(learned, rule):
    for values, form in learned[1]:
        near = [np.nextafter(form.barrier.at, side) for side in (-9, 9)] if form.barrier else []
        new = np.array([np.nan, *EXTREMES, *near])
        columns = np.array(Shape(form, values.min(), values.max()).apply(new, rule)[0])
        assert np.isnan(columns[:, 0]).all()
        assert np.isfinite(columns[:, 1:]).all()


def test_the_score_is_that_of_the_terms_that_come_out(learned):
    name, ((values, form), *_) = learned
    y = draw(np.tanh(values - values.mean()))
    score = rows(fit(pd.Series(values, name="x"), y, candidates=[name]), "x").loc[name]
    terms = np.array(Shape(form, values.min(), values.max()).apply(values, "error")[0]).T
    expected = by_statsmodels(terms / terms.std(axis=0), y)
    assert (score["rss"], score["log_likelihood"]) == pytest.approx(expected, abs=1e-4)
    assert score["k"] == 1 + terms.shape[1] + form.searched


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_holds_transforms_that_can_be_named(preset):
    assert {transform.name for transform in PRESETS[preset]} <= set(TRANSFORMS)

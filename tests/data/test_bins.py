import numpy as np
import pytest

from logitshape.data.bins import merge, reduce
from logitshape.data.values import SortedValues

RNG = np.random.default_rng(0)
COLUMNS = {
    "skewed": RNG.lognormal(0, 1, 50_000),
    "signed": RNG.normal(0, 3, 50_000),
    "offset": RNG.normal(2000, 10, 50_000),
    "spike": RNG.exponential(1, 50_000) * (RNG.random(50_000) < 0.5),
}


def moments(values, weights, centre):
    return [weights @ (values - centre) ** power for power in range(4)]


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("rule", ["gauss_rule", "lobatto_rule"])
def test_both_rules_keep_the_first_three_moments(name, rule):
    values = COLUMNS[name]
    weights = np.random.default_rng(1).uniform(0.5, 2, len(values))
    bins = reduce(SortedValues.of(values.copy(), weights), 100)
    points, shares = map(np.ravel, getattr(bins, rule)())
    assert len(points) < 1000
    centre = values.min()
    np.testing.assert_allclose(
        moments(points, shares, centre), moments(values, weights, centre), rtol=1e-9
    )


@pytest.mark.parametrize("name", ["skewed", "signed", "spike"])
def test_the_rules_enclose_the_sum_of_a_function_whose_fourth_derivative_keeps_its_sign(name):
    values = COLUMNS[name]
    bins = reduce(SortedValues.of(values.copy()), 30)
    below, above = ((w * np.exp(-v)).sum() for v, w in (bins.gauss(), bins.lobatto_rule()))
    assert below < np.exp(-values).sum() < above


def test_few_distinct_values_are_counted_exactly():
    values = np.random.default_rng(0).integers(-5, 60, 300_000).astype(float)
    points, counts = reduce(SortedValues.of(values.copy()), 100).gauss()
    np.testing.assert_array_equal([points, counts], np.unique(values, return_counts=True))


@pytest.mark.parametrize("name", COLUMNS)
def test_merged_chunks_keep_the_moments_and_the_ends(name):
    values = COLUMNS[name]
    parts = [reduce(SortedValues.of(chunk.copy()), 100) for chunk in np.array_split(values, 7)]
    merged = merge(parts, 100)
    assert (merged.low[0], merged.high[-1]) == (values.min(), values.max())
    expected = moments(values, np.ones(len(values)), values.min())
    np.testing.assert_allclose(moments(*merged.gauss(), values.min()), expected, rtol=1e-9)


def test_no_bin_spans_a_cut():
    bins = reduce(SortedValues.of(COLUMNS["skewed"].copy()), 20, cuts=[1.2345])
    assert not ((bins.low < 1.2345) & (bins.high > 1.2345)).any()

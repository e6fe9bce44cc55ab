"""The values of the built-in transforms, by hand and from R."""

import numpy as np
import pytest

from logitshape.data.values import SortedValues
from logitshape.transforms import NotApplicable
from logitshape.transforms.catalog import PRESETS
from logitshape.transforms.spline import place_knots
from tests import datasets
from tests.transforms.support import learn, terms

LN4 = 1.3862943611


@pytest.mark.parametrize(
    ("name", "at_four"),
    {
        "identity": [4],
        "sqrt": [2],
        "ln": [LN4],
        "log10": [0.6020599913],
        "reciprocal": [0.25],
        "poly2": [20],
        "poly3": [84],
        "log1p": [1.6094379124],
        "asinh": [2.0947125473],
        "quadratic": [4, 16],
        "cubic": [4, 16, 64],
        "fp(-2)": [1 / 16],
        "fp(-0.5)": [0.5],
        "fp(0)": [LN4],
        "fp(0,3)": [LN4, 64],
        "fp(0,0)": [LN4, LN4**2],
        "fp(1,1)": [4, 4 * LN4],
        "fp(-1,-1)": [0.25, LN4 / 4],
    }.items(),
)
def test_values_by_hand(name, at_four):
    np.testing.assert_allclose(terms(name, range(1, 9), [4]), [at_four])


@pytest.mark.parametrize("name", ["ln", "log10", "reciprocal"])
def test_zero_gives_zero(name):
    assert terms(name, [0, 2, 5], [0.0, -0.0]).tolist() == [[0], [0]]


def test_the_fractional_presets_hold_every_power_once():
    assert [transform.name for transform in PRESETS["fp1"]] == [
        *["identity", "fp(-2)", "fp(-1)", "fp(-0.5)", "fp(0)", "fp(0.5)", "fp(2)", "fp(3)"]
    ]
    assert len({transform.name for transform in PRESETS["fp2"]}) == 8 + 8 * 9 // 2


@pytest.mark.parametrize(
    ("column", "shift"), [([0.1, 2, 3, 9], 0), ([0, 2, 2.5, 9], 0.5), ([-4, 0, 3, 3, 9], 7)]
)
def test_a_column_that_reaches_zero_is_shifted_by_its_smallest_gap(column, shift):
    assert terms("fp(2)", column, [10]).item() == (10 + shift) ** 2


@pytest.mark.parametrize(("name", "needed"), [("fp(0)", 4), ("fp(0,1)", 6), ("spline4", 6)])
def test_few_distinct_values_allow_few_terms(name, needed):
    assert learn(name, [*range(needed)] * 9).name == name
    with pytest.raises(NotApplicable, match=f"at least {needed} distinct"):
        learn(name, [*range(needed - 1)] * 9)


# rms::rcs(c(15, 25, 33, 45, 80), attr(rms::rcs(MASS::Pima.te$bmi, k), "parms")), less column 1
BASES = {
    "spline3": [[0, 8.16015420878e-05, 1.728094532, 15.5570093458, 62.8907091809]],
    "spline4": [
        [0, 0.0188279796833, 2.0141014494702, 17.01400037211, 74.0511106223885],
        [0, 0, 0.0576361767371, 3.9208010238845, 20.8718595637897],
    ],
    "spline5": [
        [0, 0.0188279796833, 2.0141014494702, 18.0854068278101, 81.5189014734991],
        [0, 0, 0.153820935982, 6.22538925725, 33.34648950828],
        [0, 0, 1.9346841911e-06, 1.80929692174, 11.3547601865],
    ],
}


@pytest.mark.parametrize("name", BASES)
def test_spline_bases_are_those_of_rms(name):
    at = [15, 25, 33, 45, 80]
    ours = terms(name, datasets.numeric("pima")[0]["bmi"], at)
    np.testing.assert_allclose(ours.T, [at, *BASES[name]], rtol=1e-9)


# attr(rms::rcs(head(x, rows), k), "parms"): small samples, and spikes at either end
@pytest.mark.parametrize(
    ("dataset", "feature", "rows", "knots"),
    [
        ("pima", "glu", 60, [81, 106, 171]),
        ("pima", "ped", 60, [0.167, 0.26145, 0.3585, 0.549875, 0.855]),
        ("pima", "npreg", None, [0, 1, 4, 10]),
        ("credit", "Debt", None, [1, 1500, 4000]),
        ("spam", "dollar", None, [0.003, 0.019, 0.109, 0.211, 0.784]),
        ("spam", "bang", 60, [0.01, 0.136, 0.462, 1.478]),
        ("mroz", "age", None, [30.6, 36, 43, 48, 56]),
        ("birthwt", "ftv", None, [1, 2, 3, 4]),
    ],
)
def test_knots_are_those_of_rms(dataset, feature, rows, knots):
    values = datasets.numeric(dataset)[0][feature][:rows].to_numpy(dtype=float, copy=True)
    assert place_knots(SortedValues.of(values).distinct(), len(knots)) == pytest.approx(knots)


def test_a_spline_is_skipped_where_ties_merge_its_knots():
    with pytest.raises(NotApplicable, match="fewer than 4 distinct knots"):
        learn("spline4", [*range(10), *[5] * 200])

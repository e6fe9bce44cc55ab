"""plots.shapes, read back from its artists."""

import io

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from logitshape import LogisticModel, ShapeModel, plots
from logitshape.errors import ParameterError
from tests.display.support import axes, band_at, legend_of, limits, parts, xy
from tests.shapes.simulated import raw_model, raw_table


def test_a_curve_with_its_band_code_and_gap():
    model, ax = raw_model()[0], axes()
    plots.shapes(model, "income", ax=ax)
    shape = model.shapes_.query("feature == 'income'")
    on_curve, apart, (side,) = shape[:-2], shape[-2:], ax.child_axes
    assert_allclose(np.interp(on_curve.value.astype(float), *xy(ax, "curve")), on_curve.log_odds)
    assert_allclose(band_at(ax, on_curve.value.iloc[3]), on_curve[["ci_low", "ci_high"]].iloc[3])
    assert_allclose(limits(side, "cells"), [apart.ci_low, apart.ci_high])
    assert [label.get_text() for label in side.get_xticklabels()] == ["-1", "missing"]


def test_levels_with_their_shares():
    (model, X, _), ax = raw_model(), axes()
    plots.shapes(model, ["job"], ax=ax)
    assert_allclose(xy(ax, "cells")[1], model.shapes_.query("feature == 'job'").log_odds)
    heights = np.array([bar.get_height() for bar in parts(ax, "spread")])
    assert_allclose(heights / heights.sum(), X.job.value_counts(True, dropna=False).sort_index())


def test_a_pair_is_a_map():
    model, ax = raw_model(3)[0], axes()
    plots.shapes(model, "age:job", event=2, ax=ax)
    expected = model.pairs_.query("feature == 'age:job' and outcome == 2").log_odds
    assert_allclose(parts(ax, "map")[0].get_array().T.ravel(), expected)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "job")


def test_all_features_in_order_with_names_as_text():
    X, y = raw_table(300)
    X = X[["debt"]].assign(**{"$a^$": X.job.str.replace("clerk", r"$\x$"), "empty": np.nan})
    X = X.assign(many=(np.arange(300) % 30).astype(str).astype(object) + "x y", one=1.0)
    model = ShapeModel(interactions=[("debt", "$a^$")]).fit(X, y + (X.debt > 1))
    figure = plots.shapes(model)
    figure.savefig(io.BytesIO(), dpi=20)
    pyplot.close(figure)
    assert [ax.get_title() for ax in figure.axes if ax.get_title()] == list(model.report_.feature)
    assert legend_of(figure.axes[0]) == ["1", "2"]


def test_what_cannot_be_drawn_is_named():
    model, X, y = raw_model()
    with pytest.raises(ParameterError, match=r"got \['height'"):
        plots.shapes(model, "height")
    with pytest.raises(ParameterError, match="must be a ShapeModel"):
        plots.shapes(LogisticModel().fit(X[["age"]], y))


def test_a_short_count_has_a_bar_for_each_value():
    counts, ax = np.array([100, 260, 30, 10]), axes()
    X = np.repeat([1, 2, 3, 4], counts)[:, None]
    plots.shapes(ShapeModel().fit(X, np.arange(400) % 3 == 0), ax=ax)
    heights = ax.patches[0].get_data().values
    assert_allclose(heights / heights.sum(), counts / 400)
    assert ax.get_xticks().tolist() == [1, 2, 3, 4]

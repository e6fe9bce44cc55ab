"""Every transform and every rule for gaps and ranges, in real databases against Python."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from logitshape import to_sql
from logitshape.design.shape import Shape
from logitshape.errors import ExportError
from logitshape.export.sql.traits import TRAITS
from logitshape.transforms import Form, call, x
from logitshape.transforms.catalog import TRANSFORMS
from logitshape.transforms.formula import OPERATIONS
from tests.export.databases import DIALECTS, assert_same, run, within_range
from tests.export.fitted import quietly
from tests.export.forms import COLUMNS, built_in_forms, selector_of

EDGES = [0.0, 5e-324, 1e-300, 1e-12, 2e-5, 0.5, 1.0, 3.0, 1e3, 1e9, 1e120, 1e305, 1.7e308]
PROBES = np.array([np.nan, *EDGES, *np.negative(EDGES)])


def test_the_column_with_zeros_admits_every_transform():
    assert {form.name for form in built_in_forms("zeros")} == set(TRANSFORMS)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("kind", "rule", "filled"),
    [
        *product(["zeros"], ["extrapolate", "clip", "error"], [False, True]),
        ("positive", "extrapolate", False),
        ("signed", "extrapolate", True),
    ],
)
def test_every_transform_matches_python(kind, rule, filled, dialect):
    column = COLUMNS[kind]
    low, high, fill = column.min(), column.max(), np.median(column) if filled else None
    forms = built_in_forms(kind)
    shapes = {f"c{j}": Shape(form, low, high, fill, filled) for j, form in enumerate(forms)}
    ends = [low, high, np.nextafter(low, -np.inf), np.nextafter(high, np.inf)]
    values = within_range(np.r_[PROBES, ends, column[:10], np.inf, -np.inf], dialect)
    refused = np.isinf(values) | ((rule == "error") & ((values < low) | (values > high)))
    X, selector = (
        pd.DataFrame(dict.fromkeys(shapes, values)),
        selector_of(shapes, out_of_range=rule),
    )
    expected = quietly(selector.transform, X[~refused]).reindex(X.index)
    result = run(selector, X, dialect)
    assert list(result) == list(expected)
    assert_same(result, expected, atol=1e-305)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("rule", ["extrapolate", "clip"])
def test_whole_numbers_neither_truncate_nor_overflow(rule, dialect):
    forms = [TRANSFORMS[name].form for name in ("reciprocal", "poly3", "fp(-2,3)")]
    forms.append(Form("steps", (call("if_zero", x, 1, 3) / 2, call("max", x, 5) / 2)))
    shapes = {f"c{j}": Shape(form, 2.0, 3e6, 7.0, True) for j, form in enumerate(forms)}
    values = pd.array([None, -3, 0, 1, 2, 7, 1300, 3_000_000, 2**31 - 1], dtype="Int32")
    X, selector = (
        pd.DataFrame(dict.fromkeys(shapes, values)),
        selector_of(shapes, out_of_range=rule),
    )
    result = run(selector, X, dialect, types=dict.fromkeys(X, "INTEGER"))
    assert_same(result, quietly(selector.transform, X))
    assert set(map(type, result.values.ravel())) == {float}


def _is_exported(shape, dialect):
    try:
        return bool(to_sql(selector_of({"c": shape}), "t", dialect))
    except ExportError:
        if TRAITS[dialect].infinity:
            raise
        return False


@pytest.mark.parametrize("dialect", ["mysql", "tsql"])
@pytest.mark.parametrize("formula", [call("max", call("ln", x), -5), 1 / (1 + 1 / x)])
def test_a_way_through_infinity_is_refused_where_there_is_none(formula, dialect):
    with pytest.raises(ExportError, match="has no infinity"):
        to_sql(selector_of({"c": Shape(Form("f", (formula,)), 0.0, 9.0)}), "t", dialect)


def _grow(formulas):
    numbers = st.sampled_from([-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0])

    @st.composite
    def node(draw):
        op = draw(st.sampled_from(list(OPERATIONS)))
        other = numbers if op == "power" else formulas | numbers
        args = [draw(formulas), *(draw(other) for _ in range(OPERATIONS[op].arity - 1))]
        return call(op, *(args if op in ("power", "if_zero") else draw(st.permutations(args))))

    return node()


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@example([call("sqrt", x) ** 0, call("max", call("ln", x * x - 1), -5), 1 / (x - 5)])
@given(st.lists(st.recursive(st.just(x), _grow, max_leaves=6), min_size=8, max_size=8))
def test_any_formula_matches_python_where_it_is_undefined_too(dialect, formulas):
    with np.errstate(all="ignore"):
        usable = [f for f in formulas if np.isfinite(f(np.array([-2.25, 7.5]))).all()]
        positive = [f for f in formulas if np.isfinite(f(np.array([3.25, 7.5]))).all()]
    shapes = {f"a{j}": Shape(Form("f", (f, x)), -2.25, 7.5) for j, f in enumerate([x, *usable])}
    shapes |= {f"b{j}": Shape(Form("f", (f,)), 3.25, 7.5) for j, f in enumerate(positive)}
    shapes = {name: shape for name, shape in shapes.items() if _is_exported(shape, dialect)}
    values = [np.nan, -40, -3, -2, -1, -0.5, 0, 0.25, 0.5, 1, 2, 3, 5, 40]
    X, selector = pd.DataFrame(dict.fromkeys(shapes, values)), selector_of(shapes)
    assert_same(run(selector, X, dialect), quietly(selector.transform, X), atol=1e-12)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_asinh_is_spelled_out_where_a_database_lacks_it(dialect, monkeypatch):
    monkeypatch.setitem(TRAITS, dialect, replace(TRAITS[dialect], asinh=False))
    selector = selector_of({"c": Shape(TRANSFORMS["asinh"].form, -1.0, 1.0)})
    X = pd.DataFrame({"c": PROBES})
    assert "ASINH" not in to_sql(selector, "t", dialect)
    assert_same(run(selector, X, dialect), selector.transform(X))


def test_nested_guards_do_not_multiply_the_text():
    def size(depth):
        formula = x
        for _ in range(depth):
            formula = call("log1p", formula - 0.01)
        return len(to_sql(selector_of({"c": Shape(Form("f", (formula,)), 5.0, 9.0)}), "t"))

    assert size(20) < 2.2 * size(10)


def test_a_plain_form_reads_as_one_would_write_it():
    selector = selector_of({"debt": Shape(built_in_forms("zeros")[2], 0.0, 50.0)})
    last_select = to_sql(selector, "t").rpartition("SELECT")[2]
    assert 'CASE WHEN "debt_held" = 0 THEN 0 ELSE LN("debt_held") END' in last_select

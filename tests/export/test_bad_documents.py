"""A damaged document gets a clear error, or else gives an object that works."""

import json
import random

import pytest

from logitshape import Transform, from_json, to_json, to_sql
from logitshape.design.shape import Shape
from logitshape.errors import ExportError, LogitshapeError
from logitshape.export.json import document, model_format
from logitshape.transforms import x
from tests.export.fitted import fitted, quietly
from tests.export.forms import selector_of

STRANGERS = [None, True, 0, -1, 3, 0.5, 1e308, -1e308, 5e-324, 10**400, "", "x", "NaN", "Infinity"]
STRANGERS += ["\ud800", [], [[]], ["x"], ["power", 0, -2], {}, {"float": 1}, "os.system"]


def places(node, path=()):
    """The path to every value in a document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from places(node[key], (*path, key))


def mutants(text, count, seed=0):
    """Documents with one value changed, removed or repeated, every field being equally likely."""
    rng, by_field = random.Random(seed), {}
    for path in places(json.loads(text)):
        by_field.setdefault(tuple(key * isinstance(key, str) for key in path), []).append(path)
    for _ in range(count):
        *parents, last = rng.choice(rng.choice(list(by_field.values())))
        node = data = json.loads(text)
        for key in parents:
            node = node[key]
        if (draw := rng.random()) < 0.15:
            del node[last]
        elif draw < 0.3 and isinstance(node, list):
            node.append(node[last])
        else:
            node[last] = rng.choice(STRANGERS)
        yield json.dumps(data)


def use(obj, X):
    """Call all that a user would. Only errors about how `X` or a name fits the object may come."""
    for _, step in getattr(obj, "steps", [("", obj)]):
        getattr(step, "report_", None)
        if hasattr(step, "summary"):
            step.summary().to_html()
    try:
        quietly(obj.predict if hasattr(obj, "predict") else obj.transform, X)
        to_sql(obj, "t")
    except LogitshapeError:
        pass
    except ValueError as error:
        if "feature" not in str(error):
            raise


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "name", ["selector", "multinomial", "firth", "separated model", "pipeline"]
)
def test_mutated_documents(name):
    obj, X = fitted(name)
    refused = 0
    for text in mutants(to_json(obj), 120):
        try:
            loaded = from_json(text)
        except ExportError as error:
            assert len(str(error)) < 600  # noqa: PT017
            refused += 1
        else:
            use(loaded, X[1:6])
    assert 60 < refused < 120


def test_truncated_documents():
    text = to_json(fitted("pipeline")[0])
    for end in [*range(0, len(text), 97), len(text) - 1]:
        with pytest.raises(ExportError, match="cut short"):
            from_json(text[:end])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3, "new": 1', "version 3.*Upgrade"),
        ('"format_version": 2', '"format_version": true', "a format_version"),
        ('"logitshape"', '"other"', "to_json did not write it"),
        ('"kind": "model"', '"kind": "os.system"', "expected one of 'selector'"),
        ('"converged": true', '"converged": 1', r"steps\[1\].estimator.converged, expected true"),
        ('"converged": true', '"converged": true, "converged": false', "no field twice"),
        ('"converged": true', '"converged": true, "extra": 1', "'extra' is not a known field"),
        ('"converged": true, ', "", "'converged' is missing"),
        ('"NaN"', "NaN", "not strict JSON"),
        ('"centre": [', '"centre": [1e999, ', r"centre\[0\], expected a finite number"),
        ('"centre": [', '"centre": [1, ', "equation.centre in shape"),
        ('"terms": [["min"', '"terms": [["eval"', "expected one of 'add'"),
        ('"n_rows": ', '"n_rows": ' + "9" * 5000, "not JSON"),
    ],
    ids=lambda text: text[:30],
)
def test_the_error_says_what_and_where(old, new, message):
    text = to_json(fitted("pipeline")[0])
    assert old in text
    with pytest.raises(ExportError, match=message):
        from_json(text.replace(old, new, 1))


@pytest.mark.parametrize("text", [None, {"format": "logitshape"}, b"\xff", "[]", "model.json"])
def test_what_is_no_document(text):
    with pytest.raises(ExportError, match="cannot be read"):
        from_json(text)


@pytest.mark.parametrize("opening", ["[", '{"a": ', '["]\\"]", '])
def test_depth_is_limited(opening):
    with pytest.raises(ExportError, match="more than 64 levels"):
        from_json(opening * 50_000)


def test_brackets_in_text_are_not_depth():
    name = '\\"[' * 100
    selector = selector_of({name: Shape(Transform("t", x).form, 0.0, 1.0)})
    assert list(from_json(to_json(selector)).feature_names_in_) == [name]


def test_the_deepest_formula_that_is_written_can_be_read():
    def selector(depth):
        formula = x
        for _ in range(depth):
            formula = formula + 1
        return selector_of({"a": Shape(Transform("t", formula).form, 0.0, 1.0)})

    assert to_sql(from_json(to_json(selector(58))), "t") == to_sql(selector(58), "t")
    for depth in (59, 5000):
        with pytest.raises(ExportError, match=r"cannot be exported.*more than 64 levels"):
            to_json(selector(depth))


@pytest.mark.parametrize(("unit", "limit"), [(" ", 64_000_000), ("[],", 2_000_000)])
def test_size_is_limited(unit, limit):
    with pytest.raises(ExportError, match=f"limit is {limit:,}"):
        from_json(unit * (limit + 1))


@pytest.mark.parametrize(
    ("module", "limit"), [(document, "MAX_LENGTH"), (model_format, "MAX_TERMS")]
)
def test_nothing_is_written_past_a_limit(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(ExportError, match=r"cannot be exported.*the limit is 5"):
        to_json(fitted("model")[0])

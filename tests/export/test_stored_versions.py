"""Stored documents of each format version, which every release must open whole."""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from logitshape import ShapeModel, TransformSelector, from_json
from tests.export.fitted import quietly

DOCUMENTS = sorted(Path(__file__).parent.glob("version*/*.json"))


def assert_matches(frame, file):
    """Compare the stored columns only, so that tables may gain new ones."""
    stored, found = pd.read_csv(file), pd.read_csv(StringIO(frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(found[stored.columns], stored, rtol=1e-9, atol=0)


def results(obj, rows):
    """An object's output for some rows, and its main table."""
    if hasattr(obj, "points"):
        return pd.concat([obj.points(rows), obj.reasons(rows, 2)], axis=1), obj.table
    rows = rows[obj.feature_names_in_]
    if isinstance(obj, TransformSelector):
        return obj.transform(rows), obj.report_
    model = obj[-1] if hasattr(obj, "steps") else obj
    assert "Hosmer-Lemeshow test" in repr(model.summary())
    table = model.shapes_ if isinstance(model, ShapeModel) else model.coefficients_
    return pd.DataFrame(obj.predict_proba(rows), columns=obj.classes_), table


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_opens_with_the_same_numbers(path):
    obj, rows = from_json(path.read_bytes()), pd.read_csv(path.with_name("rows.csv"))
    output, table = quietly(results, obj, rows)
    assert_matches(output, path.with_suffix(".output.csv"))
    assert_matches(table, path.with_suffix(".table.csv"))

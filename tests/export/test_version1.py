"""Stored documents of the first format version, which every release must open whole."""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from logitshape import TransformSelector, from_json
from tests.export.fitted import quietly

FOLDER = Path(__file__).parent / "version1"
SELECTORS = ["selector", "selector_separated", "selector_forms"]
MODELS = ["model", "model_multinomial", "model_firth", "model_separated", "pipeline"]


def assert_matches(frame, file):
    """Compare the stored columns only, so that tables may gain new ones."""
    stored, found = pd.read_csv(FOLDER / file), pd.read_csv(StringIO(frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(found[stored.columns], stored, rtol=1e-9, atol=0)


@pytest.mark.parametrize("name", SELECTORS + MODELS)
def test_opens_with_the_same_numbers(name):
    obj = from_json((FOLDER / f"{name}.json").read_bytes())
    rows = pd.read_csv(FOLDER / "rows.csv")[obj.feature_names_in_]
    if isinstance(obj, TransformSelector):
        output, table = quietly(obj.transform, rows), obj.report_
    else:
        model = obj[-1] if name == "pipeline" else obj
        output = pd.DataFrame(quietly(obj.predict_proba, rows), columns=obj.classes_)
        table = model.coefficients_
        assert "Hosmer-Lemeshow test" in repr(model.summary())
    assert_matches(output, f"{name}.output.csv")
    assert_matches(table, f"{name}.table.csv")

"""A whole JSON document: its version, its limits, and the estimator inside it."""

import json
import re
from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from logitshape.credit.card import Scorecard
from logitshape.errors import ExportError
from logitshape.export.json import codecs as c
from logitshape.export.json.card_format import SCORECARD
from logitshape.export.json.codecs import Codec, Unfit, expect, expect_distinct, require
from logitshape.export.json.model_format import MODEL, SHAPE_MODEL
from logitshape.export.json.selector_format import SELECTOR
from logitshape.export.json.upgrades import FORMAT_VERSION, upgrade
from logitshape.export.steps import exportable
from logitshape.model import LogisticModel
from logitshape.selector import TransformSelector
from logitshape.shape_model import ShapeModel

FORMAT = "logitshape"
MAX_LENGTH = 64_000_000
MAX_BRACKETS = 2_000_000
MAX_DEPTH = 64

_TOO_DEEP = f"the text is nested more than {MAX_DEPTH} levels deep"

# All but the brackets that stand outside strings. An open string runs to the end of the text.
_NOT_STRUCTURE = re.compile(r'(?:[^][{}"]++|"(?:[^"\\]++|\\.)*+"?)++', re.DOTALL)


def _pipeline(steps: list[tuple[str, Any]], transform_input: Any, verbose: bool) -> Pipeline:
    expect_distinct([name for name, _ in steps], "step name")
    pipeline = Pipeline(steps, verbose=verbose)
    if transform_input is not None:
        pipeline.transform_input = transform_input
    return pipeline


def _transform_input(pipeline: Pipeline) -> Any:
    # The default changed in scikit-learn 1.10. Stored as a list, it would make `fit` raise.
    given = pipeline.transform_input
    return None if given == Pipeline([]).transform_input else given


_KINDS: dict[str, tuple[type, Codec]] = {
    "selector": (TransformSelector, SELECTOR),
    "model": (LogisticModel, MODEL),
    "shape_model": (ShapeModel, SHAPE_MODEL),
    "scorecard": (Scorecard, SCORECARD),
}
_ESTIMATOR = c.tagged(_KINDS)
_STEP = c.record(
    lambda name, estimator: (name, estimator),
    name=(c.TEXT, itemgetter(0)),
    estimator=(
        c.optional(
            c.either("a step", (str, str, c.choice(("passthrough",))), (object, dict, _ESTIMATOR))
        ),
        itemgetter(1),
    ),
)
_PIPELINE = c.record(
    _pipeline,
    steps=c.sequence(_STEP, 1, list),
    transform_input=(c.optional(c.sequence(c.TEXT, build=list)), _transform_input),
    verbose=(c.FLAG, lambda pipeline: bool(pipeline.verbose)),
)
_KINDS["pipeline"] = (Pipeline, _PIPELINE)


def to_json(obj: Any) -> str:
    """Store a fitted object as text that later releases can open.

    Parameters
    ----------
    obj : TransformSelector, LogisticModel, ShapeModel, a Pipeline of them, or a Scorecard

    Returns
    -------
    str
        Strict JSON, in ASCII. It holds no training rows.

    Raises
    ------
    ExportError
        Naming the step, function or label that JSON cannot hold, or the limit that is passed.

    Examples
    --------
    >>> from logitshape import LogisticModel, to_json
    >>> model = LogisticModel().fit([[1], [2], [3], [4]], ["no", "yes", "no", "yes"])
    >>> to_json(model)
    '{"format": "logitshape", "format_version": 2, "kind": "model", ...}'
    """
    exportable(obj)
    try:
        text = _dump(obj)
        # What cannot be loaded is better refused now, while the object is still at hand.
        _load(text)
    except Unfit as error:
        raise ExportError(
            _message(f"This {type(obj).__name__} cannot be exported", error)
        ) from None
    return text


def from_json(text: str | bytes) -> Any:
    """Rebuild the fitted object that `to_json` stored. No code in or named by the text is run.

    Parameters
    ----------
    text : str or UTF-8 bytes
        With at most 64,000,000 characters, 2,000,000 opening brackets and 64 levels.

    Returns
    -------
    TransformSelector, LogisticModel, ShapeModel, Pipeline or Scorecard

    Raises
    ------
    ExportError
        If the document is cut short, malformed, past a limit, or of a newer version.

    Examples
    --------
    >>> from logitshape import LogisticModel, from_json, to_json
    >>> model = LogisticModel().fit([[1], [2], [3], [4]], ["no", "yes", "no", "yes"])
    >>> from_json(to_json(model)).predict([[0], [5]]).tolist()
    ['no', 'yes']
    """
    try:
        return _load(text)
    except Unfit as error:
        raise ExportError(_message("The document cannot be read", error)) from None


def _message(opening: str, error: Unfit) -> str:
    return f"{opening}: {f'at {error.path[1:]}, ' if error.path else ''}{error}."


def _dump(obj: Any) -> str:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    try:
        return json.dumps(header | _ESTIMATOR.write(obj), allow_nan=False)
    except RecursionError:
        raise Unfit(_TOO_DEEP) from None


def _load(text: str | bytes) -> Any:
    data = _parse(text)
    require(
        isinstance(data, dict) and data.pop("format", None) == FORMAT,
        f'it does not have "format": "{FORMAT}", so to_json did not write it',
    )
    version = data.pop("format_version", None)
    expect(type(version) is int and version > 0, "a format_version of 1 or more", version)
    require(
        version <= FORMAT_VERSION,
        f"it has format_version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade logitshape",
    )
    obj = _ESTIMATOR.read(upgrade(data, version))
    exportable(obj)
    return obj


def _parse(text: str | bytes) -> Any:
    expect(isinstance(text, str | bytes), "the text itself, not a file or parsed JSON", text)
    require(
        len(text) <= MAX_LENGTH,
        f"the text is {len(text):,} characters long, and the limit is {MAX_LENGTH:,}",
    )
    try:
        text = text if isinstance(text, str) else text.decode()
        require(
            text.count("[") + text.count("{") <= MAX_BRACKETS,
            f"the text has too many opening brackets; the limit is {MAX_BRACKETS:,}",
        )
        # Measured first, as the parser recurses without a bound of its own.
        require(_depth(text) <= MAX_DEPTH, _TOO_DEEP)
        return json.loads(
            text.removeprefix("\ufeff"), object_pairs_hook=_object, parse_constant=_refuse_constant
        )
    except ValueError as error:
        raise Unfit(f"it is cut short, or is not JSON ({error})") from None


def _depth(text: str) -> int:
    brackets = np.frombuffer(_NOT_STRUCTURE.sub("", text).encode(), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    expect_distinct([key for key, _ in pairs], "field")
    return dict(pairs)


def _refuse_constant(token: str) -> None:
    raise Unfit(f'{token} is not strict JSON; the format spells it "{token}", in quotes')

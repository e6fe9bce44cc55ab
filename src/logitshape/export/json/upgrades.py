"""Bringing a parsed document of an earlier format version up to the present one, step by step."""

import math
from collections.abc import Iterator
from typing import Any

from logitshape.export.json.codecs import Unfit


def _estimators(data: Any) -> Iterator[Any]:
    if data["kind"] != "pipeline":
        yield data
    for step in data.get("steps", ()):
        if isinstance(step["estimator"], dict):
            yield from _estimators(step["estimator"])


def _selector_to_2(selector: Any) -> None:
    unset = dict.fromkeys(("special", "fixed", "interactions"))
    selector["parameters"] |= unset | {"drop": False, "weighting": "frequency"}
    selector["groups"] = []
    for j, feature in enumerate(selector["features"]):
        shape = feature["chosen"] and feature["chosen"] | {"codes": [], "code_fill": None}
        group = {"kind": "shaped", "shape": shape} if shape else {"kind": "plain"}
        selector["groups"].append(group | {"column": j})
        feature |= {"chosen": shape and shape["form"]["name"], "fixed": False}
    selector["columns"]["durations"] = []
    for score in (score for feature in selector["features"] for score in feature["scores"]):
        if score["status"] == "skipped":
            opening = score["note"].partition(":")[0]
            fitted = not math.isnan(float(score["log_likelihood"]))
            score["status"] = "set_aside" if fitted else "not_applicable"
            if opening in ("screened out", "not examined"):
                score["status"] = opening.replace(" ", "_")


def _model_to_2(model: Any) -> None:
    model["parameters"] |= {"unknown": "error", "special": None, "separation": "limit"}
    model["parameters"] |= {"ridge": 0, "covariance": "auto", "weighting": "frequency"}
    model["sample"] |= {"weighting": "frequency", "sampling": False}
    model |= {"ridge": 0, "robust": False, "n_clusters": 0}
    unfilled = {"kind": "levels", "missing_indicator": False, "unseen": None, "gap": None}
    model["groups"] = [
        {"column": j} | ({"kind": "plain"} if levels is None else unfilled | {"levels": levels})
        for j, levels in enumerate(model.pop("levels"))
    ]
    model["columns"]["durations"] = []
    events = len(model["sample"]["classes"]) - 1
    model["method"] = "maximum_likelihood" if model["profile_limits"] is None else "firth"
    model["edf"] = [0 if aliased else events for aliased in model["equation"]["aliased"]]


_STEPS = [{"selector": _selector_to_2, "model": _model_to_2}]
FORMAT_VERSION = len(_STEPS) + 1


def upgrade(data: Any, version: int) -> Any:
    """Change a document in place. The present format's reader then checks all of it."""
    try:
        for step in _STEPS[version - 1 :]:
            for estimator in _estimators(data):
                step[estimator["kind"]](estimator)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise Unfit(f"it is not laid out as version {version} is ({error!r:.100})") from None
    return data

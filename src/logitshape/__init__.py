"""Find the form that makes each predictor linear in the logit; fit, check and ship the model."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Transform": "transforms",
    "TransformSelector": "selector",
    "LogisticModel": "model",
    "classification_table": "evaluation",
    "hosmer_lemeshow": "evaluation",
    "likelihood_ratio_test": "evaluation",
    "check_assumptions": "inspection.assumptions",
    "validate": "inspection.validation",
    "odds_ratios": "inspection.odds",
    "bootstrap_selection": "inspection.bootstrap",
    "to_json": "export",
    "from_json": "export",
    "to_sql": "export",
    "html_report": "display.report",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("logitshape.display.plots")
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"logitshape.{_HOMES[name]}"), name)

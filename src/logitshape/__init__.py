"""Find the form that makes each predictor linear in the logit; fit, check and ship the model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

__all__ = [
    "LogisticModel",
    "ShapeModel",
    "Transform",
    "TransformSelector",
    "anova",
    "bootstrap_selection",
    "check_assumptions",
    "classification_table",
    "contributions",
    "equation",
    "evaluate",
    "from_json",
    "gains_table",
    "hosmer_lemeshow",
    "html_report",
    "likelihood_ratio_test",
    "odds_ratios",
    "odds_table",
    "plots",
    "predict_interval",
    "risks",
    "scorecard",
    "stability",
    "to_json",
    "to_sql",
    "validate",
]

if TYPE_CHECKING:
    from logitshape.credit.building import scorecard
    from logitshape.credit.contributions import contributions
    from logitshape.credit.monitoring import stability
    from logitshape.display import plots
    from logitshape.display.equation import equation
    from logitshape.display.report.page import html_report
    from logitshape.export import from_json, to_json, to_sql
    from logitshape.inspection.assumptions.checklist import check_assumptions
    from logitshape.inspection.bootstrap import bootstrap_selection
    from logitshape.inspection.comparison import likelihood_ratio_test
    from logitshape.inspection.effects.anova import anova
    from logitshape.inspection.effects.odds import odds_ratios
    from logitshape.inspection.effects.odds_table import odds_table
    from logitshape.inspection.effects.risks import predict_interval, risks
    from logitshape.inspection.performance.evaluation import evaluate
    from logitshape.inspection.performance.validation import validate
    from logitshape.metrics.calibration import hosmer_lemeshow
    from logitshape.metrics.classification import classification_table
    from logitshape.metrics.gains import gains_table
    from logitshape.model import LogisticModel
    from logitshape.selector import TransformSelector
    from logitshape.shape_model import ShapeModel
    from logitshape.transforms import Transform
else:
    # Each name loads on first use, so that a program pays only for the parts that it needs.
    _HOMES = {
        "LogisticModel": "model",
        "ShapeModel": "shape_model",
        "Transform": "transforms",
        "TransformSelector": "selector",
        "anova": "inspection.effects.anova",
        "bootstrap_selection": "inspection.bootstrap",
        "check_assumptions": "inspection.assumptions.checklist",
        "classification_table": "metrics.classification",
        "contributions": "credit.contributions",
        "equation": "display.equation",
        "errors": "errors",
        "evaluate": "inspection.performance.evaluation",
        "from_json": "export",
        "gains_table": "metrics.gains",
        "hosmer_lemeshow": "metrics.calibration",
        "html_report": "display.report.page",
        "likelihood_ratio_test": "inspection.comparison",
        "odds_ratios": "inspection.effects.odds",
        "odds_table": "inspection.effects.odds_table",
        "plots": "display.plots",
        "predict_interval": "inspection.effects.risks",
        "risks": "inspection.effects.risks",
        "scorecard": "credit.building",
        "stability": "credit.monitoring",
        "to_json": "export",
        "to_sql": "export",
        "validate": "inspection.performance.validation",
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'logitshape' has no attribute {name!r}")
        module = import_module(f"logitshape.{_HOMES[name]}")
        globals()[name] = module if name in ("errors", "plots") else getattr(module, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

"""Every public function through every interface: python benchmarks/interfaces.py [rows ...]"""

import subprocess
import sys
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from common import best_time, duration, mixed_data, peak_memory, table
from sklearn.pipeline import make_pipeline

import logitshape as ls

IMPORT = (
    "import time, sklearn, pandas; start = time.perf_counter(); "
    "from logitshape import LogisticModel, TransformSelector; print(time.perf_counter() - start)"
)


def inputs(rows):
    X, y = mixed_data(rows, 8, seed=5)
    frames = {
        "array": (np.ascontiguousarray(X, dtype=float), y),
        "pandas": (X, pd.Series(y)),
        "polars": (pl.DataFrame(dict(X.items())), pl.Series(y)),
    }
    return frames | {"Pipeline": frames["pandas"]}


def drawn(plot, *arguments):
    plot(*arguments).figure.canvas.draw()
    plt.close("all")


def calls(X, y, piped):
    """In the Pipeline column the model includes the selector, so fits include the search."""

    def new():
        model = ls.LogisticModel()
        return make_pipeline(ls.TransformSelector(), model) if piped else model

    selector, model = ls.TransformSelector().fit(X, y), new().fit(X, y)
    reduced = ls.LogisticModel().fit(np.asarray(X)[:, 4:5], y)
    full = ls.LogisticModel().fit(np.asarray(X), y)
    proba, feature, text = model.predict_proba(X), next(iter(selector.selected_)), ls.to_json(model)
    shapes = ls.ShapeModel().fit(X, y)
    plots, card = ls.plots, ls.scorecard(model, X)
    return {
        "selector: fit": lambda: ls.TransformSelector().fit(X, y).report_,
        "selector: partial_fit": lambda: ls.TransformSelector().partial_fit(X, y),
        "selector: transform": partial(selector.transform, X),
        "model: fit": lambda: new().fit(X, y),
        "model: predict_proba": partial(model.predict_proba, X),
        "model: summary": lambda: str((model[-1] if piped else model).summary()),
        "ShapeModel: fit": lambda: ls.ShapeModel().fit(X, y),
        "ShapeModel: predict_proba": partial(shapes.predict_proba, X),
        "evaluate": partial(ls.evaluate, model, X, y),
        "gains_table": partial(ls.gains_table, y, proba),
        "equation": lambda: str(ls.equation(model)),
        "classification_table": partial(ls.classification_table, y, proba),
        "hosmer_lemeshow": partial(ls.hosmer_lemeshow, y, proba),
        "likelihood_ratio_test": partial(ls.likelihood_ratio_test, reduced, full),
        "check_assumptions": partial(ls.check_assumptions, X, y),
        "validate": partial(ls.validate, new(), X, y),
        "odds_ratios": partial(ls.odds_ratios, model, X),
        "anova": partial(ls.anova, model, X, y),
        "odds_table": partial(ls.odds_table, model, X, y),
        "risks": partial(ls.risks, model, X, {feature: [10, 20, 40]}),
        "predict_interval": partial(ls.predict_interval, model, X),
        "bootstrap_selection": partial(ls.bootstrap_selection, selector, X, y, random_state=0),
        "contributions": partial(ls.contributions, model, X),
        "scorecard": partial(ls.scorecard, model, X),
        "scorecard: points": partial(card.points, X),
        "scorecard: reasons": partial(card.reasons, X),
        "stability": partial(ls.stability, card, X, X),
        "plots.probability": partial(drawn, plots.probability, selector, X, y, feature),
        "plots.distribution": partial(drawn, plots.distribution, X, feature),
        "plots.scores": partial(drawn, plots.scores, selector),
        "plots.diagnostics": partial(drawn, plots.diagnostics, selector, X, y),
        "plots.effect": partial(drawn, plots.effect, model, X, feature),
        "plots.shapes": partial(drawn, plots.shapes, shapes),
        "plots.decision_curve": partial(drawn, plots.decision_curve, model, X, y),
        "plots.forest": partial(drawn, plots.forest, model),
        "plots.calibration": partial(drawn, plots.calibration, model, X, y),
        "html_report": partial(ls.html_report, model, X, y),
        "to_json": partial(ls.to_json, model),
        "from_json": partial(ls.from_json, text),
        "to_sql": partial(ls.to_sql, model, "rows"),
    }


def main():
    plt.switch_backend("agg")
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT]) for _ in range(5)]
    print(
        "Importing both estimators, after scikit-learn and pandas:", duration(min(map(float, runs)))
    )
    for rows in map(int, sys.argv[1:] or (1_000, 100_000, 1_000_000)):
        by_interface = {
            name: calls(*data, name == "Pipeline") for name, data in inputs(rows).items()
        }
        row = table(f"{rows:,} x 8", *by_interface, "peak memory, pandas")
        for name, call in by_interface["pandas"].items():
            times = [best_time(each[name], 0.2, least=1) for each in by_interface.values()]
            row(name, *map(duration, times), f"{peak_memory(call) / 1e6:,.1f} MB")


if __name__ == "__main__":
    main()

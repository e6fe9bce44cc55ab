"""Inputs and options beside the plain fit, and how it grows: python benchmarks/variations.py"""

from functools import partial

import numpy as np
import polars as pl
from common import best_time, duration, mixed_data, peak_memory, table

from logitshape import TransformSelector


def report(X, y, weights=None, **settings):
    return TransformSelector(**settings).fit(X, y, weights).report_


def variations(rows, columns):
    X, y = mixed_data(rows, columns, seed=1)
    rng = np.random.default_rng(1)
    return {
        "plain": partial(report, X, y),
        "array": partial(report, np.ascontiguousarray(X, dtype=float), y),
        "polars": partial(report, pl.DataFrame(dict(X.items())), pl.Series(y)),
        "text labels": partial(report, X, X.assign(y=np.where(y, "yes", "no"))["y"]),
        "weights": partial(report, X, y, rng.integers(1, 5, rows)),
        "10% gaps": partial(report, X.mask(rng.random(X.shape) < 0.1), y),
        "4 classes": partial(report, *mixed_data(rows, columns, seed=1, classes=4)),
        "n_jobs=2": partial(report, X, y, n_jobs=2),
        'outliers="iqr"': partial(report, X, y, outliers="iqr"),
        '"extended"': partial(report, X, y, candidates="extended"),
        '"fp2"': partial(report, X, y, candidates="fp2"),
    }


def main():
    shapes = [(500, 10), (100_000, 10), (1_000_000, 5), (2_000, 100)]
    times = [
        {n: best_time(f, 0.3, least=1) for n, f in variations(*shape).items()} for shape in shapes
    ]
    row = table("time over the plain fit's", *(f"{r:,} x {c}" for r, c in shapes))
    row("plain", *(duration(at["plain"]) for at in times))
    for name in list(times[0])[1:]:
        row(name, *(f"{at[name] / at['plain']:.1f}x" for at in times))

    row = table("rows x columns", "fit", "extra memory, in columns", "transform", "of one row")
    for rows, columns in [(10**5, 10), (10**6, 10), (10**7, 10), (2_000, 2_000)]:
        X, y = mixed_data(rows, columns, seed=2)
        fit, selector = partial(report, X, y), TransformSelector().fit(X, y)
        row(
            f"{rows:,} x {columns:,}",
            duration(best_time(fit)),
            f"{peak_memory(fit) / (8 * rows):,.1f}",
            *(duration(best_time(partial(selector.transform, part))) for part in (X, X[:1])),
        )


if __name__ == "__main__":
    main()

"""Time LogisticModel against statsmodels, scikit-learn and glum, and print a Markdown table.

Run ``python benchmarks/model.py``, or add ``--quick`` to stop at 100,000 rows. LogisticModel and
statsmodels give standard errors, p-values and intervals; scikit-learn and glum give coefficients
only. Columns are standard normal, so that every peer converges with no scaler to pay for.
"""

import sys
import time
import warnings
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import best_time, duration, mixed_data, table
from raw_tables import load_raw

from logitshape import LogisticModel, check_assumptions
from logitshape.backends.external import unpenalised_regression

SIZES = [(500, 5), (100_000, 20), (1_000_000, 20)]


def simulate(rows, columns, classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    slopes = rng.standard_normal((columns, classes)) / np.sqrt(columns)
    return X, (X @ slopes + rng.gumbel(size=(rows, classes))).argmax(axis=1)


# Each contender gives the slopes of class 1 against class 0, which have to agree.
def ours(X, y, classes):
    model = LogisticModel().fit(X, y)
    _ = model.coefficients_
    return model.coef_[0 if classes == 2 else 1]


def statsmodels(X, y, classes):
    fit = (sm.Logit if classes == 2 else sm.MNLogit)(y, sm.add_constant(X)).fit(disp=False)
    _ = fit.bse, fit.pvalues, fit.conf_int()
    return np.asarray(fit.params).reshape(X.shape[1] + 1, -1)[1:, 0]


def newton_cholesky(X, y, classes):
    coef = unpenalised_regression(tol=1e-8).fit(X, y).coef_
    return coef[0] if classes == 2 else coef[1] - coef[0]


def glum(X, y, classes):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8).fit(X, y).coef_


def best_times(contenders, X, y, classes):
    """Take turns, so that a busy moment slows all contenders alike."""
    times, expected = dict.fromkeys(contenders, np.inf), ours(X, y, classes)
    for _ in range(100 if len(X) < 10_000 else 5 if len(X) < 500_000 else 2):
        for contender in contenders:
            start = time.perf_counter()
            slopes = contender(X, y, classes)
            times[contender] = min(times[contender], time.perf_counter() - start)
            np.testing.assert_allclose(slopes, expected, atol=1e-5)
    return times


def against_one_fit():
    """Time the calls that need a refit for each term, as multiples of the default fit."""
    warnings.simplefilter("ignore")  # lending_club is separated
    row = table("call", "data", "time", "default fits")
    firth, loans = LogisticModel(firth=True).fit, load_raw("lending")
    for call, function, name, data in (
        ("Firth with its intervals", firth, "lending_club", loans),
        ("check_assumptions", check_assumptions, "lending_club", loans),
        ("check_assumptions", check_assumptions, "1,000,000 x 10", mixed_data(1_000_000, 10)),
    ):
        seconds = best_time(partial(function, *data), least=1)
        one_fit = best_time(partial(LogisticModel().fit, *data))
        row(call, name, duration(seconds), f"{seconds / one_fit:.1f}")


def main():
    peers = [statsmodels, newton_cholesky, glum]
    print("A peer's time is a multiple of LogisticModel's; above 1, the peer is slower.")
    row = table(
        "classes", "size", "input", "LogisticModel", "statsmodels", "newton-cholesky", "glum"
    )
    sizes = SIZES[:2] if "--quick" in sys.argv else SIZES
    for classes, (rows, columns), kind in product((2, 3), sizes, ("array", "pandas")):
        X, y = simulate(rows, columns, classes)
        if kind == "pandas":
            X, y = pd.DataFrame(X).add_prefix("x"), pd.Series(y)
        able = peers if classes == 2 and find_spec("glum") else peers[:2]
        times = best_times([ours, *able], X, y, classes)
        ratios = [f"{times[peer] / times[ours]:.1f}x" if peer in able else "-" for peer in peers]
        row(classes, f"{rows:,} x {columns}", kind, f"{1000 * times[ours]:,.1f} ms", *ratios)
    against_one_fit()


if __name__ == "__main__":
    main()

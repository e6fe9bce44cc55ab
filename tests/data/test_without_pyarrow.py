"""polars does not bring pyarrow, so nothing that is done with its frames may need it."""

import subprocess
import sys

SCRIPT = """
import sys
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name == "pyarrow" else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding

import numpy as np, polars as pl
from sklearn.pipeline import make_pipeline
from logitshape import LogisticModel, TransformSelector, check_assumptions, odds_ratios, validate

rng = np.random.default_rng(0)
X = pl.DataFrame({"dose": rng.lognormal(size=400), "site": ["a", "b"] * 200})
y = pl.Series(rng.logistic(size=400) < np.log(X["dose"].to_numpy()))
model = make_pipeline(TransformSelector(), LogisticModel()).fit(X, y)
odds_ratios(model, X), validate(model, X, y), check_assumptions(X, y)
assert model[0].transform(pl.DataFrame({"dose": [None, 1.0], "site": "a"}))[0, 0] is None
assert model[0].set_output(transform="pandas").transform(X).dtypes.iloc[0] == np.float64
"""


def test_the_main_job():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)

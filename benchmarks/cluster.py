"""Fit every estimator on a local Dask cluster, and again with a worker killed half-way.

Run ``python benchmarks/cluster.py [ROWS] [ROWS_WITH_A_KILL]``; by default 50,000,000 rows of 8
columns, and 2,000,000 for the kill. Each pass draws its partitions anew, as it would read
them from files, so the time includes that.
"""

import argparse
import os
import resource
import signal
import threading
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import duration, table
from distributed import Client, LocalCluster

from logitshape import LogisticModel, ShapeModel, TransformSelector

PARTITION_ROWS = 500_000
RESULTS = {TransformSelector: "report_", LogisticModel: "coefficients_", ShapeModel: "shapes_"}


def partition(seed):
    rng = np.random.default_rng(seed)
    # Uniform draws are the quickest, which leaves most of the time to the fit.
    u = rng.random((9, PARTITION_ROWS))
    columns = {
        "skewed": np.exp(6 * u[0] * u[0]),
        "zeros": np.maximum(100 * u[1] - 60, 0),
        "signed": 6 * u[2] - 3,
        "age": np.floor(18 + 72 * u[3]),
        "flag": np.floor(u[4] + 0.3),
        "rate": u[5],
        "amount": 1e6 * u[6] * u[6],
        "noise": u[7],
    }
    logit = 2 * u[0] * u[0] + 0.1 * np.sqrt(columns["zeros"]) + 0.2 * columns["signed"]
    logit += 4 * (u[3] - 0.4) ** 2 + columns["flag"] * (u[5] - 0.2) - u[6] - 1.5
    return pd.DataFrame(columns | {"y": u[8] * (1 + np.exp(-logit)) < 1}, copy=False)


def fit(estimator, rows):
    """Give the main table of a fit, and the seconds that it took."""
    data = dd.from_map(partition, range(-(-rows // PARTITION_ROWS)))
    start = time.perf_counter()
    fitted = estimator().fit(data.drop(columns="y"), data["y"])
    return getattr(fitted, RESULTS[estimator]), time.perf_counter() - start


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def outlasts_a_kill(client, estimator, rows):
    """Say whether a fit gives the same table, to the last digit, if it loses a worker."""
    expected, seconds = fit(estimator, rows)
    victim = min(client.run(os.getpid).values())
    killer = threading.Timer(seconds / 2, os.kill, (victim, signal.SIGKILL))
    killer.start()
    found, _ = fit(estimator, rows)
    assert not killer.is_alive(), "The fit ended before the kill; give it more rows."
    assert victim not in client.run(os.getpid).values()
    return found.equals(expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=50_000_000)
    parser.add_argument("rows_with_a_kill", type=int, nargs="?", default=2_000_000)
    rows, fewer = vars(parser.parse_args()).values()
    row = table(
        f"{rows:,} x 8, two workers",
        "time",
        "peak memory of a worker",
        f"the same with a worker killed ({fewer:,} rows)",
    )
    # By default Dask's workers hand every freed array back to Linux, which doubles the time.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    for estimator in RESULTS:
        # A cluster of its own has both workers, and no earlier peak.
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs="CRITICAL",
        )
        with cluster, Client(cluster) as client:
            seconds = fit(estimator, rows)[1]
            peak = max(client.run(peak_gigabytes).values())
            same = "yes" if outlasts_a_kill(client, estimator, fewer) else "no"
        row(estimator.__name__, duration(seconds), f"{peak:.2f} GB", same)


if __name__ == "__main__":
    main()

"""100,000,000 rows through Dask, also with a worker killed: python benchmarks/cluster.py"""

import os
import resource
import signal
import threading
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import duration, table
from distributed import Client, LocalCluster

from logitshape import TransformSelector

PARTITIONS, ROWS = 100, 1_000_000


def partition(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "lognormal": rng.lognormal(3, 1, ROWS),
            "zeros": rng.exponential(50, ROWS) * (rng.random(ROWS) < 0.4),
            "signed": rng.normal(0, 3, ROWS),
            "uniform": rng.uniform(0, 10, ROWS),
        }
    )
    logit = np.log(frame["lognormal"]) + 0.1 * np.sqrt(frame["zeros"]) + 0.2 * frame["signed"]
    return frame.assign(y=rng.logistic(size=ROWS) < logit + 0.1 * frame["uniform"] - 4)


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def main():
    data = dd.from_map(partition, range(PARTITIONS))
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="2GB",
        host="127.0.0.1",
        dashboard_address=None,
    )
    row = table("100,000,000 x 4", "time", "peak memory of a worker", "same report")
    with cluster, Client(cluster) as client:

        def run(title, expected=None):
            start = time.perf_counter()
            report = TransformSelector().fit(data.drop(columns="y"), data["y"]).report_
            seconds = time.perf_counter() - start
            same = "" if expected is None else "yes" if report.equals(expected) else "no"
            row(
                title, duration(seconds), f"{max(client.run(peak_gigabytes).values()):.2f} GB", same
            )
            return report, seconds

        report, seconds = run("two workers")
        victim = min(client.run(os.getpid).values())
        threading.Timer(seconds / 2, os.kill, (victim, signal.SIGKILL)).start()
        run("one killed half-way", report)
        assert victim not in client.run(os.getpid).values()


if __name__ == "__main__":
    main()

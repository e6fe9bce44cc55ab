"""Simulated data, the clock and the table that all benchmarks share."""

import time
import tracemalloc

import numpy as np
import pandas as pd


def mixed_data(rows, columns, seed=0, classes=2):
    """Give log-normal, zero-heavy, signed, integer and uniform columns in turn, and an outcome."""
    rng = np.random.default_rng(seed)
    kinds = {
        "lognormal": (lambda: rng.lognormal(3, 1, rows), np.log),
        "zeros": (lambda: rng.exponential(50, rows) * (rng.random(rows) < 0.4), np.sqrt),
        "signed": (lambda: rng.normal(0, 3, rows), np.positive),
        "integer": (lambda: rng.integers(18, 90, rows), np.square),
        "uniform": (lambda: rng.uniform(0, 10, rows), np.positive),
    }
    frame, logit = {}, np.zeros(rows)
    for j in range(columns):
        kind = list(kinds)[j % len(kinds)]
        draw, form = kinds[kind]
        frame[f"{kind}_{j}"] = values = draw()
        effect = form(values.astype(float))
        logit += (effect - effect.mean()) / effect.std() * 1.5 / np.sqrt(columns)
    cuts = np.linspace(0.5, 2.5, classes - 1)
    return pd.DataFrame(frame), np.searchsorted(cuts, logit + rng.logistic(size=rows))


def best_time(function, seconds=1.0, least=2):
    """Give the shortest of as many runs as fit in `seconds`, and at `least` so many."""
    times = []
    while len(times) < least or sum(times) < seconds:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(function):
    """Give the most bytes that Python and NumPy hold at once during a call, beyond those before."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(seconds):
    """Write a time with two or three digits."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def table(*headings):
    """Start a Markdown table, and give the function that prints a row of it."""

    def row(*cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    print()
    row(*headings)
    print("|" + "---|" * len(headings))
    return row

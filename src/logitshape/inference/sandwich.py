"""Standard errors that do not rest on the model being right, or on independent rows."""

from dataclasses import replace

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.inference.equation import Equation
from logitshape.solver.problem import Problem
from logitshape.solver.whitening import row_blocks


def with_sandwich(
    equation: Equation, problem: Problem, proba: Floats, *, sampling: bool, clusters: Ints | None
) -> Equation:
    """Replace the covariance by HC0, or by the clustered one with its factor G / (G - 1)."""
    factor = equation.factor.reshape(equation.coef.size, -1)
    residuals = (problem.codes == np.arange(1, len(proba))[:, None]) - proba[1:]
    # A frequency stands for that many independent rows, and a sampling weight for one.
    residuals *= problem.weights if sampling or clusters is not None else np.sqrt(problem.weights)
    meat = np.zeros((factor.shape[1],) * 2)
    sums = np.zeros((0 if clusters is None else clusters.max() + 1, len(meat)))
    for rows in row_blocks(len(problem.codes), len(factor) // 4):
        gradient = equation.gradient(problem.terms[:, rows])
        scores = (residuals[:, None, rows] * gradient).reshape(len(factor), -1).T @ factor
        if clusters is None:
            meat += scores.T @ scores
        else:
            np.add.at(sums, clusters[rows], scores)
    if clusters is not None:
        meat = sums.T @ sums * len(sums) / (len(sums) - 1)
    values, vectors = np.linalg.eigh(meat)
    values[values < 1e-12 * values[-1]] = 0.0
    return replace(equation, factor=equation.factor @ (vectors * np.sqrt(values)))

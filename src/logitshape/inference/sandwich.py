"""Standard errors that do not rest on the model being right, or on independent rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from logitshape._arrays import Floats, Ints
from logitshape.inference.equation import Equation
from logitshape.solver.problem import Problem
from logitshape.solver.whitening import row_blocks


class Scores(NamedTuple):
    """The sum of the rows' squared scores; or, with `clusters`, each cluster's sum of scores.

    Scores are in the coordinates in which the model's own covariance is the identity.
    """

    sums: Floats
    clusters: pd.Index | None

    @classmethod
    def of(
        cls,
        equation: Equation,
        problem: Problem,
        proba: Floats,
        sampling: bool,
        clusters: tuple[Ints, Sequence[Hashable]] | None,
    ) -> "Scores":
        """Add up some rows. `clusters` holds each row's code, and the labels of the codes."""
        factor = equation.factor.reshape(equation.coef.size, -1)
        residuals = (problem.codes == np.arange(1, len(proba))[:, None]) - proba[1:]
        # A frequency stands for that many independent rows, and a sampling weight for one.
        residuals *= problem.weights if sampling or clusters else np.sqrt(problem.weights)
        sums = np.zeros((len(clusters[1]) if clusters else factor.shape[1], factor.shape[1]))
        for rows in row_blocks(len(problem.codes), len(factor) // 4):
            gradient = equation.gradient(problem.terms[:, rows])
            scores = (residuals[:, None, rows] * gradient).reshape(len(factor), -1).T @ factor
            if clusters:
                np.add.at(sums, clusters[0][rows], scores)
            else:
                sums += scores.T @ scores
        return cls(sums, pd.Index(clusters[1]) if clusters else None)

    @classmethod
    def merged(cls, parts: Sequence["Scores"]) -> "Scores":
        """Add up several parts. A cluster may have rows in any of them."""
        if parts[0].clusters is None:
            return cls(np.sum([part.sums for part in parts], axis=0), None)
        tables = [pd.DataFrame(*part) for part in parts if len(part.sums)]
        if not tables:
            return parts[0]
        sums = pd.concat(tables).groupby(level=0, sort=False).sum()
        return cls(sums.to_numpy(), sums.index)

    @property
    def n_clusters(self) -> int:
        """The number of clusters; zero if the rows are independent."""
        return 0 if self.clusters is None else len(self.clusters)

    def sandwich(self, equation: Equation) -> Equation:
        """Replace the covariance by HC0, or by the clustered one with its factor G / (G - 1)."""
        meat, count = self.sums, self.n_clusters
        values, vectors = np.linalg.eigh(meat.T @ meat * count / (count - 1) if count else meat)
        values[values < 1e-12 * values[-1]] = 0.0
        return replace(equation, factor=equation.factor @ (vectors * np.sqrt(values)))

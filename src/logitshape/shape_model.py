"""The estimator that draws a curve for every column of a raw table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.classifier import Classifier
from logitshape.data.classes import reference_first
from logitshape.data.codes import read_special
from logitshape.data.lazy import lazy_layout
from logitshape.data.schema import Schema
from logitshape.data.table import Table, is_lazy
from logitshape.data.weights import Weighting
from logitshape.design.groups import Tabled
from logitshape.design.spec import DesignSpec
from logitshape.errors import check_fraction
from logitshape.inference.cases import require_room
from logitshape.inference.counting import count_tables
from logitshape.inference.equation import probabilities
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inference.shapes import pair_table, shape_report, shape_table
from logitshape.inference.training_sets import HeldTraining, LazyTraining, Observed, Training
from logitshape.metrics.predictions import Predictions
from logitshape.smoothing.bases import Component
from logitshape.smoothing.planning import Plan, cell_positions, knots_allowed, learn_cells
from logitshape.smoothing.rounds import search
from logitshape.smoothing.stating import state_fit
from logitshape.smoothing.sums import HeldRows, PartedRows, against_reference


class ShapeModel(Classifier):
    """Logistic regression with a curve for each column, and with the pairs that the data show.

    It takes a raw table: numbers at any scale, text, and gaps. Each curve is a line through a few
    knots, flat beyond them, and is shrunk as far as the evidence says. An unseen level, or the
    first gap in a column, adds the average effect.

    Parameters
    ----------
    monotone : dict, optional
        For example ``{"income": -1, "debt": 1}``: the event's log-odds never rise with income and
        never fall with debt, in any row. Of several events, that holds for each against the
        reference. Codes and gaps stay free.
    interactions : "auto", None or list of pairs, default="auto"
        The pairs of columns that act together. "auto" takes those that the evidence supports.
    special : dict, optional
        Codes among numbers, such as ``{"income": [-1, 999]}``. Each gets an effect of its own.
    reference : label, optional
        The class coded 0; by default the first in sorted or category order.
    threshold : float, default=0.5
        With two classes, `predict` gives the event from this probability up.
    confidence : float, default=0.95
        The level of the bands.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        How to read `sample_weight`. "auto" takes whole numbers as frequencies.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    report_ : DataFrame
        A row per feature and pair, the most important first: ``feature``, ``importance`` (the
        standard deviation of its log-odds over the training rows), ``edf``, ``direction`` and
        ``nearest_form``.
    shapes_ : DataFrame
        A row per knot, level, code and gap (NaN): ``feature``, ``value``, and ``log_odds``
        against the training average, with ``ci_low`` and ``ci_high``. More than two classes add
        the column ``outcome``.
    pairs_ : DataFrame
        The same for each pair, with ``first`` and ``second`` in the place of ``value``.
    baseline_ : ndarray of shape (events,)
        The average log-odds, to which the shapes and the pairs are added.
    statistics_ : Series
        As for `LogisticModel`, with effective degrees of freedom.
    classes_ : ndarray
        The classes, sorted. `predict_proba` and `decision_function` follow this order.
    reference_ : label
        The reference class.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["dose", "age", "noise"])
    >>> y = X.dose**2 - X.age / 2 + rng.logistic(size=2000) > 1
    >>> ShapeModel().fit(X, y).report_[["feature", "direction"]]
      feature direction
    0    dose     mixed
    1     age   falling
    2   noise      flat
    """

    def __init__(
        self,
        *,
        monotone: Mapping[Any, int] | None = None,
        interactions: str | Sequence[tuple[Any, Any]] | None = "auto",
        special: Mapping[Any, Any] | None = None,
        reference: Hashable = None,
        threshold: float = 0.5,
        confidence: float = 0.95,
        weighting: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.monotone = monotone
        self.interactions = interactions
        self.special = special
        self.reference = reference
        self.threshold = threshold
        self.confidence = confidence
        self.weighting = weighting
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the model.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, polars or Dask DataFrame
        y : array or Series
            Class labels. Rows with none are left out.
        sample_weight : array or Series, optional
            Read as `weighting` says.
        """
        check_fraction("threshold", self.threshold, closed=True)
        check_fraction("confidence", self.confidence)
        return self._finish(self._fit_training(*self._read_training(X, y, sample_weight)))

    def _read_training(self, X: Any, y: Any, weights: Any) -> tuple[Training, tuple[Hashable, ...]]:
        """Give the training set, and its classes with the reference first."""
        if is_lazy(X):
            special = read_special(self.special, layout := lazy_layout(X))
            binned = {j: special.get(j, ()) for j in range(len(layout.names))}
            training = LazyTraining.read((X, y, weights), self.weighting, binned)
            return training.evened(), reference_first(training.classes, self.reference)
        table, outcome = self._read_rows(X, y, weights)
        return HeldTraining(table, outcome), reference_first(
            outcome.classes, self._reference(outcome)
        )

    def _needs_event(self) -> bool:
        return super()._needs_event() or bool(self.monotone)

    def _fit_training(self, training: Training, classes: tuple[Hashable, ...]) -> FittedModel:
        table, sampling = training.table, training.weighting.sampling
        special, n_knots = read_special(self.special, table), knots_allowed(table, len(classes))
        groups = tuple(
            training.learn(j, partial(learn_cells, codes=special.get(j, ()), n_knots=n_knots))
            for j in range(len(table.names))
        )
        design = DesignSpec(Schema.of(training.layout), groups, by_name=True)
        require_room(design, len(classes) - 1)
        plan = Plan.of(groups, table, self.monotone, self.interactions)
        sample = training.sample(classes, np.empty(0))
        held = training.parts.map(partial(_held_rows, groups, classes, training.weighting))
        rows = PartedRows(held, sample.totals)
        fit = search(rows, plan, verbose=self.verbose)
        found = state_fit(rows, plan, fit, sandwich=sampling)
        design, sample = (
            replace(design, groups=found.groups),
            replace(sample, means=found.equation.centre),
        )
        predictions = held.map(partial(_predict, fit.components, fit.coef, classes))
        tables = count_tables(predictions, classes, float(self.threshold))
        return FittedModel(
            design=design,
            method=Method.SHAPES,
            sample=sample,
            equation=found.equation,
            edf=found.edf,
            deviance=found.deviance,
            null_deviance=sample.null_deviance(),
            converged=found.converged,
            confidence=float(self.confidence),
            profile=None,
            classification=tables[0],
            calibration=tables[1],
            robust=sampling,
            importance=found.importance,
        )

    def _log_odds(self, table: Table, *, complete: bool) -> Floats:
        return self._fitted.equation.by_groups(self._fitted.design, table)

    @property
    def report_(self) -> pd.DataFrame:
        """The features and pairs, the most important first."""
        return shape_report(self._fitted)

    @property
    def shapes_(self) -> pd.DataFrame:
        """The log-odds at every knot, level, code and gap."""
        return shape_table(self._fitted)

    @property
    def pairs_(self) -> pd.DataFrame:
        """The log-odds that each pair adds."""
        return pair_table(self._fitted)

    @property
    def baseline_(self) -> Floats:
        """Each event's average log-odds over the training rows."""
        return self._fitted.equation.coef[:, 0].copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _held_rows(
    groups: Sequence[Tabled], classes: Sequence[Hashable], weighting: Weighting, part: Observed
) -> HeldRows:
    positions = cell_positions(groups, part.partition.table, part.outcome.rows)
    codes, weights = part.classes_and_weights(classes, weighting)
    return HeldRows(positions, codes, weights, len(classes), weighting.sampling)


def _predict(
    components: Sequence[Component], coef: Floats, classes: tuple[Hashable, ...], held: HeldRows
) -> Predictions:
    runs = (run.log_odds(components, coef) for run in held.runs(len(components)))
    log_odds = against_reference(len(classes)) @ np.hstack([coef[:0].T, *runs])
    return Predictions(classes, held.codes, probabilities(log_odds), held.weights)

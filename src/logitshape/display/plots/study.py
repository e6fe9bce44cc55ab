"""One feature against the outcome, in numbers: its rows by class, and its fitted curves."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.data.bins import Bins
from logitshape.data.classes import check_classes_known, class_position
from logitshape.data.table import read_table
from logitshape.data.training import read_training
from logitshape.data.values import SortedValues
from logitshape.design.shape import Shape
from logitshape.display.plots.points import marking_fences
from logitshape.errors import InputError, ParameterError
from logitshape.fitted import fitted_selector
from logitshape.inference.equation import Equation
from logitshape.inference.fitting import fit_equation
from logitshape.selection.column import Column
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selection.marginal import bins_for, pair_points
from logitshape.selection.results import Selection
from logitshape.selection.search import reference_position
from logitshape.selection.settings import Settings
from logitshape.solver.problem import Problem
from logitshape.transforms.classic import IDENTITY


def choose(state: FittedSelector, features: Any) -> list[int]:
    """Give the positions of the features to draw; by default, all that have a form."""
    if features is None:
        if found := [j for j, selection in enumerate(state.selections) if selection.shape]:
            return found
        raise InputError("The selector chose no form for any column; its report_ says why.")
    names = state.design.schema.names
    layout = read_table(pd.DataFrame(columns=names))
    wanted = [features] if np.ndim(features) == 0 else features
    positions = [layout.position(str(key) if str(key) in names else key) for key in wanted]
    for j in positions:
        if state.selections[j].shape is None:
            raise InputError(
                f"Column {names[j]!r} has no form to draw ({state.selections[j].scores[0].note}). "
                "Choose a column from selector.selected_."
            )
    if not positions:
        raise ParameterError("features is empty; name at least one, or leave it as None.")
    return positions


class FittedForm(NamedTuple):
    """A form with its coefficients."""

    shape: Shape
    equation: Equation

    def log_odds(self, values: Floats) -> Floats:
        """Give the log-odds, in shape (1, values)."""
        return self.equation.log_odds(_terms(self.shape, values))


def _terms(shape: Shape, values: Floats) -> Floats:
    return np.array(shape.apply(values, "extrapolate")[0][: len(shape.form.terms)])


@dataclass(frozen=True)
class Marginal:
    """A feature's rows by class. `column` holds those that the selector's settings score."""

    selection: Selection
    shape: Shape
    column: Column
    every_row: Column

    @property
    def values(self) -> SortedValues:
        """All distinct values, weighted by their frequencies."""
        return self.every_row.profile.values

    @cached_property
    def fences(self) -> tuple[float, float]:
        """The selector's fences if it leaves rows out, otherwise Tukey's."""
        return self.column.fences if self.column.n_outliers else marking_fences(self.values)

    def pair(self, event: int) -> SortedValues:
        """Give the distinct values of one class and the reference."""
        rows = self.every_row.rows
        if len(rows) == 2:
            return self.values
        return SortedValues.pool([rows[self.column.reference], rows[event]]).distinct()

    def fit(self, event: int, *, linear: bool = False) -> FittedForm:
        """Fit the chosen form, or the plain column, to one class against the reference."""
        shape = Shape(IDENTITY.form, self.shape.low, self.shape.high) if linear else self.shape
        column, pair = self.column, (self.column.reference, event)
        # A user's function need not be smooth, so no summary can stand in for its rows.
        smooth = linear or any(t.smooth and t.name == shape.form.name for t in column.candidates)
        bins = [column.bins[c] if smooth else Bins.exact(column.rows[c].distinct()) for c in pair]
        sample = pair_points(*bins)
        problem = Problem.binary(_terms(shape, sample.values), sample.sign, sample.weights)
        return FittedForm(shape, fit_equation(problem)[1])


class Study:
    """A fitted selector beside rows to draw it on."""

    def __init__(
        self, selector: Any, X: Any, y: Any, sample_weight: Any = None, event: Hashable = None
    ) -> None:
        self.state = fitted_selector(selector)
        self.table, self.outcome = read_training(X, y, sample_weight, selector.weighting)
        self.state.design.schema.check(self.table, selector)
        self.settings = Settings.of(selector, self.table)
        classes = self.outcome.classes
        check_classes_known(classes, self.state.classes)
        wanted = None if event is None else class_position(classes, event, "event")
        if len(classes) == 2 and wanted is not None:
            self.reference = 1 - wanted
        elif len(classes) == 2 and selector.reference is None:
            # With two classes the choice changes no score, so follow LogisticModel.
            self.reference = 0
        else:
            self.reference = reference_position(self.outcome, self.settings)
        if wanted == self.reference:
            raise ParameterError(f"event={event!r} is the reference class; choose another.")
        others = [code for code in range(len(classes)) if code != self.reference]
        self.events: Sequence[int] = others if wanted is None else [wanted]

    def marginal(self, j: int) -> Marginal:
        """Sort and summarise column `j`, which has a form."""
        selection, size = self.state.selections[j], bins_for(self.table.n_rows)
        assert selection.shape is not None
        self.table.numbers(j)
        plain = replace(self.settings, outliers=None)
        every_row = column = Column.read(self.table, j, self.outcome, plain, self.reference, size)
        if not set(self.events) & set(column.events) or not column.totals[self.reference]:
            raise InputError(
                f"Column {selection.feature!r} has no values in one of the classes to compare, so "
                "no curve can be fitted. Pass the rows that the selector was fitted on."
            )
        if self.settings.outliers is not None:
            column = Column.read(self.table, j, self.outcome, self.settings, self.reference, size)
        return Marginal(selection, selection.shape, column, every_row)

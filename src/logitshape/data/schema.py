"""What an estimator remembers of its training columns, and the check of new ones against it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from logitshape.data.table import Table
from logitshape.errors import InputError, listing


@dataclass(frozen=True)
class Schema:
    """Column names in order. scikit-learn knows them only if all labels were `text`."""

    names: tuple[str, ...]
    named: bool
    text: bool
    durations: tuple[str, ...] = field(default=(), compare=False)  # read as days

    @classmethod
    def of(cls, table: Table) -> "Schema":
        """Describe a table."""
        text = table.named and all(isinstance(header, str) for header in table.headers or ())
        durations = (name for j, name in enumerate(table.names) if table.is_duration(j))
        return cls(tuple(table.names), table.named, text, tuple(durations))

    def publish(self, estimator: Any) -> None:
        """Set the attributes that scikit-learn expects after a fit."""
        estimator.n_features_in_ = len(self.names)
        vars(estimator).pop("feature_names_in_", None)
        if self.text:
            estimator.feature_names_in_ = np.array(self.names, dtype=object)

    def check(self, table: Table, estimator: Any = None) -> None:
        """Refuse columns that are missing, new or in another order."""
        if (given := Schema.of(table)) == self:
            return
        by_label = (self.named and given.named) or self._is_reordered_in(table)
        # scikit-learn knows only text labels, and takes any others for none.
        if not by_label or (self.text and given.text):
            if estimator is None:
                self.publish(estimator := type("the model", (BaseEstimator,), {})())
            validate_data(estimator, table.native, reset=False, skip_check_array=True)
        if by_label:
            raise InputError(
                f"The columns should match those that were passed during fit, in order: expected "
                f"{listing(self._labels)}; got {listing(map(str, table.headers or ()))}."
            )

    @property
    def _labels(self) -> list[str]:
        return list(self.names if self.named else map(str, range(len(self.names))))

    def _is_reordered_in(self, table: Table) -> bool:
        # The labels 0, 1, ... count as no names, yet in another order they mean other columns.
        given = list(map(str, table.headers or ()))
        return given != self._labels and sorted(given) == sorted(self._labels)

    def resolve(self, input_features: Sequence[str] | None) -> Sequence[str]:
        """Give the input names for ``get_feature_names_out``."""
        if input_features is None:
            return self.names
        given = tuple(map(str, input_features))
        if self.text and given != self.names:
            raise InputError("input_features is not equal to feature_names_in_.")
        if len(given) != len(self.names):
            raise InputError(
                f"input_features should have length equal to the number of features "
                f"({len(self.names)}); got {len(given)}."
            )
        return given


def unique_name(wanted: str, taken: set[str]) -> str:
    """Reserve `wanted`, with underscores added until it is free."""
    while wanted in taken:
        wanted += "_"
    taken.add(wanted)
    return wanted

"""The Hosmer-Lemeshow test: observed against expected counts in groups of similar risk."""

from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.data.values import SortedValues
from logitshape.errors import check_count
from logitshape.metrics.distributions import chi_square_p
from logitshape.metrics.layout import Printable, Section, chi_square_text, count_text
from logitshape.metrics.predictions import Predictions, read_predictions

_TIE = 1e-12  # probabilities this close, relatively, differ only by rounding


@dataclass(frozen=True, repr=False, eq=False)
class HosmerLemeshow(Printable):
    """Counts in shape (classes, groups), the reference first and the groups by rising risk.

    The rows are `external` if the model was not fitted on them.
    """

    classes: tuple[Hashable, ...]
    observed: Floats
    expected: Floats
    external: bool = False

    @classmethod
    def of(
        cls, predictions: Predictions, groups: int = 10, *, tops: Floats | None = None
    ) -> "HosmerLemeshow":
        """Group the rows, unless each group's highest risk is known already, and count."""
        proba, weights = predictions.proba, predictions.weights
        risk = proba[1:].sum(axis=0)
        if tops is None:
            tops = group_tops(SortedValues.of(risk.copy(), weights), groups)
        group, size = tops.searchsorted(risk), len(tops)
        cell = predictions.codes.astype(np.intp) * size + group
        observed = np.bincount(cell, weights, len(proba) * size).astype(float)
        expected = [np.bincount(group, p if weights is None else p * weights, size) for p in proba]
        return cls(predictions.classes, observed.reshape(-1, size), np.array(expected))

    @property
    def statistic(self) -> float:
        """Pearson's chi-square over all cells."""
        gap = self.observed - self.expected
        with np.errstate(divide="ignore", over="ignore"):
            return float((gap[gap != 0] ** 2 / self.expected[gap != 0]).sum())

    @property
    def df(self) -> int:
        """The groups formed, less two unless `external`, times the classes less one."""
        return max(self.observed.shape[1] - 2 * (not self.external), 0) * (len(self.classes) - 1)

    @property
    def p_value(self) -> float:
        """Small if the probabilities do not fit; NaN with no degree of freedom."""
        return float(chi_square_p(self.statistic, self.df))

    @property
    def table(self) -> pd.DataFrame:
        """Per group: ``n``, and ``observed`` and ``expected`` events (or rows of each class)."""
        columns = {"n": self.observed.sum(axis=0)}
        if len(self.classes) == 2:
            columns |= {"observed": self.observed[1], "expected": self.expected[1]}
        else:
            for label, seen, due in zip(self.classes, self.observed, self.expected, strict=True):
                columns |= {f"observed[{label}]": seen, f"expected[{label}]": due}
        return pd.DataFrame(columns, pd.RangeIndex(1, self.observed.shape[1] + 1, name="group"))

    def verdict(self) -> str:
        """Give the result in a line."""
        if not self.df:
            return "not available, as the probabilities form fewer than three groups"
        return chi_square_text(self.statistic, self.df, self.p_value)

    def sections(self) -> list[Section]:
        """Lay the test out for print."""
        header = ["Group", "Rows"]
        columns = [[count_text(count) for count in self.observed.sum(axis=0)]]
        for label, seen, due in zip(self.classes, self.observed, self.expected, strict=True):
            header += [f"Observed {label}", "Expected"]
            columns += [list(map(count_text, seen)), [f"{count:,.1f}" for count in due]]
        rows = [[str(i), *cells] for i, cells in enumerate(zip(*columns, strict=True), 1)]
        events = ", ".join(map(str, self.classes[1:]))
        title = f"Hosmer-Lemeshow test: {events} against {self.classes[0]}"
        return [Section(title, header, rows, [f"Result: {self.verdict()}."])]


def group_tops(risk: SortedValues, groups: int) -> Floats:
    """Give the highest risk in each group."""
    values = risk.values
    lasts = np.append(values[1:] * (1 - _TIE) > values[:-1], True).nonzero()[0]
    ends = lasts + 1.0 if risk.weights is None else np.cumsum(risk.weights)[lasts].round(6)
    target = max((ends.item(-1) / groups + 0.5) // 1, 1.0)
    chosen: list[int] = []
    start, size, block = 0.0, 0.0, 0
    while block < len(ends):
        # All blocks that end within the target join. Only the next one is in question.
        first, block = block, bisect_right(ends.data, start + target)
        if block == first:
            block += 1
        elif block < len(ends):
            held, joining = ends.item(block - 1) - start, ends.item(block) - ends.item(block - 1)
            block += held < target and held + joining // 2 <= target
        chosen.append(block - 1)
        start, size = ends.item(block - 1), ends.item(block - 1) - start
    if len(chosen) > 1 and size <= target / 2:
        del chosen[-2]
    return values[lasts[chosen]]


def hosmer_lemeshow(
    y: Any,
    proba: Any,
    groups: int = 10,
    *,
    external: bool = False,
    sample_weight: Any = None,
    event: Hashable = None,
    reference: Hashable = None,
    weighting: str = "auto",
) -> HosmerLemeshow:
    """Test whether events occur as often as predicted, in groups of similar risk.

    Equal probabilities are never split, so the order of the rows does not matter.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The observed classes.
    proba : array-like of shape (rows,) or (rows, classes)
        The event's probability, or the result of ``predict_proba``.
    groups : int, default=10
        The number of groups to aim for.
    external : bool, default=False
        The model was fitted on other rows, so the test has as many degrees of freedom as groups.
    sample_weight : array-like of shape (rows,), optional
    event : label, optional
        Which of two classes is the event; by default the second.
    reference : label, optional
        With more classes, a row's risk is that of not being in this one; by default the first.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        As in `LogisticModel`. Sampling weights count as their effective size.

    Returns
    -------
    HosmerLemeshow
        With ``statistic``, ``df``, ``p_value`` and ``table``.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1]
    >>> test = hosmer_lemeshow(y, [0.25] * 4 + [0.5] * 4 + [0.8] * 4, groups=3)
    >>> round(test.statistic, 6), test.df
    (1.0, 1)
    """
    check_count("groups", groups, 3)
    predictions = read_predictions(y, proba, sample_weight, weighting, event, reference)
    return replace(HosmerLemeshow.of(predictions, int(groups)), external=bool(external))

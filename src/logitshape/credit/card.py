"""A scorecard: a table of whole points, and what follows from that table alone."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.credit.banding import Bands
from logitshape.credit.contributions import BASELINE, index_of, positions
from logitshape.credit.printing import card_html, card_sections
from logitshape.data.classes import class_array, sorted_classes
from logitshape.data.codes import code_text
from logitshape.data.schema import Schema, unique_name
from logitshape.data.table import Table
from logitshape.design.groups import Levels, Plain
from logitshape.design.spec import DesignSpec
from logitshape.errors import InputError, ParameterError, counted, listing
from logitshape.metrics.layout import Printable, Section

MOST_POINTS = 10**9  # their sums stay exact in a float
LEAST_REASON = 0.5  # a smaller shortfall is within the rounding to whole points
_GRID = 2**20


class Scale(NamedTuple):
    """So many `points` at `odds` against the event, and `pdo` more for each doubling."""

    pdo: float
    points: float
    odds: float

    @property
    def slope(self) -> float:
        """The points for one unit of the event's log-odds."""
        return -self.pdo / math.log(2)

    @property
    def even(self) -> float:
        """The points at even odds."""
        return self.points + self.slope * math.log(self.odds)

    def log_odds(self, points: Floats) -> Floats:
        """Give the event's log-odds at some points."""
        return (points - self.even) / self.slope


class BandingLoss(NamedTuple):
    """How far the points are from the model's exact score, and what that is expected to cost."""

    points_rms: float
    points_max: float
    auc: float
    log_loss: float


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One feature's lines: the points and the share of the rows in each of its `cells`.

    The points are NaN in a cell on which the model would raise an error.
    """

    cells: Bands | Levels
    points: Floats
    shares: Floats

    @property
    def average(self) -> float:
        """The mean points of the rows from which the card was made."""
        # On a binary grid, shortfalls are exact, and rounding in the shares breaks no tie.
        return round(math.fsum(np.nan_to_num(self.points) * self.shares) * _GRID) / _GRID

    def lines(self) -> Iterator[tuple[str, str, float, float]]:
        """Give each cell's kind and name, and the limits of a number."""
        cells, none = self.cells, (np.nan, np.nan)
        if isinstance(cells, Levels):
            yield from (("level", str(level), *none) for level in cells.levels)
            taken = set(map(str, cells.levels))
            yield "unseen", unique_name("any other", taken), *none
        else:
            bands = zip(cells.band_names(), pairwise((-np.inf, *cells.edges, np.inf)), strict=True)
            yield from (("band", name, *limits) for name, limits in bands)
            yield from (("code", f"code {code_text(code)}", code, code) for code in cells.codes)
            taken = set()
        yield "gap", unique_name("(missing)", taken), *none

    def look_up(self, table: Table) -> Floats:
        """Give each row's points, or NaN."""
        return np.asarray(self.points[positions(self.cells, table)])

    def score(self, table: Table) -> Floats:
        """Give each row's points, refusing the rows that have no line."""
        points = self.look_up(table)
        if not (lost := np.isnan(points)).any():
            return points
        j, setting = self.cells.column, "missing='indicator'"
        found = f"missing values (NaN) in {counted(int(lost.sum()), 'row')}"
        if new := table.labels(j).at(np.flatnonzero(lost)).levels:
            found, setting = f"the new levels {listing(new)}", "unknown='average'"
        raise InputError(
            f"Column {table.names[j]!r} has {found}. The scorecard has no line for those, as its "
            f"model scores none. Refit with {setting}, and make the scorecard again."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Printable):
    """A table of whole points, as `scorecard` makes it. More points mean less risk of the event.

    The columns of a frame are picked by name, so it may have more of them, or another order.
    """

    schema: Schema
    classes: tuple[Hashable, ...]
    scale: Scale
    baseline: int
    characteristics: tuple[Characteristic, ...]
    loss: BandingLoss

    @property
    def event(self) -> Hashable:
        """The class that is the likelier, the fewer the points."""
        return self.classes[1]

    @property
    def classes_(self) -> Any:
        """The classes, in the order of `predict_proba`."""
        return class_array(sorted_classes(self.classes))

    @property
    def features(self) -> list[str]:
        """The columns that have lines in the table. Any other earns every row the same."""
        return [self.schema.names[part.cells.column] for part in self.characteristics]

    @cached_property
    def design(self) -> DesignSpec:
        """The columns that the card reads, as they are."""
        used = tuple(Plain(part.cells.column) for part in self.characteristics)
        return DesignSpec(self.schema, used, by_name=True)

    @property
    def table(self) -> pd.DataFrame:
        """The whole card: a score is the ``baseline`` line plus one line of each feature.

        The columns are ``feature``, ``band``, ``points``, ``share``, ``kind`` (``baseline``,
        ``band``, ``code``, ``level``, ``unseen`` or ``gap``), ``low`` and ``high``.
        """
        first = unique_name(BASELINE, set(self.features))
        lines = [(first, "every row", self.baseline, 1.0, BASELINE, np.nan, np.nan)]
        for name, part in zip(self.features, self.characteristics, strict=True):
            cells = zip(part.lines(), part.points, part.shares, strict=True)
            lines += [
                (name, band, int(points), share, kind, low, high)
                for (kind, band, low, high), points, share in cells
                if not np.isnan(points)
            ]
        columns = ["feature", "band", "points", "share", "kind", "low", "high"]
        return pd.DataFrame(lines, columns=columns)

    @property
    def banding_loss(self) -> pd.Series:
        """What bands and whole points lose against the model, on the rows that made the card.

        ``points_rms`` and ``points_max`` are the typical and the largest distance from the exact
        score. ``auc`` falls and ``log_loss`` rises by so much if the model's risks are true.
        """
        return pd.Series(self.loss._asdict(), name="banding_loss")

    def points(self, X: Any) -> pd.Series:
        """Give each row's score, with the index of X."""
        return pd.Series(self._total(X).astype(np.int64), index_of(X), name="points")

    def reasons(self, X: Any, n: int = 4) -> pd.DataFrame:
        """Name the `n` features whose points fall furthest below their average, for each row.

        The columns are ``reason_1``, ``reason_2``, ... Of tied features, the earlier in the table
        comes first. A reason has to cost over half a point. A row with fewer reasons has gaps.
        """
        columns, table = reason_columns(n, "n", least=1), self.design.read(X)
        # The first place stands for "no reason", and wins a tie at nothing.
        names = pd.Series([None, *self.features]).array
        costs = np.full((table.n_rows, len(names)), LEAST_REASON)
        for k, part in enumerate(self.characteristics, 1):
            costs[:, k] = part.average - part.score(table)
        found = {}
        for column in columns:
            worst = costs.argmax(axis=1)
            costs[np.arange(table.n_rows), worst] = LEAST_REASON
            found[column] = names.take(worst)
        return pd.DataFrame(found, index_of(X))

    def predict_proba(self, X: Any) -> Floats:
        """Give the probabilities for which the points stand, in shape (rows, classes)."""
        signs = [1.0 if label == self.event else -1.0 for label in self.classes_]
        return np.asarray(expit(self.scale.log_odds(self._total(X))[:, None] * signs))

    def _total(self, X: Any) -> Floats:
        table = self.design.read(X)
        start = np.full(table.n_rows, float(self.baseline))
        return sum((part.score(table) for part in self.characteristics), start)

    def sections(self) -> list[Section]:
        """Lay the card out for print."""
        return card_sections(self)

    def to_html(self) -> str:
        """Give the card as an HTML fragment."""
        return card_html(self)


def reason_columns(n: object, name: str, least: int) -> list[str]:
    """Name the columns of `n` reasons."""
    if not isinstance(n, Integral) or isinstance(n, bool) or not least <= int(n) <= 100:
        raise ParameterError(f"{name} must be a whole number from {least} to 100; got {n!r}.")
    return [f"reason_{place}" for place in range(1, int(n) + 1)]

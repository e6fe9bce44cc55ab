"""A scorecard's points in SQL, and the reasons of a scorecard or a model."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlglot import exp

from logitshape._arrays import Floats
from logitshape.credit.banding import Bands
from logitshape.credit.card import Scorecard
from logitshape.export.sql.dialect import Sql, arithmetic, as_double, case, is_known
from logitshape.export.sql.query import Query, Stage
from logitshape.export.sql.terms import Shaper, SqlColumn, add_up


class CardScorer(Shaper):
    """Writes a scorecard, whose columns are the `features`."""

    def __init__(self, query: Query, card: Scorecard, features: Sequence[SqlColumn]) -> None:
        super().__init__(query, 0, card.design, features)
        self.card, self.number = card, _whole

    def score(self) -> tuple[Sql, dict[str, Sql]]:
        """Give the points, and how far each feature's fall below their average."""
        points, costs = [], {}
        for name, part in zip(self.card.features, self.card.characteristics, strict=True):
            if isinstance(part.cells, Bands):
                value = self._by_band(part.cells, part.points)
            else:
                value = self.by_level(part.cells, part.points)
            points.append(self.define(1, "lines", f"{name}_points", value, shared=True))
            average = self.database.number(part.average)
            costs[name] = arithmetic(exp.Sub, average, as_double(points[-1]))
        total = add_up([_whole(self.card.baseline), *points])
        return self.define(2, "score", "total", total), costs

    def _by_band(self, cells: Bands, points: Floats) -> Sql:
        """Mirror ``Bands.locate``."""
        feature, number = self.read(self.features[cells.column], shared=True), self.database.number
        value, results = feature.sql, list(map(_whole, points))
        branches = [(feature.gap, results[-1]), (self.database.is_finite(value).not_(), exp.null())]
        codes = zip(cells.codes, results[len(cells.edges) + 1 : -1], strict=True)
        branches += [(value.eq(number(code)), result) for code, result in codes]
        for edge, result in zip(cells.edges, results, strict=False):
            below = value < number(edge)
            if edge in cells.twins:
                below = exp.and_(below, value.neq(number(cells.twins[edge])))
            branches.append((below, result))
        return case(*branches, default=results[len(cells.edges)])


def _whole(value: float) -> Sql:
    return exp.null() if np.isnan(value) else exp.Literal.number(int(value))


def write_reasons(
    query: Query, position: int, score: Sql, costs: Mapping[str, Sql], count: int, floor: float
) -> list[Sql]:
    """Mirror ``Scorecard.reasons``: name the largest cost, strike it out, and go on.

    A reason costs more than `floor`. The stages follow `position`.
    A row whose `score` is NULL has no reasons.
    """
    database, reasons = query.database, []
    least, places = database.number(floor), list(map(_whole, range(1, len(costs) + 1)))
    remaining = list(costs.values())
    for turn in range(1, min(count, len(costs)) + 1):
        # Shared, or a database that pastes formulas would multiply them at every turn.
        titles = enumerate(("costs", "largest", "chosen"))
        stages = [Stage((position, turn, k), f"{title}_{turn}", True) for k, title in titles]
        named = zip(costs, remaining, strict=True)
        remaining = [query.define(stages[0], f"{name}_cost_{turn}", cost) for name, cost in named]
        top = case((is_known(score), database.extreme("max", least, *remaining)))
        top = query.define(stages[1], f"top_{turn}", top)
        # The first cost that equals the largest wins a tie.
        found = zip(remaining, places, strict=True)
        place = case((least, exp.null()), *found, of=top)
        place = query.define(stages[2], f"place_{turn}", place)
        reasons.append(case(*zip(places, map(database.text, costs), strict=True), of=place))
        remaining = [
            case((place.eq(own), database.number(0)), default=cost)
            for own, cost in zip(places, remaining, strict=True)
        ]
    nothing = case((exp.Literal.number(0).eq(1), database.text("none")))  # a NULL that is text
    return reasons + [nothing] * (count - len(reasons))

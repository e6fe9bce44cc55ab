"""A model's probabilities and contributions, as stages of a query."""

from collections.abc import Hashable

from sqlglot import exp

from logitshape._arrays import Floats
from logitshape.credit.contributions import feature_names, groups_by_feature, mean_log_odds
from logitshape.data.classes import sorted_classes
from logitshape.design.groups import Group, Tabled
from logitshape.export.sql.dialect import Sql, arithmetic, as_double, case
from logitshape.export.sql.terms import Shaper, add_up
from logitshape.inference.fitted_model import FittedModel

_EXP_LIMIT = 700  # some databases raise an error when EXP overflows or underflows, near 709


class ModelScorer(Shaper):
    """Writes the equation of a model, whose design this is."""

    def probabilities(self, model: FittedModel) -> list[Sql]:
        """Mirror ``Equation.probabilities``: the event's, or each class's in sorted order."""
        equation, groups = (
            model.equation,
            list(zip(self.design.groups, self.design.slices, strict=True)),
        )
        binary, log_odds = len(model.classes) == 2, {}
        for event, coef in zip(model.classes[1:], equation.coef, strict=True):
            parts = [
                part
                for group, terms in groups
                for part in self._parts(group, equation.centre[terms], coef[1:][terms])
            ]
            total = add_up([self.number(coef[0]), *parts])
            name = "log_odds" if binary else f"log_odds_{event}"
            log_odds[event] = self.define(5, "equation", name, total, shared=not binary)
        if binary:
            return [self._logistic(*log_odds.values())]
        shares = self._softmax(model.classes[0], log_odds)
        return [shares[label] for label in sorted_classes(model.classes)]

    def explained(self, model: FittedModel) -> tuple[Sql, dict[str, Sql]]:
        """Give the probability of the only event, and mirror its ``contributions``."""
        coef, means, features = model.equation.coef[0, 1:], model.sample.means, self.design.features
        parts: list[list[Sql]] = [[] for _ in features]
        for k, group, terms in groups_by_feature(self.design):
            parts[k] += self._parts(group, means[terms], coef[terms])
        shares = {
            name: self.define(5, "contributions", f"{name}_part", as_double(add_up(own)), True)
            for name, own in zip(feature_names(self.design), parts, strict=True)
        }
        total = add_up([self.number(mean_log_odds(model)[0]), *shares.values()])
        probability = self._logistic(self.define(6, "equation", "log_odds", total))
        return self.define(7, "score", "risk", probability), shares

    def _parts(self, group: Group, centre: Floats, coef: Floats) -> list[Sql]:
        """Give one group's share of the log-odds; NULL where Python has no value."""
        if isinstance(group, Tabled):
            return [self.look_up(group, coef @ group.lookup - centre @ coef)]
        terms = zip(coef, self.terms(group), centre, strict=True)
        return [self._slope(slope, term.sql, middle) for slope, term, middle in terms]

    def _logistic(self, log_odds: Sql) -> Sql:
        one, limit = self.number(1), self.number(_EXP_LIMIT)
        odds_against = exp.Exp(this=exp.Neg(this=log_odds.copy()))
        return case(
            (self.database.is_gap(log_odds), exp.null()),
            (log_odds < self.number(-_EXP_LIMIT), self.number(0)),
            (log_odds > limit, one),
            default=arithmetic(exp.Div, one, arithmetic(exp.Add, one, odds_against)),
        )

    def _softmax(self, reference: Hashable, log_odds: dict[Hashable, Sql]) -> dict[Hashable, Sql]:
        zero = self.number(0)
        finite = exp.and_(*map(self.database.is_finite, log_odds.values()))
        top = case((finite, self.database.extreme("max", zero, *log_odds.values())))
        top = self.define(6, "largest", "top", top, shared=True)
        weights = {}
        for label, value in {reference: zero, **log_odds}.items():
            below = arithmetic(exp.Sub, value, top)
            weight = case((below < self.number(-_EXP_LIMIT), zero), default=exp.Exp(this=below))
            weights[label] = self.define(7, "weights", f"weight_{label}", weight, shared=True)
        total = self.define(8, "totals", "total", add_up(list(weights.values())))
        return {label: arithmetic(exp.Div, weight, total) for label, weight in weights.items()}

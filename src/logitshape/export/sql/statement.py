"""The whole SELECT for a selector, a model or a scorecard."""

from collections.abc import Sequence

from logitshape.credit.card import LEAST_REASON, Scorecard
from logitshape.data.classes import sorted_classes
from logitshape.errors import ParameterError
from logitshape.export.sql.cards import CardScorer, write_reasons
from logitshape.export.sql.dialect import Database, Sql
from logitshape.export.sql.models import ModelScorer
from logitshape.export.sql.query import Query
from logitshape.export.sql.terms import Shaper, SqlColumn
from logitshape.export.steps import Exportable, exportable
from logitshape.inference.fitted_model import FittedModel
from logitshape.selection.fitted_selector import FittedSelector

_ROUNDING = 1e-9  # of log-odds; a smaller contribution is no reason


def write_query(
    obj: object, table: Sequence[str], dialect: str, keep: Sequence[str], reasons: Sequence[str]
) -> str:
    """Give the SELECT that does what `obj` does. `reasons` names the columns for those."""
    state = exportable(obj)
    if reasons and (isinstance(state, FittedSelector) or len(state.classes) > 2):
        raise ParameterError("reasons are for a scorecard, or a model of two classes.")
    schema = state.design.stages[0].schema
    database, names = Database(dialect, schema.durations), [*keep, *_result_names(state), *reasons]
    database.require_distinct(list(dict.fromkeys([*schema.names, *keep])), "columns")
    database.require_distinct(names, "results")
    query = Query(database, [*schema.names, *names])
    features = [SqlColumn(name, query.column(name)) for name in schema.names]
    results = _results(query, state, features, len(reasons))
    return query.write(dict(zip(names, [*map(query.column, keep), *results], strict=True)), table)


def _result_names(state: Exportable) -> list[str]:
    if isinstance(state, FittedSelector):
        return state.design.terms
    if isinstance(state, Scorecard):
        return ["points"]
    classes = sorted_classes(state.classes)
    return [f"probability_{c}" for c in classes] if len(classes) > 2 else ["probability"]


def _results(query: Query, state: Exportable, features: list[SqlColumn], reasons: int) -> list[Sql]:
    stages = state.design.stages
    for position, design in enumerate(stages if isinstance(state, FittedSelector) else stages[:-1]):
        features = Shaper(query, position, design, features).transform()
    if isinstance(state, FittedModel):
        scorer = ModelScorer(query, len(stages), state.design, features)
        if not reasons:
            return scorer.probabilities(state)
        score, costs = scorer.explained(state)
    elif isinstance(state, Scorecard):
        score, costs = CardScorer(query, state, features).score()
    else:
        return [feature.sql for feature in features]
    floor = LEAST_REASON if isinstance(state, Scorecard) else _ROUNDING
    return [score, *write_reasons(query, len(stages) + 1, score, costs, reasons, floor)]

"""All that a fitted selector remembers."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from logitshape.data.schema import Schema
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.design.groups import Group, Plain, Product, Shaped
from logitshape.design.learning import CodingRules, learn_group
from logitshape.design.spec import DesignSpec
from logitshape.selection.criteria import Criterion
from logitshape.selection.results import Selection
from logitshape.selection.settings import Settings


@dataclass(frozen=True)
class FittedSelector:
    """Each column's selection, and the design that applies the winners."""

    design: DesignSpec
    classes: tuple[Hashable, ...]
    criterion: Criterion
    selections: tuple[Selection, ...]

    @classmethod
    def of(
        cls,
        schema: Schema,
        classes: Sequence[Hashable],
        criterion: Criterion,
        selections: Sequence[Selection],
        groups: Iterable[Group] | None = None,
    ) -> "FittedSelector":
        """Join the parts. By default the `groups` are the winners, and the other columns."""
        groups = _winners(selections).values() if groups is None else groups
        design = DesignSpec(schema, tuple(groups), "auto")
        return cls(design, tuple(classes), criterion, tuple(selections))


def _winners(selections: Sequence[Selection]) -> dict[int, Group]:
    kept = ((j, s.shape) for j, s in enumerate(selections) if not s.dropped)
    return {j: Shaped(j, shape) if shape else Plain(j) for j, shape in kept}


def applied_groups(
    rows_of: Callable[[int], tuple[Table, int, Outcome]],
    settings: Settings,
    selections: Sequence[Selection],
) -> list[Group]:
    """Give the winners, the codes of the columns that have none, and then the interactions.

    `rows_of` gives a table that holds a column, its place there, and the rows that count.
    """
    groups, missing = _winners(selections), "indicator" if settings.fill_gaps else "error"

    def coded(j: int) -> Group:
        if isinstance(groups[j], Shaped):
            return groups[j]
        table, place, outcome = rows_of(j)
        # A new level is the model's to refuse or to average, by that level's own term.
        rules = CodingRules(missing, "average", {place: settings.codes.get(j, ())})
        return replace(learn_group(table, place, outcome, rules), column=j)  # type: ignore[type-var]

    groups |= {j: coded(j) for j, codes in settings.codes.items() if codes and j in groups}
    return [*groups.values(), *(Product(*map(coded, pair)) for pair in settings.interactions)]

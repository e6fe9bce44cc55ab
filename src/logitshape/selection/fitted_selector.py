"""All that a fitted selector remembers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from logitshape.data.schema import Schema
from logitshape.design.groups import Plain, Shaped
from logitshape.design.spec import DesignSpec
from logitshape.selection.criteria import Criterion
from logitshape.selection.results import Selection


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
    ) -> "FittedSelector":
        """Build the design from the winners. A column with none passes through."""
        groups = (Shaped(j, s.shape) if s.shape else Plain(j) for j, s in enumerate(selections))
        return cls(DesignSpec(schema, tuple(groups)), tuple(classes), criterion, tuple(selections))

"""A candidate: a name, a domain, and the way it learns its form from a column."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Literal, Self, TypeAlias

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.profile import Profile
from logitshape.errors import ParameterError, check_choice
from logitshape.transforms.form import Barrier, Form

Domain: TypeAlias = Literal["any", "nonnegative", "positive", "nonzero"]
Term: TypeAlias = Callable[[Floats], Floats]

_BARRIERS = {
    "any": None,
    "nonnegative": Barrier(0.0, "root"),
    "positive": Barrier(0.0, "pole"),
    "nonzero": Barrier(0.0, "pole"),
}


class NotApplicable(Exception):
    """Raised by `Transform.learn`, with the reason in words, to skip a column."""


def require_distinct(column: Profile, needed: int) -> None:
    """Raise `NotApplicable` if the column has too few distinct values."""
    if column.n_distinct < needed:
        raise NotApplicable(f"it needs at least {needed} distinct values")


class Transform:
    """A candidate form for `TransformSelector`.

    Parameters
    ----------
    name : str
        Shown in the report, and appended to the column's name.
    function : callable, Formula, or a list of them
        Maps an array of float64 to one value per element, each independently of the others.
        A list gives one term, with its own coefficient, per entry. A `Formula` can also be
        exported to JSON and SQL.
    domain : {"any", "nonnegative", "positive", "nonzero"}, default="any"
        Columns with values outside the domain are skipped.

    Examples
    --------
    >>> import numpy as np
    >>> from logitshape import Transform, TransformSelector
    >>> selector = TransformSelector(["ln", Transform("cbrt", np.cbrt)])
    """

    smooth = False
    """Whether a column summary may stand in for the rows, as it has to in chunks."""

    guarded = False
    """Whether it has to beat identity by more than chance would allow."""

    floored: "Transform | None" = None
    """What is scored in its place, if it wins and scores a zero out of order."""

    def __init__(
        self, name: str, function: Term | Sequence[Term] = (), domain: Domain = "any"
    ) -> None:
        terms = tuple(function) if isinstance(function, Sequence) else (function,)
        learned = type(self).learn is not Transform.learn
        if not (isinstance(name, str) and name and all(map(callable, terms))) or not (
            terms or learned
        ):
            raise ParameterError(
                'A Transform takes a name and then a function: Transform("cbrt", np.cbrt); '
                f"got {name!r} and {function!r}."
            )
        check_choice("domain", domain, _BARRIERS)
        self.name = name
        self.domain = domain
        self.form = Form(name, terms, _BARRIERS[domain])

    def with_guards(self, **guards: object) -> Self:
        """Give a twin for a preset. Asked for by name, a transform competes with no guard."""
        twin = copy(self)
        vars(twin).update(guards)
        return twin

    def __repr__(self) -> str:
        return f"Transform({self.name!r})"

    def learn(self, column: Profile) -> Form:
        """Give the form for a column, or raise `NotApplicable`."""
        self.check_domain(column)
        if not self.smooth:
            self._check_row_by_row(np.array([column.low, column.high]))
        return self.form

    def _check_row_by_row(self, values: Floats) -> None:
        """Refuse a function that centres, scales or ranks: new rows would get other values."""
        with np.errstate(all="ignore"):
            together = self.form.evaluate(values)
            alone = np.hstack([self.form.evaluate(value) for value in values[:, None]])
        if not np.allclose(together, alone, rtol=1e-6, atol=0, equal_nan=True):
            raise ParameterError(
                f"The function of transform {self.name!r} gives a row a value that depends on the "
                "other rows. To use a mean or a quantile, subclass Transform and take it in learn."
            )

    def check_domain(self, column: Profile) -> None:
        """Raise `NotApplicable` if the column has values outside the domain."""
        if self.domain in ("nonnegative", "positive") and column.low < 0:
            raise NotApplicable("the column has negative values")
        if self.domain in ("positive", "nonzero") and column.has_zeros:
            raise NotApplicable("the column has zeros")


class BuiltIn(Transform):
    """A transform of this package: a formula that is smooth on either side of zero."""

    smooth = True

"""Transforms with no constants to learn: the classic seven, ``log1p`` and ``asinh``."""

from dataclasses import replace
from typing import Literal

import numpy as np

from logitshape.data.profile import Profile
from logitshape.transforms.form import Barrier, Form
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.transform import BuiltIn, NotApplicable


class ZeroSafe(BuiltIn):
    """A formula with a pole at zero, which gives 0 there in a column that has zeros."""

    def __init__(
        self, name: str, formula: Formula, domain: Literal["any", "nonnegative"], model: str = ""
    ) -> None:
        super().__init__(name, formula, domain)
        self.form = Form(name, (formula,), Barrier(0.0, "pole"), model=model)
        self._with_zeros = replace(self.form, terms=(call("if_zero", x, 0, formula),))

    def learn(self, column: Profile) -> Form:
        self.check_domain(column)
        # Beyond the training range a zero takes the nearest training value instead.
        return self._with_zeros if column.low <= 0 <= column.high else self.form


class Floored(BuiltIn):
    """A zero-safe formula that takes a zero as the training value nearest to it."""

    def __init__(self, base: ZeroSafe) -> None:
        super().__init__(f"{base.name}_floored", base.form.terms)

    def learn(self, column: Profile) -> Form:
        (formula,), (below, above) = self.form.terms, column.around_zero
        assert isinstance(formula, Formula)
        if not column.has_zeros or column.low < 0 < column.high:
            raise NotApplicable("the column does not end at zero")
        near, far = (above, column.high) if column.high > 0 else (below, column.low)
        with np.errstate(all="ignore"):
            first, last = formula(np.array([near, far]))
        if not first * (last - first) < 0:
            raise NotApplicable("the zero rule keeps the values in order")
        return Form(self.name, (formula.of(call("max" if near > 0 else "min", x, near)),))


IDENTITY = BuiltIn("identity", x)
SQRT = BuiltIn("sqrt", call("sqrt", x), "nonnegative")
LN = ZeroSafe("ln", call("ln", x), "nonnegative")

RECIPROCAL = ZeroSafe("reciprocal", 1 / x, "any")

CLASSIC = (
    IDENTITY,
    SQRT,
    LN,
    ZeroSafe("log10", call("log10", x), "nonnegative", model="ln"),
    RECIPROCAL,
    BuiltIn("poly2", x + x**2),
    BuiltIn("poly3", x + x**2 + x**3),
)
GUARDED_CLASSIC = tuple(
    t.with_guards(floored=Floored(t)) if t is LN or t is RECIPROCAL else t for t in CLASSIC
)

LOG1P = BuiltIn("log1p", call("log1p", x), "nonnegative")
ASINH = BuiltIn("asinh", call("asinh", x))

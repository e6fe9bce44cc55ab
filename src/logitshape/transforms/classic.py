"""Transforms with no constants to learn: the classic seven, ``log1p`` and ``asinh``."""

from dataclasses import replace
from typing import Literal

from logitshape.data.profile import Profile
from logitshape.transforms.form import Barrier, Form
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.transform import BuiltIn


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


IDENTITY = BuiltIn("identity", x)
SQRT = BuiltIn("sqrt", call("sqrt", x), "nonnegative")
LN = ZeroSafe("ln", call("ln", x), "nonnegative")

CLASSIC = (
    IDENTITY,
    SQRT,
    LN,
    ZeroSafe("log10", call("log10", x), "nonnegative", model="ln"),
    ZeroSafe("reciprocal", 1 / x, "any"),
    BuiltIn("poly2", x + x**2),
    BuiltIn("poly3", x + x**2 + x**3),
)

LOG1P = BuiltIn("log1p", call("log1p", x), "nonnegative")
ASINH = BuiltIn("asinh", call("asinh", x))

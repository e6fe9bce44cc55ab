"""Polynomials with free coefficients, and the fractional polynomials of Royston and Altman."""

import math
from itertools import combinations_with_replacement

from logitshape.data.profile import Profile
from logitshape.transforms.form import Barrier, Form
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.transform import BuiltIn, require_distinct

POWERS = (-2, -1, -0.5, 0, 0.5, 1, 2, 3)

# Further from zero than this many ranges, float64 powers lose their curvature to rounding.
_FAR_OFFSET = 100


class Polynomial(BuiltIn):
    """x, x^2, ... with a coefficient each."""

    def __init__(self, name: str, degree: int) -> None:
        super().__init__(name)
        self.degree = degree

    def learn(self, column: Profile) -> Form:
        far = abs(column.low) > _FAR_OFFSET * (column.high - column.low)
        base = x - column.low if far else x
        return Form(self.name, tuple(base**power for power in range(1, self.degree + 1)))


class FractionalPolynomial(BuiltIn):
    """One or two powers of the column, shifted above zero. Power 0 is the logarithm."""

    def __init__(self, *powers: float) -> None:
        super().__init__(f"fp({','.join(f'{power:g}' for power in powers)})")
        self.powers = powers
        self.form = self._shifted(0.0)

    def learn(self, column: Profile) -> Form:
        require_distinct(column, 2 + 2 * len(self.powers))
        if column.low > 0:
            return self.form
        # The second entry matters where the gap is below the rounding of the minimum.
        return self._shifted(
            max(column.smallest_gap - column.low, math.nextafter(-column.low, math.inf))
        )

    def _shifted(self, shift: float) -> Form:
        base = x + shift
        logarithm = call("ln", base)
        terms: list[Formula] = [base**power if power else logarithm for power in self.powers]
        repeated = len(set(self.powers)) < len(self.powers)
        if repeated:
            terms[1] = terms[0] * logarithm
        barrier = None
        if repeated or self.powers[0] <= 0:
            barrier = Barrier(-shift, "pole")
        elif 0.5 in self.powers:
            barrier = Barrier(-shift, "root")
        return Form(self.name, tuple(terms), barrier, searched=len(self.powers))


QUADRATIC = Polynomial("quadratic", 2)
CUBIC = Polynomial("cubic", 3)
FP1 = tuple(FractionalPolynomial(power) for power in POWERS if power != 1)
FP2 = tuple(FractionalPolynomial(*pair) for pair in combinations_with_replacement(POWERS, 2))

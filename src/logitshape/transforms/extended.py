"""Forms whose constants come from the column's quantiles, so that its unit does not matter."""

from dataclasses import replace

import numpy as np

from logitshape.data.profile import Profile
from logitshape.data.values import SortedValues
from logitshape.transforms.classic import IDENTITY, LN, SQRT
from logitshape.transforms.form import IS_ZERO, Barrier, Form
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.polynomial import QUADRATIC
from logitshape.transforms.spline import SPLINES, Spline, place_knots, spline_terms
from logitshape.transforms.transform import BuiltIn, NotApplicable, Transform, require_distinct

_TAIL_SHARE = 0.025
_TAIL_ROWS = 100
_ZERO_SHARE = 0.02
_ZERO_ROWS = 10


def _typical_size(column: Profile) -> float:
    """Give the median distance from zero, of the values that are not zero."""
    sizes = column.values.between(5e-324, np.inf)
    if column.low < 0:
        negative = column.values.between(-np.inf, -5e-324)
        sizes = SortedValues.pool([sizes, SortedValues(-negative.values, negative.weights)])
    return float(sizes.quantile(0.5))


class SoftLog(BuiltIn):
    """Like a logarithm far from zero and like a line near it, where ``ln`` does not apply."""

    def learn(self, column: Profile) -> Form:
        if column.low > 0:
            raise NotApplicable("the column is positive, so ln applies")
        scaled = x / _typical_size(column)
        if column.low < 0:
            return Form(self.name, (call("asinh", scaled),))
        return Form(self.name, (call("log1p", scaled),), Barrier(0.0, "root"))


class Saturating(BuiltIn):
    """Rises from zero and levels off, half-way at the column's typical size."""

    def learn(self, column: Profile) -> Form:
        self.check_domain(column)
        return replace(self.form, terms=(x / (x + _typical_size(column)),))


class Capped(BuiltIn):
    """The column, held between its 2.5% and 97.5% quantiles."""

    def learn(self, column: Profile) -> Form:
        if (held := _held(column, _TAIL_SHARE)) == x:
            raise NotApplicable("tied values leave no tail to cap")
        return Form(self.name, (held,))


class CappedSpline(Spline):
    """A spline that is flat over the outermost rows, so that a few of them cannot bend it."""

    def __init__(self, n_knots: int) -> None:
        super().__init__(n_knots)
        self.name = f"capped_{self.name}"

    def learn(self, column: Profile) -> Form:
        require_distinct(column, self.n_knots + 2)
        held = _held(column, min(_TAIL_SHARE, _TAIL_ROWS / column.values.total))
        knots = np.unique(held(np.array(place_knots(column.values, self.n_knots))))
        if len(knots) < self.n_knots:
            raise NotApplicable(f"tied values leave fewer than {self.n_knots} distinct knots")
        return Form(self.name, spline_terms(knots.tolist(), held))


def _held(column: Profile, tail: float) -> Formula:
    low, high = column.values.quantile([tail, 1 - tail]).tolist()
    if low == high:
        raise NotApplicable("nearly all values are the same")
    floored = call("max", x, low) if low > column.low else x
    return call("min", floored, high) if high < column.high else floored


def has_zero_spike(zeros: float, total: float) -> bool:
    """Say whether both the zeros and the other rows are enough for a risk of their own."""
    return min(zeros, total - zeros) >= max(_ZERO_ROWS, _ZERO_SHARE * total)


class WithZeroIndicator(BuiltIn):
    """Another form, beside an indicator that gives a spike at zero a risk of its own."""

    def __init__(self, base: Transform) -> None:
        super().__init__(f"{base.name}+is_zero")
        self.base = base

    def learn(self, column: Profile) -> Form:
        if not has_zero_spike(column.n_zeros, column.total):
            raise NotApplicable("the column has no spike at zero")
        form = self.base.learn(column)
        require_distinct(column, len(form.terms) + 3)
        return replace(form, name=self.name, terms=(*form.terms, IS_ZERO))


SOFT_LOG = SoftLog("soft_log")
SATURATING = Saturating("saturating", domain="nonnegative")
CAPPED = Capped("capped")
CAPPED_SPLINES = tuple(CappedSpline(spline.n_knots) for spline in SPLINES)
WITH_ZERO = {
    base.name: WithZeroIndicator(base) for base in (IDENTITY, SQRT, LN, QUADRATIC, *SPLINES)
}

# ln of a column with zeros depends on its unit, so here it takes positive columns only.
_MEMBERS = (
    BuiltIn("ln", call("ln", x), "positive"),
    SQRT,
    SOFT_LOG,
    SATURATING,
    CAPPED,
    WITH_ZERO["identity"],
    WITH_ZERO["ln"],
    QUADRATIC,
    *CAPPED_SPLINES,
)
EXTENDED = (IDENTITY, *(member.with_guards(guarded=True) for member in _MEMBERS))

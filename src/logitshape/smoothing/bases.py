"""What may be drawn over a column: its knots, and the curves that the prior mixes.

A column is a row of cells: its knots in order, then its codes and its gap; or else its levels.
A basis holds curves over those cells, in shape (curves, cells).
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.values import SortedValues

_TAILS = (0.005, 0.995, 0.025, 0.975)
_DECAY = 1.25  # a bend's prior size is its frequency to this negative power: nearly a random walk
_RANK_SHARE = 0.6  # between rank and value, neither a long tail nor a crowd takes all the bends
_FLAG_IN_PAIR = 0.7  # a flag then moves its rows about as far as the first wave does


class BlockKind(Enum):
    """Blocks of one kind learn from each other how large their effects tend to be."""

    TREND = auto()
    BENDS = auto()
    LEVELS = auto()
    PAIR = auto()
    FLAG = auto()


@dataclass(frozen=True, eq=False)
class Axis:
    """A column's cells, with the `shares` of the rows that fall on them.

    Each of its `blocks` is a basis whose coefficients have one prior variance. A pair uses the
    first few of its `sides`: `fixed_sides`, and `sides_per_step` for each step of resolution.
    """

    shares: Floats
    blocks: tuple[tuple[BlockKind, Floats], ...]
    sides: Floats
    fixed_sides: int
    sides_per_step: int

    def side(self, resolution: int) -> Floats:
        """Give the basis with which the column enters a pair."""
        return self.sides[: self.fixed_sides + self.sides_per_step * resolution]


@dataclass(frozen=True, eq=False)
class Component:
    """One addend of the log-odds: a column's curves, or the products of two columns' curves.

    `blocks` gives the kind and the number of terms of each run that shares a variance.
    """

    columns: tuple[int, ...]
    bases: tuple[Floats, ...]
    blocks: tuple[tuple[BlockKind, int], ...]

    @classmethod
    def main(cls, column: int, axis: Axis) -> "Component":
        """Give the effect of one column."""
        basis = np.vstack([np.empty((0, len(axis.shares))), *(part for _, part in axis.blocks)])
        return cls((column,), (basis,), tuple((kind, len(part)) for kind, part in axis.blocks))

    @classmethod
    def pair(cls, columns: tuple[int, ...], axes: list[Axis], resolution: int) -> "Component":
        """Give what two columns do together, beyond their own effects."""
        first, second = (axes[j].side(resolution) for j in columns)
        return cls(columns, (first, second), ((BlockKind.PAIR, len(first) * len(second)),))

    @cached_property
    def size(self) -> int:
        """The number of terms."""
        return sum(size for _, size in self.blocks)

    def table(self, coef: Floats) -> Floats:
        """Give the effect of `coef` (terms, events) on every cell, in shape (events, *cells)."""
        if len(self.bases) == 1:
            return np.asarray(coef.T @ self.bases[0])
        first, second = self.bases
        return np.asarray(first.T @ coef.T.reshape(-1, len(first), len(second)) @ second)


def choose_knots(distinct: SortedValues, count: int) -> Floats:
    """Choose up to `count` of a column's distinct values, at even quantiles and in the tails."""
    values = distinct.values
    if len(values) <= 2:
        return values
    ranks = np.cumsum(distinct.row_weights) / distinct.total
    tails = _TAILS if count > 2 * len(_TAILS) else _TAILS[:2]
    wanted = np.append(np.linspace(0, 1, count - len(tails) + 2)[1:-1], tails)
    # The nudge settles a quantile that falls between two rows, whatever the rounding.
    chosen = np.unique(ranks.searchsorted(wanted + 1e-9))
    if (spare := count - len(chosen)) > count / 4:
        # Ties have merged knots, as a spike at zero does: spread those over the distinct values.
        first, last = (chosen[0], chosen[-1]) if len(chosen) > 1 else (0, len(values) - 1)
        chosen = np.union1d(chosen, np.linspace(first, last, spare + 2).round().astype(int))
    return np.asarray(values[chosen])


def numeric_axis(knots: Floats, shares: Floats) -> Axis:
    """Give a trend and bends over the knots, and a block of its own to each code and the gap."""
    count = len(knots)
    flags = _flags(shares)[max(count, 1) :]
    blocks, sides = [(BlockKind.FLAG, flag[None]) for flag in flags], list(_FLAG_IN_PAIR * flags)
    if count > 1:
        on_knots = shares[:count] / shares[:count].sum()

        def curves(values: Floats) -> Floats:
            centred = np.zeros((len(np.atleast_2d(values)), len(shares)))
            centred[:, :count] = values - (values @ on_knots)[..., None]
            return _scaled(centred, shares)

        ranks = np.cumsum(on_knots) - on_knots / 2
        rank, linear = ((v - v[0]) / (v[-1] - v[0]) for v in (ranks, knots))
        position = _RANK_SHARE * rank + (1 - _RANK_SHARE) * linear
        frequency = np.arange(1, count)[:, None]
        waves = np.cos(np.pi * frequency * position)
        # A line takes the place of the first wave, at its size, so that a plain product fits.
        sides += list(curves(np.vstack((2.5 * position, (waves / frequency)[1:]))))
        trends = [curves(linear), curves(rank)][: count - 1]
        blocks.append((BlockKind.TREND, _scaled(np.vstack(trends), shares)))
        if count > 2:
            bends, trend = curves((waves / frequency**_DECAY)[:-1]), curves(position)
            bends -= (bends * shares) @ trend.T * trend
            blocks.append((BlockKind.BENDS, _scaled(bends, shares)))
    return Axis(shares, tuple(blocks), np.reshape(sides, (-1, len(shares))), len(flags), 1)


def label_axis(shares: Floats) -> Axis:
    """Give every level an effect of its own; in a pair, the commonest levels."""
    commonest = np.argsort(-shares.round(12), kind="stable")
    if len(shares) <= 2:
        basis = _scaled(np.eye(len(shares))[1:], shares)
        return Axis(shares, ((BlockKind.TREND, basis),) * len(basis), basis, 0, 2)
    basis = _scaled(np.eye(len(shares))[commonest], shares)
    return Axis(shares, ((BlockKind.LEVELS, basis),), basis, 0, 2)


def _scaled(basis: Floats, shares: Floats) -> Floats:
    """Centre a basis, and make coefficients of variance 1 give an effect of variance 1."""
    centred = basis - (basis @ shares)[:, None]
    return np.asarray(centred / np.sqrt((centred**2 @ shares).sum()))


def _flags(shares: Floats) -> Floats:
    """Mark each cell. Scaled by its variance, a rare one could take a vast effect."""
    return 2 * (np.eye(len(shares)) - shares[:, None])

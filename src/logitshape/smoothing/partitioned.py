"""The rows of a fit as blocks in any number of parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.parts import Parts
from logitshape.smoothing.sums import Block


@dataclass(frozen=True)
class Blocks:
    """The `Rows` of all `parts` together."""

    parts: Parts[Block]
    class_totals: Floats

    def total(self, sums: Callable[[Block], Sequence[Floats]]) -> list[Floats]:
        """Make one pass: add up what `sums` gives for each block."""
        return list(self.parts.total(partial(_unless_empty, sums)))

    def thinned(self, steps: Floats) -> Block:
        """Keep one row in every so many of each class."""
        return self.parts.reduce(partial(_thinned, steps), _joined)


def _unless_empty(sums: Callable[[Block], Sequence[Floats]], block: Block) -> Sequence[Floats]:
    return sums(block) if len(block.codes) else ()


def _thinned(steps: Floats, block: Block) -> Block:
    return block.thinned(steps) if len(block.codes) else block


def _joined(blocks: Sequence[Block]) -> Block:
    rows = zip(*((block.positions, block.codes, block.weights) for block in blocks), strict=True)
    positions, codes, weights = (np.hstack(pieces) for pieces in rows)
    return replace(blocks[0], positions=positions, codes=codes, weights=weights)

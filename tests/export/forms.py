"""Selectors whose winners are set by hand, so that every form gets exported."""

import contextlib
from functools import cache

import numpy as np

from logitshape import Transform, TransformSelector
from logitshape.data.schema import Schema
from logitshape.selection.criteria import criterion_named
from logitshape.selection.fitted_selector import FittedSelector
from logitshape.selection.results import Score, Selection, Status
from logitshape.transforms import NotApplicable
from logitshape.transforms.catalog import TRANSFORMS

_RNG = np.random.default_rng(1)
_SKEWED = _RNG.lognormal(1, 1, 120)
COLUMNS = {
    "positive": _SKEWED,
    "zeros": np.where(np.arange(120) % 3, _SKEWED, 0.0),
    "signed": _SKEWED - 4,
}


def selector_of(shapes, **parameters):
    """A selector with these winners, whatever any data would choose."""
    selections = tuple(
        Selection(name, (Score(shape.form.name, Status.OK),), (0.0,), shape)
        for name, shape in shapes.items()
    )
    state = FittedSelector.of(
        Schema(tuple(shapes), True, True), (0, 1), criterion_named("bic", 0.05), selections
    )
    return TransformSelector(**parameters)._install(state)


class Recorder(Transform):
    """Learns every built-in form from the column that a real fit shows it."""

    def learn(self, column):
        self.forms = []
        for transform in TRANSFORMS.values():
            with contextlib.suppress(NotApplicable):
                self.forms.append(transform.learn(column))
        raise NotApplicable("it only records")


@cache
def built_in_forms(kind):
    recorder = Recorder("recorder")
    TransformSelector([recorder]).fit(COLUMNS[kind][:, None], np.arange(120) % 2)
    return recorder.forms

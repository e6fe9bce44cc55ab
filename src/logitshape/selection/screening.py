"""Ruling out adjusted candidates by one least-squares step from the present fit."""

import math
from collections.abc import Sequence

import numpy as np

from logitshape._arrays import Floats
from logitshape.selection.column import Column
from logitshape.selection.results import Status
from logitshape.selection.trials import Job, Sample, Trial, batches, whitened_batch
from logitshape.transforms.form import Form

# The step is exact for the present form, and errs more the further a candidate is from it.
_SLACK = 10.0
_SLACK_SHARE = 0.3


def screened_out(
    column: Column, samples: Sequence[Sample | None], present: str, criterion: str
) -> dict[str, Sequence[Trial]]:
    """Give a skipped trial for each model that trails the best by far."""
    models, forms = list(column.models), list(column.models.values())
    sizes = np.array([len(form.terms) * len(samples) + form.searched for form in forms])
    values = sizes * (math.log(column.n) if criterion == "bic" else 2.0)
    for sample in samples:
        values -= 0.0 if sample is None else _promises(sample, forms)
    behind = dict(zip(models, (values - np.nanmin(values)).tolist(), strict=True))
    # The step predicts the likelihood, which the RSS follows only roughly.
    slack = (_SLACK + _SLACK_SHARE * behind[present]) * (3 if criterion == "aic_rss" else 1)
    note = "screened out: a first step leaves it about {:,.0f} behind the best".format
    return {
        model: [Trial(Status.SKIPPED, note=note(gap))]
        for model, gap in behind.items()
        if gap > slack and model not in ("identity", present)
    }


def _promises(sample: Sample, forms: Sequence[Form]) -> Floats:
    assert sample.adjusters is not None
    jobs = [Job(sample, form) for form in forms]
    promises = np.empty(len(jobs))
    with np.errstate(all="ignore"):
        for positions in batches(jobs):
            batch = whitened_batch([jobs[i] for i in positions])[0]
            promises[positions] = batch.working_fit(sample.adjusters.start)[1]
    return promises

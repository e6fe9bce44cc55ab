"""The statistics of a fitted model: its equation, tests, tables and summary."""

from logitshape.evaluation.calibration import hosmer_lemeshow
from logitshape.evaluation.classification import classification_table

__all__ = ["classification_table", "hosmer_lemeshow"]

"""The statistics of a fitted model: its equation, tests, tables and summary."""

from logitshape.evaluation.calibration import hosmer_lemeshow
from logitshape.evaluation.classification import classification_table
from logitshape.evaluation.comparison import likelihood_ratio_test

__all__ = ["classification_table", "hosmer_lemeshow", "likelihood_ratio_test"]

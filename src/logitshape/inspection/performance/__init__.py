"""How well any classifier predicts: on given rows, in folds and in resamples."""

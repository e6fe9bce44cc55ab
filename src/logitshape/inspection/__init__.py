"""Questions put to a model and its data: odds ratios, assumptions, validation, bootstrap."""

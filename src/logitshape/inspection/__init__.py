"""Questions put to a model and its data: effects, assumptions, performance and stability."""

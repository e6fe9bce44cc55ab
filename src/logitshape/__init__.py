"""logitshape."""

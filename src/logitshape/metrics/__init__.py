"""Scores of predicted probabilities, whichever model made them."""

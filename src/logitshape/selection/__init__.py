"""The search: scoring each candidate, choosing among them, and applying the choice."""

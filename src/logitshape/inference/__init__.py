"""The fitted model: its equation, tests, tables and summary."""

"""The checks of `check_assumptions`."""

"""The fitting problem, and the one Newton solver behind every fit."""

"""Fitting every curve at once, each shrunk as far as the evidence says."""

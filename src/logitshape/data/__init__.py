"""Reading what users hand over: columns, outcome, weights, and column summaries."""

"""Plots and the HTML report. matplotlib and Jinja2 are imported on first use."""

"""The HTML page of `html_report`."""

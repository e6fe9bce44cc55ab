"""Fitted objects away from Python: stored as JSON, and scored as SQL."""

from logitshape.export.json.document import from_json, to_json
from logitshape.export.sql import to_sql

__all__ = ["from_json", "to_json", "to_sql"]

"""The JSON format: written, read with checks, and upgraded."""

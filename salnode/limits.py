"""Limits that the pipeline, the wire and the sources share."""

MAX_PIXELS = 40_000_000

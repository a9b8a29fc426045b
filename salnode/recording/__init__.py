"""Keeping what cameras and nodes send. recorder.py feeds writer.py (MCAP) and events.py; reader.py reads back."""

"""Support for long-running processes. Nothing here imports the rest of salnode."""

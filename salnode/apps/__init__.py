"""The programs. `cli` parses a command line, and calls one of the others."""

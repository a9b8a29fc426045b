"""Launch files: reading one into a list of programs, and keeping those running."""

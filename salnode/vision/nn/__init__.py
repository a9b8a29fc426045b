"""The fitted networks: their file `format`, and the `runtime` that evaluates them."""

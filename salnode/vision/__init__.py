"""An image in, a `Result` out, with no socket. `pipeline` lists the stages in order."""

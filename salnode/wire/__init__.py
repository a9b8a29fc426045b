"""The protocol of docs/wire.md: `messages` are its bytes, `transport` its sockets, and `security` their keys."""

FRAMES_ENDPOINT = "tcp://127.0.0.1:5555"
RESULTS_ENDPOINT = "tcp://127.0.0.1:5556"
CONTROL_ENDPOINT = "tcp://127.0.0.1:*"

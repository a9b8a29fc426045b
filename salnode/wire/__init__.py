"""The protocol of docs/wire.md.

Bytes only: `topics`, `bodies`, `frames`, `encodings`, `results`, `contours`, `status`, and `pixels`, which alone
needs OpenCV. Sockets: `sockets` makes them all; `inlets` receive, an `outlet` sends, and `control` asks.
"""

FRAMES_ENDPOINT = "tcp://127.0.0.1:5555"
RESULTS_ENDPOINT = "tcp://127.0.0.1:5556"
CONTROL_ENDPOINT = "tcp://127.0.0.1:*"

"""The protocol of docs/wire.md.

Bytes only: `topics`, `bodies`, `frames`, `encodings`, `results`, `contours`, `status`, other `senders`' formats, and
`pixels`, which alone needs OpenCV. Places: `endpoints`, a node's `inputs`, and the `security` that each must have.
Sockets: `sockets` makes them all, `curve` gives them `keys`, and `links` mend them; `inlets` receive, an `outlet`
sends, and `control` asks.
"""

FRAMES_ENDPOINT = "tcp://127.0.0.1:5555"
RESULTS_ENDPOINT = "tcp://127.0.0.1:5556"
CONTROL_ENDPOINT = "tcp://127.0.0.1:*"

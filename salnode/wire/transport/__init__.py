"""ZeroMQ: `sockets` makes every socket, `links` reconnect them, and `receiver`, `publisher` and `control` use them."""

"""Putting keys on sockets. The end that listens checks its allow-list, and the end that connects names its peer."""

import logging

import zmq
from zmq.auth.thread import ThreadAuthenticator

from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.endpoints import Endpoint
from salnode.wire.security.keys import KeyFolder

log = logging.getLogger(__name__)


class Curve:
    """The keys of one context's sockets."""

    def __init__(self, folder: KeyFolder) -> None:
        self._folder, self._own = folder, folder.identity()
        folder.allowed()  # a damaged file is an error now, not at some peer's handshake
        self._limited_log = RateLimitedLog(log)
        self._authenticator: ThreadAuthenticator | None = None

    def protect(self, socket: zmq.Socket[bytes], endpoint: Endpoint) -> None:
        """Call this before the socket binds or connects."""
        socket.curve_publickey, socket.curve_secretkey = self._own.public, self._own.secret
        if not endpoint.bind:
            socket.curve_serverkey = self._folder.public_key(endpoint.peer) if endpoint.peer else self._own.public
            return
        if self._authenticator is None:  # without one, ZeroMQ lets in any key at all
            self._authenticator = ThreadAuthenticator(socket.context)
            self._authenticator.configure_curve_callback("*", self)
            self._authenticator.start()
        socket.curve_server = True

    def callback(self, _domain: str, key: bytes) -> bool:
        """Whether a peer may come in. The authenticator's thread calls it, by this name."""
        try:
            if key in self._folder.allowed().values():
                return True
            self._limited_log.report(f"refused a peer whose key is not in {self._folder.path}: {key.decode()}")
        except (ValueError, OSError) as error:
            self._limited_log.report(f"refused a peer, since the allowed keys cannot be read: {error}")
        return False

    def close(self) -> None:
        """Call this after the sockets have closed."""
        if self._authenticator:
            self._authenticator.stop()

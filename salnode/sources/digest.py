"""Why a camera refuses a password that may be right."""

import re
import socket
import ssl
from contextlib import ExitStack, suppress
from itertools import takewhile
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
_TIMEOUT_S = 3


def sha_digest(url: str) -> str | None:
    """The digest algorithm that the camera asks for, if it is one of SHA's, which FFmpeg 8.0 cannot answer.

    It makes the first request of a connection again, without the user and password.
    """
    with suppress(OSError, ValueError, KeyError), ExitStack() as stack:
        parts = urlsplit(url)
        host, path = parts.netloc.rpartition("@")[2], (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        if parts.scheme.startswith("rtsp"):
            request = f"DESCRIBE {parts.scheme}://{host}{path} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
        else:
            request = f"GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        link = socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), _TIMEOUT_S)
        stack.enter_context(link)
        if parts.scheme.endswith("s"):
            context = ssl.create_default_context()
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # as FFmpeg's own connection was made
            link = stack.enter_context(context.wrap_socket(link, server_hostname=parts.hostname))
        link.sendall(request.encode())
        answer = stack.enter_context(link.makefile("rb"))
        lines = (answer.readline(4096) for _ in range(100))
        head = b"".join(takewhile(lambda line: line not in (b"\r\n", b"\n"), lines))
        if found := re.search(rb'(?i)www-authenticate:.*algorithm="?(SHA-[0-9-]{1,7})', head):
            return found[1].decode().upper()
    return None

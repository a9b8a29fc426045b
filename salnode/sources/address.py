"""What may be said aloud about a camera's address."""

import os
import re
from hashlib import sha256

SCHEMES = ("rtsp", "rtsps", "rtmp", "http", "https")
_SELECTOR = re.compile(r"(?i)(ch|chn|chan|channel|cam|camera|stream|streamid|subtype|profile|input)=[0-9]{1,4}")
_CREDENTIAL = re.compile(r"(?i)[^=]*(user|usr|login|account|pass|pw|auth|token|key|secret|sig|session)[^=]*=")


def is_url(source: str) -> bool:
    """Whether `source` is a network address rather than a file's name."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", source) is not None


def check_url(url: str) -> None:
    """Raise `ValueError`, quoting nothing secret, unless `url` can be opened as it is meant."""
    scheme, _, rest = url.partition("://")
    if scheme not in SCHEMES:
        raise ValueError(f"a camera's URL starts with one of {', '.join(f'{name}://' for name in SCHEMES)}")
    if _is_ambiguous(rest):
        # FFmpeg would take part of the password for the host, and look it up.
        raise ValueError("the URL's host is unclear: in a password, write / as %2F, ? as %3F, # as %23 and @ as %40")
    if not re.match(r"([^/?#]*@)?(\[[\w:.%]+\]|[\w.-]+)(:\d{1,5})?([/?#]|$)", rest):
        raise ValueError("the URL has no host, or its port is not a number")


def without_secrets(source: str) -> str:
    """A source as it may appear in a log or a name. A URL loses its user, password and query.

    Some cameras take `password=...` in the path, so that ends before the first part with a `=`.
    """
    if not is_url(source):
        # It may be a mistyped URL.
        return source if os.path.exists(source) or not re.search(r"(?s):.*@|\?.*=|pass\w*=", source) else "(a URL?)"
    scheme, _, rest = source.partition("://")
    if _is_ambiguous(rest):
        return f"{scheme}://..."
    place = re.split(r"[?#]|/[^/?#]*=", rest.rpartition("@")[2])[0]
    return f"{scheme}://{place}"


def url_name(url: str) -> str:
    """A camera's name: the host, port and path, and what tells it from others there.

    That is any channel or stream number, and four hex digits for the other parameters, which is too few to give a
    secret away. Credentials play no part, so a new password keeps the name.
    """
    name = without_secrets(url).partition("://")[2]
    rest = url.partition("://")[2]
    hidden = "" if _is_ambiguous(rest) else rest.rpartition("@")[2][len(name) :]
    parameters = [part for part in re.split(r"[/?&;#]|_(?=(?:channel|stream|password)=)", hidden) if part]
    shown = "&".join(filter(_SELECTOR.fullmatch, parameters))
    others = "&".join(part for part in parameters if not (_SELECTOR.fullmatch(part) or _CREDENTIAL.match(part)))
    digest = sha256(os.fsencode(others)).hexdigest()[:4]
    return name.rstrip("/") + (f"?{shown}" if shown else "") + (f"~{digest}" if others else "")


def _is_ambiguous(rest: str) -> bool:
    return re.search(r"(?s)[/?#].*@", rest) is not None

"""A broker's or a webhook's URL. Only its scheme, host and port are ever shown: a path may be a secret too."""

import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}
HTTP_PORTS = {"http": 80, "https": 443}
MAX_URL = 8192


@dataclass(frozen=True)
class Address:
    """`target` is the path with its query."""

    scheme: str
    host: str
    port: int
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    target: str = field(repr=False)

    @classmethod
    def parse(cls, url: str, ports: dict[str, int], option: str) -> Address:
        """`ports` has each allowed scheme's usual port. A `ValueError` names `option`, and quotes nothing."""
        scheme, _, rest = url.partition("://")
        if scheme not in ports or len(url) > MAX_URL:
            starts = " or ".join(f"{name}://" for name in ports)
            raise ValueError(f"{option}: the URL must start with {starts}, and have at most {MAX_URL} characters")
        try:
            parts = urlsplit(url)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
            target = quote(parts.path + (f"?{parts.query}" if parts.query else ""), safe="%/?&=:+,;$!*'()[]")
        except ValueError:
            host = ""
        # After a / in a password, its first half would be taken for the host.
        if not re.fullmatch(r"[\w.:%-]+", host) or re.search(r"(?s)[/?#].*@", rest):
            raise ValueError(
                f"{option}: the URL's host or port is unclear; in a password or a path, "
                "write @ as %40, and in a password also / as %2F, ? as %3F and # as %23"
            )
        if ports is MQTT_PORTS and target.strip("/"):
            raise ValueError(f"{option}: the URL has a path; give the start of the topics as --topic")
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(scheme, host, port or ports[scheme], user, password, target if target[:1] == "/" else f"/{target}")

    def tls(self, ca_file: str | None) -> ssl.SSLContext | None:
        """If the scheme has TLS, what checks the server's certificate and name: by `ca_file`, or the system's list."""
        try:
            return ssl.create_default_context(cafile=ca_file) if self.scheme in ("mqtts", "https") else None
        except OSError as error:
            raise ValueError(f"{ca_file}: not a readable file of PEM certificates: {error.strerror}") from None

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

"""The browser viewer: an ordinary subscriber that serves one static page."""

DEFAULT_PORT = 8055

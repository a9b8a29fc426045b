"""A folder of CURVE keys: its owner's `NAME.key_secret`, and a `NAME.key` for each peer that is allowed.

The files are ZeroMQ certificates, which czmq and pyzmq also read.
"""

import re
from pathlib import Path
from typing import NamedTuple

import zmq
from zmq.auth.certs import create_certificates, load_certificate

from salnode.wire.endpoints import KEY_NAME, Endpoint
from salnode.wire.security import Security

PUBLIC, SECRET = ".key", ".key_secret"
_KEY = re.compile(rb"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")  # Z85
_MAX_FILE_BYTES = 64 << 10


class Identity(NamedTuple):
    """The key pair of a folder's owner."""

    name: str
    public: bytes
    secret: bytes


class KeyFolder:
    """Reads its files at each call, so that allowing or revoking a key needs no restart."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def secret_files(self) -> list[Path]:
        """One, once the folder has an owner."""
        return self._files(SECRET) if self.path.is_dir() else []

    def identity(self) -> Identity:
        """The owner's keys, or `ValueError`."""
        files = self.secret_files()
        if not files:
            raise ValueError(f"{self.path} holds no secret key; `salnode keys DIR` makes one")
        if len(files) > 1:
            raise ValueError(f"{self.path} holds {len(files)} secret keys; keep only its owner's")
        public, secret = _read(files[0])
        if secret is None or zmq.curve_public(secret) != public:
            raise ValueError(f"{files[0]} is damaged: its secret key does not match its public key")
        return Identity(files[0].stem, public, secret)

    def allowed(self) -> dict[str, bytes]:
        """The public keys by name, with the owner's own."""
        own = self.identity()
        return {file.stem: _read(file)[0] for file in self._files(PUBLIC)} | {own.name: own.public}

    def public_key(self, name: str) -> bytes:
        """An allowed key, or `ValueError`."""
        allowed = self.allowed()
        if name not in allowed:
            raise ValueError(f"{self.path} has no key called {name!r}; it has {', '.join(allowed)}")
        return allowed[name]

    def create(self, name: str) -> None:
        """Make the owner's key pair. No file is replaced."""
        public = self._file(name)
        if self.secret_files() or public.exists():
            raise ValueError(f"{self.path} already has a secret key, or a key called {name!r}")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # pyzmq would create the file readable by all, but keeps the mode of one that exists.
        (self.path / f"{name}{SECRET}").touch(mode=0o600, exist_ok=False)
        create_certificates(self.path, name)

    def allow(self, file: Path) -> None:
        """Copy a peer's public key in, under its file's name."""
        public, secret = _read(file)
        if secret:
            raise ValueError(f"{file} is a secret key, which stays with its owner; allow the {PUBLIC} file beside it")
        if self.allowed().get(file.stem, public) != public:
            raise ValueError(f"{self.path} has another key called {file.stem!r}; revoke that, or rename this file")
        self._file(file.stem).write_bytes(file.read_bytes())

    def revoke(self, name: str) -> None:
        """Delete a peer's public key."""
        if name == self.identity().name:
            raise ValueError(f"{name!r} is this folder's own key")
        if not self._file(name).exists():
            raise ValueError(f"{self.path} has no key called {name!r}")
        self._file(name).unlink()

    def _file(self, name: str) -> Path:
        if not re.fullmatch(KEY_NAME, name):
            raise ValueError(f"a key's name has letters, digits, dots and dashes; got {name!r}")
        return self.path / f"{name}{PUBLIC}"

    def _files(self, suffix: str) -> list[Path]:
        return sorted(file for file in self.path.iterdir() if file.suffix == suffix and not file.name.startswith("."))


def check_ahead(security: Security, endpoint: Endpoint, keyless: bool = False) -> None:
    """Raise the `ValueError` that opening a socket there would, for a caller that must know before it starts."""
    security.check(endpoint, keyless)
    if security.keys is not None:
        folder = KeyFolder(security.keys)
        folder.public_key(endpoint.peer or folder.identity().name)


def _read(file: Path) -> tuple[bytes, bytes | None]:
    try:
        if file.stat().st_size <= _MAX_FILE_BYTES:
            public, secret = load_certificate(file)
            if _KEY.fullmatch(public) and (secret is None or _KEY.fullmatch(secret)):
                return public, secret
    except OSError as error:
        raise ValueError(f"{file}: {error.strerror or 'it is not a file'}") from None
    except ValueError, IndexError:
        pass
    raise ValueError(f"{file} is not a ZeroMQ key file")

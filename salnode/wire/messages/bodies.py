"""What all bodies share: plain msgpack maps with a version."""

from typing import Any

import msgpack
import msgspec

Buffer = bytes | memoryview
VERSION = 1
MAX_DEPTH = 32


def _builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return value.tolist()
    raise TypeError(f"msgpack cannot carry a {type(value).__name__}")


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_builtin)


def pack(fields: dict[str, Any]) -> bytes:
    """A body with these keys and the version. Structs become maps, and numpy values plain ones."""
    return _ENCODER.encode({"v": VERSION, **fields})


def unpack_map(data: Buffer, limit: int, what: str) -> dict[str, Any]:
    """The keys of a body from any sender, or `ValueError` saying what is wrong with `what`.

    The msgpack library checks each declared length against the data before it allocates.
    """
    if len(data) > limit:
        raise ValueError(f"{what} has {len(data)} bytes, above the limit of {limit >> 10} KiB")
    try:
        fields = msgpack.unpackb(data)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{what} is not valid msgpack: {str(error) or type(error).__name__}") from None
    if not isinstance(fields, dict):
        raise ValueError(f"{what} is not a msgpack map")
    version = fields.get("v")
    if type(version) is not int:
        raise ValueError(f"{what} has no version: `v` must be the integer {VERSION}")
    if version != VERSION:
        raise ValueError(f"{what} has the unknown version {version}; {VERSION} is understood")
    return fields


def convert[T](fields: dict[str, Any], kind: type[T], what: str) -> T:
    """Check the types of unpacked keys, ignoring unknown ones."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{what} is wrong: {error}") from None


def decode[T](data: Buffer, kind: type[T]) -> T:
    """A node's body straight into `kind`, skipping other keys, or `ValueError`."""
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not a salnode message: {error}") from None


def check_plain(value: Any, what: str, depth: int = MAX_DEPTH) -> None:
    """Raise `ValueError` unless any language can read `value`: text keys, no extension types, modest nesting."""
    if depth < 0:
        raise ValueError(f"{what} is nested more than {MAX_DEPTH} deep")
    if type(value) is dict:
        if not all(type(key) is str for key in value):
            raise ValueError(f"{what} has a key that is not text")
        value = list(value.values())
    if type(value) is list:
        for item in value:
            check_plain(item, what, depth - 1)
    elif value is not None and type(value) not in (bool, int, float, str, bytes):
        raise ValueError(f"{what} holds a msgpack extension type")

"""What a node says about itself once a second. Rates and times cover the time since its last status."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from salnode.wire.messages.bodies import Buffer, decode, pack


class CameraStatus(Struct, frozen=True, kw_only=True):
    """One camera. `age_ms` is the mean time from a frame's arrival until its results were sent."""

    received: int = 0
    processed: int = 0
    dropped: int = 0
    rejected: int = 0
    width: int = 0
    height: int = 0
    input_fps: float = 0.0
    fps: float = 0.0
    age_ms: float = 0.0
    idle_s: float = 0.0
    lost: bool = False


class Timings(Struct, frozen=True):
    """The mean time that a processed frame spent in each stage."""

    wait_ms: float = 0.0
    decode_ms: float = 0.0
    process_ms: float = 0.0
    publish_ms: float = 0.0


class Status(Struct, frozen=True, kw_only=True):
    """A node. `node` is new at each start, and `settings_serial` rises with each change of settings.

    `busy_s` is the longest that any worker has been on its present frame. `events` is the number of the last
    event, and `stopping` marks the last status of a node that ends in good order.
    """

    v: Literal[1] = 1
    cameras: dict[str, CameraStatus]
    received: int
    processed: int
    dropped: int
    rejected: int
    control: str
    timings: Timings = Timings()
    node: str = ""
    stamp_ns: int = 0
    uptime_s: float = 0.0
    preset: str = ""
    settings_serial: int = 0
    busy_s: float = 0.0
    events: int = 0
    stopping: bool = False


def pack_status(status: Status) -> bytes:
    """The body of `status/`."""
    return pack(asdict(status))


def unpack_status(body: Buffer) -> Status:
    """A status, or `ValueError`."""
    return decode(body, Status)

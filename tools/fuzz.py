"""Feed damaged messages to every decoder. Each must be refused with a reason, or give something sound.

    python -m tools.fuzz [--count 100000] [--seed 0]

It goes on until `--count` messages have been refused. Any other exception ends it, with the message that caused it.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgpack
import numpy as np
from msgspec import Raw

from salnode.apps.cli.native_errors import log_native_errors
from salnode.result import Event
from salnode.settings import Settings
from salnode.vision.image import check_image
from salnode.wire.messages.bodies import pack
from salnode.wire.messages.encodings import RAW
from salnode.wire.messages.events import event_fields, pack_event, unpack_event
from salnode.wire.messages.history import History, pack_history, unpack_history
from salnode.wire.messages.inputs import Input
from salnode.wire.messages.pixels import compress, decode_frame
from salnode.wire.messages.results import frame_key, pack_part, unpack_result
from salnode.wire.messages.senders import Reader
from salnode.wire.messages.status import CameraStatus, Status, pack_status, unpack_status
from salnode.wire.messages.topics import PARTS, topic
from salnode.wire.transport.control import unpack_request
from tests.support.samples import FIXATION, RESULT

Message = list[bytes]

WIDTH, HEIGHT = 16, 12
ODD_VALUES: list[Any] = [
    *(None, True, False, 0, 1, -1, 3, 255, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 0.5, 1e308, float("nan")),
    *("", "x" * 2000, "\0\n%/", "é", "jpeg", "png", "nv12", "bayer_rggb16", "32FC1", "uint16", "float32", "object"),
    *([], [0], [1, 1], [-HEIGHT, -WIDTH, 3], [HEIGHT, WIDTH, 3, 1], [2**40] * 2, [[[]]], [None] * 9, {}, {"": {}}),
]
ONLY_JSON = [10**30, "\ud800", json.loads("[" * 60 + "]" * 60)]
ONLY_MSGPACK = [b"", b"\xff", msgpack.ExtType(1, b"x"), msgpack.Timestamp(1), {1: 2}, {b"nd": True}]


def frame_samples() -> dict[str, list[Message]]:
    """Sound messages from each family of senders."""
    image = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    files = {encoding: compress(image, encoding) for encoding in ("jpeg", "png")}
    raws = {name: bytes(WIDTH * raw.channels * raw.sample_bytes * raw.rows(HEIGHT)) for name, raw in RAW.items()}
    lens = {"width": WIDTH, "height": HEIGHT, "k": [9, 0, 8, 0, 9, 6, 0, 0, 1], "d": [0.1] * 5, "model": "plumb_bob"}
    header = {"seq": 1, "stamp_ns": 2, "width": WIDTH, "height": HEIGHT, "step": None, "is_bigendian": 0}
    header |= {"meta": {"a": [1]}, "calibration": lens}
    array = {"dtype": "uint8", "shape": image.shape}
    gear = {"terminate_flag": False, "message": {"a": 1}, "pattern": "0"}

    def described(fields: dict[str, Any], pixels: bytes) -> Message:
        return [json.dumps(fields).encode(), pixels]

    return {
        "salnode": [
            [b"frame/front/", pack(header | {"encoding": encoding}), pixels]
            for encoding, pixels in [*raws.items(), *list(files.items()) * 8]
        ],
        "imagezmq": [described({"msg": "pi"} | array, image.tobytes()), described({"msg": [7]}, files["jpeg"])],
        "netgear": [
            described(gear | array | {"compression": False}, image.tobytes()),
            described(gear | {"compression": {"colorspace": "RGB"}, "dtype": "", "shape": ""}, files["jpeg"]),
        ],
        "bare": [[file] for file in files.values()],
    }


def read_frame(family: str, message: Message) -> None:
    """What a node does with a message before its pipeline."""
    causes: list[str] = []
    reader = Reader(Input.parse("ipc://unopened", family, rgb=True), causes.append)
    frame = reader.read([memoryview(part) for part in message])
    if causes:
        raise ValueError(causes[0])
    if frame:
        image = decode_frame(frame)
        try:
            check_image(image)
            pack({"meta": frame.header.meta, "topic": topic("focus", frame.camera)})
        except ValueError as error:
            raise AssertionError("a frame was accepted that the node cannot use") from error
        assert image.shape[:2] == (frame.height, frame.width)


def read_request(message: Message) -> None:
    Settings().changed(unpack_request(list(message)).changes or {}, folder=None)


def read_result(message: Message) -> None:
    frame_key(message[0])
    unpack_result(message)


def decoders() -> dict[str, tuple[Callable[[Message], object], list[Message]]]:
    """Each decoder, with sound messages for it."""
    changes = {"weights": {"hue": 2.0}, "preset": "faces", "cameras": {"a": {"ignore": [[0, 0, 1, 1]], "fov_deg": 9}}}
    totals = {"received": 3, "processed": 1, "dropped": 1, "rejected": 1}
    status = Status(cameras={"a": CameraStatus(width=4)}, control="tcp://127.0.0.1:1", **totals)
    event = pack_event(Event("appear", "front", 1, 2, FIXATION), 8, 6)
    return {
        **{family: (partial(read_frame, family), samples) for family, samples in frame_samples().items()},
        "request": (read_request, [[pack({"op": "set", "changes": changes})], [pack({"op": "hold", "id": 1})]]),
        "result": (read_result, [[pack_part(part, RESULT)] for part in PARTS]),
        "status": (lambda message: unpack_status(message[-1]), [[pack_status(status)]]),
        "event keys": (lambda message: event_fields(message[-1]), [[event]]),
        "history": (lambda message: unpack_history(message[-1]), [[pack_history(History("run", 1, 0, [Raw(event)]))]]),
        "event": (lambda message: unpack_event(message[-1]), [[event]]),
    }


def damaged(message: Message, chance: random.Random) -> Message:
    """The message with one fault: in its parts, its bytes, or one of its values."""
    parts, at = list(message), chance.randrange(len(message))
    part, kind = parts[at], chance.randrange(10)
    place = chance.randrange(len(part) + 1)
    if kind == 0:
        parts[at : at + 1] = chance.choice([[part, part], [b"", part], [b""], [] if len(parts) > 1 else [b"{"]])
    elif kind == 1:
        parts[at] = chance.choice([part[:place], part[place:], chance.randbytes(place)])
    elif kind >= 5 and (changed := _with_odd_value(part, chance)):
        parts[at] = changed
    else:
        parts[at] = part[:place] + chance.randbytes(chance.randrange(4)) + part[place + chance.randrange(4) :]
    return parts


def _with_odd_value(part: bytes, chance: random.Random) -> bytes | None:
    is_json = part[:1] == b"{"
    try:
        body = json.loads(part) if is_json else msgpack.unpackb(part)
    except ValueError, TypeError:
        return None
    if not (places := list(_places(body))):
        return None
    holder, key = chance.choice(places)
    if chance.random() < 0.15:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD_VALUES + (ONLY_JSON if is_json else ONLY_MSGPACK))
    return json.dumps(body).encode() if is_json else msgpack.packb(body)


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def fuzz(count: int, seed: int) -> tuple[Counter[str], Counter[str]]:
    """How many messages each decoder refused, `count` in all, and how many it took in spite of the damage."""
    chance, targets = random.Random(seed), decoders()
    for decode, samples in targets.values():
        for sample in samples:
            decode(sample)
    refused, taken = Counter[str](), Counter[str]()
    while refused.total() < count:
        name = chance.choice(list(targets))
        source = name if chance.random() < 0.95 else chance.choice(list(targets))
        message = chance.choice(targets[source][1])
        for _ in range(chance.randint(1, 3)):
            message = damaged(message, chance)
        try:
            targets[name][0](message)
        except Exception as error:
            if not (isinstance(error, ValueError) and str(error)):
                raise AssertionError(f"the {name} decoder failed on {message!r}") from error
            refused[name] += 1
        else:
            taken[name] += 1
    return refused, taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    log_native_errors()
    refused, taken = fuzz(options.count, options.seed)
    print("| Decoder | Refused | Taken |\n|---|--:|--:|")
    for name in sorted(refused):
        print(f"| {name} | {refused[name]} | {taken[name]} |")
    print(f"| all | {refused.total()} | {taken.total()} |")


if __name__ == "__main__":
    main()

"""Made-up events, as a node sends them and as a log holds them."""

import json
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np

from salnode.result import Fixation, Result
from salnode.wire.messages.bodies import pack
from salnode.wire.messages.results import pack_part
from salnode.wire.messages.topics import PARTS, topic

NOON = datetime(2030, 5, 6, 12, tzinfo=UTC)
PERIOD_NS = 10**8


def fixation(id, kind="person", box=(10, 10, 20, 30), **more):
    return {"id": id, "x": 20, "y": 25, "box": box, "crop": box, "importance": 0.9, "regions": [], "kind": kind} | more


def line(seconds, kind, id=None, *, camera="door", thing="person", zones=(), **more):
    """A line of an event log, `seconds` after `NOON`."""
    return {
        "v": 1,
        "time": (NOON + timedelta(seconds=seconds)).isoformat(timespec="milliseconds"),
        "kind": kind,
        "camera": camera,
        "seq": int(seconds),
        "stamp_ns": int(seconds * 1e9),
        "fixation": None if id is None else fixation(id, thing, zones=zones),
        "node": "tcp://127.0.0.1:5556",
        "run": "a",
        "alert": False,
        "width": 64,
        "height": 48,
        "snapshot": None,
    } | more


def append_lines(path, *lines):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(one) + "\n" for one in lines)


def event_message(seq, kind, id=None, *, camera="door", thing="person", zones=(), **more):
    """What a node sends at frame `seq` of a camera that gives ten a second."""
    body = line(0, kind, id, camera=camera, thing=thing, zones=zones) | {"seq": seq, "stamp_ns": seq * PERIOD_NS}
    del body["time"], body["snapshot"]
    return [topic("events", camera), pack(body | more)]


def frame_messages(seq, boxes=None, *, camera="door", image=None, **more):
    """A frame's path, of these boxes by id, and its preview, whose grey is `seq` unless there is an `image`."""
    image = np.full((48, 64, 3), seq % 256, np.uint8) if image is None else image
    path = [Fixation(id, 0, 0, box, box, 0.9, ()) for id, box in (boxes or {}).items()]
    frame = {"camera": camera, "seq": seq, "stamp_ns": seq * PERIOD_NS, "width": 64, "height": 48} | more
    result = Result(**frame, path=path, preview=cv2.imencode(".jpg", image)[1].tobytes())
    return [[topic(PARTS[part], camera), pack_part(part, result)] for part in ("path", "preview")]


def grey_of(jpeg):
    """The `seq` of the frame that a snapshot shows."""
    return round(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).mean())

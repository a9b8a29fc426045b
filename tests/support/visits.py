"""Made-up events, as a node sends them and as a log holds them."""

import json
from datetime import datetime, timedelta, timezone

NOON = datetime(2030, 5, 6, 12, tzinfo=timezone.utc)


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

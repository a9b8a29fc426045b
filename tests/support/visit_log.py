"""An event log of made-up visits, with real snapshots and a real clip."""

import cv2

from salnode.drawing.video import VideoWriter
from salnode.recording.visits import VisitIndex
from tests.support.rig import DISC, RADIUS, scene
from tests.support.visits import append_lines, fixation, line

HOUR_S, DAY_S = 3600, 86_400
MARKUP = '<b id="made">é</b>'
SNAPSHOT, CLIP = "snapshots-000001/000000.jpg", "snapshots-000001/abc.mp4"
DISC_BOX = (DISC[0] - RADIUS, DISC[1] - RADIUS, 2 * RADIUS, 2 * RADIUS)


def visit_lines(start_s, id, kind="person", length_s=12, zones=(), **more):
    """A visit `start_s` after `NOON`, of the red disc of `scene`."""
    more |= {"width": 640, "height": 480, "fixation": fixation(id, kind, DISC_BOX, zones=zones)}
    return [line(start_s, "appear", snapshot=SNAPSHOT, **more), line(start_s + length_s, "leave", **more)]


def write_log(folder):
    """Two days: 60 animals in the yard on the first; then a vehicle, an outage, and a person who has a clip."""
    (folder / SNAPSHOT).parent.mkdir()
    cv2.imwrite(str(folder / SNAPSHOT), scene())
    clip = VideoWriter(folder / CLIP)
    for frame in range(20):
        clip.write(scene((DISC[0] + 10 * frame, DISC[1]))[::2, ::2].copy(), frame * 10**8)
    clip.close()
    append_lines(
        folder / "events.jsonl",
        *(one for id in range(60) for one in visit_lines(-DAY_S + 100 * id, id, "animal", camera="yard")),
        *visit_lines(-9 * HOUR_S, 100, "vehicle", camera=MARKUP),
        line(-8 * HOUR_S, "camera_lost"),
        line(-6 * HOUR_S, "camera_back"),
        *visit_lines(-2 * HOUR_S, 101, length_s=75, zones=["step"], alert=True),
    )
    (index := VisitIndex(folder)).refresh()
    newest = index.visits(limit=1)[0]
    append_lines((folder / CLIP).with_name("visits.jsonl"), {"key": newest.key, "clip": CLIP})
    return newest.key

import json
import os
import time

import numpy as np

from salnode.sources.demo import Scene
from salnode.sources.demo_visits import PERIOD_S, VISITOR, VisitedScene
from tests.support.chromium import page_address
from tests.support.processes import START_DEADLINE_S, free_endpoint, wait_until
from tests.support.watching import fetch


def test_the_visitor_leaves_the_scene_and_returns():
    plain, visited = Scene(), VisitedScene()
    shown = [
        (np.abs(image.astype(int) - VISITOR.colour_bgr).max(axis=2) < 40).any()
        for image in map(visited.picture, np.arange(0, PERIOD_S, 0.5))
    ]
    assert np.count_nonzero(np.diff(shown)) == 2
    assert np.abs(visited.picture(1).astype(int) - plain.picture(1)).max() < 3


def test_the_demo_keeps_a_visit_with_its_clip_and_then_deletes_its_log(start, tmp_path):
    demo = start("demo", "--port", 0, "--output", free_endpoint(), env=os.environ | {"TMPDIR": str(tmp_path)})
    url = page_address(demo)

    def with_clips():
        time.sleep(0.5)
        return [visit for visit in json.loads(fetch(f"{url}visits", {})[1])["visits"] if visit["clip"]]

    visit, *_ = wait_until(with_clips, "a clip", START_DEADLINE_S)
    assert visit["camera"] == "demo"
    assert b"avc1" in fetch(f"{url}visits/{visit['key']}/clip.mp4")[1]
    assert list(tmp_path.glob("salnode-demo-*"))
    assert demo.stop() == 0
    assert not list(tmp_path.glob("salnode-demo-*"))

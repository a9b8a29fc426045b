"""The face benchmark's counting. Its times are not judged."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

from tests.support.processes import START_DEADLINE_S
from tests.support.scenes import carpet
from tools.benchmarks.faces import Attempt, Scene, match_heads, scale_costing


def test_a_box_finds_one_head_of_about_its_size():
    heads = np.array([[100, 100, 40, 60], [115, 100, 40, 60], [400, 100, 40, 60]], float)
    boxes = np.array([[112, 110, 42, 42], [114, 112, 40, 40], [320, 30, 200, 200], [700, 500, 40, 40]], float)
    counted = match_heads([Attempt(boxes, 3.0)], [Scene(None, heads)])
    assert counted.found.tolist() == [False, True, False] and counted.false == 2


def test_the_shrunk_frame_gets_at_least_our_budget():
    scale = scale_costing(9, lambda scale: 100 * scale**2)
    assert scale >= 0.3 and scale == pytest.approx(0.3, rel=0.02)


def test_it_finds_the_astronaut_in_the_whole_frame_and_in_crops(start, tmp_path):
    for folder, picture in (("faces", astronaut()[..., ::-1]), ("boundaries", carpet())):
        (tmp_path / folder / "images").mkdir(parents=True)
        cv2.imwrite(str(tmp_path / folder / "images" / "one.png"), picture)
    (tmp_path / "faces" / "boxes.json").write_text(json.dumps({"one.png": [[175, 40, 100, 135]]}))
    program = [sys.executable, "-m", "tools.benchmarks.faces"]
    run = start(tmp_path / "faces", program=program, cwd=Path(__file__).parents[2])
    assert run.wait(START_DEADLINE_S) == 0, run.stderr
    assert "| whole frame | 1 (100%) |" in run.stdout and "| salnode's crops | 1 (100%) |" in run.stdout

"""Times frames for `paced.py`, one line of JSON a request. It runs on any release, so it uses only the public API."""

import json
import sys
import time
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any

import cv2
import numpy as np


def processor(job: str, period_s: float) -> Callable[[Any], object]:
    """`job` is a preset, "still" or "peer"."""
    if job == "peer":
        return cv2.ximgproc.segmentation.createGraphSegmentation(0.5, 300, 100).processImage
    import salnode

    if job == "still":
        return lambda frame: salnode.analyze(frame).path
    pipeline, stamps = salnode.Pipeline(salnode.Settings.preset(job)), count(0, round(1e9 * period_s))
    return lambda frame: pipeline.process(frame, next(stamps)).path


@cache
def player(job: str, clip: str, period_s: float, clock: str) -> Callable[[float], float]:
    """From a pause to the next frame's milliseconds. The clip plays forwards and backwards, so it has no cut."""
    process, frames, now, numbers = processor(job, period_s), np.load(clip, "r"), getattr(time, clock), count()
    order = [*range(len(frames)), *range(len(frames) - 2, 0, -1)]

    def play(pause_s: float) -> float:
        time.sleep(pause_s)
        frame = np.array(frames[order[next(numbers) % len(order)]])  # freshly written, as a decoder leaves it
        started = now()
        process(frame)
        return 1000 * (now() - started)

    return play


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for line in sys.stdin:
        *stream, pause_s, frames = json.loads(line)
        print(json.dumps([player(*stream)(pause_s) for _ in range(frames)]), flush=True)

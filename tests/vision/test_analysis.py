"""Between the network's frames, the analysis is carried along the flow."""

import cv2
import numpy as np
import pytest

from salnode.vision import analysis
from tests.support.scenes import BLUE, RED, Film, at, carpet, discs

FLOOR = carpet((1000, 480))


def place(time, speed=150):
    return 200 + speed * time, 200 + speed / 3 * time


def walk(time):
    """The camera pans over a blue disc, and a red one goes the other way."""
    pan = round(90 * time)
    return discs((*place(time), 45, RED), (560 - pan, 100, 40, BLUE), on=FLOOR[:, pan : pan + 640])


@pytest.fixture
def segmented(monkeypatch):
    calls, segment = [], analysis.segment
    monkeypatch.setattr(analysis, "segment", lambda *arguments: calls.append(1) or segment(*arguments))
    return calls


def test_most_frames_are_not_segmented_and_their_masks_and_contours_are_on_the_things(segmented):
    shown = Film(fps=30).play(walk, 1, noise=2)
    assert 10 <= len(segmented) <= 15
    assert len({at(result, *place(time), 45).id for time, result in shown}) == 1
    for time, result in shown:
        truth = discs((*place(time), 45, (1, 1, 1)), on=np.zeros((480, 640, 3), np.uint8))[..., 0] > 0
        mask = result.mask(at(result, *place(time), 45))
        assert (mask & truth).sum() > 0.8 * (mask | truth).sum()
        offsets = (np.concatenate(result.contours) - place(time)) @ (1, 1j)
        on_outline = offsets[abs(abs(offsets) - 45) < 3]
        assert len(set(np.angle(on_outline, deg=True) // 20)) >= 16
        assert len(on_outline) > 0.9 * (abs(offsets) < 60).sum()


def test_carried_regions_are_connected_ordered_and_measured_where_they_now_are():
    for _, result in Film(fps=30).play(walk, 0.4, noise=2):
        importances = [region.importance for region in result.regions]
        assert importances == sorted(importances, reverse=True)
        for number, region in enumerate(result.regions):
            own = result.paint(np.arange(len(result.regions)) == number).view(np.uint8)
            assert cv2.connectedComponents(own, connectivity=4)[0] == 2
            assert (cv2.boundingRect(own), own.sum()) == (region.box, region.area)
        assert all(result.mask(one)[round(one.y), round(one.x)] for one in result.path)


def test_a_small_thing_that_outruns_the_flow_is_found_afresh():
    shown = Film(fps=30).play(lambda time: discs((*place(time, 900), 10, RED)), 0.45)
    assert all(at(result, *place(time, 900), 12) for time, result in shown)


@pytest.mark.parametrize("cause", ["zone", "hold", "slow camera"])
def test_nothing_is_carried_that_rests_on_more_than_the_last_picture(cause, segmented):
    film = Film(changes={"camera.ignore": [(0, 0.8, 1, 0.2)]} if cause == "zone" else {})
    for step in range(6):
        time = step / (10 if cause == "slow camera" else 30)
        result = film.pipeline.process(walk(time), round(1e9 * time))
        if cause == "hold" and not step:
            film.pipeline.hold(result.path[0].id)
    assert len(segmented) == 6


@pytest.mark.parametrize("frames", [4, 5, 6])
def test_any_frame_can_be_the_first_with_contours_or_the_last_before_steering(frames):
    film = Film(fps=30)
    for step in range(frames):
        result = film.pipeline.process(walk(step / 30), round(step / 30 * 1e9), contours=step == frames - 1)
    thing, film.frames = at(result, *place((frames - 1) / 30), 45), frames
    film.pipeline.look_for(thing.id)
    assert result.contours and film.pipeline.hold(box=thing.box) == thing.id
    time, result = film.play(walk, 0.2)[-1]
    assert result.gaze == at(result, *place(time), 45) and result.steering.found == thing.id


def test_dropped_frames_make_no_more_work_for_the_others(segmented):
    def work(steps):
        pipeline, before = Film().pipeline, len(segmented)
        for step in steps:
            pipeline.process(walk(step / 60), round(step / 30 * 1e9))
        return len(segmented) - before

    assert work(step for step in range(36) if step % 5 in (0, 1, 3)) <= work(range(36))


def test_a_carried_frame_has_the_range_of_its_own_depth(segmented):
    pipeline = Film().pipeline
    for step in range(9):
        disc = discs((*place(step / 30), 45, (1, 1, 1)), on=np.zeros((480, 640, 3), np.uint8))[..., 0] > 0
        result = pipeline.process(walk(step / 30), round(step / 30 * 1e9), depth_m=np.where(disc, 2 - step / 20, 4))
        assert at(result, *place(step / 30), 45).range_m == pytest.approx(2 - step / 20)
    assert len(segmented) <= 4

import random

import pytest

from salnode.apps.viewer.changes import editing_zone, preferring_hue, tidying, undoing
from salnode.settings import PRESETS, Settings
from salnode.settings.camera import Zone

ZONE = Zone(((0, 0), (1, 0), (1, 1)))


def applied(settings, changes):
    settings = settings.changed(changes)
    return settings.changed(tidying(settings))


def random_change(chance, settings):
    camera = chance.choice([None, "a", "b.weights"])
    if chance.random() < 0.4:
        old, zone = chance.choice([None, "zone 1", "zone 2"]), chance.choice([None, ZONE])
        return editing_zone(settings, camera, old, "", zone)
    changes = chance.choice(
        [
            {"preset": chance.choice(list(PRESETS))},
            {"weights": {chance.choice(["hue", "context"]): chance.randint(-3, 3)}},
            {"tracking": {"enabled": chance.random() < 0.5}},
        ]
    )
    return changes if camera is None else {"cameras": {camera: changes}}


@pytest.mark.parametrize("seed", range(10))
def test_any_run_of_changes_is_undone_step_by_step(seed):
    chance, history = random.Random(seed), [Settings()]
    for _ in range(15):
        history.append(applied(history[-1], random_change(chance, history[-1])))
    settings = history.pop()
    for before in reversed(history):
        settings = applied(settings, undoing(settings, before))
        assert settings == before


def test_an_undo_leaves_what_others_have_changed_since():
    mine = applied(Settings(), {"cameras": {"a": {"weights": {"hue": 1}}}, "gaze.dwell_s": 3})
    theirs = {"cameras": {"a": {"weights": {"size": 2}, "zones": {"z": {"points": ZONE.points}}}}, "ranking.bias": 1}
    assert applied(applied(mine, theirs), undoing(mine, Settings())) == applied(Settings(), theirs)


def test_a_hue_is_preferred_where_the_camera_will_follow():
    settings = Settings().changed({"cameras": {"own": {"preset": "published"}}})
    shared, own = (settings.changed(preferring_hue(settings, camera, 100)) for camera in ("other", "own"))
    assert (shared.ranking.hue_deg, shared.weights.hue) == (100, 4)
    assert (own.ranking, own.for_camera("own").ranking.hue_deg) == (settings.ranking, 100)

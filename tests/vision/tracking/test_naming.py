import cv2
import numpy as np
import pytest
from skimage import data

import salnode
from salnode.kinds import KINDS
from salnode.vision.cues.kinds import kind_logits
from salnode.vision.nn.format import SHIPPED, load_network, save_network
from salnode.vision.nn.runtime import Network
from salnode.vision.tracking import closer_look
from salnode.vision.tracking.naming import LEAD, name_track
from salnode.vision.tracking.tracks import TRACK
from tests.support.scenes import RED, Film, discs, wall

PERSON = (0.9, 0.03, 0.02, 0.05)
CLUTTER = np.hstack([cv2.resize(photo()[..., ::-1], (320, 480)) for photo in (data.astronaut, data.coffee)])


def named(lead=0.0, **fields):
    track = np.zeros(1, TRACK)[0]
    for name, value in fields.items():
        track[name] = value
    name_track(track, lead)
    return KINDS[track["kind"]], track["kinds"]


@pytest.mark.parametrize("seed", range(20))
def test_kinds_are_chances_and_the_name_is_the_likeliest(seed):
    rng = np.random.default_rng(seed)
    votes, closer = rng.dirichlet([0.2] * 4, 2)
    looks, distant, moved = rng.integers(2, size=3)
    kind, chances = named(
        votes=votes, closer=closer, salience=rng.random(), looks=looks, distant=distant, self_propelled=moved
    )
    assert chances.min() > 0 and chances.sum() == pytest.approx(1)
    assert kind == KINDS[chances.argmax()]


def test_what_is_hardly_salient_is_a_thing_until_a_look_finds_a_person():
    assert named(votes=PERSON, salience=0.9)[0] == "person"
    assert named(votes=PERSON, salience=0.1)[0] == "thing"
    assert named(votes=PERSON, salience=0.1, looks=1, closer=PERSON)[0] == "person"


def test_a_look_outweighs_the_votes_only_for_what_is_distant():
    seen = {"votes": PERSON, "salience": 1, "looks": 1, "closer": (0.03, 0, 0, 0.97)}
    assert (named(**seen)[0], named(**seen, distant=True)[0]) == ("person", "thing")


def test_a_slight_lead_does_not_rename():
    seen = {"votes": (0.46, 0.52, 0.01, 0.01), "salience": 1, "kind": KINDS.index("person")}
    assert (named(**seen)[0], named(LEAD, **seen)[0]) == ("vehicle", "person")


@pytest.mark.parametrize(
    ("image", "place", "expected"),
    [
        (data.astronaut()[..., ::-1], (225, 120, 340, 480), "person"),
        (data.chelsea()[..., ::-1], (230, 150, 350, 290), "animal"),
        (data.coffee()[..., ::-1], (290, 160, 250, 270), "thing"),
        (wall(), (300, 200, 40, 90), "thing"),
    ],
)
def test_the_kinds_network_names_what_is_at_a_point(image, place, expected):
    assert KINDS[kind_logits(Network(SHIPPED / "kinds.npz"), image, *place)[: len(KINDS)].argmax()] == expected


@pytest.fixture
def looks(monkeypatch):
    taken = []
    monkeypatch.setattr(closer_look, "kind_logits", lambda *seen: taken.append(seen[2:]) or kind_logits(*seen))
    return taken


@pytest.mark.parametrize("most", [0, 1])
def test_a_still_gets_no_more_looks_than_allowed(looks, most):
    salnode.analyze(CLUTTER, salnode.Settings().changed({"ranking.closer_looks": most}))
    assert len(looks) == most


def test_a_video_gets_few_looks_and_a_plain_thing_none(looks):
    Film().play(discs((300, 200, 60, RED)), 1)
    assert not looks
    shown = Film(fps=30).play(lambda time: np.roll(CLUTTER, round(30 * time), axis=1), 4)
    assert 2 <= len(looks) < len(shown) / 3


def test_ones_own_weights_decide_and_those_of_another_job_are_refused(tmp_path):
    *layers, last = load_network(SHIPPED / "kinds.npz")
    save_network(tmp_path / "cars.npz", [*layers, last._replace(bias=last.bias + np.float32([0, 40, 0, 0]))])
    own = salnode.Settings().changed({"models.kinds": str(tmp_path / "cars.npz")})
    vehicles = [[one.kind for one in salnode.analyze(CLUTTER, chosen).path].count("vehicle") for chosen in (None, own)]
    assert vehicles[0] < vehicles[1]
    with pytest.raises(ValueError, match="not fitted for kinds"):
        salnode.Pipeline(own.changed({"models.kinds": str(SHIPPED / "faces.npz")}))

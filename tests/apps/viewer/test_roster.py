import math

import pytest

from salnode.apps.viewer.roster import RateMeter, Roster
from salnode.wire.messages.status import CameraStatus, Status


def status(**cameras):
    return Status(cameras=cameras, received=0, processed=0, dropped=0, rejected=0, control="")


@pytest.mark.parametrize("fps", [0.05, 0.4, 1.5, 30])
def test_a_steady_rate_reads_steadily_and_falls_when_frames_stop(fps):
    meter, readings = RateMeter(), []
    for second in range(1, 200):
        count = math.floor(min(second, 100) * fps)
        readings.append(meter.measure(second, CameraStatus(processed=count, idle_s=second - count / fps)))
    assert readings[25:100] == pytest.approx([fps] * 75)
    assert readings[-1] < 0.011
    assert meter.measure(1, CameraStatus(processed=1)) is None


def test_a_dead_camera_stays_until_it_is_dismissed_and_returns_when_it_lives():
    roster = Roster()

    def states(**cameras):
        return {one["camera"]: one["stale"] for one in roster.describe(status(**cameras), False, ())}

    assert states(door=CameraStatus(), yard=CameraStatus()) == {"door": None, "yard": None}
    for _ in range(1000):
        assert states(door=CameraStatus()) == {"door": None, "yard": "the camera has stopped"}
    roster.dismiss("yard")
    roster.dismiss("door")
    assert states(door=CameraStatus(), yard=CameraStatus(lost=True)) == {"door": None}
    assert states(yard=CameraStatus()) == {"door": "the camera has stopped", "yard": None}

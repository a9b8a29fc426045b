import random
import threading

import pytest

from salnode.apps.node import mailbox as limits
from salnode.apps.node.counters import StageTimes
from salnode.apps.node.mailbox import Mailbox
from salnode.wire.messages.frames import Frame, Header
from tests.support.processes import wait_until

TIMES = StageTimes(0.001, 0.002, 0.003, 0.004)


def frame(camera, seq=0, size=1):
    return Frame(camera, Header(seq, 0, "mono8"), bytes(size), size, 1)


def serve(mailbox, worker=0):
    turn, _ = mailbox.take(worker)
    mailbox.finish(turn, TIMES if turn.frame else None)
    return turn.camera, turn.frame and turn.frame.header.seq


@pytest.fixture
def mailbox():
    return Mailbox(lambda name: [name], lost_after_s=2, workers=2)


def test_the_newest_frame_wins_and_the_rest_are_counted(mailbox):
    for seq in range(4):
        mailbox.put(frame("a", seq), 10)
    mailbox.reject()
    assert serve(mailbox) == ("a", 3)
    totals, timings, cameras = mailbox.report(10.5, 2)
    assert totals == {"received": 5, "processed": 1, "dropped": 3, "rejected": 1}
    assert timings.process_ms == pytest.approx(3)
    status = cameras["a"]
    assert (status.input_fps, status.fps, status.dropped, status.idle_s) == (2, 0.5, 3, 0.5)
    assert status.age_ms == pytest.approx(10)
    assert mailbox.report(11.5, 1)[2]["a"].fps == 0


def test_a_camera_is_with_one_worker_and_then_goes_to_the_back(mailbox):
    mailbox.put(frame("flood", 0), 0)
    turn, _ = mailbox.take()
    mailbox.put(frame("flood", 1), 0)
    mailbox.put(frame("slow"), 0)
    assert serve(mailbox) == ("slow", 0)
    mailbox.put(frame("slow", 1), 0)
    mailbox.finish(turn, TIMES)
    assert [serve(mailbox), serve(mailbox)] == [("slow", 1), ("flood", 1)]


def test_a_silent_camera_is_lost_once_and_later_forgotten(mailbox):
    mailbox.put(frame("a"), 0)
    serve(mailbox)
    mailbox.sweep(1.9)
    assert mailbox.states() == {"a": ["a"]}
    mailbox.sweep(2.1)
    assert serve(mailbox) == ("a", None)
    mailbox.sweep(5)
    mailbox.put(frame("b"), 5)
    assert serve(mailbox) == ("b", 0)
    assert mailbox.report(5, 1)[2]["a"].lost
    mailbox.sweep(3 + limits.EXPIRE_S)
    assert list(mailbox.report(70, 1)[2]) == ["b"]


@pytest.mark.parametrize(("arrivals", "patience"), [([0, 10, 20], 30), ([0, 0.1, 0.2, 40], 2)])
def test_patience_follows_a_slow_camera_but_not_one_outage(mailbox, arrivals, patience):
    for now in arrivals:
        mailbox.put(frame("a"), now)
        serve(mailbox)
    mailbox.sweep(arrivals[-1] + patience - 0.1)
    assert mailbox.states()
    mailbox.sweep(arrivals[-1] + patience + 0.1)
    assert not mailbox.states()


@pytest.mark.parametrize("gap_s", [3, 60, 65, 90])
def test_a_slow_camera_is_lost_only_until_its_second_frame(mailbox, gap_s):
    lost_at = []
    for now in range(5 * gap_s):
        if now % gap_s == 0:
            mailbox.put(frame("a"), now)
            serve(mailbox)
        live = mailbox.states()
        mailbox.sweep(now)
        if live and not mailbox.states():
            lost_at.append(now)
            serve(mailbox)
    assert lost_at == [2]


def test_a_camera_past_the_limit_waits_for_an_idle_ones_place(mailbox):
    for number in range(256):
        mailbox.put(frame(str(number)), number / 100)
        serve(mailbox)
    with pytest.raises(ValueError, match="256 live cameras"):
        mailbox.put(frame("new"), 2)
    mailbox.sweep(2.005)
    assert serve(mailbox) == ("0", None)
    mailbox.put(frame("new"), 3)
    assert serve(mailbox) == ("new", 0)


def test_the_bytes_held_include_frames_being_worked_on(mailbox, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HELD_BYTES", 100)
    mailbox.put(frame("a", 0, 60), 0)
    mailbox.put(frame("a", 1, 60), 0)
    turn, _ = mailbox.take()
    with pytest.raises(ValueError, match="frames held"):
        mailbox.put(frame("b", 0, 60), 0)
    mailbox.finish(turn, TIMES)
    mailbox.put(frame("b", 0, 100), 0)
    assert serve(mailbox) == ("b", 0)


def test_a_worker_is_asked_for_what_its_cameras_send_and_can_be_dismissed(mailbox):
    for camera in "ab":
        mailbox.put(frame(camera), 0)
        serve(mailbox)
    mailbox.assign("b", 1)
    for seq, camera in enumerate("abbb"):
        mailbox.put(frame(camera, seq), 0)
    assert mailbox.demands(0.1) == [{"a": pytest.approx(0.09)}, {"b": pytest.approx(0.27)}]
    assert mailbox.demands(0.1) == [{}, {}]
    mailbox.dismiss(1)
    assert [serve(mailbox), serve(mailbox)] == [("a", 0), ("b", 3)]


def test_threads_keep_each_cameras_order_and_account_for_every_frame():
    mailbox = Mailbox(lambda name: [], lost_after_s=2, workers=3)

    def work(worker):
        while taken := mailbox.take(worker):
            turn, seen = taken
            seen.append(turn.frame.header.seq)
            mailbox.finish(turn, TIMES)

    def settled():
        totals = mailbox.report(0, 1)[0]
        return totals["processed"] + totals["dropped"] == totals["received"] == 20_000

    workers = [threading.Thread(target=work, args=[n], daemon=True) for n in range(3)]
    for worker in workers:
        worker.start()
    chance, last = random.Random(0), {}
    for seq in range(20_000):
        last[camera := chance.choice("abcde")] = seq
        mailbox.put(frame(camera, seq), 0)
        mailbox.assign(camera, chance.randrange(3))
    wait_until(settled)
    mailbox.close()
    wait_until(lambda: not any(worker.is_alive() for worker in workers))
    for camera, seen in mailbox.states().items():
        assert seen == sorted(set(seen))
        assert seen[-1] == last[camera]

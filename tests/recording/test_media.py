import shutil
import threading

import av
import numpy as np
import pytest

from salnode.drawing.video import VideoWriter
from salnode.recording import media, reel
from salnode.recording.disk import Reserve
from salnode.recording.events import EventLog
from salnode.recording.visits import VisitIndex
from tests.support.chromium import CHROMIUM, open_chromium
from tests.support.event_log import logged
from tests.support.processes import DEADLINE_S, wait_until
from tests.support.visits import PERIOD_NS, event_message, frame_messages, grey_of

BUDGET = 10**8


@pytest.fixture(autouse=True)
def never_behind(monkeypatch):
    """Frames come here all at once, and a busy machine must not thin them."""
    monkeypatch.setattr(media, "PATIENCE_S", DEADLINE_S)


def play(folder, frames, events, frame=frame_messages, budget=BUDGET, **options):
    """Log so many frames, with `events` as (seq, kind, id), and give the visits, oldest first."""
    log = EventLog(folder, budget, **{"reserve": Reserve(0)} | options)
    for seq in range(frames):
        for message in [*(event_message(*event) for event in events if event[0] == seq), *frame(seq)]:
            log.write(seq * PERIOD_NS, message)
        if seq % 20 == 0:  # as in real time, lines do not run far ahead of clips
            wait_until(log._media._backlog.empty)
    log.close()
    (index := VisitIndex(folder)).refresh()
    return index.visits()[::-1]


def shown(path):
    """Each frame's time and grey."""
    with av.open(str(path)) as clip:
        return np.array(
            [(frame.time, frame.to_ndarray(format="bgr24")[:40, :60].mean()) for frame in clip.decode(video=0)]
        ).T


def test_a_clip_runs_from_three_seconds_before_to_the_end_and_is_private(tmp_path):
    [visit] = play(tmp_path / "log", 150, [(80, "appear", 1), (125, "leave", 1)])
    times, greys = shown(tmp_path / "log" / visit.clip)
    assert times == pytest.approx(np.arange(75) / 10, abs=1e-3)
    assert greys == pytest.approx(np.arange(50, 125), abs=3)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o600, 0o700}
    assert list(tmp_path.rglob("*.mp4")) == [tmp_path / "log" / visit.clip]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_a_browser_plays_a_clip_to_its_end(tmp_path):
    [visit] = play(tmp_path, 100, [(40, "appear", 1), (90, "leave", 1)])
    (tmp_path / "page.html").write_text(f'<video muted src="{visit.clip}"></video>')
    with open_chromium() as browser:
        (page := browser.new_page()).goto((tmp_path / "page.html").as_uri())
        page.eval_on_selector("video", "video => { video.playbackRate = 8; return video.play() }")
        page.wait_for_function("document.querySelector('video').ended", timeout=1000 * DEADLINE_S)
        assert page.eval_on_selector("video", "video => [video.duration, video.videoWidth]") == [8, 64]


def test_overlapping_visits_share_the_encoding_and_each_has_its_own_clip(tmp_path, monkeypatch):
    encoded, write = [], VideoWriter.write
    monkeypatch.setattr(VideoWriter, "write", lambda *given: encoded.append(given[2]) or write(*given))
    spans = {1: (40, 130), 2: (100, 121), 3: (120, 200)}
    events = [(seq, kind, id) for id, span in spans.items() for seq, kind in zip(span, ("appear", "rest"), strict=True)]
    visits = play(tmp_path, 220, events)
    assert len(encoded) == len(set(encoded)) == 190
    for visit, (start, end) in zip(visits, spans.values(), strict=True):
        times, greys = shown(tmp_path / visit.clip)
        assert start - 53 <= greys[0] <= start - 27
        assert greys == pytest.approx(end - len(greys) + 10 * times, abs=3)


def test_the_best_snapshot_is_the_largest_whole_view(tmp_path):
    boxes = {10: (5, 5, 8, 8), 20: (9, 9, 20, 30), 30: (0, 9, 25, 30), 35: (9, 9, 4, 4)}
    events = [(10, "appear", 1), (40, "leave", 1)]
    [visit] = play(
        tmp_path, 50, events, lambda seq: frame_messages(seq, {1: boxes.get(seq, (1, 1, 2, 2))}), clips=False
    )
    assert (grey_of((tmp_path / visit.snapshot).read_bytes()), visit.box, visit.clip) == (20, boxes[20], None)


def test_a_removal_and_a_visit_that_outlasts_the_recorder_have_clips(tmp_path):
    visits = play(tmp_path, 100, [(50, "removed", 1), (50, "leave", 1), (90, "appear", 2)])
    assert [len(shown(tmp_path / visit.clip)[0]) for visit in visits] == [31, 40]


def test_the_next_recorder_writes_the_clip_that_a_killed_one_had_in_hand(tmp_path):
    def frame(seq):
        if seq == 101:  # what a kill would leave
            wait_until(lambda: list(tmp_path.glob(f"first/.unfinished/*_{90 * PERIOD_NS}.open")))
            shutil.copytree(tmp_path / "first", tmp_path / "killed")
        return frame_messages(seq)

    play(tmp_path / "first", 102, [(40, "appear", 1)], frame)
    [visit] = play(tmp_path / "killed", 0, [])
    assert shown(tmp_path / "killed" / visit.clip)[1] == pytest.approx(np.arange(10, 90), abs=3)
    assert visit.snapshot and not (tmp_path / "killed/.unfinished").exists()


def test_a_visit_fetched_long_after_gets_no_clip_of_another_time(tmp_path):
    def frame(seq):
        late = [event_message(3, "appear", 1), event_message(9, "leave", 1)] if seq == 60 else []
        return [*late, *frame_messages(seq)]

    [visit] = play(tmp_path, 70, [], frame)
    assert (visit.clip, visit.snapshot) == (None, None)


def test_a_clip_survives_stuck_stamps_a_change_of_size_and_a_broken_preview(tmp_path):
    def frame(seq):
        path, preview = frame_messages(seq, image=np.full((47 if seq < 50 else 90, 63, 3), seq, np.uint8), stamp_ns=7)
        return [path, [preview[0], preview[1].replace(b"\xff\xd8\xff", b"bad")] if seq == 45 else preview]

    [visit] = play(tmp_path, 90, [(40, "appear", 1), (80, "leave", 1)], frame)
    times, greys = shown(tmp_path / visit.clip)
    assert len(times) == 69 and greys == pytest.approx(10 + 10 * times, abs=3)


def test_clips_stay_within_the_budget_and_the_oldest_go(tmp_path):
    noise, budget = np.random.default_rng(0).integers(0, 256, (16, 48, 64, 3), np.uint8), 1_000_000
    events = [(seq + late, kind, seq) for seq in range(0, 700, 50) for late, kind in ((0, "appear"), (120, "leave"))]
    visits = play(tmp_path, 850, events, lambda seq: frame_messages(seq, image=noise[seq % 16]), budget)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) <= budget
    assert 3 < len(visits) < 14 and visits[-1].id == 650
    assert all(len(shown(tmp_path / visit.clip)[0]) > 30 for visit in visits)


def test_at_the_reserve_events_go_on_without_clips(tmp_path, caplog):
    [visit] = play(tmp_path, 60, [(40, "appear", 1), (50, "leave", 1)], reserve=Reserve(10**18))
    assert visit.end and visit.snapshot and not list(tmp_path.rglob("*.mp4"))
    assert "no clips until there is room" in caplog.text


def test_a_stuck_and_then_failing_encoder_delays_no_event(tmp_path, monkeypatch, caplog):
    def stuck(_):
        free.wait(DEADLINE_S)
        raise OSError("no encoder")

    free, log = threading.Event(), EventLog(tmp_path, BUDGET, Reserve(0))
    monkeypatch.setattr(reel, "VideoWriter", stuck)
    for seq, kind in enumerate(["appear", "zone_enter", "leave"]):
        for message in [event_message(seq, kind, 1), *frame_messages(seq, {1: (1, 1, 5, 5)})]:
            log.write(seq, message)
    assert len(logged(tmp_path)) == 3
    free.set()
    log.close()
    assert "no encoder" in caplog.text and not list(tmp_path.rglob("*.mp4"))

import random
import threading

import msgpack
import numpy as np
import pytest
from mcap.reader import make_reader

from salnode.recording import recorder, writer
from salnode.recording.reader import read_messages
from salnode.recording.recorder import Recorder
from salnode.recording.writer import RecordingWriter
from salnode.sources import open_file
from tests.support.media import all_frames, disc_centre, disc_picture
from tests.support.peers import frame_message


def record(path, messages, **options):
    recording = RecordingWriter(path, **options)
    for number, message in enumerate(messages):
        recording.write(number, message)
        recording.tick()
    recording.close()
    return path


@pytest.fixture
def frames(monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_EVERY_S", 0)
    noise = np.random.default_rng(0).integers(0, 256, (20, 24, 32, 3), np.uint8)
    return [frame_message(image, seq=seq, stamp_ns=seq - 5, meta={"lens": "é"}) for seq, image in enumerate(noise)]


def test_frames_come_back_byte_for_byte(tmp_path, frames):
    path = record(tmp_path / "a.mcap", frames)
    assert [list(map(bytes, parts)) for _, parts, _ in read_messages(path, [b""])] == frames


def test_plain_mcap_and_msgpack_read_it(tmp_path, frames):
    with record(tmp_path / "a.mcap", frames).open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert [entry.metadata for entry in reader.iter_metadata()] == [{"format_version": "1"}]
        _, channel, message = list(reader.iter_messages())[7]
    assert (channel.topic, channel.message_encoding) == ("frame/front/", "msgpack")
    assert msgpack.unpackb(message.data) == {"header": msgpack.unpackb(frames[7][1]), "pixels": frames[7][2]}


def test_a_file_cut_anywhere_gives_every_whole_frame_before_the_cut(tmp_path, frames):
    whole, cut = record(tmp_path / "a.mcap", frames).read_bytes(), tmp_path / "cut.mcap"
    for length in random.Random(0).sample(range(24, len(whole)), 200):
        cut.write_bytes(whole[:length])
        read = [list(map(bytes, parts)) for _, parts, _ in read_messages(cut, [b""], pytest.fail)]
        assert read == frames[: len(read)]
        assert len(read) >= sum(frame[2][500:520] in whole[: max(0, length - 2000)] for frame in frames)


def test_damage_is_reported_and_costs_only_its_chunk(tmp_path, frames):
    path = record(tmp_path / "a.mcap", frames)
    path.write_bytes(path.read_bytes().replace(frames[5][2][500:520], bytes(20)))
    kept, [problem] = all_frames(open_file(path))
    assert [frame.seq for frame in kept] == [seq for seq in range(20) if seq != 5]
    assert "damaged" in problem


def test_a_later_format_and_an_unknown_camera_are_refused(tmp_path, frames, monkeypatch):
    with pytest.raises(ValueError, match="no camera 'back', only 'front'"):
        all_frames(open_file(record(tmp_path / "a.mcap", frames), topics=["back"]))
    monkeypatch.setattr(writer, "FORMAT_VERSION", 2)
    with pytest.raises(ValueError, match="newer salnode"):
        all_frames(open_file(record(tmp_path / "b.mcap", frames)))


def test_raw_frames_can_be_kept_as_jpeg(tmp_path):
    path = record(tmp_path / "a.mcap", [frame_message(disc_picture(), stamp_ns=7)], jpeg_quality=90)
    [frame], _ = all_frames(open_file(path))
    assert (frame.picture.header.encoding, frame.stamp_ns, disc_centre(frame.image())) == ("jpeg", 7, (50, 40))


def test_all_that_is_not_written_is_counted_and_reported(tmp_path, frames, monkeypatch, caplog):
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 5 * len(frames[0][2]))
    disk_ready = threading.Event()

    class SlowDisk(RecordingWriter):
        def write(self, *message):
            disk_ready.wait()
            super().write(*message)

    with Recorder({SlowDisk(path := tmp_path / "a.mcap"): [b""]}) as running:
        for message in [[b"frame/front/"], [b"focus/front/", b"junk"], *frames[:10], *frames[13:]]:
            running.take(message)
        disk_ready.set()
    kept = len(list(read_messages(path, [b""])))
    assert kept == running.written["frame"] <= 6
    assert running.lost == {"writing too slow": 17 - kept, "frames that never arrived": 3, "malformed": 2}
    assert f"writing too slow {17 - kept}" in caplog.text

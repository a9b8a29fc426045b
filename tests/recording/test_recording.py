import random
import threading
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from mcap.reader import make_reader

from salnode.recording import recorder, writer
from salnode.recording.disk import DiskFullError, Reserve
from salnode.recording.folder import RecordingFolder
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


@pytest.mark.parametrize("closed", [True, False])
def test_one_flipped_byte_anywhere_loses_at_most_one_chunk_and_says_so(tmp_path, frames, closed):
    whole, chance = record(path := tmp_path / "a.mcap", frames[:5]).read_bytes(), random.Random(0)
    with path.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    whole = whole if closed else whole[: chunks[-1].chunk_start_offset + chunks[-1].chunk_length]
    first, third = chunks[0].chunk_start_offset, chunks[2].chunk_start_offset
    for at in [
        *range(first - 40, first + 200),
        *range(third - 60, third + 80),
        *chance.sample(range(third), 0),
    ]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ chance.choice([1, 2, 4, 128, 255])]) + whole[at + 1 :])
        problems = []
        read = [list(map(bytes, parts)) for _, parts, _ in read_messages(path, [b""], problems.append)]
        assert read == [frame for frame in frames if frame in read], at
        assert len(read) == 5 or (len(read) == 4 and problems), at


def test_memory_does_not_grow_with_the_number_of_chunks(tmp_path, frames):
    recording = RecordingWriter(path := tmp_path / "a.mcap")
    tracemalloc.start()
    for number in range(1000):
        recording.write(number, frames[0])
        recording.tick()
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    recording.close()
    assert grown < 100_000
    with path.open("rb") as file:
        assert len(make_reader(file).get_summary().chunk_indexes) == 1000


@pytest.mark.parametrize("keep_bytes", [None, 30_000])
def test_a_folder_rotates_and_deletes_only_its_own_and_only_under_a_budget(tmp_path, frames, keep_bytes):
    (tmp_path / "0-mine.mcap").write_bytes(b"mine")
    folder = RecordingFolder(tmp_path, 3000, keep_bytes, None, Reserve(0))
    for frame in frames:
        folder.write(0, frame)
        folder.tick()
    folder.close()
    mine, *files = sorted(tmp_path.glob("*.mcap"))
    seqs = [frame.seq for file in files for frame in all_frames(open_file(file))[0]]
    assert seqs == list(range(20))[-len(seqs) :]
    assert len(files) > 3 and mine.read_bytes() == b"mine"
    assert sum(file.stat().st_size for file in files) <= keep_bytes if keep_bytes else len(seqs) == 20


def test_a_folder_pauses_at_the_reserve_and_leaves_no_empty_file(tmp_path, frames, monkeypatch):
    monkeypatch.setattr("salnode.recording.folder.RETRY_S", 0)
    disk = SimpleNamespace(total=10**12, free=10**10)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    folder = RecordingFolder(tmp_path, 10**9, None, None, Reserve())
    for seq, disk.free in enumerate([10**10, 10**8, 10**8, 10**10, 10**8, 10**10]):
        folder.tick()
        with pytest.raises(DiskFullError) if disk.free < 10**9 else nullcontext():
            folder.write(0, frames[seq]) if seq < 5 else None
    folder.close()
    files = sorted(tmp_path.glob("*.mcap"))
    assert [[frame.seq for frame in all_frames(open_file(file))[0]] for file in files] == [[0], [3]]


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

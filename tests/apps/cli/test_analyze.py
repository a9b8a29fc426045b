import math
import os
import signal
import sys
from types import SimpleNamespace

import cv2
import msgspec
import psutil
import pytest

import salnode
from salnode.apps.batch.options import KINDS
from salnode.sources import open_file
from tests.support.media import all_frames, disc_picture, disc_x, is_alive, read_lines, write_picture, write_video
from tests.support.processes import (
    START_DEADLINE_S,
    Process,
    free_endpoint,
    run_salnode,
    wait_until,
    worker_processes_of,
)

LONG = 150


def analyze(folder, *arguments, status=0):
    done = run_salnode("analyze", *arguments, cwd=folder)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """One run over a bit of everything, writing every kind of file."""
    folder = tmp_path_factory.mktemp("mixed")
    write_picture(folder / "in/a/same.png", disc_picture(40))
    write_picture(folder / "in/b/same.png", disc_picture(110))
    write_picture(folder / "in/b/写真 Ü.JPG")
    write_picture(folder / "in/b" / os.fsdecode(b"caf\xe9.png"))
    write_video(folder / "in/clip.avi")
    for junk in ("bad.jpg", "bad.mp4", "notes.txt"):
        (folder / "in" / junk).write_text("junk")
    flags = [*(f"--{kind}" for kind in KINDS), "--include", "regions", "--include", "contours"]
    log = analyze(folder, "in", "rtsp://admin:hunter2@127.0.0.1/a", "--out", "out", *flags, status=1)
    return SimpleNamespace(out=folder / "out", log=log, lines=read_lines(folder / "out/results.jsonl"))


def test_every_frame_has_a_line_in_order(mixed):
    stills = ["in/a/same.png", "in/b/caf\\xe9.png", "in/b/same.png", "in/b/写真 Ü.JPG"]
    assert [line["source"] for line in mixed.lines] == stills + ["in/clip.avi"] * 12
    for seq, line in enumerate(mixed.lines[4:]):
        assert (line["v"], line["seq"], line["stamp_ns"]) == (1, seq, seq * 40_000_000)
        assert (line["width"], line["height"]) == (160, 120)
        assert math.dist((line["path"][0]["x"], line["path"][0]["y"]), (disc_x(seq), 40)) < 15


def test_a_still_gets_the_librarys_result(mixed):
    result = salnode.analyze(disc_picture(110))
    line = mixed.lines[2]
    assert [line["path"], line["regions"]] == msgspec.json.decode(msgspec.json.encode([result.path, result.regions]))
    assert list(map(len, line["contours"])) == list(map(len, result.contours))


def test_what_cannot_be_read_is_named(mixed):
    for words in ("in/bad.jpg: damaged", "in/bad.mp4: damaged", "rtsp://127.0.0.1/a: a stream", "passed over: 1"):
        assert words in mixed.log
    assert "hunter2" not in mixed.log


def test_the_hierarchy_sheet_follows_the_runs_settings(mixed):
    sheet = cv2.imread(str(mixed.out / mixed.lines[2]["files"]["hierarchy"][0]))
    assert (sheet == salnode.Hierarchy(disc_picture(110), salnode.Settings()).sheet()).all()


def test_each_frame_has_files_of_its_own(mixed):
    for line, x in zip([mixed.lines[0], mixed.lines[2], mixed.lines[-1]], (40, 110, disc_x(11)), strict=True):
        mask, importance, overlay, crop = (
            cv2.imread(str(mixed.out / line["files"][kind][0]), cv2.IMREAD_UNCHANGED)
            for kind in ("masks", "importance", "overlays", "crops")
        )
        assert (mask[40, x], mask[110, 80]) == (255, 0)
        assert importance[40, x] > 128 > importance[110, 80]
        assert overlay.shape == (120, 160, 3) and overlay[110, 80].max() < 110
        assert crop.shape == (96, 96, 3) and crop[48, 48, 2] > 200
    assert mixed.lines[0]["files"]["masks"] == ["masks/a/same.png.png"]
    assert mixed.lines[-1]["files"]["masks"] == ["masks/clip.avi/000011.png"]
    video = open_file(mixed.out / "overlay-video/clip.avi.mp4")
    assert (len(all_frames(video)[0]), video.fps) == (12, 25)


def test_a_large_jpeg_has_the_same_full_size_result_whatever_is_written(tmp_path):
    write_picture(tmp_path / "a.jpg", cv2.resize(disc_picture(), (2003, 1501)))
    analyze(tmp_path, "a.jpg", "--out", "plain")
    analyze(tmp_path, "a.jpg", "--out", "drawn", "--overlays", "--masks", "--crops")
    [plain], [drawn] = (read_lines(tmp_path / out / "results.jsonl") for out in ("plain", "drawn"))
    assert plain == drawn | {"files": {}}
    assert (plain["width"], plain["height"]) == (2003, 1501)
    assert math.dist((plain["path"][0]["x"], plain["path"][0]["y"]), (632, 506)) < 40
    for kind in "overlays", "masks":
        assert cv2.imread(str(tmp_path / "drawn" / drawn["files"][kind][0])).shape == (1501, 2003, 3)


def test_a_photo_above_the_pipelines_limit_keeps_its_coordinates(tmp_path):
    write_picture(tmp_path / "a.jpg", cv2.resize(disc_picture(), (8000, 6000), interpolation=cv2.INTER_NEAREST))
    analyze(tmp_path, "a.jpg", "--out", "out", "--crops")
    [line] = read_lines(tmp_path / "out/results.jsonl")
    assert (line["width"], line["height"]) == (8000, 6000)
    assert math.dist((line["path"][0]["x"], line["path"][0]["y"]), (2525, 2025)) < 400
    assert cv2.imread(str(tmp_path / "out" / line["files"]["crops"][0]))[48, 48, 2] > 200


def test_files_that_are_passed_over_can_be_listed_and_pictures_load_no_ffmpeg(tmp_path):
    write_picture(tmp_path / "in/a.png")
    (tmp_path / "in/notes.txt").write_text("junk")
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run_salnode("-v", "analyze", "in", "--out", "out", cwd=tmp_path, env=environment)
    assert done.returncode == 0 and "passed over: in/notes.txt" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert {"av", "numba"} & imported == {"numba"}


def test_earlier_output_is_kept_added_to_or_replaced_as_asked(tmp_path):
    write_picture(tmp_path / "a.png")
    command, results = (".", "--out", "out", "--masks"), tmp_path / "out/results.jsonl"
    analyze(tmp_path, *command)
    first, mask_time = results.read_bytes(), (tmp_path / "out/masks/a.png.png").stat().st_mtime_ns

    write_picture(tmp_path / "b.png")
    assert "--overwrite" in analyze(tmp_path, *command, status=1)
    assert results.read_bytes() == first

    analyze(tmp_path, *command, "--resume")
    assert [line["source"] for line in read_lines(results)] == ["a.png", "b.png"]  # and none of its own masks
    assert (tmp_path / "out/masks/a.png.png").stat().st_mtime_ns == mask_time

    both = results.read_bytes()
    (tmp_path / ".junk.mp4").write_text("junk")
    assert "absent.npz" in analyze(tmp_path, *command, "--overwrite", "--set", "models.context=absent.npz", status=1)
    assert "results are kept" in analyze(tmp_path, ".junk.mp4", "--out", "out", "--overwrite", status=1)
    assert results.read_bytes() == both and (tmp_path / "out/masks/a.png.png").exists()

    analyze(tmp_path, ".", "--out", "out", "--overwrite", "--sequence", "--fps", 10)
    assert [(line["source"], line["stamp_ns"]) for line in read_lines(results)] == [("a.png", 0), ("b.png", 10**8)]
    assert not (tmp_path / "out/masks").exists()


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A picture and three videos, and what an undisturbed run makes of them."""
    folder = tmp_path_factory.mktemp("archive")
    write_picture(folder / "in/0.png")
    for n in (1, 2, 3):
        write_video(folder / f"in/{n}.avi", LONG + n)
    analyze(folder, "in", "--out", "whole", "--masks")
    return folder


def wait_for_file(path, run):
    wait_until(lambda: path.exists() or not run.running, path, START_DEADLINE_S)
    assert run.running, run.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_without_redoing_finished_files(archive, tmp_path, start, number):
    command = ("in", "--out", tmp_path, "--masks", "--workers", 1)
    run = start("analyze", *command, cwd=archive)
    wait_for_file(tmp_path / "masks/2.avi/000000.png", run)
    workers = psutil.Process(run.pid).children()
    assert run.stop(number) != 0
    assert "Traceback" not in run.stderr
    assert ("the same command resumes" in run.stderr) == (number == signal.SIGINT)
    wait_until(lambda: not any(map(is_alive, workers)), "the workers to end")

    finished = [tmp_path / "masks/0.png.png", tmp_path / "masks/1.avi/000000.png"]
    times = [path.stat().st_mtime_ns for path in finished]
    assert "resuming" in analyze(archive, *command)
    assert [path.stat().st_mtime_ns for path in finished] == times
    assert (tmp_path / "results.jsonl").read_bytes() == (archive / "whole/results.jsonl").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR1])
def test_a_workers_death_is_told_as_it_was(archive, tmp_path, start, number):
    run = start("analyze", "in", "--out", tmp_path, "--masks", "--workers", 2, cwd=archive)
    wait_for_file(tmp_path / "masks/1.avi/000000.png", run)
    worker_processes_of(run)[-1].send_signal(number)
    assert run.wait() == 1
    assert f"a worker ended by signal {number:d} " in run.stderr and "Traceback" not in run.stderr


def test_dask_gives_a_local_runs_results_though_a_worker_is_killed(archive, tmp_path, start, closing):
    pytest.importorskip("distributed")

    def dask(role, *arguments):
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return closing(Process(role, *arguments, *loopback, program=[sys.executable, "-m", "dask"], cwd=tmp_path))

    address, out = free_endpoint(), tmp_path / "out"
    dask("scheduler", "--port", address.rpartition(":")[2])
    workers = [dask("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(2)]
    for worker in workers:
        worker.wait_for_log("Registered to")
    run = start("analyze", "in", "--out", out, "--masks", "--scheduler", address, cwd=archive)

    def writing(worker):
        return any(file.path.endswith(".draft") for file in psutil.Process(worker.pid).open_files())

    wait_for_file(out / "masks/2.avi/000005.png", run)
    wait_until(lambda: next(filter(writing, workers), None), "a worker to be midway").kill()
    assert run.wait(START_DEADLINE_S) == 0, run.stderr
    assert (out / "results.jsonl").read_bytes() == (archive / "whole/results.jsonl").read_bytes()
    for mask in (archive / "whole").glob("masks/**/*.png"):
        assert (out / mask.relative_to(archive / "whole")).read_bytes() == mask.read_bytes()


def test_ctrl_c_while_workers_start_prints_no_traceback(archive, tmp_path, start):
    run = start("analyze", "in", "--out", tmp_path, cwd=archive)
    wait_until(lambda: len(psutil.Process(run.pid).children()) > 1, "a worker")
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == 130
    assert "Traceback" not in run.stderr

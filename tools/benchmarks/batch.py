"""Time `salnode analyze` on a video against a bare loop of decoding and `Pipeline.process`, and weigh its memory.

    python -m tools.benchmarks.batch VIDEO [--preset NAME] [--cores N] [--rounds N]

The command runs on the video, and on the video joined to itself ten times (by ffmpeg, without encoding it again).
The difference between the two is the cost of a frame without the start-up. The bare loop runs on the long video.
Both are held to the same cores: by default one, so that the command's threads cannot hide its overhead.
Neither traces contours, which the command writes only on request.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil

from salnode import Pipeline, Settings
from salnode.vision.warmup import warm_up
from tools.usage import resident_mb

TIMES = 10


class Run(NamedTuple):
    frames: int
    seconds: float
    peak_mb: float = 0


def bare_loop(video: Path, preset: str) -> Run:
    pipeline, frames = Pipeline(Settings.preset(preset)), 0
    began = time.perf_counter()
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG)
    while (image := capture.read()[1]) is not None:
        pipeline.process(image, round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6), contours=False)
        frames += 1
    return Run(frames, time.perf_counter() - began)


def command(video: Path, preset: str, out: Path) -> Run:
    """The whole command. Its memory is that of all its processes together."""
    began, peak = time.perf_counter(), 0.0
    run = psutil.Popen(
        [sys.executable, "-m", "salnode", "analyze", video, "--out", out, "--overwrite", "--preset", preset]
    )
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, resident_mb(run))
        with suppress(psutil.TimeoutExpired):
            run.wait(0.25)
    seconds = time.perf_counter() - began
    with (out / "results.jsonl").open("rb") as lines:
        return Run(sum(1 for _ in lines), seconds, peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: asked.cores])
    warm_up()

    with tempfile.TemporaryDirectory() as scratch:
        long, out = Path(scratch, f"long{asked.video.suffix}"), Path(scratch, "out")
        repeat = ["-stream_loop", str(TIMES - 1), "-i", asked.video, "-an", "-c", "copy", long]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *repeat], check=True)
        rounds = [
            (bare_loop(long, asked.preset), command(asked.video, asked.preset, out), command(long, asked.preset, out))
            for _ in range(asked.rounds)
        ]
    bare, short, whole = (Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True))
    if whole.frames != bare.frames:
        sys.exit(f"analyze wrote {whole.frames} lines for {bare.frames} frames")

    bare_ms, whole_ms = (1000 * run.seconds / run.frames for run in (bare, whole))
    frame_ms = 1000 * (whole.seconds - short.seconds) / (whole.frames - short.frames)
    print(f"{asked.video.name}, preset {asked.preset}, cores: {asked.cores}, medians of {asked.rounds}\n")
    print("| | ms a frame | against the bare loop |\n|---|---|---|")
    for name, ms in (
        ("decoding and `process`", bare_ms),
        ("`analyze`, each further frame", frame_ms),
        (f"`analyze`, {whole.frames:g} frames with start-up", whole_ms),
    ):
        print(f"| {name} | {ms:.2f} | {ms / bare_ms:.2f} |")
    print(f"\nStart-up: {short.seconds - short.frames * frame_ms / 1000:.1f} s")
    print(
        f"Peak memory: {short.peak_mb:.0f} MB for {short.frames:g} frames, {whole.peak_mb:.0f} MB for {whole.frames:g}"
    )


if __name__ == "__main__":
    main()

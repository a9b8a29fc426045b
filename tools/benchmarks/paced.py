"""Time the pipeline as a camera feeds it: on one core, with a pause of 1/30 s before each frame.

A frame's time is that of `Pipeline.process` and of reading the path. The rows, the releases and the peer take turns,
so that a slow spell falls on all alike. VIDEO is a video or a folder of frames; without it, footage is generated.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np

from salnode.arrays import Array
from tools.benchmarks import clips
from tools.benchmarks.common import PERIOD_S, VGA, footage, resized, table

ROOT = Path(__file__).parents[2]
CLIP_FRAMES, SETTLING_FRAMES, QUICK_FRAMES = 120, 150, 88
TURN = 22
"""Timed frames in a turn. One more goes first, untimed, since other processes have just had the caches."""


class Row(NamedTuple):
    title: str
    job: str
    clip: str = "moving"
    size: tuple[int, int] = VGA
    only_avx2: bool = False


ROWS = {
    "peer": Row("peer, 180x120", "peer", size=(180, 120)),
    "default": Row("`default`", "default"),
    "avx2": Row("`default`, only AVX2", "default", only_avx2=True),
    "published": Row("`published`", "published"),
    "faces": Row("`faces`, 1280x720", "faces", size=(1280, 720)),
    "people": Row("`monitor`, people in view", "monitor", "fixed"),
    "quiet": Row("`monitor`, a quiet scene", "monitor", "quiet"),
    "still": Row("one still, `analyze`", "still"),
}
STARTS = "starts"


def avx2_only() -> dict[str, str]:
    """The variables that keep numba, numpy and OpenCV from anything newer."""
    in_numpy = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    in_opencv = [name.strip("*") for name in cv2.getCPUFeaturesLine().split() if not name.endswith("?")]
    return {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "NPY_DISABLE_CPU_FEATURES": " ".join(name for name in in_numpy if name.startswith(("AVX512", "X86_V4"))),
        "OPENCV_CPU_DISABLE": ",".join(name for name in in_opencv if name.startswith("AVX512")),
        "OPENCV_IPP": "avx2",
    }


def tree_of(release: str, store: Path = ROOT / "build" / "releases") -> Path:
    """A folder that holds the package: `release` itself, or that commit's, which is kept with its compiled kernels."""
    if (Path(release) / "salnode").is_dir():
        return Path(release).resolve()
    git = ["git", "-C", str(ROOT)]
    found = subprocess.run([*git, "rev-parse", "-q", "--verify", f"{release}^{{commit}}"], stdout=subprocess.PIPE)
    if found.returncode:
        raise click.ClickException(f"{release} is neither a commit nor a checkout")
    tree = store / found.stdout.decode().strip()
    if not tree.exists():
        store.mkdir(parents=True, exist_ok=True)
        unpacked, archive = (
            tempfile.mkdtemp(dir=store),
            subprocess.check_output([*git, "archive", tree.name, "salnode"]),
        )
        subprocess.run(["tar", "-xC", unpacked], input=archive, check=True)
        Path(unpacked).rename(tree)
    return tree


def frames_of(clip: str, videos: dict[str, Path | None], length: int) -> list[Array]:
    if clip == "quiet":
        source = clips.quiet(resized(frames_of("fixed", videos, 1), VGA)[0])
    else:
        source = footage(video) if (video := videos[clip]) else clips.generated(pan=3 if clip == "moving" else 0)
    if not (frames := list(islice(source, length))):
        raise click.ClickException(f"{videos[clip]}: no frame could be read")
    return frames


def race(entries: list[tuple[Row, Path]], videos: dict[str, Path | None], frames: int, clock: str) -> list[list[float]]:
    """Each entry's milliseconds. Its path is where its process finds salnode, or the peer."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

        @cache
        def worker(path: Path, only_avx2: bool) -> subprocess.Popen[str]:
            variables = os.environ | {"PYTHONPATH": str(path)} | (avx2_only() if only_avx2 else {})
            command = [sys.executable, str(Path(__file__).with_name("paced_worker.py"))]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            return stack.enter_context(subprocess.Popen(command, env=variables, text=True, **pipes))

        @cache
        def stored(clip: str, size: tuple[int, int]) -> str:
            path = f"{folder}/{clip}{size[0]}.npy"
            np.save(path, resized(frames_of(clip, videos, min(CLIP_FRAMES, frames)), size))
            return path

        def play(row: Row, path: Path, pause_s: float, count: int) -> list[float]:
            process = worker(path, row.only_avx2)
            request = row.job, stored(row.clip, row.size), PERIOD_S, clock, pause_s, count
            print(json.dumps(request), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise click.ClickException(f"{row.title} failed in {path}")
            return json.loads(answer)

        for row, path in entries:
            play(row, path, 0, 1 if row.job in ("peer", "still") else SETTLING_FRAMES)
        times: list[list[float]] = [[] for _ in entries]
        for done in range(0, frames, TURN):
            for entry, spent in zip(entries, times, strict=True):
                spent += play(*entry, PERIOD_S, 1 + min(TURN, frames - done))[1:]
        return times


def frame_table(
    rows: list[Row], trees: list[Path], peer: Path | None, videos: dict[str, Path | None], frames: int, clock: str
) -> None:
    entries = [(row, path) for row in rows for path in ([peer] if row.job == "peer" else trees)]
    figures = defaultdict(list)
    for (row, _), spent in zip(entries, race(entries, videos, frames, clock), strict=True):
        figures[row] += [float(np.mean(spent)), float(np.percentile(spent, 99))]
    header = ["640x480, 30 frames a second", "mean ms", "p99 ms"]
    header += ["earlier mean", "earlier p99", "share of the earlier mean"] * (len(trees) - 1)
    lines = []
    for row, (mean, p99, *earlier) in figures.items():
        line = [row.title, mean, p99, *earlier, *(mean / other for other in earlier[:1])]
        line += [""] * (len(header) - len(line))
        lines.append([*line, figures[ROWS["peer"]][0] / mean] if ROWS["peer"] in rows else line)
    table([*header, "times faster than the peer"] if ROWS["peer"] in rows else header, lines)


def start_seconds(tree: Path, folder: str) -> float:
    """Until a node says that it is ready, with its compiled kernels in `folder`."""
    command = [
        sys.executable,
        "-m",
        "salnode",
        "run",
        "--input",
        f"ipc://{folder}/in",
        "--output",
        f"ipc://{folder}/out",
    ]
    variables, started = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(tree)}, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables, cwd=tree) as node:
        ready, spent = any(b"ready" in line for line in node.stdout), time.perf_counter() - started
        node.terminate()
    if not ready:
        raise click.ClickException(f"the node of {tree} did not start")
    return spent


def start_table(trees: list[Path]) -> None:
    with ExitStack() as stack:
        folders = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in trees]
        first, *later = [list(map(start_seconds, trees, folders, strict=True)) for _ in range(6)]
    rows = [("first, compiling", *first), ("later", *np.median(later, axis=0))]
    table(("start", "seconds", "earlier")[: 1 + len(trees)], rows)


EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("video", required=False, type=EXISTING)
@click.option("--fixed", type=EXISTING, help="People before a fixed camera, for `monitor`; else generated.")
@click.option("--against", metavar="COMMIT", help="Run this commit, or another checkout, beside this one.")
@click.option("--peer", type=EXISTING, help="A folder in which opencv-contrib-python-headless is installed.")
@click.option("--row", "names", multiple=True, type=click.Choice([*ROWS, STARTS]), help="Only this row; repeatable.")
@click.option("--frames", type=click.IntRange(1), help="Timed frames for each row.  [default: 660]")
@click.option("--quick", is_flag=True, help=f"{QUICK_FRAMES} frames a row and no starts: a minute, once compiled.")
@click.option("--cpu-time", is_flag=True, help="Leave out the time for which other programs had the core.")
def benchmark(
    video: Path | None,
    fixed: Path | None,
    against: str | None,
    peer: Path | None,
    names: tuple[str, ...],
    frames: int | None,
    quick: bool,
    cpu_time: bool,
) -> None:
    cv2.setNumThreads(1)
    possible = {"peer": bool(peer), "avx2": "AVX2" in cv2.getCPUFeaturesLine().replace("*", "").split()}
    if refused := [name for name in names if not possible.get(name, True)]:
        raise click.ClickException(f"cannot run {refused[0]}: peer needs --peer, and avx2 a processor that has it")
    names = names or tuple(name for name in (*ROWS, STARTS) if (possible | {STARTS: not quick}).get(name, True))
    trees = [ROOT, tree_of(against)] if against else [ROOT]
    if rows := [row for name, row in ROWS.items() if name in names]:
        clock, frames = "process_time" if cpu_time else "perf_counter", frames or (QUICK_FRAMES if quick else 660)
        frame_table(rows, trees, peer, {"moving": video, "fixed": fixed}, frames, clock)
    if STARTS in names:
        start_table(trees)


if __name__ == "__main__":
    benchmark()

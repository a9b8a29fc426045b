"""The benchmarks reach into the package, so they can break unseen. No time is judged here."""

import subprocess
import sys
from pathlib import Path

from tests.support.media import write_video
from tests.support.processes import START_DEADLINE_S


def rows_of(tool, *arguments):
    command = [sys.executable, "-m", f"tools.benchmarks.{tool}", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, encoding="utf-8", timeout=START_DEADLINE_S
    )
    assert done.returncode == 0, done.stderr
    return [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]


def test_every_stage_is_reached_by_some_preset(tmp_path):
    _, _, *stages = rows_of("pipeline", write_video(tmp_path / "a.avi"), "--table", "stages")
    assert len(stages) > 10 and all(any(times) for _, *times in stages)


def test_a_frame_passes_every_interface(tmp_path):
    rows = rows_of("interfaces", write_video(tmp_path / "a.avi"), "--size", "320x240", "--preset", "default")
    assert [row[0] for row in rows[::4]] == ["python", "wire", "viewer", "analyze"]
    assert [row[1].count("/") for row in rows if row[0].startswith("320x240")] == [2] * 8

"""The benchmarks reach into the package, so they can break unseen. No time is judged here."""

import subprocess
import sys
from pathlib import Path

import click
import pytest

from salnode import warm_up
from tests.support.media import write_video
from tests.support.processes import START_DEADLINE_S
from tools.benchmarks.paced import ROOT, ROWS, tree_of


def rows_of(tool, *arguments):
    warm_up()  # compiling has no deadline
    command = [sys.executable, "-m", f"tools.benchmarks.{tool}", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, encoding="utf-8", timeout=START_DEADLINE_S
    )
    assert done.returncode == 0, done.stderr
    return [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]


def test_every_stage_is_reached_by_some_preset(tmp_path):
    _, _, *stages = rows_of("pipeline", write_video(tmp_path / "a.avi"), "--table", "stages")
    assert len(stages) > 10 and all(any(times) for _, *times in stages)


def test_the_main_table_runs_each_row_on_generated_footage():
    names = [name for name in ROWS if name not in ("peer", "avx2")]  # one needs another OpenCV, and one compiles again
    _, _, *rows = rows_of("paced", "--frames", 3, *(f"--row={name}" for name in names))
    assert [row[0] for row in rows] == [ROWS[name].title for name in names]
    assert all(0 < float(mean) <= float(p99) for _, mean, p99 in rows)


def test_the_earlier_columns_are_of_the_other_release(tmp_path):
    (tmp_path / "salnode").mkdir()
    slow = "import time, types\ndef analyze(frame):\n    time.sleep(0.25)\n    return types.SimpleNamespace(path=[])"
    (tmp_path / "salnode" / "__init__.py").write_text(slow)
    _, _, row = rows_of("paced", write_video(tmp_path / "a.avi"), "--frames=2", "--row=still", "--against", tmp_path)
    mean, _, earlier_mean, _, share = map(float, row[1:])
    assert earlier_mean >= 250
    assert share == pytest.approx(mean / earlier_mean, abs=0.01)


def test_a_commit_is_unpacked_once(tmp_path):
    tree = tree_of("HEAD", tmp_path)
    committed = subprocess.check_output(["git", "show", "HEAD:salnode/result.py"], cwd=ROOT)
    assert (tree / "salnode" / "result.py").read_bytes() == committed
    assert [tree_of("HEAD", tmp_path)] == list(tmp_path.iterdir()) == [tree]
    with pytest.raises(click.ClickException, match="neither a commit nor a checkout"):
        tree_of("no-such-commit", tmp_path)


def test_a_frame_passes_every_interface(tmp_path):
    rows = rows_of("interfaces", write_video(tmp_path / "a.avi"), "--size", "320x240", "--preset", "default")
    assert [row[0] for row in rows[::4]] == ["python", "wire", "viewer", "analyze"]
    assert [row[1].count("/") for row in rows if row[0].startswith("320x240")] == [2] * 8

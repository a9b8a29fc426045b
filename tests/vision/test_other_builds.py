"""The kernels compiled in two other ways, each in a process of its own: with bounds checked, and for any processor."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TWINS = ["kernels", "nn", "segmentation", "contours", "cues/test_pixel_kernels.py", "test_shrink.py"]

EDGE_OF_AN_ARRAY = """
import numpy as np, pytest
from numba import njit
from salnode.vision.kernels.simd import LANES, broadcast, load, load_levels, store

@njit
def copy(floats, levels, at):
    store(floats, at[0], load(floats, at[1]) + broadcast(floats, at[2]) + load_levels(levels, at[3]))

floats, levels, last = np.zeros((2, 20), np.float32), np.zeros(40, np.uint8), np.array([40 - LANES] * 4)
last[2] = 39
copy(floats, levels, last)
for one in np.eye(4, dtype=int):
    for outside in (last + one, -one):
        with pytest.raises(IndexError):
            copy(floats, levels, outside)
"""


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def test_the_checked_mode_refuses_a_vector_with_one_lane_outside_its_array():
    python("-c", EDGE_OF_AN_ARRAY, NUMBA_BOUNDSCHECK="1")


def test_no_frame_size_or_setting_takes_a_kernel_out_of_bounds(tmp_path):
    variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "1"}
    assert "'faces', {}, (640, 12)" in python("-m", "tests.support.random_runs", **variables)


def test_the_kernels_agree_with_their_twins_on_the_generic_vector_path():
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_OPT": "1"}
    assert python("-c", "from salnode.vision.kernels import simd; print(simd.LANES)", **generic).strip() == "8"
    python("-m", "pytest", "-qx", "-p", "no:cacheprovider", *(f"tests/vision/{name}" for name in TWINS), **generic)

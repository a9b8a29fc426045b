import subprocess
import sys

SCRIPT = """
import cv2, numpy as np, salnode
from numba.core import event
from skimage import data
from salnode.settings import PRESETS

salnode.warm_up()
photo = cv2.resize(np.hstack([data.astronaut()[:400, :, ::-1], data.coffee()[..., ::-1]]), (640, 480))
with event.install_recorder("numba:compiler_lock") as recorder:
    for name in PRESETS:
        pipeline = salnode.Pipeline(salnode.Settings.preset(name))
        for frame in range(20):
            image = photo.copy()
            image[200:260, 5 * frame : 10 * frame] = (0, 255, 0)
            pipeline.process(image, frame * 33_000_000)
print(len(recorder.buffer))
"""


def test_no_frame_waits_for_a_kernel_after_warming_up():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == ["0"]

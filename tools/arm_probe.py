"""What `tools.arm` runs on each processor: `python -m tools.arm_probe PHOTO OUT.npz frame|networks`.

It saves the results, and prints the instructions in the convolution's inner loop.
"""

import re
import sys
from collections import Counter

import cv2
import numpy as np

import salnode
from salnode.vision.nn.convolution import run_layers
from salnode.vision.nn.format import SHIPPED
from salnode.vision.nn.products import INSTRUCTION
from salnode.vision.nn.runtime import Network


def inner_loop() -> list[str]:
    """The instructions of the loop, of one basic block, that sums the most products."""
    # Depthwise layers use smlal too. sudot is usdot with the unsigned side taken from a register's lane.
    summing = {"smlal": "sadalp", "usdot": "sudot"}.get(INSTRUCTION, INSTRUCTION)
    if run_layers.stats.cache_hits:
        run_layers.recompile()  # the cache has no assembly
    assembly = run_layers.inspect_asm(run_layers.signatures[0])
    loops = re.findall(r"^(\.LBB\w+):\n((?:\t.*\n)*?\t(?:j|b\.|cb).*\1\n)", assembly, re.M)
    bodies = [re.findall(r"^\t([a-z]\S*)", body, re.M) for _, body in loops]
    return max(bodies, key=lambda body: (sum(summing in name for name in body), -len(body)))


def main(photo: str, out: str, extent: str) -> None:
    image = cv2.imread(photo)
    if image is None:
        raise SystemExit(f"{photo}: not a picture")
    # OpenCV's decoders and filters may round differently on another processor, so the networks get seeded noise.
    noise, results = np.random.default_rng(0).integers(256, size=(160, 224, 3), dtype=np.uint8), {}
    for name in ("context", "faces"):
        network = Network(SHIPPED / f"{name}.npz")
        results[name] = network(noise)[0][..., : network.shape.outputs]
    if extent == "frame":
        results["path"] = np.array([(spot.x, spot.y) for spot in salnode.analyze(image).path])
    np.savez(out, **results)
    loop = inner_loop()
    print(
        f"inner loop of {len(loop)} instructions:", ", ".join(f"{n} {name}" for name, n in Counter(loop).most_common())
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

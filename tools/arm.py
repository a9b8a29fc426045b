"""Run the kernels' tests and one real frame on emulated 64-bit Arm, and compare the results with this machine's.

It needs Debian with qemu-user and micromamba, and no root. The first run puts Debian's arm64 C library, conda-forge's
Python and the wheels in FOLDER. Emulated compiling takes tens of minutes.
Nothing here says how fast an Arm processor is.
"""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import click
import numpy as np

ROOT = Path(__file__).parents[1]
PROCESSORS = {
    "cortex-a53": ("cortex-a53", "sadalp"),
    "neoverse-n2": ("max", "sudot"),
    "cortex-a76": ("cortex-a76", "sdot"),
}
"""By LLVM's name: QEMU's name, and the instruction that the convolution should sum with."""
WHOLE = "cortex-a76"
"""Every kernel runs on this one. The others run the convolution, which alone has code for each."""
KERNEL_TESTS = ["kernels", "nn", "segmentation", "contours", "cues/test_pixel_kernels.py", "test_shrink.py"]
WHEELS = ["msgspec", "numba", "numpy", "opencv-python-headless", "pytest", "scipy"]


def run(*command: object, **variables: str) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=ROOT, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise click.ClickException(f"{done.stdout}\n{' '.join(words)} ended with status {done.returncode}")
    return done.stdout.strip()


def install(folder: Path) -> None:
    """Unpack the packages into `folder`/root. apt keeps its lists and downloads in `folder` too."""
    for name in ("lists/partial", "archives/partial", "root"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    options = ["APT::Architecture=arm64", "APT::Architectures=arm64", f"Dir::State::status={folder / 'status'}"]
    options += [f"Dir::State={folder}", f"Dir::Cache={folder}", "Debug::NoLocking=1"]
    apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", "libstdc++6", "zlib1g")
    for package in (folder / "archives").glob("*.deb"):
        run("dpkg", "--extract", package, folder / "root")
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    conda = ["micromamba", "create", "-qy", "--channel=conda-forge", "--platform=linux-aarch64"]
    run(*conda, "--prefix", folder / "python", f"python={python}")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--only-binary=:all:"]
    pip += [f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", "_2_27", "_2_28")]
    run(*pip, "--python-version", python, "--target", folder / "wheels", *(f"{one}=={version(one)}" for one in WHEELS))


def emulated(folder: Path, processor: str, *arguments: object) -> str:
    qemu = ["qemu-aarch64", "-cpu", PROCESSORS[processor][0], "-L", folder / "root", folder / "python/bin/python3"]
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(folder / processor)}
    return run(*qemu, *arguments, PYTHONPATH=str(folder / "wheels"), **target)


def compare(ours: Path, theirs: Path) -> None:
    """The networks must agree to the bit. Later stages sum floats in another order, so a point may move a little."""
    with np.load(ours) as here, np.load(theirs) as there:
        for name in there:
            if name == "path":
                count = min(len(here[name]), len(there[name]), 3)
                click.echo(f"  path here: {here[name].round().tolist()}\n  on Arm:    {there[name].round().tolist()}")
                same = count > 0 and np.allclose(here[name][:count], there[name][:count], atol=4)
            else:
                same = np.array_equal(here[name], there[name])
            if not same:
                raise click.ClickException(f"{name} differs from this machine's")
        click.echo(f"  agree with this machine: {', '.join(there)}")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("photo", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--processor", "processors", multiple=True, type=click.Choice(list(PROCESSORS)), help="Only this one.")
def arm(folder: Path, photo: Path, processors: tuple[str, ...]) -> None:
    if not (folder / "wheels").exists():
        install(folder)
    probe = ["-m", "tools.arm_probe", photo]
    click.echo(f"this machine\n  {run(sys.executable, *probe, folder / 'here.npz', 'frame')}")
    for processor in processors or PROCESSORS:
        click.echo(processor)
        loop = emulated(folder, processor, *probe, folder / "there.npz", "frame" if processor == WHOLE else "networks")
        click.echo(f"  {loop}")
        if f" {PROCESSORS[processor][1]}" not in loop:
            raise click.ClickException(f"the convolution does not use {PROCESSORS[processor][1]}")
        compare(folder / "here.npz", folder / "there.npz")
        tests = [f"tests/vision/{name}" for name in (KERNEL_TESTS if processor == WHOLE else ["nn/test_products.py"])]
        report = emulated(folder, processor, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", *tests)
        click.echo(f"  {report.splitlines()[-1]}")


if __name__ == "__main__":
    arm()

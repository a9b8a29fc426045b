"""Label pictures, videos, bags and recordings, or folders of them, for `tools.fit context --scenes`.

DETR's boxes prompt SAM 2's masks; the first run downloads both. Run it again to go on where it stopped, or to add more.
Needs the `label` extra.
"""

import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path

import click

from salnode.apps.batch.plan import Job, make_plan
from salnode.arrays import Bytes
from salnode.sources import open_file
from salnode.sources.base import OnError, quieten_opencv
from salnode.sources.files import printable
from salnode.vision.image import as_bgr
from salnode.vision.shrink import shrink
from tools.labelling.folder import SceneFolder
from tools.labelling.instances import Teacher, number_instances

LONGEST_SIDE = 640
SHORTEST_SIDE = 32


def load_teacher() -> Teacher:
    try:
        from tools.labelling.teachers import Teachers

        return Teachers()
    except ImportError as error:
        raise click.ClickException(f"{error}; install the teachers with: pip install '.[label]'") from None
    except (OSError, ValueError) as error:
        raise click.ClickException(f"cannot load the teachers: {error}") from None


def scenes_in(job: Job, every_s: float, on_error: OnError) -> Iterator[tuple[str, Bytes]]:
    """A name and a small picture for one frame in `every_s` of each camera. The name ends in a hash of the pixels."""

    def report(cause: object) -> None:
        on_error(f"{printable(job.given)}: {cause}")

    taken_ns: dict[str | None, int] = {}
    name = re.sub(r"[^A-Za-z0-9_]+", "_", job.path.stem)[:40]
    try:
        for frame in open_file(job.path).frames(report):
            now_ns = frame.stamp_ns if frame.logged_ns is None else frame.logged_ns
            if frame.camera in taken_ns and 0 <= now_ns - taken_ns[frame.camera] < every_s * 1e9:
                continue
            try:
                image = _small(as_bgr(frame.image()))
            except ValueError as error:
                report(error)
                continue
            taken_ns[frame.camera] = now_ns
            yield f"{name}-{frame.seq:06}-{sha256(image.tobytes()).hexdigest()[:12]}", image
    except (OSError, ValueError) as error:
        report(error)


def _small(image: Bytes) -> Bytes:
    height, width, _ = image.shape
    scale = min(1, LONGEST_SIDE / max(width, height))
    size = round(width * scale), round(height * scale)
    if min(size) < SHORTEST_SIDE:
        raise ValueError(f"{width}x{height} is too small or too thin to label")
    return shrink(image, size) if scale < 1 else image


@click.command(help=__doc__)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to fill.")
@click.option("--every-s", default=2.0, type=click.FloatRange(0), show_default=True, help="Seconds between frames.")
def label(sources: tuple[str, ...], out: Path, every_s: float) -> None:
    errors, added, present, teacher = [], 0, 0, cache(load_teacher)

    def on_error(message: str) -> None:
        errors.append(message)
        click.echo(message, err=True)

    quieten_opencv()
    try:
        plan = make_plan(sources, False, lambda path: path.resolve() == out.resolve(), on_error)
        with SceneFolder(out) as folder:
            for stem, image in (scene for job in plan.jobs for scene in scenes_in(job, every_s, on_error)):
                if stem in folder:
                    present += 1
                    continue
                instances, kinds = number_instances(teacher()(image), image.shape[:2])
                folder.add(stem, image, instances, kinds)
                added += 1
                click.echo(f"{stem}: {', '.join(kinds) or 'nothing'}")
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"{added} labelled, {present} already there, in {printable(out)}")
    if errors:
        raise click.ClickException(f"{len(errors)} could not be read; see above")


if __name__ == "__main__":
    label()

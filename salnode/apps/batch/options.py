"""What a run is asked to do. Quick to import, since the command's flags come from it."""

from msgspec import Struct

from salnode.settings import Settings

FORMAT_VERSION = 1

KINDS = {
    "masks": "Write a grey picture a frame: 255 on the first fixation, 254 on the second, and 0 on none.",
    "importance": "Write each frame's importance map as a grey picture.",
    "overlays": "Write each frame with its result drawn over it.",
    "overlay-video": "Write each video with its results drawn over it.",
    "crops": "Write each fixation's square crop.",
    "hierarchy": "Write a sheet a frame: its segmentation at 2 to 11 clusters.",
}
"""The files that can be asked for. Each name is a flag, a folder, and an entry of `outputs.WRITERS`."""


class Options(Struct, frozen=True):
    """All that decides a run's output, apart from the inputs. `include` names further parts for results.jsonl."""

    settings: Settings
    kinds: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    sequence: bool = False
    fps: float | None = None
    topics: tuple[str, ...] = ()

"""A folder of model-labelled scenes: images/, instances/ and kinds.json."""

import json
from contextlib import ExitStack
from pathlib import Path

import cv2
import msgspec

from salnode.arrays import Bytes
from salnode.kinds import Kind
from salnode.system.locking import lock_or_refuse

LOCK = ".labelling"


class SceneFolder(ExitStack):
    """A scene's picture is written last, so that the folder can be fitted on whenever the labelling stops."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (path / LOCK).exists() and any(path.iterdir()):
            raise ValueError(f"{path}: holds other files; choose a new or an empty folder")
        with ExitStack() as stack:
            lock_or_refuse(stack.enter_context((path / LOCK).open("ab")), f"{path}: another run is labelling into it")
            self.kinds = self._read_kinds()
            for name in ("images", "instances"):
                (path / name).mkdir(exist_ok=True)
            self.push(stack.pop_all())

    def __contains__(self, stem: str) -> bool:
        return stem in self.kinds and all(path.exists() for path in self._files(stem))

    def add(self, stem: str, image_bgr: Bytes, instances: Bytes, kinds: list[Kind]) -> None:
        image_path, instances_path = self._files(stem)
        self.kinds[stem] = kinds
        self._write(instances_path, cv2.imencode(".png", instances)[1].tobytes())
        self._write(self._path / "kinds.json", json.dumps(self.kinds).encode())
        self._write(image_path, cv2.imencode(".webp", image_bgr, [cv2.IMWRITE_WEBP_QUALITY, 90])[1].tobytes())

    def _files(self, stem: str) -> tuple[Path, Path]:
        return self._path / "images" / f"{stem}.webp", self._path / "instances" / f"{stem}.png"

    def _read_kinds(self) -> dict[str, list[Kind]]:
        path = self._path / "kinds.json"
        try:
            return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, list[Kind]]) if path.exists() else {}
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{path}: {error}; mend it, or delete it to label everything again") from None

    def _write(self, path: Path, content: bytes) -> None:
        partial = self._path / ".partial"
        partial.write_bytes(content)
        partial.replace(path)

"""Webcams and capture cards."""

import errno
import logging
import sys
from collections.abc import Mapping

import av
from av.container import InputContainer

from salnode.sources.decoding import open_container
from salnode.sources.live import QUICK_START, Live
from salnode.sources.modes import ENOUGH_RATE, Mode, choose_mode, list_modes

log = logging.getLogger(__name__)

_CAUSES = {
    errno.ENOENT: "the device is missing",
    errno.EBUSY: "the device is in use by another program",
    errno.EACCES: "the device is not open to this user, who may need to join the `video` group",
}


class Device(Live):
    """A device's number or path. A fault before its first frame is an error."""

    def __init__(
        self, name: str, options: Mapping[str, str], asked: Mode, preferred_size: tuple[int, int] | None = None
    ) -> None:
        super().__init__(f"device {name}" if name.isdigit() else name, options)
        self._name, self._asked, self._preferred_size = name, asked, preferred_size
        self._path = f"/dev/video{int(name)}" if name.isdigit() else name

    def modes(self) -> list[Mode]:
        """What the device offers, or `ValueError`."""
        if sys.platform != "linux":
            raise ValueError("modes can be listed on Linux only")
        try:
            return list_modes(self._path)
        except OSError as error:
            raise ValueError(_CAUSES.get(error.errno or 0, error.strerror)) from None

    def _connect(self) -> InputContainer:
        mode = self._asked
        if sys.platform == "darwin":
            driver, address, format_key = "avfoundation", self._name, "pixel_format"
            mode = mode._replace(rate=mode.rate or ENOUGH_RATE)  # few cameras have FFmpeg's 29.97
        elif sys.platform == "win32":
            cameras = [found.name for found in av.enumerate_input_devices("dshow") if "video" in found.media_types]
            if not self._name.isdigit() or int(self._name) >= len(cameras):
                raise ValueError(_CAUSES[errno.ENOENT])
            driver, address, format_key = "dshow", f"video={cameras[int(self._name)]}", "pixel_format"
        else:
            driver, address, format_key = "v4l2", self._path, "input_format"
            mode = choose_mode(self.modes(), mode, self._preferred_size)
        options = {
            "video_size": mode.size and f"{mode.size[0]}x{mode.size[1]}",
            "framerate": mode.rate and str(mode.rate),
            format_key: mode.format,
        }
        chosen = {key: value for key, value in options.items() if isinstance(value, str)}
        container = open_container(address, QUICK_START | chosen | dict(self._options), driver)
        if chosen and not self._seq:
            log.info("%s: using %s", self._shown, mode)
        return container

    def _reason(self, fault: Exception | None) -> str:
        reason = _CAUSES.get(getattr(fault, "errno", 0)) or super()._reason(fault)
        if not self._seq:
            raise ValueError(f"no picture: {reason}")
        return reason

"""The calibration files of ROS, OpenCV and Kalibr."""

from pathlib import Path
from typing import Any

MAX_FILE_BYTES = 4 << 20

# The keys for each value, in lower case and without underscores.
_MATRIX = ("cameramatrix", "k", "intrinsicmatrix", "mtx")
_COEFFICIENTS = ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "dist", "d")
_SIZE = ("resolution", "imagesize", "cameraresolution")
_KNOWN = {*_MATRIX, *_COEFFICIENTS, *_SIZE, "imagewidth", "imageheight", "width", "height", "intrinsics"}
_MODELS = {"radtan": "plumb_bob", "radial-tangential": "plumb_bob", "none": "", "null": "", "equi": "equidistant"}


def read_calibration(path: Path) -> dict[str, Any]:
    """A file's values as `Calibration` names them, or `ValueError` or `OSError`."""
    name, camera = path.name, ""
    if "#" in name and not path.exists():
        name, _, camera = name.rpartition("#")
    saved = _parse(path.parent / name)
    if cameras := [key for key, table in saved.items() if isinstance(table, dict) and "intrinsics" in table]:
        if camera not in cameras and (camera or len(cameras) > 1):
            raise ValueError(f"it holds {', '.join(cameras)}; choose one, as in {name}#{cameras[0]}")
        saved = saved[camera or cameras[0]]
    elif camera:
        raise ValueError(f"it holds no camera {camera!r}")
    return _values({key.lower().replace("_", ""): value for key, value in saved.items()})


def _parse(path: Path) -> dict[str, Any]:
    """YAML, JSON or XML as tables and lists of text."""
    from xml.etree import ElementTree

    import yaml  # type: ignore[import-untyped, unused-ignore]

    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        if path.suffix.lower() == ".xml":
            saved: Any = {node.tag: (node.findtext("data") or node.text or "") for node in ElementTree.fromstring(data)}
        else:
            # OpenCV's first line is not YAML. This loader passes over its tags, and builds no objects.
            saved = next(filter(None, yaml.load_all(data.replace(b"%YAML:", b"#", 1), yaml.BaseLoader)), None)
    except (ElementTree.ParseError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"it is not valid YAML, JSON or XML: {' '.join(str(error).split())}") from None
    if not isinstance(saved, dict):
        raise ValueError("it is empty" if saved is None else "it is not a table of keys and values")
    return saved


def _values(saved: dict[str, Any]) -> dict[str, Any]:
    def numbers(*keys: str) -> list[float]:
        return next((_numbers(key, saved[key]) for key in keys if key in saved), [])

    k = numbers(*_MATRIX)
    if "intrinsics" in saved:
        kind, intrinsics = saved.get("cameramodel", "pinhole"), numbers("intrinsics")
        if kind != "pinhole" or len(intrinsics) != 4:
            raise ValueError(f"of Kalibr's models only pinhole, with 4 intrinsics, is taken; this is {kind!r}")
        k = [intrinsics[0], 0, intrinsics[2], 0, intrinsics[1], intrinsics[3], 0, 0, 1]
    if not k:
        raise ValueError("it has no camera_matrix")
    size = numbers(*_SIZE) or numbers("imagewidth", "width") + numbers("imageheight", "height")
    if len(size) != 2 or not all(side.is_integer() for side in size):
        raise ValueError("it needs image_width and image_height, the size of the calibrated pictures in pixels")
    if not any(key in saved for key in _COEFFICIENTS):
        for key in saved.keys() - _KNOWN - {"distortionmodel"}:
            if key.startswith("dist"):
                raise ValueError(f"{key!r} is not known; call the coefficients distortion_coefficients")
    model = saved.get("distortionmodel", "equidistant" if any(numbers("fisheyemodel")) else "")
    model = _MODELS.get(model, model) if isinstance(model, str) else model
    return {"width": int(size[0]), "height": int(size[1]), "k": k, "d": numbers(*_COEFFICIENTS), "model": model}


def _numbers(key: str, value: Any) -> list[float]:
    """The numbers of a scalar, a list, a list of rows, or a matrix with `data`."""
    value = value.get("data", "?") if isinstance(value, dict) else value
    rows = value.split() if isinstance(value, str) else value
    try:
        return [float(item) for row in rows for item in (row if isinstance(row, list) else [row])]
    except TypeError, ValueError:
        raise ValueError(f"its {key} holds something other than numbers") from None

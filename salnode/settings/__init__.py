"""The pipeline's settings: a preset, and changes to it from TOML, flags or the control socket."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import field

from salnode.settings.calibration import Calibration
from salnode.settings.camera import Camera
from salnode.settings.declare import Declaration, Section, about, checked, declarations
from salnode.settings.presets import PRESETS
from salnode.settings.sections import Contours, Crops, Events, Gaze, Models, Ranking, Segmentation, Tracking, Weights

__all__ = [
    "PRESETS",
    "Calibration",
    "Camera",
    "Declaration",
    "Settings",
    "checked",
    "chosen_settings",
    "parse_assignment",
    "parse_assignments",
    "read_toml",
]

MAX_FILE_BYTES = 1 << 20
KEPT = ("camera", "cameras", "models")


class Settings(Section, frozen=True):
    """Everything that decides a result. Immutable: `changed` gives a checked copy."""

    preset_name: str = field(default="default", name="preset")
    segmentation: Segmentation = Segmentation()
    weights: Weights = Weights()
    ranking: Ranking = Ranking()
    contours: Contours = Contours()
    tracking: Tracking = Tracking()
    gaze: Gaze = Gaze()
    events: Events = Events()
    crops: Crops = Crops()
    models: Models = Models()
    camera: Camera = Camera()
    cameras: Annotated[dict[str, Camera], about("`camera` settings for single cameras, by name.")] = field(
        default_factory=dict
    )

    @classmethod
    def preset(cls, name: str) -> "Settings":
        """The named preset."""
        if not isinstance(name, str) or name not in PRESETS:
            raise ValueError(f"preset: no preset is called {name!r}; choose from {', '.join(PRESETS)}")
        return checked({"preset": name, **PRESETS[name]}, cls)

    @classmethod
    def load(cls, path: str | Path, preset: str | None = None) -> "Settings":
        """Read a TOML file of changes to a preset. `preset` replaces the one that the file names."""
        values = read_toml(path) | ({"preset": preset} if preset else {})
        try:
            return cls().changed(values, folder=Path(path).parent)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def declarations(cls) -> list[Declaration]:
        """Every setting's key, kind, help, unit and range."""
        return list(declarations(cls))

    def changed(self, changes: Mapping[str, Any], folder: Path | None = Path()) -> "Settings":
        """A copy with `changes`, given as nested tables or dotted keys. A bad one raises `ValueError`, naming it.

        A `preset` starts again from that preset, keeping only the cameras and models. Files are
        looked for in `folder`; with `None`, naming a file is an error.
        """
        values = self.to_mapping()
        if "preset" in changes:
            values = self.preset(changes["preset"]).to_mapping() | {key: values[key] for key in KEPT}
        for key, value in changes.items():
            for name in reversed(_split_key(key)):
                value = {name: value}
            _merge(values, value)
        tables = [values["camera"], *(values["cameras"].values() if isinstance(values["cameras"], dict) else ())]
        for table in tables:
            if folder is not None and isinstance(table, dict) and isinstance(table.get("calibration"), str):
                table["calibration"] = msgspec.to_builtins(Calibration.load(folder / table["calibration"]))
        settings = checked(values, type(self))
        for name, path in msgspec.structs.asdict(settings.models).items():
            if isinstance(path, str) and path and path != getattr(self.models, name):
                if folder is None:
                    raise ValueError(f"models.{name}: a file cannot be named from here")
                models = msgspec.structs.replace(settings.models, **{name: str((folder / path).resolve())})
                settings = msgspec.structs.replace(settings, models=models)
        return settings

    def for_camera(self, name: str) -> Camera:
        """One camera's settings: its own optics if it has any, and its zones as well as everyone's."""
        own = self.cameras.get(name)
        if own is None:
            return self.camera
        optics = own if own.calibration or own.fov_deg else self.camera
        return Camera(optics.calibration, optics.fov_deg, self.camera.ignore + own.ignore)

    def to_mapping(self) -> dict[str, Any]:
        """Every value, as plain nested tables."""
        values: dict[str, Any] = msgspec.to_builtins(self)
        return values

    def to_toml(self) -> str:
        """A file that `load` reads back to these settings: the preset's name, and what differs from it."""
        changes = _differences(self.to_mapping(), self.preset(self.preset_name).to_mapping())
        return msgspec.toml.encode({"preset": self.preset_name, **changes}).decode()


def read_toml(path: str | Path) -> dict[str, Any]:
    """The tables of a UTF-8 TOML file, or `ValueError` naming the file and the cause."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise ValueError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return msgspec.toml.decode(text, type=dict[str, Any])
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None


def parse_assignment(text: str) -> dict[str, Any]:
    """Turn a flag's `KEY=VALUE` into changes. The value is read as TOML, or else taken as text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} is not KEY=VALUE")
    try:
        return {key.strip(): msgspec.toml.decode(f"value = {value}")["value"]}
    except msgspec.DecodeError:
        return {key.strip(): value.strip()}


def chosen_settings(preset: str | None, config: Path | None, assignments: Iterable[str]) -> Settings:
    """The preset, then the file's changes, then the flags'."""
    settings = Settings.load(config, preset) if config else Settings.preset(preset or "default")
    changes = parse_assignments(assignments)
    return settings.changed(changes) if changes else settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Several `KEY=VALUE` as one set of changes."""
    return {key: value for text in assignments for key, value in parse_assignment(text).items()}


def _split_key(key: str) -> list[str]:
    """The parts of a dotted key. A camera's name may hold dots of its own."""
    section, *rest = str(key).split(".")
    if section == "cameras" and len(rest) > 2:
        return [section, ".".join(rest[:-1]), rest[-1]]
    return [section, *rest]


def _merge(values: dict[str, Any], changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, Mapping):
            if not isinstance(values.get(name), dict):
                values[name] = {}
            _merge(values[name], value)
        else:
            values[name] = value


def _differences(values: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    different = {name: value for name, value in values.items() if value != base.get(name)}
    return {
        name: _differences(value, base.get(name) or {}) if isinstance(value, dict) else value
        for name, value in different.items()
    }

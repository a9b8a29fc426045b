"""The pipeline's settings: a preset, and changes to it from TOML, flags or the control socket."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, field
from msgspec.structs import replace

from salnode.settings.calibration import Calibration
from salnode.settings.camera import OVERRIDES, Camera, OwnSettings, Zone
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
    cameras: Annotated[dict[str, OwnSettings], about("Settings for single cameras, by name.")] = field(
        default_factory=dict
    )

    @classmethod
    def preset(cls, name: str) -> Settings:
        """The named preset."""
        if not isinstance(name, str) or name not in PRESETS:
            raise ValueError(f"preset: no preset is called {name!r}; choose from {', '.join(PRESETS)}")
        return checked({"preset": name, **PRESETS[name]}, cls)

    @classmethod
    def load(cls, path: str | Path, preset: str | None = None) -> Settings:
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

    def changed(self, changes: Mapping[str, Any], folder: Path | None = Path()) -> Settings:
        """A copy with `changes`, given as nested tables or dotted keys. A bad one raises `ValueError`, naming it.

        A `preset` starts again from that preset, keeping only the cameras and models. Files are
        looked for in `folder`; with `None`, naming a file is an error. A value of `None` removes a zone, a camera's
        table or one of its own settings; so does `false`, which TOML can say, for the first two.
        """
        values = self.to_mapping()
        if "preset" in changes:
            values = self.preset(changes["preset"]).to_mapping() | {key: values[key] for key in KEPT}
        for key, value in changes.items():
            for name in reversed(_split_key(key)):
                value = {name: value}
            _merge(values, value)
        _drop_removed(values)
        own_tables = values["cameras"] if isinstance(values["cameras"], dict) else {}
        for table in (values["camera"], *own_tables.values()):
            if folder is not None and isinstance(table, dict) and isinstance(table.get("calibration"), str):
                table["calibration"] = msgspec.to_builtins(Calibration.load(folder / table["calibration"]))
        before = self.to_mapping()
        _locate_models(values, before, folder, "")
        for name, table in own_tables.items():
            _locate_models(table, before["cameras"].get(name, {}), folder, f"cameras.{name}.")
        settings = checked(values, type(self))
        for name in settings.cameras:
            try:
                settings.for_camera(name)
            except ValueError as error:
                raise ValueError(f"cameras.{name}.{error}") from None
        return settings

    def for_camera(self, name: str) -> Settings:
        """What is in force for one camera: its own changes, its own optics if it has any, and everyone's zones too."""
        own, shared = self.cameras.get(name), self.camera
        if own is None:
            return replace(self, cameras={}) if self.cameras else self
        optics = own if own.calibration or own.fov_deg else shared
        camera = Camera(optics.calibration, optics.fov_deg, shared.ignore + own.ignore, shared.zones | own.zones)
        changes = {key: value for key in OVERRIDES if (value := getattr(own, key)) is not UNSET}
        settings = replace(self, camera=camera, cameras={})
        return settings.changed(changes) if changes else settings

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
    """The parts of a dotted key. The name of a camera or a zone may hold dots of its own."""
    section, *rest = str(key).split(".")
    name: list[str] = []
    if section == "cameras" and rest:
        start = next((at for at in range(1, len(rest)) if _is_own_key(rest[at:])), len(rest) - (len(rest) > 1))
        name, rest = [".".join(rest[:start])], rest[start:]
    if section in ("camera", "cameras") and rest[:1] == ["zones"] and len(rest) > 2:
        end = len(rest) - (rest[-1] in Zone.__struct_fields__)
        rest = ["zones", ".".join(rest[1:end]), *rest[end:]]
    return [section, *name, *rest]


def _is_own_key(parts: list[str]) -> bool:
    """Whether these parts can follow a camera's name."""
    return parts[0] == "zones" or (
        len(parts) == 2 and parts[0] in OVERRIDES and parts[1] not in Camera.__struct_fields__
    )


def _drop_removed(values: dict[str, Any]) -> None:
    def drop(table: Any, *removed: Any) -> list[Any]:
        if not isinstance(table, dict):
            return []
        for key in [key for key, value in table.items() if any(value is one for one in removed)]:
            del table[key]
        return [value for value in table.values() if isinstance(value, dict)]

    for own in drop(values["cameras"], None, False):
        drop(own, None)
        for section in OVERRIDES:
            drop(own.get(section), None)
        drop(own.get("zones"), None, False)
    drop(values["camera"].get("zones") if isinstance(values["camera"], dict) else None, None, False)


def _locate_models(table: Any, before: dict[str, Any], folder: Path | None, prefix: str) -> None:
    """Make the newly named files of a table's `models` absolute."""
    models = table.get("models") if isinstance(table, dict) else None
    if not isinstance(models, dict):
        return
    for name, path in models.items():
        if isinstance(path, str) and path and path != before.get("models", {}).get(name):
            if folder is None:
                raise ValueError(f"{prefix}models.{name}: a file cannot be named from here")
            models[name] = str((folder / path).resolve())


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

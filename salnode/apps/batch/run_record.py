"""What an output folder remembers of its run, and whether another command is the same run."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from salnode.apps.batch.options import FORMAT_VERSION, Options
from salnode.settings import Settings


class RunRecord(Struct):
    """`chosen` has the keys of the settings that the user changed from the preset."""

    v: int
    root: str
    options: dict[str, Any]
    complete: bool = False
    chosen: list[str] | None = None

    @classmethod
    def of(cls, root: str, options: Options) -> RunRecord:
        plain, preset = msgspec.json.decode(
            msgspec.json.encode([options, Settings.preset(options.settings.preset_name)])
        )
        return cls(FORMAT_VERSION, root, plain, chosen=_changed_keys(_dotted(plain["settings"]), _dotted(preset)))

    @classmethod
    def read(cls, path: Path) -> RunRecord | None:
        try:
            record = msgspec.json.decode(path.read_bytes(), type=cls)
            if record.chosen is None:
                # Release 0.1.0 kept only the whole table, so the choices are what differs from its presets.
                presets = msgspec.json.decode(Path(__file__).with_name("presets_v1.json").read_bytes())
                settings = record.options["settings"]
                record.chosen = _changed_keys(_dotted(settings), presets["default"] | presets[settings["preset"]])
        except OSError, KeyError, msgspec.DecodeError:
            return None
        return record

    def is_same_run(self, other: RunRecord) -> bool:
        """Whether the user asked for the same. Settings left to the preset may differ between releases."""
        keys = {*(self.chosen or ()), *(other.chosen or ())}
        return self._request(keys) == other._request(keys)

    def _request(self, keys: set[str]) -> tuple[int, str, dict[str, Any]]:
        settings = self.options["settings"]
        values = _dotted(settings)
        chosen = settings["preset"], {key: values.get(key) for key in keys}
        return self.v, self.root, self.options | {"settings": chosen}


def _dotted(settings: dict[str, Any]) -> dict[str, Any]:
    """Each setting by its dotted key. What is blank for a camera is left out, since it chooses nothing."""
    tables = {name: table for name, table in settings.items() if isinstance(table, dict) and name != "cameras"}
    for name, table in settings.get("cameras", {}).items():
        tables[f"cameras.{name}"] = {key: value for key, value in table.items() if value}
    return {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}


def _changed_keys(values: dict[str, Any], preset: dict[str, Any]) -> list[str]:
    return [key for key, value in values.items() if value != preset.get(key)]

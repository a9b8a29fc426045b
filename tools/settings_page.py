"""Write docs/settings.md from the settings' own declarations."""

import json
from functools import reduce
from itertools import groupby
from operator import getitem
from pathlib import Path

from salnode.settings import PRESETS, Declaration, Settings

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
OPENING = """# Settings

<!-- Written by `python -m tools.settings_page`. Change salnode/settings/, not this page. -->

Settings are a preset and changes to it. A change comes from a TOML file (`--config`), a flag (`--set KEY=VALUE`), a
running node's control socket (`salnode set`, the viewer) or Python (`Settings.changed`). A bad key or value is refused
by name and changes nothing. Files are UTF-8, up to 1 MiB, and paths in them are relative to the file.

```toml
preset = "default"

[weights]
hue = 4.0

[cameras.front]
fov_deg = 70.0
ignore = [[0.0, 0.85, 1.0, 0.15]]

[cameras.door]
preset = "monitor"
events.min_area = 0.01
zones.step = { points = [[0.3, 0.6], [0.7, 0.6], [0.8, 1.0], [0.2, 1.0]], kinds = ["person"], min_inside_s = 2 }
zones.road = { points = [[0.0, 0.0], [1.0, 0.0], [1.0, 0.3]], action = "ignore" }
```

| Preset | For |
|---|---|
| `default` | a moving camera or a still |
| `monitor` | a fixed camera: what moves or newly appears comes first |
| `faces` | crops for a face detector |
| `published` | Lau's and Sarma's methods and constants: nothing fitted, no memory between frames |
| `osberger` | `published`, ranked by Osberger and Maeder's model |

`[camera]` applies to every camera and `[cameras.NAME]` to one, whose optics replace the shared ones and whose zones
add to them. A camera's table also takes any other setting; with a `preset` of its own it starts afresh from that.
A zone's `points` are shares of the frame, and its `action` is [`alert`](monitor.md#zones) or `ignore`. Setting a zone
or a camera's table to `false` removes it.
ΔE is distance in L\\*a\\*b\\*. [Methods](methods.md) says what each stage does.
"""


def row(setting: Declaration) -> str:
    values = {name: reduce(getitem, setting.key.split("."), Settings.preset(name).to_mapping()) for name in PRESETS}
    usual = values.pop("default")
    others = ", ".join(f"{name} {json.dumps(value)}" for name, value in values.items() if value != usual)
    limits = f"{setting.low:.10g} to {setting.high:.10g} {setting.unit}".strip() if setting.low is not None else ""
    allowed = ", ".join(f"`{choice}`" for choice in setting.choices) or limits
    default = "none" if usual in (None, {}) else f"`{json.dumps(usual)}`"
    return f"| `{setting.key.split('.')[-1]}` | {default} | {allowed} | {setting.help} | {others} |\n"


def page() -> str:
    text = OPENING
    for section, settings in groupby(
        (d for d in Settings.declarations() if "." in d.key), lambda d: d.key.split(".")[0]
    ):
        text += f"\n## `[{section}]`\n\n| Key | Default | Range | Meaning | Other presets |\n|---|---|---|---|---|\n"
        text += "".join(map(row, settings))
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""How each preset differs from the declared defaults."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "published": {"segmentation": {"cut": 0.5}},
}

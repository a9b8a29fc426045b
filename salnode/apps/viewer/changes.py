"""Working out changes of settings that touch nothing but what was meant, so that two pages can edit at once."""

import itertools
from typing import Any

import msgspec

from salnode.settings import Settings
from salnode.settings.camera import OVERRIDES, Camera, OwnSettings, Rectangle, Zone
from salnode.wire.transport.control import HUE_WEIGHT

Changes = dict[str, Any]


def undoing(after: Settings, before: Settings) -> Changes:
    """The changes that lead from `after` back to `before`. They name only what differs."""
    preset = {} if after.preset_name == before.preset_name else {"preset": before.preset_name}
    now, then = after.changed(preset, folder=None).to_mapping(), before.to_mapping()
    for name, own in now["cameras"].items():
        old = then["cameras"].setdefault(name, msgspec.to_builtins(OwnSettings()))
        old |= {section: {} for section in OVERRIDES if section not in old and isinstance(own.get(section), dict)}
    return preset | _differences(now, then)


def _differences(now: Changes, then: Changes) -> Changes:
    return {
        key: _differences(now[key], value) if isinstance(now.get(key), dict) and isinstance(value, dict) else value
        for key in now | then
        if now.get(key) != (value := then.get(key))
    }


def tidying(settings: Settings) -> Changes:
    """The changes that remove the cameras' tables and sections that have become empty."""
    cameras: Changes = {}
    for name, own in settings.cameras.items():
        empty = [section for section in OVERRIDES if getattr(own, section) == {}]
        if msgspec.structs.replace(own, **dict.fromkeys(empty, msgspec.UNSET)) == OwnSettings():
            cameras[name] = None
        elif empty:
            cameras[name] = dict.fromkeys(empty)
    return {"cameras": cameras} if cameras else {}


def preferring_hue(settings: Settings, camera: str | None, hue_deg: float) -> Changes:
    """For every camera, unless this one would not follow. The weight is raised if need be, and never lowered."""
    own = settings.cameras.get(camera or "", OwnSettings())
    apart = camera is not None and (own.preset or "hue" in (own.weights or ()) or "hue_deg" in (own.ranking or ()))
    weight = (settings.for_camera(camera or "") if apart else settings).weights.hue
    changes = {"ranking": {"hue_deg": hue_deg}, "weights": {"hue": max(weight, HUE_WEIGHT)}}
    return {"cameras": {camera: changes}} if apart else changes


def editing_zone(
    settings: Settings, camera: str | None, old: str | Rectangle | None, name: str, zone: Zone | None
) -> Changes:
    """Replace the zone or rectangle `old`, if any, with `zone`, if any. With no `camera`, it is every camera's.

    A zone without a `name` gets one that is free.
    """
    table: Camera = settings.camera if camera is None else settings.cameras.get(camera, OwnSettings())
    changes: Changes = {"zones": {old: None} if isinstance(old, str) else {}}
    if isinstance(old, tuple):
        changes["ignore"] = [rectangle for rectangle in table.ignore if rectangle != old]
    if zone:
        taken = {*table.zones, *settings.camera.zones} - {old}
        if name in taken:
            raise ValueError(f"a zone is already called {name!r}; choose another name")
        free = next(text for number in itertools.count(1) if (text := f"zone {number}") not in taken)
        changes["zones"][name or free] = msgspec.to_builtins(zone)
    return {"camera": changes} if camera is None else {"cameras": {camera: changes}}

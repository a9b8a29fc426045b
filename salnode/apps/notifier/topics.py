"""The MQTT topics, and the messages by which Home Assistant discovers them."""

import re
from dataclasses import dataclass
from hashlib import blake2s
from typing import Any

import msgspec

from salnode.apps.notifier.occupancy import Place
from salnode.kinds import KINDS

ANY = "any"
ON, OFF, ONLINE, OFFLINE = b"ON", b"OFF", b"online", b"offline"
_MAX_PREFIX = 200


@dataclass(frozen=True)
class Topics:
    """Ours start with `prefix`, and Home Assistant's with `discovery`; if that is empty, there are none."""

    prefix: str
    discovery: str

    def __post_init__(self) -> None:
        for option, start in {"topic": self.prefix, "discovery": self.discovery or "none"}.items():
            if not (re.fullmatch(r"[^/+#$~]+(/[^/+#~]+)*", start) and start.isprintable() and len(start) < _MAX_PREFIX):
                raise ValueError(f"{option}: give words between slashes, such as home/cameras, with no + # $ or ~")

    @property
    def status(self) -> str:
        return f"{self.prefix}/status"

    @property
    def birth(self) -> str:
        """Where Home Assistant says that it has started."""
        return f"{self.discovery}/status"

    @property
    def states(self) -> list[str]:
        """Filters for every topic that says `ON` or `online`."""
        return [self.status, *(f"{self.prefix}/+/{rest}" for rest in ("available", "occupancy/+", "zones/+/+"))]

    def of_camera(self, camera: str, what: str) -> str:
        return f"{self.prefix}/{_level(camera)}/{what}"

    def occupancy(self, place: Place, kind: str) -> str:
        where = "occupancy" if place.zone is None else f"zones/{_level(place.zone)}"
        return self.of_camera(place.camera, f"{where}/{kind}")

    def announcements(self, place: Place) -> dict[str, bytes]:
        """A place's entities, by topic. Each camera is a device."""
        entities = [
            self._entity(
                "binary_sensor",
                place.camera,
                " ".join([*filter(None, [place.zone]), *([] if kind == ANY else [kind]), "occupancy"]),
                {"state_topic": self.occupancy(place, kind), "device_class": "occupancy"},
            )
            for kind in (ANY, *KINDS)
        ]
        if place.zone is None:
            picture = {"image_topic": self.of_camera(place.camera, "snapshot"), "content_type": "image/jpeg"}
            entities.append(self._entity("image", place.camera, "last alert", picture))
        return dict(entities) if self.discovery else {}

    def _entity(self, component: str, camera: str, name: str, own: dict[str, Any]) -> tuple[str, bytes]:
        unique = _identifier(f"{camera} {name}", own)
        config = own | {
            "name": name[0].upper() + name[1:],
            "unique_id": unique,
            "availability": [{"topic": self.status}, {"topic": self.of_camera(camera, "available")}],
            "availability_mode": "all",
            "device": {"identifiers": [_identifier(camera, [self.prefix, camera])], "name": camera, "model": "salnode"},
            "origin": {"name": "salnode"},
        }
        return f"{self.discovery}/{component}/{unique}/config", msgspec.json.encode(config)


def _level(name: str) -> str:
    """Any name as one level of a topic: separators, wildcards and what cannot be printed are percent-encoded."""
    plain = (
        one if one.isprintable() and one not in "%/+#$~" else "".join(f"%{byte:02X}" for byte in one.encode())
        for one in name
    )
    return "".join(plain) or "%"


def _identifier(words: str, identity: object) -> str:
    """Of the few characters that Home Assistant allows, and still different for each identity."""
    digest = blake2s(msgspec.json.encode(identity), digest_size=6).hexdigest()
    return f"salnode_{re.sub(r'[^a-zA-Z0-9]+', '_', words)[:60].strip('_')}_{digest}"

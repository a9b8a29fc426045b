"""Keeping what is tuned live for the node's next start, and saying which saved values are not in force."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from salnode.settings import KEPT, Settings, read_toml
from salnode.settings.camera import OwnSettings
from salnode.system.private import open_private

log = logging.getLogger(__name__)

_Table = dict[str, Any]
_ABSENT = msgspec.UNSET


class _Saved(Struct):
    """Every setting as the node was `started`, and as it was `tuned`."""

    version: Literal[1]
    started: _Table
    tuned: _Table


class TuningFile:
    """The later word holds: a tuned value replaces the one that the node is started with, until that one is edited."""

    def __init__(self, path: Path, started: Settings) -> None:
        self._path, self._started, self._kept = path, _plain(started), started

    def restore(self) -> Settings:
        """The settings to start with. A file that cannot be used is set aside, since the node must still run."""
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_Saved)
            settings = Settings().changed(self._merged(saved))
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                log.warning("no saved tuning could be read: %s", error)
            return self._kept
        except (ValueError, RecursionError) as error:
            aside = self._path.replace(self._path.with_name(f"{self._path.name}.bad"))
            log.warning("the saved tuning cannot be used, and is now %s: %s", aside, error)
            return self._kept
        started = dict(_leaves(self._started))
        tuned = dict(_leaves(_plain(settings)))
        if changes := [key for key in started | tuned if started.get(key) != tuned.get(key)]:
            listed = ", ".join(f"{key} = {_shown(tuned.get(key))} (not {_shown(started.get(key))})" for key in changes)
            log.info("tuned live, and kept in %s: %s", self._path, listed)
        self.keep(settings)
        return settings

    def keep(self, settings: Settings) -> None:
        """Save these if they are new. A failure is logged, and leaves the file as it was."""
        if settings is self._kept:
            return
        self._kept, draft = settings, self._path.with_name(f"{self._path.name}.new")
        try:
            with open_private(draft, "wb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(_Saved(1, self._started, _plain(settings)))))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            log.warning("this tuning will not survive a restart: %s", error)

    def _merged(self, saved: _Saved) -> _Table:
        before, tuned, now = tables = [dict(table) for table in (saved.started, saved.tuned, self._started)]
        # A camera without a table has an empty one's values, which a new table has not changed.
        blank = _plain(OwnSettings())
        if not all(isinstance(table.get("cameras"), dict) for table in tables):
            raise ValueError("it has no table of cameras")
        names = [name for table in tables for name in table["cameras"]]
        for table in tables:
            table["cameras"] = dict.fromkeys(names, blank) | table["cameras"]
        if before.get("preset") not in (tuned.get("preset"), now["preset"]):  # two presets must not be mixed
            tuned = before | {key: tuned[key] for key in ("preset", *KEPT) if key in tuned}
        merged: _Table = self._merge(before, tuned, now, key="")
        return merged | {"cameras": {name: own for name, own in merged["cameras"].items() if own != blank}}

    def _merge(self, before: Any, tuned: Any, now: Any, *, key: str) -> Any:
        if tuned in (before, now):
            return now
        if now == before:
            return tuned
        if isinstance(tuned, dict) and isinstance(now, dict):
            before = before if isinstance(before, dict) else {}
            values = {
                name: self._merge(*(table.get(name, _ABSENT) for table in (before, tuned, now)), key=f"{key}.{name}")
                for name in now | tuned
            }
            return {name: value for name, value in values.items() if value is not _ABSENT}
        log.warning(
            "%s: %s was tuned live, and is overridden: the node is now started with %s",
            *(key.removeprefix("."), _shown(tuned), _shown(now)),
        )
        return now


def name_overridden(config: Path, settings: Settings) -> None:
    """Warn of each value in a file of settings that a flag, or a launch file's line, has replaced."""
    saved, final = dict(_leaves(_plain(Settings.load(config)))), dict(_leaves(_plain(settings)))
    for key, _ in _leaves(read_toml(config)):
        if key in saved and saved[key] != final.get(key):
            log.warning(
                "%s: %s in %s is overridden: a flag or a line of the launch file makes it %s",
                *(key, _shown(saved[key]), config, _shown(final.get(key))),
            )


def _plain(settings: Struct) -> _Table:
    return msgspec.json.decode(msgspec.json.encode(settings), type=_Table)


def _leaves(table: _Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        yield from _leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def _shown(value: Any) -> str:
    return "none" if value is None or value is _ABSENT else msgspec.json.encode(value).decode()[:200]

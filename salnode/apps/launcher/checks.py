"""Mistakes that a command would find only once it runs, by kind of table.

Each check takes the command's values by key. It raises `ValueError`, or gives its claims: what no other program in
the file may do too.
"""

import os
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from salnode.apps.notifier.options import Receivers
from salnode.settings import Calibration, chosen_settings
from salnode.sources import open_source
from salnode.sources.address import without_secrets
from salnode.sources.playback import default_name

Values = Mapping[str, Any]


def _node(values: Values) -> list[str]:
    chosen_settings(values["preset"], values["config"], values["set"])
    if values["metrics_port"] is not None:
        import_module("salnode.apps.node.metrics")  # says so if its extra is missing
    claims = [f"listen on tcp://{values['metrics_host']}:{values['metrics_port']}"] if values["metrics_port"] else []
    return [*claims, f"keep tuning in {values['tuning']}"] if values["tuning"] else claims


def _viewer(values: Values) -> list[str]:
    return [f"listen on tcp://{values['host']}:{values['port']}"] if values["port"] else []


def _recorder(values: Values) -> list[str]:
    file = values["file"]
    if not file and not values["events"]:
        raise ValueError("it needs `file`, `events` or both")
    if file and not (file.endswith(("/", os.sep)) or os.path.isdir(file)):
        raise ValueError("file: name a folder, ending in a slash, so that a restart adds a recording and replaces none")
    if values["keep_mb"] and not file:
        raise ValueError("keep_mb: it limits the recordings in `file`; the event log's limit is `budget_mb`")
    return [f"keep events in {values['events']}"] if values["events"] else []


def _notify(values: Values) -> list[str]:
    told = Receivers(**{key: values[key] for key in ("mqtt", "webhook", "ca_file", "topic", "discovery")})
    return [f"publish to {told.mqtt} under the topic {told.topics.prefix}"] if told.mqtt else []


def _camera(values: Values) -> list[str]:
    source = values["source"]
    try:
        open_source(source, lambda _: None)
    except ValueError as error:
        raise ValueError(f"source: {without_secrets(source)}: {error}") from None
    if values["calibration"]:
        Calibration.load(values["calibration"])
    return [f"send to {values['output']} under the name {camera_name(values)!r}"]


def camera_name(values: Values) -> str:
    """The name that a camera's table gives it."""
    return default_name(values["source"]) if values["name"] in (None, values["source"]) else str(values["name"])


CHECKS: dict[str, Callable[[Values], list[str]]] = {
    "node": _node,
    "viewer": _viewer,
    "recorder": _recorder,
    "notify": _notify,
    "camera": _camera,
}

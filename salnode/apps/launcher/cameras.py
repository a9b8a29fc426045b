"""Which of a launch file's cameras reach a node, and whether their names suit it."""

import difflib
from collections.abc import Mapping

from salnode.apps.launcher.checks import Values, camera_name
from salnode.settings import chosen_settings
from salnode.sources import open_source
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.inputs import Input


def check_cameras(node: Values, cameras: Mapping[str, Values]) -> None:
    """Raise `ValueError` if two of `cameras`, by label, reach the node under one name, or if a setting is for none."""
    labels: dict[str, str] = {}
    known, complete = set(), True
    for source in dict.fromkeys(Input.parse(text, node["input_format"]) for text in node["input"]):
        senders = {label: values for label, values in cameras.items() if _reaches(values["output"], source.endpoint)}
        if source.name is not None:
            known.add(source.name)
        elif not senders or (source.endpoint.bind and not source.endpoint.local):
            complete = False  # cameras that the file does not start may come here
        for label, values in senders.items():
            if source.name is None and values["name"] is None and _has_own_names(values):
                complete = False
                continue
            name = camera_name(values) if source.name is None else source.name
            if labels.setdefault(name, label) != label and name in (node["camera"] or [name]):
                raise ValueError(f"{labels[name]} and {label} would both reach it under the name {name!r}")
    known |= {*labels, *node["camera"]}
    for name in chosen_settings(node["preset"], node["config"], node["set"]).cameras:
        # Several nodes may share one file of settings, so another node's camera is no mistake.
        if (complete or node["camera"]) and name not in known | set(map(camera_name, cameras.values())):
            meant = difflib.get_close_matches(name, known, 1)
            advice = f"did you mean {meant[0]!r}?" if meant else f"it has {', '.join(map(repr, sorted(known)))}"
            raise ValueError(f"cameras.{name}: no camera of this node has that name; {advice}")


def _reaches(output: str, node: Endpoint) -> bool:
    camera = Endpoint.parse(output, bind=True)
    same_host = camera.host == node.host or camera.everywhere or node.everywhere
    return same_host and (camera.port, camera.path) == (node.port, node.path)


def _has_own_names(camera: Values) -> bool:
    """Recordings and bags name their cameras, as they stamp their frames."""
    return open_source(camera["source"], lambda _: None).own_stamps

"""Checking a launch file's tables, and turning them into the programs to run."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

from salnode.apps.launcher.arguments import arguments_for, keyed_parameters, parsed
from salnode.apps.launcher.cameras import check_cameras
from salnode.apps.launcher.checks import CHECKS, Values
from salnode.apps.launcher.supervisor import Program
from salnode.apps.launcher.tuning import tuning_file
from salnode.settings import checked
from salnode.settings.declare import Section
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.inputs import Input
from salnode.wire.security import Security
from salnode.wire.security.keys import check_ahead

VERSION = 1
TABLES = {"node": "run", "viewer": "view", "recorder": "record", "notify": "notify", "camera": "camera"}
"""Each kind of table, and its command."""
BINDING_KEYS = ("output", "control")
"""The endpoints that bind unless they say `connect:`."""
SHARED_KEYS = {"keys": str, "insecure": bool}
"""What the top of a file may say for all of its tables."""

_Tables = dict[str, Any] | list[dict[str, Any]]
_OPTIONAL = [(key, kind, None) for key, kind in (SHARED_KEYS | dict.fromkeys(TABLES, _Tables)).items()]
_File = msgspec.defstruct("File", [("version", int), *_OPTIONAL], bases=(Section,))


def plan(
    document: Mapping[str, Any], load_command: Callable[[str], click.Command], file: Path | None = None
) -> list[Program]:
    """The programs of a launch file, or `ValueError` naming the table and the key that are wrong.

    `load_command` gives a command by its name. Its options are the keys that its table may have. Given the
    absolute path of the `file`, each node keeps its live tuning.
    """
    if "version" not in document:
        raise ValueError(f"a launch file starts with the line: version = {VERSION}")
    if document["version"] != VERSION:
        raise ValueError(f"version: this salnode reads launch files of version {VERSION}, not {document['version']!r}")
    checked(document, _File)
    programs = []
    owners: dict[str, str] = {}
    tables: dict[str, dict[str, Values]] = {kind: {} for kind in TABLES}
    shared = {key: document[key] for key in SHARED_KEYS if key in document}
    for kind, label, table in _labelled_tables(document):
        command = load_command(TABLES[kind])
        try:
            arguments = arguments_for(command, shared | table)
            values = parsed(command, arguments)
            if file and kind == "node" and "tuning" not in table:
                twin = sum(node["output"] == values["output"] for node in tables[kind].values())
                values["tuning"] = str(tuning_file(file, values["output"], twin))
                arguments.append(f"--tuning={values['tuning']}")
            tables[kind][label] = values
            for claim in (*_ports(command, values), *CHECKS[kind](values)):
                if owners.setdefault(claim, label) != label:
                    raise ValueError(f"it and {owners[claim]} would both {claim}")
        except ValueError as error:
            raise ValueError(f"{label}: {error}") from None
        programs.append(Program(label, [TABLES[kind], *arguments]))
    for label, node in tables["node"].items():
        try:
            check_cameras(node, tables["camera"])
        except ValueError as error:
            raise ValueError(f"{label}: {error}") from None
    if not programs:
        raise ValueError(f"nothing to launch; add a table: {', '.join(TABLES)}")
    return programs


def _labelled_tables(document: Mapping[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each table's kind, a label that no other has, and its keys."""
    for kind in TABLES:
        given = document.get(kind, [])
        tables = given if isinstance(given, list) else [given]
        names = [str(table.get("name", "")) for table in tables]
        named = len(set(names)) == len(names) and all(name and name.isprintable() for name in names)
        for number, (name, table) in enumerate(zip(names, tables, strict=True), 1):
            yield kind, f"{kind} {name if named else number}" if len(tables) > 1 else kind, table


def _ports(command: click.Command, values: Mapping[str, Any]) -> Iterator[str]:
    """A claim on each endpoint that a program binds. One that it would refuse raises `ValueError`."""
    security = Security(values["keys"], values["insecure"])
    for key, parameter in keyed_parameters(command).items():
        given = values[key] if parameter.metavar == "ENDPOINT" and values[key] else ()
        for text in [given] if isinstance(given, str) else given:
            try:
                endpoint = _checked_endpoint(key, text, values, security)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
            if endpoint.bind and endpoint.port not in ("*", "0"):
                yield f"listen on {endpoint.address}"


def _checked_endpoint(key: str, text: str, values: Mapping[str, Any], security: Security) -> Endpoint:
    if key == "input" and "input_format" in values:
        source = Input.parse(text, values["input_format"])
        endpoint, keyless = source.endpoint, source.format.keyless
    else:
        endpoint, keyless = Endpoint.parse(text, bind=key in BINDING_KEYS), False
    check_ahead(security, endpoint, keyless)
    return endpoint

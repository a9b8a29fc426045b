"""From a launch file's table to a command's arguments. The keys and their checks are the command's own options."""

import json
import os
from collections.abc import Mapping
from typing import Any

import click
import msgspec

from salnode.settings import checked
from salnode.settings.declare import Section


def keyed_parameters(command: click.Command) -> dict[str, click.Parameter]:
    """A command's parameters by their keys: `--allow-host` is `allow_host`, and `SOURCE` is `source`."""
    return {_long_name(parameter).lstrip("-").replace("-", "_"): parameter for parameter in command.params}


def arguments_for(command: click.Command, table: Mapping[str, Any]) -> list[str]:
    """The command line that means `table`, or `ValueError` naming a key that is unknown or of the wrong type.

    A command that has `--set` also takes `settings`, a table such as `--config` reads.
    """
    parameters = keyed_parameters(command)
    kinds = {key: _kind(parameter) for key, parameter in parameters.items()}
    if "set" in parameters:
        kinds["settings"] = dict[str, Any]
    checked(table, msgspec.defstruct("Table", [(key, kind, None) for key, kind in kinds.items()], bases=(Section,)))

    options = [f"--set={key}={_inline_toml(value)}" for key, value in table.get("settings", {}).items()]
    positional = []
    for key, parameter in parameters.items():
        given = table.get(key, [])
        for value in given if isinstance(given, list) else [given]:
            if isinstance(parameter, click.Argument) or parameter.metavar in ("FILE", "DIR"):
                value = os.path.expanduser(str(value))
            if isinstance(parameter, click.Argument):
                positional.append(value)
            elif isinstance(value, bool):
                options += (parameter.opts if value else parameter.secondary_opts)[:1]
            else:
                options.append(f"{_long_name(parameter)}={value}")
    return [*options, "--", *positional] if positional else options


def parsed(command: click.Command, arguments: list[str]) -> dict[str, Any]:
    """The values that the command would be given, by key, or `ValueError` naming the key that it would refuse."""
    parameters = keyed_parameters(command)
    try:
        with command.make_context(command.name, list(arguments)) as context:
            return {key: context.params.get(parameter.name or key) for key, parameter in parameters.items()}
    except click.BadParameter as error:
        key = next((key for key, parameter in parameters.items() if parameter is error.param), "a value")
        raise ValueError(f"{key}: {error.message or 'it is required'}") from None
    except click.UsageError as error:
        raise ValueError(error.message) from None


def _long_name(parameter: click.Parameter) -> str:
    return next((name for name in parameter.opts if name.startswith("--")), parameter.opts[0])


def _kind(parameter: click.Parameter) -> Any:
    kinds = {click.types.BoolParamType: bool, click.types.IntParamType: int, click.types.FloatParamType: float}
    kind: Any = next((kind for base, kind in kinds.items() if isinstance(parameter.type, base)), str)
    if kind is str and isinstance(parameter, click.Argument):
        kind = str | int  # a device's number
    return kind | list[kind] if parameter.multiple or parameter.nargs == -1 else kind


def _inline_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline_toml(key)} = {_inline_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)

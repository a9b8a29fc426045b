"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from salnode.settings import PRESETS, chosen_settings
from salnode.wire.security import Security


def security_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--keys` and `--insecure`; the command receives their outcome as `security`."""

    @click.option("--keys", metavar="DIR", help="Encrypt, and admit only the peers in this folder from `salnode keys`.")
    @click.option("--insecure", is_flag=True, help="Allow sockets without keys beyond loopback, open to anyone.")
    @functools.wraps(command)
    def with_security(*args: Any, keys: str | None, insecure: bool, **rest: Any) -> Any:
        return command(*args, security=Security(keys, insecure), **rest)

    return with_security


def settings_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--preset`, `--config` and `--set`; the command receives their outcome as `settings`."""

    @click.option("--preset", metavar="NAME", help=f"Start from this preset: {', '.join(PRESETS)}.")
    @click.option("--config", metavar="FILE", type=click.Path(path_type=Path), help="A TOML file of settings.")
    @click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Change one setting; repeatable.")
    @functools.wraps(command)
    def with_settings(*args: Any, preset: str | None, config: Path | None, assignments: tuple[str], **rest: Any) -> Any:
        return command(*args, settings=chosen_settings(preset, config, assignments), **rest)

    return with_settings

"""`salnode keys`."""

import logging
import socket
from pathlib import Path

import click

from salnode.system import stopping

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--name", help="The name of a new key.  [default: this machine's]")
@click.option("--allow", metavar="FILE", type=Path, multiple=True, help="Add a peer's NAME.key; repeatable.")
@click.option("--revoke", metavar="NAME", multiple=True, help="Remove a peer's key; repeatable.")
def command(folder: Path, name: str | None, allow: tuple[Path, ...], revoke: tuple[str, ...]) -> None:
    """Make a key pair in DIR if it has none, and list the keys that it allows. Other commands take --keys DIR.

    \b
      salnode keys keys --name robot
      salnode keys keys --allow laptop.key
    """
    from salnode.wire.security.keys import PUBLIC, KeyFolder

    stopping.defer()  # half a key pair is worse than a moment's wait
    keys = KeyFolder(folder)
    # A mistyped DIR must not pass for a change to the real one.
    if not keys.secret_files() and (name or not (allow or revoke)):
        keys.create(name := name or socket.gethostname())
        log.info("made a key pair; give %s to each peer", folder / f"{name}{PUBLIC}")
    own = keys.identity().name
    if name not in (None, own):
        raise ValueError(f"{folder} already belongs to {own!r}; give {name!r} a folder of its own")
    for peer in revoke:
        keys.revoke(peer)
        log.info("revoked %r; connections that it has open last until their programs restart", peer)
    for file in allow:
        keys.allow(file)
    for peer, key in keys.allowed().items():
        click.echo(f"{key.decode()}  {peer}{' (own)' if peer == own else ''}")

"""Key folders for tests."""

from types import SimpleNamespace

from salnode.wire.security.keys import KeyFolder


def key_folders(parent):
    """`node` allows `friend` but not `stranger`. Both know the node's public key."""
    folders = {name: parent / name for name in ("node", "friend", "stranger")}
    for name, folder in folders.items():
        KeyFolder(folder).create(name)
        KeyFolder(folder).allow(folders["node"] / "node.key")
    KeyFolder(folders["node"]).allow(folders["friend"] / "friend.key")
    return SimpleNamespace(**folders)


def named(peer, endpoint):
    return endpoint.replace("tcp://", f"tcp://{peer}@")

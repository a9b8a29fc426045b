"""Key folders, and sockets that use them."""

import stat

import pytest
import zmq
from zmq.auth import load_certificate

from salnode.wire.endpoints import Endpoint
from salnode.wire.security import Security
from salnode.wire.security.keys import KeyFolder
from salnode.wire.transport.control import reachable_control
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets
from tests.support.keys import key_folders, named
from tests.support.peers import PlainSubscriber, Repeating
from tests.support.processes import free_endpoint, run_salnode, wait_until


@pytest.fixture
def keys(tmp_path):
    return key_folders(tmp_path)


def test_the_command_makes_allows_and_revokes_and_replaces_nothing(tmp_path, keys):
    folder = tmp_path / "new" / "keys"
    made = run_salnode("keys", folder, "--name", "arm", umask=0)
    secret = folder / "arm.key_secret"
    public_key, secret_key = load_certificate(secret)
    assert made.stdout == f"{public_key.decode()}  arm (own)\n"
    assert (stat.S_IMODE(secret.stat().st_mode), stat.S_IMODE(folder.stat().st_mode)) == (0o600, 0o700)
    assert secret_key.decode() not in made.stderr + (folder / "arm.key").read_text()

    assert "  friend\n" in run_salnode("keys", folder, "--allow", keys.friend / "friend.key").stdout
    assert run_salnode("keys", folder, "--revoke", "friend").stdout == made.stdout
    assert "already belongs to 'arm'" in run_salnode("keys", folder, "--name", "leg").stderr
    assert load_certificate(secret) == (public_key, secret_key)
    assert run_salnode("keys", tmp_path / "typo", "--revoke", "friend").returncode == 1
    assert not (tmp_path / "typo").exists()


def test_mistakes_with_key_files_are_named(keys, tmp_path):
    node = KeyFolder(keys.node)
    (other := tmp_path / "friend.key").write_bytes((keys.stranger / "stranger.key").read_bytes())
    for cause, mistake in {
        "stays with its owner": lambda: node.allow(keys.friend / "friend.key_secret"),
        "another key called 'friend'": lambda: node.allow(other),
        "No such file": lambda: node.allow(tmp_path / "absent.key"),
        "own key": lambda: node.revoke("node"),
        "letters, digits": lambda: node.revoke("../friend/friend"),
        "no key called 'x'; it has friend, node": lambda: node.public_key("x"),
        "holds no secret key": lambda: Sockets(Security(tmp_path / "absent")),
    }.items():
        with pytest.raises(ValueError, match=cause):
            mistake()
    (keys.node / "cut.key").write_text('public-key = "abc')
    with pytest.raises(ValueError, match=r"cut\.key is not a ZeroMQ key file"):
        Sockets(Security(keys.node))


def test_a_key_file_saved_on_windows_is_the_same_key(keys):
    before, file = KeyFolder(keys.node).allowed(), keys.node / "friend.key"
    file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert KeyFolder(keys.node).allowed() == before


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "192.0.2.7", "robot.invalid", "127.0.0.1.invalid", "eth0"])
def test_beyond_loopback_needs_keys_or_insecure(host):
    """Only the rule is asked; no socket is made."""
    endpoint = Endpoint.parse(f"tcp://{host}:1", bind=False)
    for security, keyless in (Security(), False), (Security(), True), (Security("keys"), True):
        with pytest.raises(ValueError, match="--insecure"):
            security.check(endpoint, keyless)
    Security("keys").check(endpoint)
    Security(insecure=True).check(endpoint, keyless=True)


@pytest.mark.parametrize("text", ["tcp://localhost:1", "tcp://127.0.0.1:1", "tcp://[::1]:1", "ipc://a"])
def test_loopback_needs_no_keys_but_keys_leave_no_silent_gap(text):
    endpoint = Endpoint.parse(text, bind=True)
    Security().check(endpoint, keyless=True)
    with pytest.raises(ValueError, match="have no keys"):
        Security("keys").check(endpoint, keyless=True)


def test_a_peers_name_needs_keys_and_carries_over_to_control():
    with pytest.raises(ValueError, match="no --keys are given"):
        Security(insecure=True).check(Endpoint.parse("tcp://node@127.0.0.1:1", bind=False))
    with pytest.raises(ValueError, match="only the end that connects"):
        Endpoint.parse("tcp://node@127.0.0.1:1", bind=True)
    assert reachable_control("tcp://127.0.0.1:2", "tcp://node@127.0.0.1:1") == "tcp://node@127.0.0.1:2"


@pytest.mark.parametrize("sender_binds", [False, True])
def test_a_refused_peer_is_told_and_gets_in_once_allowed_without_a_restart(keys, closing, caplog, sender_binds):
    endpoint = free_endpoint()
    listener, caller = closing(Sockets(Security(keys.node))), closing(Sockets(Security(keys.stranger)))
    ends = [(listener, f"bind:{endpoint}"), (caller, f"connect:{named('node', endpoint)}")]
    (sender, output), (sockets, source) = ends if sender_binds else reversed(ends)
    publisher, broken = Publisher(sender, output, queue=4), []
    receiver = Receiver(sockets, [source], broken.append)
    receiver.subscribe([b""])
    closing(Repeating(lambda: (publisher.subscriptions(), publisher.send([[b"secret"]]))))

    def refused():
        assert not receiver.receive(0.05)
        return "the peer does not allow our key" in caplog.text

    wait_until(refused)
    assert KeyFolder(keys.stranger).identity().public.decode() in caplog.text
    KeyFolder(keys.node).allow(keys.stranger / "stranger.key")
    assert wait_until(lambda: receiver.receive(0.05)) == [(source, [b"secret"])]
    assert not broken


def test_plain_pyzmq_can_use_the_key_files(keys, closing):
    publisher = Publisher(closing(Sockets(Security(keys.node))), free_endpoint(), queue=4)
    public, secret = load_certificate(keys.friend / "friend.key_secret")
    server, _ = load_certificate(keys.friend / "node.key")
    peer = closing(
        PlainSubscriber(publisher.address, "", curve_publickey=public, curve_secretkey=secret, curve_serverkey=server)
    )
    wait_until(publisher.subscriptions)
    publisher.send([[b"hello"]])
    assert (peer.socket.recv(), peer.socket.mechanism) == (b"hello", zmq.CURVE)

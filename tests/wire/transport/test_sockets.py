import tempfile
from pathlib import Path

import pytest

from salnode.wire.endpoints import Endpoint
from salnode.wire.transport.control import reachable_control
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets
from tests.support.peers import PlainPublisher
from tests.support.processes import free_endpoint, wait_until


@pytest.mark.parametrize(
    ("text", "default", "bind", "address"),
    [
        ("tcp://127.0.0.1:1", False, False, "tcp://127.0.0.1:1"),
        ("bind:tcp://localhost:1", False, True, "tcp://127.0.0.1:1"),
        ("connect:ipc:///tmp/a", True, False, "ipc:///tmp/a"),
        ("tcp://*:1", False, True, "tcp://*:1"),
        ("tcp://[::1]:1", True, True, "tcp://[::1]:1"),
    ],
)
def test_an_endpoint_says_which_end_binds(text, default, bind, address):
    endpoint = Endpoint.parse(text, bind=default)
    assert (endpoint.bind, endpoint.address) == (bind, address)


@pytest.mark.parametrize("text", ["5555", "tcp://127.0.0.1", "tcp://127.0.0.1:70000", "udp://a:1", "connect:tcp://*:1"])
def test_a_bad_endpoint_is_named(text):
    with pytest.raises(ValueError) as error:
        Endpoint.parse(text, bind=False)
    assert text in str(error.value)


def test_a_status_names_the_control_socket_from_the_nodes_own_point_of_view():
    assert reachable_control("tcp://127.0.0.1:2", "tcp://localhost:1") == "tcp://127.0.0.1:2"
    assert reachable_control("tcp://0.0.0.0:2", "tcp://robot.invalid:1") == "tcp://robot.invalid:2"
    with pytest.raises(ValueError, match="only on its own machine"):
        reachable_control("tcp://127.0.0.1:2", "tcp://robot.invalid:1")


def test_binding_takes_neither_a_live_ipc_socket_nor_a_file(closing):
    folder = Path(closing(tempfile.TemporaryDirectory()))  # short enough for a socket's path
    sockets = closing(Sockets())
    Publisher(sockets, f"ipc://{folder}/live", queue=1)
    with pytest.raises(OSError, match="already in use"):
        Publisher(sockets, f"ipc://{folder}/live", queue=1)
    (folder / "notes").write_text("mine")
    with pytest.raises(OSError, match="exists"):
        Publisher(sockets, f"ipc://{folder}/notes", queue=1)
    assert (folder / "notes").read_text() == "mine"


@pytest.mark.parametrize("receiver_binds", [False, True])
def test_messages_flow_again_after_an_oversize_part(closing, receiver_binds):
    endpoint, reasons = free_endpoint(), []
    publisher = closing(PlainPublisher(endpoint, bind=not receiver_binds))
    receiver = Receiver(closing(Sockets()), ["bind:" * receiver_binds + endpoint], reasons.append, max_part=1 << 20)
    receiver.subscribe([b""])

    def arrives(word):
        publisher.send([word])
        return [bytes(parts[0]) for _, parts in receiver.receive(0.05)] == [word]

    wait_until(lambda: arrives(b"before"))
    publisher.send([bytes(2 << 20)])
    wait_until(lambda: arrives(b"after"))
    assert ["limit of 1 MiB" in reason for reason in reasons] == ([] if receiver_binds else [True])


def test_a_publisher_that_leaves_is_no_fault_and_its_last_words_arrive(closing):
    endpoint, reasons = free_endpoint(), []
    receiver = Receiver(closing(Sockets()), [endpoint], reasons.append)
    receiver.subscribe([b"a"])
    with Sockets() as sockets:
        publisher = Publisher(sockets, endpoint, queue=4)
        assert wait_until(publisher.subscriptions) == (b"a",)
        publisher.send([[b"adieu"]])
    assert wait_until(lambda: receiver.receive(1)) == [(endpoint, [b"adieu"])]
    assert [receiver.receive(1) for _ in range(4)] == [[]] * 4
    assert reasons == []

"""`salnode notify` as a process, with a real broker and a real web server."""

import base64
import json
import re
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.processes import wait_until
from tests.support.receivers import Mosquitto, WebServer, make_certificate, needs_mosquitto, needs_openssl
from tests.support.scripted_node import ScriptedNode
from tests.support.visits import grey_of


@pytest.fixture
def node(closing):
    return closing(ScriptedNode())


@pytest.fixture
def notify(start, node):
    def notify(*flags):
        notifier = start("notify", "--input", node.output, "--cooldown", 0, *flags)
        notifier.wait_for_log("ready:")
        node.wait_for_listener()
        return notifier

    return notify


def ids(receiver):
    return [alert["id"] for alert in receiver.alerts()]


@needs_mosquitto
def test_a_visit_is_told_once_and_home_assistant_can_follow_it(tmp_path, closing, node, notify):
    broker, server = closing(Mosquitto(tmp_path)), closing(WebServer())
    notifier = notify("--mqtt", broker.url, "--webhook", server.url)
    person, step = "salnode/door/occupancy/person", "salnode/door/zones/step/any"
    broker.wait_for({"salnode/status": b"online", "salnode/door/available": b"online", person: b"OFF"})
    node.raise_event("appear", 1)
    seq = node.raise_event("zone_enter", 1, zone="step", alert=True)
    node.raise_event("zone_enter", 1, zone="mat", alert=True)
    broker.wait_for({person: b"ON", step: b"ON", "salnode/door/occupancy/animal": b"OFF"})
    node.raise_event("leave", 1)
    node.raise_event("removed", 2, thing="thing", alert=True)
    broker.wait_for({person: b"OFF", step: b"OFF", "salnode/door/zones/mat/person": b"OFF"})
    wait_until(lambda: 2 in ids(broker) and 2 in ids(server))

    posted = server.alerts()
    assert grey_of(base64.b64decode(posted[0]["snapshot"])) == seq
    assert broker.alerts() == [{key: alert[key] for key in alert if key != "snapshot"} for alert in posted]
    texts = ["A person entered step at door", "Something is gone from its place at door"]
    assert [alert["text"] for alert in posted] == texts
    retained = dict(broker.messages)
    configs = {topic: json.loads(payload) for topic, payload in retained.items() if topic.startswith("homeassistant/")}
    assert len(configs) == len({config["unique_id"] for config in configs.values()}) == 16
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/(binary_sensor|image)/[a-zA-Z0-9_-]+/config", topic)
        assert (config.get("state_topic") or config["image_topic"]) in retained
        assert [retained[one["topic"]] for one in config["availability"]] == [b"online", b"online"]
    assert grey_of(retained["salnode/door/snapshot"]) == seq + 3

    node.cameras["door"] = True
    broker.wait_for({"salnode/door/available": b"offline"})
    assert notifier.stop() == 0
    broker.wait_for({"salnode/status": b"offline"})
    assert "Traceback" not in notifier.stderr


@needs_mosquitto
def test_an_absent_receiver_delays_no_other_and_gets_what_it_missed(tmp_path, closing, node, notify):
    broker, server = closing(Mosquitto(tmp_path)), closing(WebServer())
    notifier = notify("--mqtt", broker.url, "--webhook", server.url)
    node.raise_event("appear", 1, alert=True)
    wait_until(lambda: ids(broker) == ids(server) == [1])

    server.stop()
    seqs = [node.raise_event("appear", id, alert=True) for id in (2, 3)]
    wait_until(lambda: ids(broker) == [1, 2, 3])
    notifier.wait_for_log(f"{server.url}: [Errno")
    broker.stop()
    notifier.wait_for_log(f"{broker.url}: the connection ended")
    server.start()
    node.raise_event("appear", 4, alert=True, thing="animal")
    node.raise_event("appear", 5, alert=True, thing="vehicle")
    node.raise_event("rest", 5, thing="vehicle")
    wait_until(lambda: ids(server) == [1, 2, 3, 4, 5])
    assert [grey_of(base64.b64decode(alert["snapshot"])) for alert in server.alerts()[1:3]] == seqs

    broker.start()
    states = {"salnode/door/occupancy/animal": b"ON", "salnode/door/occupancy/vehicle": b"OFF"}
    broker.wait_for(states | {"salnode/status": b"online"})
    assert any(topic.startswith("homeassistant/") for topic, _ in broker.messages)
    wait_until(lambda: broker.client.publish("homeassistant/status", "online") and ids(broker) == [4, 5])


@needs_mosquitto
def test_after_a_kill_the_will_speaks_and_the_next_start_tells_nothing_twice(tmp_path, closing, node, notify):
    broker = closing(Mosquitto(tmp_path))
    broker.client.publish("salnode/old/zones/gate/any", "ON", qos=1, retain=True).wait_for_publish()
    notifier = notify("--mqtt", broker.url)
    node.raise_event("zone_enter", 1, zone="step", alert=True)
    wait_until(lambda: ids(broker) == [1])
    broker.wait_for({"salnode/old/zones/gate/any": b"OFF"})
    notifier.kill()
    broker.wait_for({"salnode/status": b"offline", "salnode/old/zones/gate/any": b"OFF"})

    notify("--mqtt", broker.url)
    node.raise_event("zone_enter", 1, zone="mat", alert=True)
    node.raise_event("appear", 2, camera="a/+/#\n", alert=True)
    wait_until(lambda: 2 in ids(broker))
    assert ids(broker) == [1, 2] and broker.alerts()[1]["camera"] == "a/+/#\n"
    present = ("door/zones/step/person", "door/zones/mat/person", "a%2F%2B%2F%23%0A/occupancy/any")
    broker.wait_for({"salnode/status": b"online"} | {f"salnode/{topic}": b"ON" for topic in present})


@needs_mosquitto
@needs_openssl
def test_tls_is_verified_and_credentials_reach_no_log(tmp_path, closing, node, notify):
    certificate, key = make_certificate(tmp_path)
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "me", "hunter2/@"], check=True)
    broker = closing(Mosquitto(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {tmp_path}/users"))
    server = closing(WebServer((certificate, key)))
    mqtt = f"mqtts://me:hunter2%2F%40@127.0.0.1:{broker.port}"
    webhook = f"https://me:hunter2@127.0.0.1:{server.port}/hunter2?token=hunter2"

    doubting = notify("--mqtt", mqtt, "--webhook", webhook)
    refused = notify("--mqtt", mqtt.replace("%40", ""), "--ca-file", certificate)
    refused.wait_for_log("it refused us: Not authorized")
    node.raise_event("appear", 1, alert=True)
    for port in (broker.port, server.port):
        doubting.wait_for_log(f"{port}: [SSL: CERTIFICATE_VERIFY_FAILED]")
    assert (broker.messages, server.posts, doubting.stop()) == ([], [], 0)
    assert "alerts not delivered: 1" in doubting.stderr

    trusting = notify("--mqtt", mqtt, "--webhook", webhook, "--ca-file", certificate)
    node.raise_event("appear", 2, alert=True)
    wait_until(lambda: ids(broker) == ids(server) == [2])
    path, headers, _ = server.posts[0]
    assert (path, base64.b64decode(headers["Authorization"][6:])) == ("/hunter2?token=hunter2", b"me:hunter2")
    assert "hunter2" not in doubting.stderr + refused.stderr + trusting.stderr


def test_a_webhook_is_retried_but_one_bad_message_holds_up_no_other(closing, node, notify):
    def answer(body):
        alert = json.loads(body)
        return next(first, None) or (
            400 if alert["id"] == 2 else 413 if alert["id"] == 3 and alert["snapshot"] else 200
        )

    server, first = closing(WebServer()), iter([503, 307])
    server.answer = answer
    notifier = notify("--webhook", server.url)
    for id in (1, 2, 3):
        node.raise_event("appear", id, alert=True)
    wait_until(lambda: ids(server) == [1, 3])
    assert [bool(alert["snapshot"]) for alert in server.alerts()] == [True, False]
    assert {path for path, _, _ in server.posts} == {"/"}
    assert "an alert was dropped: it answered 400" in notifier.stderr


def test_a_launch_file_posts_the_picture_as_ntfy_takes_it(tmp_path, closing, node, start):
    server = closing(WebServer())
    (tmp_path / "launch.toml").write_text(
        f"version = 1\n[notify]\ninput = '{node.output}'\nwebhook = '{server.url}/mine?auth=x'\nwebhook_format = 'ntfy'"
    )
    start("launch", tmp_path / "launch.toml").wait_for_log("ready:")
    node.wait_for_listener()
    seq = node.raise_event("appear", 1, camera="Tür & tor", alert=True)
    [(path, _, body)] = wait_until(lambda: server.posts)
    query = parse_qs(urlsplit(path).query)
    assert (query["title"], query["auth"], grey_of(body)) == (["A person appeared at Tür & tor"], ["x"], seq)

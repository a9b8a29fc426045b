"""Keeping a broker's retained topics true, and publishing alerts there."""

import logging
import secrets
import ssl
import sys
import threading
import time
from collections.abc import Mapping

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from salnode.apps.notifier.address import Address
from salnode.apps.notifier.alerts import Alert
from salnode.apps.notifier.occupancy import MAX_PLACES, Place
from salnode.apps.notifier.topics import ANY, OFF, OFFLINE, ON, ONLINE, Topics
from salnode.kinds import KINDS
from salnode.system.bounded_dict import BoundedDict

log = logging.getLogger(__name__)

KEEPALIVE_S = 15
SETTLE_S = 10.0
"""After an outage, alerts wait this long for the broker's subscribers to return too, or for Home Assistant's word."""
_POLL_S = 0.05


class Broker:
    """States go at QoS 0, and all of them again at each connection, so that no stale one is ever sent again.

    Only `deliver` waits for the network.
    """

    def __init__(self, address: Address, tls: ssl.SSLContext | None, topics: Topics) -> None:
        self._address, self._topics = address, topics
        self._lock = threading.Lock()
        self._retained: BoundedDict[str, bytes] = BoundedDict(16 * MAX_PLACES)
        self._announced: BoundedDict[Place, None] = BoundedDict(MAX_PLACES)
        self._acknowledged: set[int] = set()
        self._connected, self._closed = False, threading.Event()
        self._failure, self._settled_s = "", 0.0
        client = self._client = Client(CallbackAPIVersion.VERSION2, f"salnode{secrets.token_hex(8)}")
        if address.user or address.password:
            client.username_pw_set(address.user or "", address.password)
        if tls:
            client.tls_set_context(tls)
        client.will_set(topics.status, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, 2)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        client.on_connect_fail = lambda *_: self._fail(str(sys.exc_info()[1]))  # paho calls it while handling that
        client.on_disconnect = lambda *_: self._fail("the connection ended" if self._connected else "")
        client.on_message = lambda _client, _data, message: self._on_message(message)
        client.on_publish = lambda _client, _data, number, _reason, _properties: self._acknowledged.add(number)
        client.connect_async(address.host, address.port, KEEPALIVE_S)
        client.loop_start()

    def show(self, watching: set[str], kinds: Mapping[Place, set[str]]) -> None:
        """Publish whatever has changed of which cameras watch, and what is where."""
        for place, present in kinds.items():
            if place not in self._announced:
                self._announced[place] = None
                self._retain(self._topics.announcements(place))
            on = present | {ANY} if present else present
            self._retain({self._topics.occupancy(place, kind): ON if kind in on else OFF for kind in (*KINDS, ANY)})
            if place.zone is None:
                available = ONLINE if place.camera in watching else OFFLINE
                self._retain({self._topics.of_camera(place.camera, "available"): available})

    def deliver(self, alert: Alert, jpeg: bytes) -> None:
        """As `Outbox` calls it. The snapshot goes first, to be there when the alert is acted on."""
        while not (self._connected and time.monotonic() >= self._settled_s):
            self._pause()
        if jpeg:
            self._retain({self._topics.of_camera(alert.camera, "snapshot"): jpeg})
        self._acknowledged.clear()
        sent = self._client.publish(self._topics.of_camera(alert.camera, "alert"), msgspec.json.encode(alert), qos=1)
        while sent.mid not in self._acknowledged:  # paho sends it again after a break
            self._pause()

    def close(self, timeout_s: float) -> None:
        """Say that we are gone. If that takes longer, the last will says it."""
        self._closed.set()
        if self._connected:
            sent, due_s = self._client.publish(self._topics.status, OFFLINE, 1, True), time.monotonic() + timeout_s
            while sent.mid not in self._acknowledged and time.monotonic() < due_s:
                time.sleep(_POLL_S)
        self._client.disconnect()

    def _pause(self) -> None:
        if self._closed.wait(_POLL_S):
            raise OSError("it was not reached")

    def _retain(self, messages: Mapping[str, bytes]) -> None:
        with self._lock:
            for topic, payload in messages.items():
                if self._retained.get(topic) != payload:
                    self._retained[topic] = payload
                    if self._connected:
                        self._client.publish(topic, payload, retain=True)

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._fail(f"it refused us: {reason}")
            return
        log.info("%s: connected", self._address)
        with self._lock:
            self._settled_s = time.monotonic() + SETTLE_S if self._failure else 0.0
            self._connected, self._failure = True, ""
            for topic, payload in (*self._retained.items(), (self._topics.status, ONLINE)):
                self._client.publish(topic, payload, retain=True)
        births = [self._topics.birth] if self._topics.discovery else []
        self._client.subscribe([(topic, 0) for topic in (*self._topics.states, *births)])

    def _on_message(self, message: MQTTMessage) -> None:
        """Put right what an earlier notifier left: a state that it never took back, or a will that came late."""
        with self._lock:
            if message.topic == self._topics.birth:
                if message.payload == ONLINE and not message.retain:
                    self._settled_s = 0.0
            elif message.topic == self._topics.status:
                if message.payload == OFFLINE and not self._closed.is_set():
                    self._client.publish(message.topic, ONLINE, retain=True)
            elif message.retain and message.topic not in self._retained and message.payload in (ON, ONLINE):
                self._client.publish(message.topic, OFF if message.payload == ON else OFFLINE, retain=True)

    def _fail(self, reason: str) -> None:
        self._connected = False
        reason = reason or self._failure or "it closed the connection without an answer; does it want TLS?"
        if reason != self._failure and not self._closed.is_set():
            log.warning("%s: %s; alerts are kept until it takes them", self._address, reason)
        self._failure = reason

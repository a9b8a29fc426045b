"""Whom the notifier tells, checked without opening any connection."""

from salnode.apps.notifier.address import HTTP_PORTS, MQTT_PORTS, Address
from salnode.apps.notifier.topics import Topics


class Receivers:
    """Raises `ValueError` for options that could not work."""

    def __init__(self, mqtt: str | None, webhook: str | None, ca_file: str | None, topic: str, discovery: str) -> None:
        if not (mqtt or webhook):
            raise ValueError("there is nobody to tell: give `mqtt`, `webhook` or both")
        self.mqtt = Address.parse(mqtt, MQTT_PORTS, "mqtt") if mqtt else None
        self.webhook = Address.parse(webhook, HTTP_PORTS, "webhook") if webhook else None
        self.mqtt_tls, self.webhook_tls = (one.tls(ca_file) if one else None for one in (self.mqtt, self.webhook))
        if ca_file and not (self.mqtt_tls or self.webhook_tls):
            raise ValueError("a CA file is for a URL that starts with mqtts:// or https://")
        self.topics = Topics(topic, discovery)

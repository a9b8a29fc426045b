"""`salnode notify`."""

from typing import Any

import click

from salnode.apps.cli.options import security_options
from salnode.kinds import KINDS
from salnode.system import stopping
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.security import Security


@click.command(context_settings={"show_default": True})
@click.option(
    "--input",
    "nodes",
    metavar="ENDPOINT",
    multiple=True,
    default=[RESULTS_ENDPOINT],
    help="Where a node publishes; repeatable.",
)
@click.option(
    "--mqtt",
    metavar="URL",
    envvar="SALNODE_MQTT",
    show_envvar=True,
    help="A broker: mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS.",
)
@click.option("--topic", metavar="PREFIX", default="salnode", help="What the MQTT topics start with.")
@click.option(
    "--discovery", metavar="PREFIX", default="homeassistant", help="Home Assistant's discovery prefix; '' for none."
)
@click.option("--webhook", metavar="URL", envvar="SALNODE_WEBHOOK", show_envvar=True, help="POST each alert here.")
@click.option("--webhook-format", type=click.Choice(["json", "ntfy"]), default="json", help="What the webhook takes.")
@click.option("--ca-file", metavar="FILE", help="Trust these certificates for TLS, instead of the system's.")
@click.option(
    "--cooldown",
    "cooldown_s",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=10.0,
    help="After a message, send none for this long about the same camera, kind and zone.",
)
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Only this camera; repeatable.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="Alert only on this kind; repeatable.")
@security_options
def command(
    nodes: tuple[str, ...],
    webhook_format: str,
    cooldown_s: float,
    cameras: tuple[str, ...],
    kinds: tuple[str, ...],
    security: Security,
    **options: Any,
) -> None:
    """Tell an MQTT broker, a webhook or both of each visit that raises an alert, with its snapshot."""
    from salnode.apps.notifier.alerts import AlertFilter
    from salnode.apps.notifier.mqtt import Broker
    from salnode.apps.notifier.options import Receivers
    from salnode.apps.notifier.outbox import Outbox
    from salnode.apps.notifier.service import Notifier
    from salnode.apps.notifier.webhook import Webhook

    told, stop = Receivers(**options), stopping.defer()
    outboxes, broker = [], None
    if told.mqtt:
        broker = Broker(told.mqtt, told.mqtt_tls, told.topics)
        outboxes.append(Outbox(str(told.mqtt), broker.deliver))
    if told.webhook:
        outboxes.append(Outbox(str(told.webhook), Webhook(told.webhook, told.webhook_tls, webhook_format).deliver))
    Notifier(cameras, AlertFilter(cooldown_s, kinds), outboxes, broker).listen(nodes, security, stop)

"""A node's last status, served for Prometheus. This needs the `metrics` extra."""

import errno
from collections.abc import Iterator

try:
    from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
except ModuleNotFoundError:
    raise ValueError('metrics need the `metrics` extra: pip install ".[metrics]" in a clone') from None

from salnode.wire.messages.status import CameraStatus, Status, Timings

_TOTALS = {
    "received": "Frames and bad messages that arrived.",
    "processed": "Frames that gave a result.",
    "dropped": "Frames that a newer one replaced.",
    "rejected": "Bad messages, and frames whose analysis failed.",
}


class Metrics:
    """Serves `status`, which the node replaces once a second, until closed."""

    def __init__(self, host: str, port: int) -> None:
        self.status: Status | None = None
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            reason = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise OSError(f"cannot listen on {host}:{port} for metrics: {reason}") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.server_port}/metrics"

    def collect(self) -> Iterator[Metric]:
        """What one scrape gives."""
        status = self.status
        yield GaugeMetricFamily("salnode_ready", "Whether the kernels are compiled.", status is not None)
        if status is not None:
            yield from _node_metrics(status)
            yield from _camera_metrics(status.cameras)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _node_metrics(status: Status) -> Iterator[Metric]:
    for name, text in _TOTALS.items():
        yield CounterMetricFamily(f"salnode_frames_{name}", text, getattr(status, name))
    yield GaugeMetricFamily("salnode_status_timestamp_seconds", "When these figures were taken.", status.stamp_ns / 1e9)
    yield GaugeMetricFamily("salnode_busy_seconds", "The longest that a worker has been on its frame.", status.busy_s)
    stages = GaugeMetricFamily("salnode_stage_seconds", "A frame's mean time in each stage.", labels=["stage"])
    for name in Timings.__struct_fields__:
        stages.add_metric([name.removesuffix("_ms")], getattr(status.timings, name) / 1000)
    yield stages


def _camera_metrics(cameras: dict[str, CameraStatus]) -> Iterator[Metric]:
    for name, text in _TOTALS.items():
        total = CounterMetricFamily(f"salnode_camera_frames_{name}", text, labels=["camera"])
        for camera, status in cameras.items():
            total.add_metric([camera], getattr(status, name))
        yield total
    up = GaugeMetricFamily("salnode_camera_up", "0 once the camera is lost.", labels=["camera"])
    idle = GaugeMetricFamily("salnode_camera_idle_seconds", "The time since its last frame.", labels=["camera"])
    age = GaugeMetricFamily("salnode_camera_age_seconds", "The mean time from arrival to result.", labels=["camera"])
    for camera, status in cameras.items():
        up.add_metric([camera], not status.lost)
        idle.add_metric([camera], status.idle_s)
        age.add_metric([camera], status.age_ms / 1000)
    yield from (up, idle, age)

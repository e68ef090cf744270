"""The master's /metrics and /health. Without `metrics_port`, nothing here is imported."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from natron.errors import ConfigError, MissingExtraError, NatronError
from natron.master.core import Master

try:
    import prometheus_client as prometheus
except ImportError:
    raise MissingExtraError("prometheus-client", "api") from None

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_PATIENCE = 5


def _measure(master: Master) -> prometheus.CollectorRegistry:
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    here: dict[str, Any] = {"namespace": "natron", "registry": registry}
    gauges: list[tuple[str, str, Callable[[], float]]] = [
        ("minions_connected", "Minions logged in to this master", lambda: len(master.presence.links)),
        ("minions_connected_elsewhere", "Minions logged in to other masters", lambda: len(master.presence.elsewhere)),
        ("minions_accepted", "Accepted keys", lambda: len(master.keys.accepted)),
        ("jobs_open", "Jobs that some target has yet to end", lambda: len(master.jobs.open)),
    ]
    for name, about, read in gauges:
        prometheus.Gauge(name, about, **here).set_function(read)
    queues = prometheus.Gauge("queue_depth", "Work that is waiting or under way", ["queue"], **here)
    queues.labels("render").set_function(lambda: master.renderers.queued)
    queues.labels("runner").set_function(lambda: master.runners.queued)
    queues.labels("store").set_function(lambda: master.store.backlog)

    about = "From a job's start to each target's end, by how it ended"
    jobs = prometheus.Histogram("job_seconds", about, ["state"], buckets=_BUCKETS, **here)
    master.jobs.on_ended = lambda state, seconds: jobs.labels(state).observe(seconds)
    about = "Pillar and top file renders, with their wait for a worker"
    renders = prometheus.Histogram("render_seconds", about, ["outcome"], buckets=_BUCKETS, **here)
    master.on_rendered = lambda outcome, seconds: renders.labels(outcome).observe(seconds)
    actions = prometheus.Counter("audit_records", "Logins, jobs, runners and refusals", ["action"], **here)
    master.audit.on_record = lambda action: actions.labels(action).inc()
    for state in ("done", "failed", "offline", "timed out", "crashed", "killed"):
        jobs.labels(state)  # A series that appears only with its first failure hides that failure from rate().
    renders.labels("failed")
    actions.labels("refused")
    return registry


@contextlib.contextmanager
def serving(master: Master, interface: str, port: int) -> Iterator[None]:
    """It answers from a thread, so that it can still report a master whose event loop is stuck."""
    registry, loop = _measure(master), asyncio.get_running_loop()

    def health() -> tuple[int, str]:
        probe = asyncio.run_coroutine_threadsafe(master.check_health(), loop)
        try:
            probe.result(_PATIENCE)
        except TimeoutError:
            probe.cancel()
            return 503, f"The master did not answer within {_PATIENCE} seconds"
        except NatronError as error:
            return 503, error.message
        return 200, "ok"

    class Handler(BaseHTTPRequestHandler):
        timeout = _PATIENCE

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                status, body = 200, prometheus.generate_latest(registry)
            else:
                status, text = health() if path == "/health" else (404, "Ask for /metrics or /health")
                body = f"{text}\n".encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in interface else socket.AF_INET

    try:
        server = Server((interface, port), Handler)
    except OSError as error:
        raise ConfigError(f"Cannot serve metrics on {interface} port {port}: {error.strerror}") from None
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()

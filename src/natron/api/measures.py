"""What the API counts about itself."""

from __future__ import annotations

import time
from typing import Any

import prometheus_client as prometheus


class Measures:
    def __init__(self) -> None:
        self.registry = prometheus.CollectorRegistry()
        self.started = time.time()
        self.requests = self.in_flight = self.streams = 0
        prometheus.ProcessCollector(registry=self.registry)
        here: dict[str, Any] = {"namespace": "natron_api", "registry": self.registry}
        about = "Time until each response began"
        self._seconds = prometheus.Histogram("request_seconds", about, ["route", "status"], **here)
        prometheus.Gauge("requests_in_flight", "Requests being served", **here).set_function(lambda: self.in_flight)
        prometheus.Gauge("event_streams", "Open event streams", **here).set_function(lambda: self.streams)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self.requests += 1
        self._seconds.labels(route, status).observe(seconds)

"""How the API is doing."""

from __future__ import annotations

import asyncio
import time

import prometheus_client as prometheus
from fastapi import APIRouter, Request, Response

from natron import __version__
from natron.api.access import TokenHeader, authenticate
from natron.api.formats import answer
from natron.api.measures import Measures
from natron.api.service import service_of
from natron.errors import NatronError
from natron.wire.from_operator import CheckHealth

open_routes = APIRouter()

_PATIENCE = 5


async def _measures(request: Request, token: str | None) -> Measures:
    service = service_of(request)
    if not service.settings.stats_disable_auth:
        await (await authenticate(request, token)).require("metrics.read")
    return service.measures


@open_routes.get("/stats")
async def stats(request: Request, token: TokenHeader) -> Response:
    """Totals since the API started. It needs `@metrics`, unless `stats_disable_auth` is set."""
    measures, now = await _measures(request, token), time.time()
    totals = {
        "Enabled": True,
        "Server Version": f"Natron {__version__}",
        "Start Time": measures.started,
        "Current Time": now,
        "Uptime": now - measures.started,
        "Total Requests": measures.requests,
        "Requests/Second": measures.requests / (now - measures.started),
        "Current Requests": measures.in_flight,
        "Event Streams": measures.streams,
    }
    return answer(request, {"CherryPy Applications": totals})  # Existing readers look under this name.


@open_routes.get("/metrics")
async def metrics(request: Request, token: TokenHeader) -> Response:
    """The API's Prometheus metrics, on the same terms as /stats."""
    registry = (await _measures(request, token)).registry
    return Response(prometheus.generate_latest(registry), media_type="text/plain; version=0.0.4")


@open_routes.get("/health")
async def health(request: Request) -> Response:
    """200 if the master answers and its store works, or else 503. Anybody may ask, so it gives no detail."""
    try:
        await asyncio.wait_for(service_of(request).unrestricted.ask(CheckHealth()), _PATIENCE)
    except (NatronError, TimeoutError):
        return answer(request, {"status": "unavailable"}, 503)
    return answer(request, {"status": "ok"})

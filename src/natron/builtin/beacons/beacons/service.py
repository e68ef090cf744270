"""Whether services are running."""

from __future__ import annotations

import os
import time
from typing import Any

from natron.builtin.beacons.offering import Event, mapping, number, offer, only, options_of
from natron.sdk import Context

_OPTIONS = ("onchangeonly", "delay", "emitatstartup", "is_running_state", "uncleanshutdown")


def _read(given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    only(given, "services")
    services = {name: options_of(name, each, *_OPTIONS) for name, each in mapping(given, "services").items()}
    return {name: each | {"delay": number(each.get("delay") or 0, "delay")} for name, each in services.items()}


@offer("service", _read)
def poll(ctx: Context, services: dict[str, dict[str, Any]]) -> list[Event]:
    """Report each service's state, at every interval or with `onchangeonly` once a change has lasted `delay`."""
    ctx.host.forget_providers()  # They remember what they have read, for the length of a job.
    events = []
    for name, options in services.items():
        state = {"running": ctx.call("service.status", name)}
        if options.get("uncleanshutdown") and not state["running"]:
            state["uncleanshutdown"] = os.path.exists(options["uncleanshutdown"])
        is_news = not options.get("onchangeonly") or _has_changed(ctx, name, state, options)
        if is_news and options.get("is_running_state") in (None, state["running"]):
            events.append({name: state, "service_name": name, "tag": name})
    return events


def _has_changed(ctx: Context, name: str, state: Event, options: dict[str, Any]) -> bool:
    reported, differing_since = ctx.memo.get(("service", name), (None, None))
    if reported in (None, state):
        ctx.memo["service", name] = state, None
        return reported is None and bool(options.get("emitatstartup", True))
    now = time.monotonic()
    has_lasted = now - (differing_since or now) >= options["delay"]
    ctx.memo["service", name] = (state, None) if has_lasted else (reported, differing_since or now)
    return has_lasted

"""Packages that come, go, or can be upgraded."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.builtin.beacons.offering import Event, offer, only
from natron.sdk import Context
from natron.sdk.arguments import as_names, is_on


class _Settings(NamedTuple):
    packages: list[str]
    refresh: bool


def _read(given: dict[str, Any]) -> _Settings:
    only(given, "pkgs", "refresh")
    if not isinstance(given.get("pkgs"), list) or not given["pkgs"]:
        raise ValueError("It needs 'pkgs', as a list")
    return _Settings(as_names(given["pkgs"]), is_on(given.get("refresh")))


@offer("pkg", _read)
def poll(ctx: Context, settings: _Settings) -> list[Event]:
    """Report each package whose status has changed, to `installed`, `not-installed` or `upgrade`."""
    ctx.host.forget_providers()  # They remember what they have read, for the length of a job.
    if settings.refresh:
        ctx.call("pkg.refresh_db")
    now = {name: _standing(ctx, name) for name in settings.packages}
    before, ctx.memo["beacon.pkg"] = ctx.memo.get("beacon.pkg", now), now
    return [event for name, event in now.items() if event["status"] != before[name]["status"]]


def _standing(ctx: Context, name: str) -> Event:
    if not (installed := ctx.call("pkg.version", name)):
        return {"pkg": name, "version": None, "status": "not-installed"}
    newer = ctx.call("pkg.latest_version", name, refresh=False)
    return {"pkg": name, "version": newer or installed, "status": "upgrade" if newer else "installed"}

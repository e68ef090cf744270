"""Chooses the way in which this system configures its interfaces."""

from __future__ import annotations

from natron.builtin.ip.backends.base import Backend
from natron.builtin.ip.backends.ifupdown import INTERFACES, Ifupdown
from natron.builtin.ip.backends.netplan import Netplan, netplan_files
from natron.builtin.ip.backends.networkmanager import NetworkManager
from natron.host.listing import chosen_provider
from natron.sdk import Missing, ReadContext

_BACKENDS: dict[str, type[Backend]] = {"ifupdown": Ifupdown, "netplan": Netplan, "networkmanager": NetworkManager}
_SPELLINGS = {name: name for name in _BACKENDS} | {
    "debian_ip": "ifupdown",
    "netplan_ip": "netplan",
    "nm_ip": "networkmanager",
}


def backend(ctx: ReadContext) -> Backend:
    """netplan comes first only if it has files, since Debian can have it installed beside ifupdown and unused."""
    if chosen := chosen_provider(ctx.host, "ip", _SPELLINGS):
        return _BACKENDS[chosen](ctx)
    which = ctx.host.shell.which
    if which("netplan") and netplan_files(ctx):
        return Netplan(ctx)
    if which("ifquery") and ctx.files.kind(INTERFACES):
        return Ifupdown(ctx)
    if which("nmcli"):
        return NetworkManager(ctx)
    if which("netplan"):
        return Netplan(ctx)
    raise Missing("Interfaces are configured through ifupdown, netplan or NetworkManager, and none is installed")

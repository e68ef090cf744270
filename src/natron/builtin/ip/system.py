"""The settings that belong to no one interface."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.builtin.ip.backends.base import File, Files, text_of
from natron.grains.probe import is_linux
from natron.host.assignments import read_assignments, with_assignment
from natron.host.lines import decode
from natron.sdk import ArgumentError, CommandError, ReadContext

_HOSTNAME, _RESOLVER, _DEFAULTS = "/etc/hostname", "/etc/resolv.conf", "/etc/default/networking"
_SEARCH = re.compile(r"^search[ \t]+(.*)$", re.MULTILINE)
REDHAT_ONLY = ("gateway", "gatewaydev", "nozeroconf", "nisdomain", "networking", "enable_ipv6", "ipv6gateway")


def is_named(have: str, wanted: str) -> bool:
    """Debian's custom is a short name, with the domain in /etc/hosts."""
    return have in (wanted, wanted.partition(".")[0])


def _is_enabled(ctx: ReadContext) -> bool:
    return read_assignments(ctx.files.read_bytes(_DEFAULTS)).get("CONFIGURE_INTERFACES") != "no"


def _search(ctx: ReadContext) -> list[str]:
    return "".join(_SEARCH.findall(text_of(ctx, _RESOLVER))[-1:]).split()


def show(ctx: ReadContext) -> list[str]:
    host, _, domain = text_of(ctx, _HOSTNAME).strip().partition(".")
    found = {"NETWORKING": "yes" if _is_enabled(ctx) else "no", "HOSTNAME": host, "DOMAIN": domain}
    return [f"{key}={value}\n" for key, value in (found | {"SEARCH": " ".join(_search(ctx))}).items() if value]


def configure(ctx: ReadContext, enabled: bool | None, hostname: str | None, search: Sequence[str] | None) -> Files:
    if not is_linux():
        raise CommandError("These settings are for Linux", hint="On FreeBSD, use sysrc.managed")
    files: Files = {}
    if hostname and not is_named(text_of(ctx, _HOSTNAME).strip(), hostname):
        files[_HOSTNAME] = File(f"{hostname}\n")
    if enabled is not None and enabled != _is_enabled(ctx) and ctx.files.kind(_DEFAULTS):
        data = with_assignment(ctx.files.read_bytes(_DEFAULTS), "CONFIGURE_INTERFACES", "yes" if enabled else "no")
        files[_DEFAULTS] = File(decode(data))
    elif enabled is False and _is_enabled(ctx):
        raise ArgumentError("Only ifupdown can be told to start no interfaces")
    domains = " ".join(search or ()).split()
    if domains and domains != _search(ctx):
        if ctx.files.kind(_RESOLVER, follow=False) == "link":
            raise CommandError(f"Another program writes {_RESOLVER}", hint="Give 'search' to network.managed")
        others = [line for line in text_of(ctx, _RESOLVER).splitlines() if not _SEARCH.match(line)]
        files[_RESOLVER] = File("\n".join([*others, f"search {' '.join(domains)}\n"]))
    return {ctx.files.resolve(path): file for path, file in files.items()}

"""What a device knows about itself and its neighbours, and raw commands with their output parsed by TextFSM."""

from __future__ import annotations

import io
import os
from typing import Any, Literal

from natron.builtin.net.session import Answer, answer, ask, enveloped, napalm_device, with_secrets_noted
from natron.builtin.net.text import read, single_lines
from natron.devices.addresses import same_mac
from natron.devices.driver import library
from natron.devices.faults import DeviceError
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.sdk.keywords import setting


@function("net.connected", read_only=True)
def connected(ctx: Context) -> Answer:
    """Whether the device answers."""
    try:
        return {"out": napalm_device(ctx).ping(ctx)}
    except DeviceError:
        return {"out": False}


@function("net.facts", read_only=True)
def facts(ctx: Context) -> Answer:
    """Vendor, model, serial number, version, uptime and interface names.

    Example: natron exec 'core*' net.facts
    """
    return answer(ctx, "get_facts")


@function("net.environment", read_only=True)
def environment(ctx: Context) -> Answer:
    """Fans, temperatures, power supplies, processors and memory."""
    return answer(ctx, "get_environment")


@function("net.interfaces", read_only=True)
def interfaces(ctx: Context) -> Answer:
    """Each interface's state, description, speed and MAC address."""
    return answer(ctx, "get_interfaces")


@function("net.ipaddrs", read_only=True)
def ipaddrs(ctx: Context) -> Answer:
    """Each interface's IPv4 and IPv6 addresses."""
    return answer(ctx, "get_interfaces_ip")


@function("net.optics", read_only=True)
def optics(ctx: Context) -> Answer:
    """The power levels of each transceiver."""
    return answer(ctx, "get_optics")


@function("net.arp", read_only=True)
def arp(ctx: Context, interface: str = "", ipaddr: str = "", macaddr: str = "") -> Answer:
    """The ARP table, or the entries that match. A MAC address may be in any notation."""
    return enveloped(lambda: _matching(ask(ctx, "get_arp_table"), macaddr, interface=interface, ip=ipaddr))


@function("net.mac", read_only=True)
def mac(ctx: Context, address: str = "", interface: str = "", vlan: int = 0) -> Answer:
    """The MAC address table, or the entries that match."""
    return enveloped(lambda: _matching(ask(ctx, "get_mac_address_table"), address, interface=interface, vlan=vlan))


def _matching(rows: list[dict[str, Any]], address: str, **wanted: Any) -> list[dict[str, Any]]:
    rows = [row for row in rows if all(not value or row.get(key) == value for key, value in wanted.items())]
    return [row for row in rows if not address or same_mac(row.get("mac"), address)]


@function("net.lldp", read_only=True)
def lldp(ctx: Context, interface: str = "") -> Answer:
    """The LLDP neighbours of each interface, or of one."""
    found = answer(ctx, "get_lldp_neighbors_detail")
    if interface and found["result"]:
        found["out"] = {interface: found["out"].get(interface)}
    return found


@function("net.config", read_only=True)
def config(
    ctx: Context,
    source: Literal["running", "candidate", "startup", "all"] | None = None,
    full: bool | None = None,
    sanitized: bool | None = None,
) -> Answer:
    """The running, candidate and startup configurations as text, or only that named by `source`."""
    found = answer(ctx, "get_config", retrieve=source, full=full, sanitized=sanitized)
    return found | {"out": {name: with_secrets_noted(ctx, text) for name, text in found["out"].items()}}


@function("net.ping")
def ping(
    ctx: Context,
    destination: str,
    source: str | None = None,
    ttl: int | None = None,
    timeout: int | None = None,
    size: int | None = None,
    count: int | None = None,
    vrf: str | None = None,
) -> Answer:
    """Have the device ping an address."""
    single_lines(destination, source, vrf)
    return answer(ctx, "ping", destination, source=source, ttl=ttl, timeout=timeout, size=size, count=count, vrf=vrf)


@function("net.traceroute")
def traceroute(
    ctx: Context,
    destination: str,
    source: str | None = None,
    ttl: int | None = None,
    timeout: int | None = None,
    vrf: str | None = None,
) -> Answer:
    """Have the device trace the route to an address."""
    single_lines(destination, source, vrf)
    return answer(ctx, "traceroute", destination, source=source, ttl=ttl, timeout=timeout, vrf=vrf)


@function("net.cli")
def cli(
    ctx: Context,
    *commands: Any,
    cli_kwargs: Any = None,
    textfsm_parse: bool | None = None,
    textfsm_path: str | None = None,
    textfsm_template: str | None = None,
    textfsm_template_dict: Any = None,
    platform_grain_name: str | None = None,
    platform_column_name: str | None = None,
    index_file: str | None = None,
    saltenv: str | None = None,
    include_empty: bool = False,
    include_pat: str | None = None,
    exclude_pat: str | None = None,
) -> Answer:
    """Run commands, and give the output of each.

    With `textfsm_parse` each output becomes rows, by `textfsm_template`, the command's entry in
    `textfsm_template_dict`, or the index in the folder `textfsm_path`. One that cannot be parsed stays text, and
    `comment` says why.

    Example: natron exec core1 net.cli 'show version' 'show clock'
    """
    if not commands:
        raise ArgumentError("net.cli needs a command")
    ran = answer(ctx, "cli", [str(command) for command in commands], **(cli_kwargs or {}))
    for command, text in ran["out"].items():
        with_secrets_noted(ctx, text, command)
    if not ran["result"] or not (setting(ctx, "napalm_cli_textfsm_parse") if textfsm_parse is None else textfsm_parse):
        return ran
    templates = textfsm_template_dict or setting(ctx, "napalm_cli_textfsm_template_dict") or {}
    folder = textfsm_path or setting(ctx, "textfsm_path")
    if folder and folder.startswith("salt://"):
        ctx.call("cp.cache_dir", folder, saltenv, include_empty, include_pat, exclude_pat)
        folder = ctx.call("cp.cache_dest", folder.rstrip("/"), saltenv)
    index = index_file or setting(ctx, "textfsm_index_file") or "index"
    column = platform_column_name or setting(ctx, "textfsm_platform_column_name") or "Platform"
    platform = ctx.grains.get(platform_grain_name or setting(ctx, "textfsm_platform_grain") or "os")
    textfsm, clitable, notes = library("textfsm"), library("textfsm.clitable"), []
    for command, text in ran["out"].items():
        try:
            if template := templates.get(command) or textfsm_template:
                parser = textfsm.TextFSM(io.StringIO(read(ctx, template, saltenv)))
                rows = parser.ParseText(text)
            elif folder:
                parser = rows = clitable.CliTable()
                # The library keeps each index for the life of the process, which would hide an edit.
                parser.INDEX, parser.template_dir = {}, folder.removeprefix("file://")
                parser.ReadIndex(os.path.basename(index))
                parser.ParseCmd(text, {"Command": command, column: platform})
            else:
                raise CommandError("no textfsm_template or textfsm_path is given")
            names = [name.lower() for name in parser.header]
            ran["out"][command] = [dict(zip(names, row, strict=True)) for row in rows]
        except (textfsm.Error, clitable.Error, CommandError, OSError) as error:
            notes.append(f"Unable to parse the output of '{command}': {error}")
    return ran | {"comment": "\n".join(notes)}

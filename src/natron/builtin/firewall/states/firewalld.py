"""firewalld's zones and services. The permanent settings are changed, and then loaded."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from typing import Any, NamedTuple

from natron.builtin.firewall.functions.firewalld import default_zone
from natron.builtin.firewall.tools.firewalld import ask, firewall_cmd, forward, parse_listing, scope
from natron.builtin.firewall.tools.rules import split_rule
from natron.host.shell import Shell
from natron.sdk import ArgumentError, Context, Footprint, Irreversible, Names, Plan, ReadContext, Reversal, Thing, state
from natron.sdk.onestep import WayBack, one_step

Listing = dict[str, list[str]]
_SETTINGS = "/etc/firewalld"


class _Kind(NamedTuple):
    """One list in a zone or service: its key in `changes`, heading in a listing and word in options."""

    key: str
    heading: str
    option: str
    wanted: Sequence[str] | None
    prune: bool


def _listing(shell: Shell, *options: str) -> Listing | None:
    done = ask(shell, *options)
    if "INVALID_ZONE" in done.stderr or "INVALID_SERVICE" in done.stderr:
        return None
    [listing] = parse_listing(done.check().stdout).values()
    return listing


def _difference(shell: Shell, where: Sequence[str], kind: _Kind, listing: Listing) -> tuple[list[str], list[str]]:
    """What to add and what to remove."""
    have, wanted = listing.get(kind.heading, []), kind.wanted or []
    spellings = [split_rule(item) for item in have]
    unlisted = [item for item in wanted if split_rule(item) not in spellings]
    # firewalld reorders rich rules and merges ranges of ports, so only it can tell that it has one.
    respelled = [
        item
        for item in (unlisted if have and kind.option in ("rich-rule", "port") else ())
        if ask(shell, *where, f"--query-{kind.option}={item}").ok
    ]
    exact, reordered = [split_rule(item) for item in wanted], [sorted(split_rule(item)) for item in respelled]
    extra = [
        item
        for item, words in zip(have, spellings, strict=True)
        if kind.prune and words not in exact and sorted(words) not in reordered
    ]
    return [item for item in unlisted if item not in respelled or extra], extra


def _edits(
    shell: Shell, where: Sequence[str], kinds: Sequence[_Kind], listing: Listing
) -> tuple[list[list[str]], dict[str, Any]]:
    """The calls of `firewall-cmd` to make, and the changes that they are."""
    calls, changes = [], {}
    for kind in kinds:
        adding, removing = _difference(shell, where, kind, listing)
        # One option a call: given several, firewall-cmd succeeds if any one of them does.
        calls += [[*where, f"--remove-{kind.option}={item}"] for item in removing]
        calls += [
            [*where, f"--{'change' if kind.option == 'interface' else 'add'}-{kind.option}={item}"] for item in adding
        ]
        if adding or removing:
            old = listing.get(kind.heading, [])
            changes[kind.key] = {"old": old, "new": [item for item in old if item not in removing] + adding}
    return calls, changes


def _plan(name: str, folder: str, calls: list[list[str]], changes: dict[str, Any]) -> Plan:
    if not calls:
        return Plan(settled=f"'{name}' is already in the desired state.")

    def configure(ctx: Context) -> None:
        for options in calls:
            firewall_cmd(ctx.host.shell, *options)

    paths = [f"{_SETTINGS}/{folder}/{name}.xml", *[f"{_SETTINGS}/firewalld.conf"] * ("default" in changes)]
    reversal: WayBack = Reversal("Reload firewalld", "firewalld.reload_rules", last=True)
    if "interfaces" in changes:  # They leave other zones.
        paths += glob.glob(f"{_SETTINGS}/zones/*.xml")
        reversal = Irreversible("the running firewall keeps the zone's settings and interfaces until it is restarted")
    # firewalld keeps a backup beside each file that it writes.
    footprint = Footprint(writes=[Thing("file", path + end) for path in sorted(set(paths)) for end in ("", ".old")])
    would, done = f"Configuration for '{name}' will change.", f"'{name}' was configured."
    return one_step(configure, would, done, changes, reversal, footprint)


def _forward(text: str) -> str:
    if len(parts := text.split(":", 3)) < 3:
        raise ArgumentError(f"A port forward is written PORT:TO_PORT:PROTOCOL[:ADDRESS], not {text!r}")
    return forward(*parts)


@state("firewalld.present", exclusive=True, manages="firewall zone")
def present(
    ctx: ReadContext,
    name: str,
    block_icmp: Names | None = None,
    prune_block_icmp: bool = False,
    default: bool = False,
    masquerade: bool | None = None,
    ports: Names | None = None,
    prune_ports: bool = False,
    port_fwd: Names | None = None,
    prune_port_fwd: bool = False,
    services: Names | None = None,
    prune_services: bool = False,
    interfaces: Names | None = None,
    prune_interfaces: bool = False,
    sources: Names | None = None,
    prune_sources: bool = False,
    rich_rules: Names | None = None,
    prune_rich_rules: bool = False,
) -> Plan:
    """Keep a zone with at least what is listed, or with `prune_*` exactly that.

    Example:
        public:
          firewalld.present:
            - services: [ssh, https]
            - ports: [4506/tcp]
            - port_fwd: ['80:8080:tcp']
    """
    kinds = [
        _Kind("icmp_types", "icmp-blocks", "icmp-block", block_icmp, prune_block_icmp),
        _Kind("ports", "ports", "port", ports, prune_ports),
        _Kind("port_fwd", "forward-ports", "forward-port", list(map(_forward, port_fwd or ())), prune_port_fwd),
        _Kind("services", "services", "service", services, prune_services),
        _Kind("interfaces", "interfaces", "interface", interfaces, prune_interfaces),
        _Kind("sources", "sources", "source", sources, prune_sources),
        _Kind("rich_rules", "rich rules", "rich-rule", rich_rules, prune_rich_rules),
    ]
    shell = ctx.host.shell

    def edits(where: list[str], listing: Listing, kinds: list[_Kind]) -> tuple[list[list[str]], dict[str, Any]]:
        calls, changes = _edits(shell, where, kinds, listing)
        if masquerade is not None and masquerade != (listing.get("masquerade") == ["yes"]):
            calls.append([*where, f"--{'add' if masquerade else 'remove'}-masquerade"])
            changes["masquerade"] = {"old": not masquerade, "new": masquerade}
        return calls, changes

    saved = _listing(shell, *scope(name, True), "--list-all")
    calls, changes = edits(scope(name, True), saved or {}, kinds)
    if saved is None:
        calls.insert(0, ["--permanent", f"--new-zone={name}"])
        changes[name] = {"old": None, "new": name}
    if not calls:
        running = _listing(shell, *scope(name, False), "--list-all")
        # Other programs, such as NetworkManager, put interfaces in running zones, and a reload keeps them there.
        reloadable = [kind for kind in kinds if kind.option != "interface"]
        changes = (
            {name: {"old": None, "new": name}} if running is None else edits(scope(name, False), running, reloadable)[1]
        )
    calls += [["--reload"]] * bool(changes)
    if default and (old := default_zone(ctx)) != name:
        calls.append([f"--set-default-zone={name}"])
        changes["default"] = {"old": old, "new": name}
    return _plan(name, "zones", calls, changes)


@state("firewalld.service", exclusive=True, manages="firewall service")
def service(ctx: ReadContext, name: str, ports: Names | None = None, protocols: Names | None = None) -> Plan:
    """Keep a service that zones can allow, with exactly these ports and protocols."""
    kinds = [_Kind("ports", "ports", "port", ports, True), _Kind("protocols", "protocols", "protocol", protocols, True)]
    saved = _listing(ctx.host.shell, "--permanent", f"--info-service={name}")
    calls, changes = _edits(ctx.host.shell, ["--permanent", f"--service={name}"], kinds, saved or {})
    if saved is None:
        calls.insert(0, ["--permanent", f"--new-service={name}"])
        changes[name] = {"old": None, "new": name}
    return _plan(name, "services", calls + [["--reload"]] * bool(calls), changes)

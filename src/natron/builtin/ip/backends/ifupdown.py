"""Debian's ifupdown. An interface is edited in the file that has it, and its routes are a script that it runs."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence

from natron.builtin.ip.backends.base import Backend, Before, File, Files, text_of
from natron.builtin.ip.backends.stanzas import Block, blocks, joined, meaning, replaced
from natron.builtin.ip.interface import HOOKS, OFFLOADS, Interface, Route, parse_route
from natron.builtin.ip.kernel import Link, has_route, link_of, links
from natron.host.lines import encode
from natron.sdk import ArgumentError, CommandError, Context

INTERFACES = "/etc/network/interfaces"
_LINK_OPTIONS = {"autoneg": "ethernet-autoneg", "speed": "link-speed", "duplex": "link-duplex"} | {
    name: f"offload-{name}" for name in OFFLOADS
}
_IPV6_ONLY = ("accept_ra", "autoconf", "privext")
_KEYS = re.compile(r"^\s*(wpa-psk|wireless-psk|wireless-key)\s.*\n", re.MULTILINE)
_ROUTE = re.compile(
    r"^ip (?:-6 )?route (?:add|replace) (\S+)(?: via (\S+))?(?: dev \S+)?(?: metric (\d+))?", re.MULTILINE
)


def _shared_options(interface: Interface) -> Iterator[tuple[str, object]]:
    yield "hwaddress", interface.mac
    yield "metric", interface.metric
    yield "mtu", interface.mtu
    yield "dns-nameservers", " ".join(map(str, interface.dns))
    yield "dns-search", " ".join(interface.search)
    yield from ((_LINK_OPTIONS[key], value) for key, value in interface.link.items())
    if interface.vlan and interface.name != "{}.{}".format(*interface.vlan):
        if interface.name != f"vlan{interface.vlan[1]}":
            raise ArgumentError("ifupdown needs a VLAN to be named {0}.{1} or vlan{1}".format(*interface.vlan))
        yield "vlan-raw-device", interface.vlan[0]
    if interface.kind == "slave":
        yield "bond-master", interface.master
    elif interface.kind == "bond":
        yield "bond-slaves", " ".join(interface.members) or "none"
        yield from ((f"bond-{key}", value.replace(",", " ")) for key, value in interface.tuning.items())
    elif interface.kind == "bridge":
        yield "bridge_ports", " ".join(interface.members) or "none"
        yield from ((f"bridge_{key}", value) for key, value in interface.tuning.items())
    for key, values in interface.extras.items():
        option = key.removesuffix("_cmds").replace("_", "-") if key in HOOKS else key
        yield from ((option, value) for value in values if key not in _IPV6_ONLY)


def render(interface: Interface) -> str:
    """Each address has a stanza of its own, since ifupdown takes one from each."""
    name, shared = interface.name, list(_shared_options(interface))
    lines = [f"auto {name}"] * interface.enabled + [f"allow-hotplug {name}"] * (interface.enabled and interface.hotplug)
    for family, (method, addresses, gateway) in (("inet", interface.v4), ("inet6", interface.v6)):
        own: list[tuple[str, object]] = [("gateway", gateway)] if method == "static" else []
        if family == "inet6":
            switches = {key: interface.extras[key][0] for key in _IPV6_ONLY if key in interface.extras}
            own += [(key, {"on": 1, "off": 0}.get(value, value)) for key, value in switches.items()]
        method = method or ("manual" if family == "inet" and not interface.v6.method else None)
        stanzas: list[tuple[str, list[tuple[str, object]]]] = [("static", [("address", each)]) for each in addresses]
        if method and method != "static":
            stanzas.insert(0, (method, []))
        for kind, options in stanzas:
            lines.append(f"iface {name} {family} {kind}")
            lines += [f"    {key} {value}" for key, value in (*options, *own, *shared) if value not in (None, "")]
            own, shared = [], []
    if any(line.endswith("\\") for line in lines):
        raise ArgumentError(f"A setting of {name} ends with a backslash, which would join it to the next line")
    return "".join(f"{line}\n" for line in lines)


def _is_ifupdown2() -> bool:
    return os.path.isdir("/usr/share/ifupdown2")


@contextlib.contextmanager
def _in_a_file(text: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(prefix="interfaces-") as file:
        file.write(encode(text))
        file.flush()
        yield file.name


class Ifupdown(Backend):
    name = "ifupdown"
    _resting_on: Sequence[str] = ()
    _ports: Mapping[str, str] = {}
    """The bridge of each interface that a restart takes down."""

    def _texts(self, path: str = INTERFACES, found: dict[str, str] | None = None) -> dict[str, str]:
        """The main file, and all that it includes."""
        found = {} if found is None else found
        if (real := self.ctx.files.resolve(path)) not in found:
            found[real] = text_of(self.ctx, real)
            for word, *patterns in (block.words for block in blocks(found[real]) if block.words):
                for pattern in patterns if word in ("source", "source-directory") else ():
                    is_folder = word == "source-directory"
                    for inner in sorted(glob.glob(os.path.join(os.path.dirname(path), pattern, *["*"] * is_folder))):
                        if os.path.isfile(inner) and (not is_folder or re.search(r"/[\w-]+$", inner)):
                            self._texts(inner, found)
        return found

    def _blocks(self) -> list[Block]:
        return [block for text in self._texts().values() for block in blocks(text)]

    def show(self, name: str) -> str:
        about = (block for block in self._blocks() if block.is_about(name))
        return joined([Block([], [f"{each.words[0]} {name}"]) if each.is_list else each for each in about])

    def configure(self, interface: Interface) -> Files:
        name, stanzas, old = interface.name, render(interface), self._texts()
        if meaning(self._blocks(), name) == meaning(blocks(stanzas), name):
            return {}
        homes = (path for path, text in old.items() if any(each.words[:2] == ["iface", name] for each in blocks(text)))
        home = next(homes, next(iter(old)))
        new = {path: replaced(text, name, stanzas if path == home else "") for path, text in old.items()}
        whole = [each for text in new.values() for each in blocks(text) if not "".join(each.words).startswith("source")]
        with _in_a_file(joined(whole)) as path:
            done = self.ctx.query(["ifup", "--no-act", "--force", "--interfaces", path, name])
        if not done.ok:
            raise CommandError(
                f"ifupdown refuses the new configuration: {done.stderr.replace(path, INTERFACES).strip()}"
            )
        return {
            path: File(text, 0o600 if path == home and _KEYS.search(stanzas) else None)
            for path, text in new.items()
            if path == home or any(each.is_about(name) for each in blocks(old[path]))
        }

    def packages(self, interface: Interface) -> list[str]:
        hooks = {
            ("ifenslave", "ifenslave"): interface.kind in ("bond", "slave"),
            ("bridge-utils", "bridge"): interface.kind == "bridge",
            ("vlan", "vlan"): interface.kind == "vlan" and "." not in interface.name,
            ("ethtool", "ethtool"): bool(interface.link),
        }
        if _is_ifupdown2():  # It has them all built in.
            return []
        needed = (each for each, is_needed in hooks.items() if is_needed)
        return [package for package, hook in needed if not os.path.exists(f"/etc/network/if-pre-up.d/{hook}")]

    def _script(self, name: str, moment: str = "up") -> str:
        """run-parts passes over a name that has a dot or a colon."""
        return f"/etc/network/if-{moment}.d/route-{re.sub('[.:]', '_', name)}"

    def routes(self, name: str) -> list[Route]:
        rows = _ROUTE.findall(text_of(self.ctx, self._script(name)))
        return [parse_route({"ipaddr": to, "gateway": via, "metric": metric or 0}) for to, via, metric in rows]

    def configure_routes(self, name: str, routes: Sequence[Route]) -> Files:
        if self.routes(name) == list(routes):
            return {}
        # The script runs after each stanza, and a route can be added only once an address of its family is there.
        lines = ["#!/bin/sh", f'test "$IFACE" = "{name}" || exit 0']
        lines += [f"ip route replace {' '.join(route.words(name))}" for route in routes]
        files = {self._script(name): File("\n".join([*lines, "exit 0\n"]), 0o755)}
        # Salt's script for taking an interface down names the old routes. The kernel drops them by itself.
        return files | ({path: File(None)} if self.ctx.files.kind(path := self._script(name, "down")) else {})

    def apply_routes(self, ctx: Context, name: str, dropped: Sequence[Route]) -> None:
        for route in dropped:
            if has_route(ctx, name, route):
                ctx.run(["ip", "route", "del", *route.words(name)]).check(f"remove the route to {route.to}")
        for route in self.routes(name):
            if not has_route(ctx, name, route):
                ctx.run(["ip", "route", "add", *route.words(name)]).check(f"add the route to {route.to}")

    def _started(self) -> list[str]:
        if _is_ifupdown2():  # It keeps no such list.
            named = {block.words[1] for block in self._blocks() if block.words[:1] == ["iface"]}
            return [name for name, link in links(self.ctx).items() if link.is_up and name in named]
        return [line.partition("=")[0] for line in self.ctx.query(["ifquery", "--state"]).stdout.split()]

    def active(self, name: str) -> str:
        return name if name in self._started() else ""

    def is_in_charge(self, name: str, link: Link) -> bool:
        return bool(link.addresses or link.master or name == "lo" or self.active(name))

    def check_restartable(self, name: str) -> None:
        if not self.active(name) and (link := links(self.ctx).get(name)) and link.addresses:
            hint = "noifupdown=True only writes its configuration, for the next boot"
            raise CommandError(f"{name} has addresses that ifupdown did not give it, and could not restore", hint=hint)

    def before(self, interface: Interface) -> Before:
        return super().before(interface)._replace(applied=_KEYS.sub("", render(interface)))

    def prepare(self, ctx: Context, interface: Interface) -> None:
        """ifdown needs the stanzas that the interface was started with. A new port has kept its address until now."""
        self._note_what_rests_on(interface.name)
        if self.active(interface.name):
            self._stop(ctx, interface.name)
        for port, link in links(ctx).items() if interface.enabled else ():
            if port in interface.members and link.addresses:
                if os.path.exists(client := f"/run/dhclient.{port}.pid"):
                    ctx.run(["dhclient", "-x", "-pf", client, port])
                ctx.run(["ip", "address", "flush", "dev", port, "scope", "global"]).check(f"clear {port}")

    def _note_what_rests_on(self, name: str) -> None:
        found = links(self.ctx)
        vlans = [each for each, link in found.items() if link.kind == "vlan" and link.parent == name]
        above = [each for each in self._started() if each in vlans or each.startswith(f"{name}:")]
        self._resting_on = [*dict.fromkeys([*self._resting_on, *above])]
        for each in (name, *vlans):
            if each in found and (master := found[each].master) and found[master].kind == "bridge":
                self._ports = {**self._ports, each: master}

    def _stop(self, ctx: Context, name: str, *options: str) -> None:
        """Take down whatever is up of an interface, which may have started only in part."""
        ctx.run(["ifdown", "--force", *["--ignore-errors"] * (not _is_ifupdown2()), *options, name])

    def up(self, ctx: Context, name: str) -> None:
        """Its VLANs and aliases went down with it, and a bond or a VLAN that is made anew has left its bridge."""
        ctx.run(["ifup", name]).check(f"bring {name} up")
        for each in self._resting_on:
            self._stop(ctx, each)
            ctx.run(["ifup", each]).check(f"bring {each} back up")
        for port, bridge in self._ports.items():
            if (link := link_of(ctx, port)) and not link.master:
                ctx.run(["ip", "link", "set", "dev", port, "master", bridge]).check(f"put {port} back in {bridge}")

    def down(self, ctx: Context, name: str) -> None:
        if self.active(name):
            ctx.run(["ifdown", name]).check(f"take {name} down")

    def reload(self, ctx: Context) -> None:
        ctx.call("service.restart", "networking")

    def _revert(self, ctx: Context, name: str, before: Before) -> None:
        self._note_what_rests_on(name)
        with _in_a_file(before.applied) as path:
            self._stop(ctx, name, "--interfaces", path)
        if not before.existed and name in links(ctx):
            ctx.run(["ip", "link", "delete", "dev", name]).check(f"remove {name}")
        if before.active:
            self.up(ctx, name)

"""NetworkManager. nmcli writes and checks each profile offline, which needs version 1.40."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence

from natron.builtin.ip.backends.base import Backend, Before, File, Files, text_of
from natron.builtin.ip.interface import OFFLOADS, Addressing, Interface, Route, parse_route
from natron.host.assignments import read_assignments
from natron.sdk import ArgumentError, Context, Missing

_FOLDER = "/etc/NetworkManager/system-connections"
_PRIORITY = 999
"""The highest, so that at boot this profile wins over one that the installer or cloud-init wrote."""
_BRIDGE = {
    "stp": "stp",
    "fd": "forward-delay",
    "ageing": "ageing-time",
    "hello": "hello-time",
    "maxage": "max-age",
    "bridgeprio": "priority",
}
_LINK = {"autoneg": "ethernet.auto-negotiate", "speed": "ethernet.speed", "duplex": "ethernet.duplex"} | {
    name: f"ethtool.feature-{name}" for name in OFFLOADS if name != "ufo"
}
_ROUTE = re.compile(r"^route\d+=([^,\n]+)(?:,([^,\n]*))?(?:,(\d+))?", re.MULTILINE)
Properties = Mapping[str, object]


def _path(name: str) -> str:
    return f"{_FOLDER}/{name}.nmconnection"


def _route_properties(routes: Sequence[Route]) -> Properties:
    return {
        f"ipv{version}.routes": ",".join(
            " ".join(str(part) for part in route if part) for route in routes if route.to.version == version
        )
        for version in (4, 6)
    }


def _addressing(interface: Interface, version: int, own: Addressing) -> Iterator[tuple[str, object]]:
    methods = {"static": "manual", "manual": "disabled", "dhcp": "auto" if version == 4 else "dhcp"}
    method = methods.get(own.method or "", "auto")
    if version == 6 and not own.method and interface.v4.method == "manual":
        method = "ignore"  # With nothing else to wait for, it would give up when no router answers.
    yield "method", method
    if method not in ("disabled", "ignore"):
        yield "addresses", ",".join(map(str, own.addresses))
        yield "gateway", own.gateway
        yield "route-metric", interface.metric
        yield "dns", ",".join(str(each) for each in interface.dns if each.version == version)
        yield "dns-search", ",".join(interface.search)


class NetworkManager(Backend):
    name = "NetworkManager"

    def _setting(self, name: str, *keys: str) -> str | None:
        found = read_assignments(self.ctx.files.read_bytes(_path(name)))
        return next((found[key] for key in keys if key in found), None)

    def _uuid(self, name: str) -> str:
        return self._setting(name, "uuid") or str(uuid.uuid5(uuid.NAMESPACE_URL, _path(name)))

    def _master(self, name: str) -> str | None:
        return self._setting(name, "master", "controller")

    def _written(self, name: str, properties: Properties, *, anew: bool) -> Files:
        words = [str(word) for pair in properties.items() if not anew or pair[1] not in (None, "") for word in pair]
        argv = ["nmcli", "--offline", "connection", "add" if anew else "modify", *words]
        text = self.ctx.query(argv, stdin=None if anew else self.show(name)).check(f"configure {name}").stdout
        return {} if text == self.show(name) else {_path(name): File(text, 0o600)}

    def _identity(self, name: str, kind: str) -> Properties:
        return {"type": kind, "con-name": name, "ifname": name, "connection.uuid": self._uuid(name)} | {
            "connection.autoconnect-priority": _PRIORITY
        }

    def show(self, name: str) -> str:
        return text_of(self.ctx, _path(name))

    def _own_properties(self, interface: Interface) -> Iterator[tuple[str, object]]:
        bridging = {key: value for key, value in interface.tuning.items() if interface.kind == "bridge"}
        unknown = {*bridging, *interface.link} - {*_BRIDGE, *_LINK, "maxwait"}
        self.refuse([*interface.extras, *sorted(unknown), *["loopback"] * (interface.v4.method == "loopback")])
        yield "connection.autoconnect", "yes" if interface.enabled else "no"
        yield "ethernet.mtu", interface.mtu
        yield "ethernet.cloned-mac-address", interface.mac
        yield from ((_LINK[key], value) for key, value in interface.link.items())
        if interface.vlan:
            yield from zip(("vlan.parent", "vlan.id"), interface.vlan, strict=True)
        if interface.kind in ("bond", "bridge"):
            yield "connection.autoconnect-slaves", 1
        if interface.kind == "bond":
            yield "bond.options", ",".join(f"{key}={value}" for key, value in interface.tuning.items())
        if interface.kind == "bridge":
            yield from (
                (f"bridge.{_BRIDGE[key]}", value)
                for key, value in ({"stp": "off"} | bridging).items()
                if key in _BRIDGE
            )

    def configure(self, interface: Interface) -> Files:
        """A port stays one until its bond or bridge no longer lists it, so that the two states agree."""
        name, kind = interface.name, interface.kind if interface.kind in ("bond", "bridge", "vlan") else "ethernet"
        self.refuse(["an alias. Give its interface more 'ipaddrs'"] * (":" in name))
        properties = {**self._identity(name, kind), **dict(self._own_properties(interface))}
        if interface.master:
            properties |= self._joining(interface.master, "bond" if interface.kind == "slave" else "bridge")
        elif master := self._master(name):
            if interface.addresses:
                raise ArgumentError(f"{name} is a port of {master}, so it cannot have addresses of its own")
            properties |= self._joining(master, self._setting(name, "slave-type", "port-type"))
        else:
            for version, own in ((4, interface.v4), (6, interface.v6)):
                properties |= {f"ipv{version}.{key}": value for key, value in _addressing(interface, version, own)}
            properties |= _route_properties(self.routes(name))
        return self._written(name, properties, anew=True) | self._ports(interface)

    def _joining(self, master: str, kind: str | None) -> Properties:
        return {"connection.master": master, "connection.slave-type": kind}

    def _ports(self, interface: Interface) -> Files:
        files: Files = {}
        joining = self._joining(interface.name, interface.kind)
        for port in (each for each in interface.members if self._master(each) != interface.name):
            if self.show(port):
                files |= self._written(port, joining, anew=False)
            else:
                files |= self._written(port, {**self._identity(port, "ethernet"), **joining}, anew=True)
        for path, _ in self.ctx.files.walk(_FOLDER, max_depth=0) if interface.members else ():
            port = path.removeprefix(f"{_FOLDER}/").removesuffix(".nmconnection")
            if port not in interface.members and self._master(port) == interface.name:
                leaving = {**self._joining("", ""), "ipv4.method": "disabled", "ipv6.method": "ignore"}
                files |= self._written(port, leaving, anew=False)
        return files

    def routes(self, name: str) -> list[Route]:
        return [
            parse_route({"ipaddr": to, "gateway": None if via in ("0.0.0.0", "::") else via, "metric": metric or 0})
            for to, via, metric in _ROUTE.findall(self.show(name))
        ]

    def configure_routes(self, name: str, routes: Sequence[Route]) -> Files:
        if not self.show(name):
            raise Missing(f"There is no {_path(name)} to hold the routes", hint="network.managed writes it")
        return {} if {*self.routes(name)} == {*routes} else self._written(name, _route_properties(routes), anew=False)

    def apply_routes(self, ctx: Context, name: str, dropped: Sequence[Route]) -> None:
        self.reload(ctx)
        if self.show(name) and self.active(name):  # An undo may have removed the interface with its routes.
            ctx.run(["nmcli", "device", "reapply", name]).check(f"apply the routes of {name}")

    def active(self, name: str) -> str:
        """The profile's UUID."""
        listing = self.ctx.query(["nmcli", "--terse", "--fields", "DEVICE,UUID", "connection", "show", "--active"])
        return dict(line.rsplit(":", 1) for line in listing.stdout.splitlines()).get(name, "")

    def is_in_charge(self, name: str, link: object) -> bool:
        return self.active(name) == self._uuid(name)

    def reload(self, ctx: Context) -> None:
        ctx.run(["nmcli", "connection", "reload"]).check("reload NetworkManager's profiles")

    def _activate(self, ctx: Context, name: str, profile: str) -> None:
        self.reload(ctx)
        ctx.run(["nmcli", "connection", "up", "uuid", profile]).check(f"bring {name} up")

    def up(self, ctx: Context, name: str) -> None:
        self._activate(ctx, name, self._uuid(name))

    def down(self, ctx: Context, name: str) -> None:
        self.reload(ctx)
        if self.active(name):
            ctx.run(["nmcli", "device", "disconnect", name]).check(f"take {name} down")

    def _revert(self, ctx: Context, name: str, before: Before) -> None:
        if before.active:
            self._activate(ctx, name, before.active)
        else:
            self.down(ctx, name)

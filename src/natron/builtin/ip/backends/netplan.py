"""netplan. Each interface has a file of its own, named as Salt names it, which netplan merges with the others."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from natron.builtin.ip.backends.base import Backend, Before, File, Files, text_of
from natron.builtin.ip.interface import Interface, Route, parse_route
from natron.builtin.ip.kernel import link_of
from natron.data.yamlio import dump_yaml, load_yaml
from natron.host.lines import encode
from natron.sdk import CommandError, Context, ReadContext

Definition = dict[str, Any]
_SECTIONS = ("ethernets", "bonds", "bridges", "vlans", "wifis", "tunnels")
_PARAMETERS = {
    "mode": "mode",
    "miimon": "mii-monitor-interval",
    "arp_interval": "arp-interval",
    "arp_ip_target": "arp-ip-targets",
    "arp_validate": "arp-validate",
    "downdelay": "down-delay",
    "updelay": "up-delay",
    "lacp_rate": "lacp-rate",
    "ad_select": "ad-select",
    "primary": "primary",
    "primary_reselect": "primary-reselect-policy",
    "fail_over_mac": "fail-over-mac-policy",
    "min_links": "min-links",
    "xmit_hash_policy": "transmit-hash-policy",
    "stp": "stp",
    "fd": "forward-delay",
    "ageing": "ageing-time",
    "hello": "hello-time",
    "maxage": "max-age",
    "bridgeprio": "priority",
}
_OFFLOADS = {
    "rx": "receive-checksum-offload",
    "tx": "transmit-checksum-offload",
    "tso": "tcp-segmentation-offload",
    "gso": "generic-segmentation-offload",
    "gro": "generic-receive-offload",
    "lro": "large-receive-offload",
}
_ALREADY_SO = (("use_carrier", "1"), ("maxwait", "0"))


def netplan_files(ctx: ReadContext) -> list[str]:
    folders = [f"/{top}/netplan" for top in ("usr/lib", "etc", "run") if ctx.files.kind(f"/{top}/netplan") == "dir"]
    return sorted(path for each in folders for path, _ in ctx.files.walk(each, max_depth=0) if path.endswith(".yaml"))


def _path(name: str) -> str:
    return f"/etc/netplan/90-salt-{name}.yaml"


def _value(key: str, text: str) -> object:
    if key == "arp_ip_target":
        return text.split(",")
    return int(text) if text.isdecimal() else {"on": True, "off": False}.get(text, text)


def _route(to: object, via: object, metric: int | None) -> Definition:
    return {"to": str(to)} | ({"via": str(via)} if via else {"scope": "link"}) | ({"metric": metric} if metric else {})


class Netplan(Backend):
    name = "netplan"

    def _read(self, path: str) -> dict[str, Any]:
        found = load_yaml(text_of(self.ctx, path), path)
        return found["network"] if isinstance(found, dict) and isinstance(found.get("network"), dict) else {}

    def _definitions(self, name: str, paths: Sequence[str]) -> list[tuple[str, str, Definition]]:
        """Each file that defines an interface, with the section and the definition."""
        return [
            (path, section, network[section][name] or {})
            for path, network in zip(paths, map(self._read, paths), strict=True)
            for section in _SECTIONS
            if name in (network.get(section) or ())
        ]

    def _own(self, name: str) -> Definition:
        return next((each for _, _, each in self._definitions(name, [_path(name)])), {})

    def _mention(self, network: dict[str, Any], name: str) -> Definition:
        """netplan needs whatever a file refers to be defined by then, whichever file is read first."""
        found = self._definitions(name, netplan_files(self.ctx))
        guess = "vlans" if "." in name else "bonds" if name.startswith("bond") else "ethernets"
        section = found[0][1] if found else "bridges" if re.match(r"br[\d-]", name) and "." not in name else guess
        definition: Definition = network.setdefault(section, {}).setdefault(name, {})
        if section == "vlans":
            parent, _, number = name.rpartition(".")
            known = next((each for _, _, each in found if "link" in each), None)
            definition |= {key: known[key] for key in ("id", "link")} if known else {"id": int(number), "link": parent}
            self._mention(network, definition["link"])
        return definition

    def show(self, name: str) -> str:
        return text_of(self.ctx, _path(name))

    def _describe(self, interface: Interface) -> Definition:
        tuning = {key: value for key, value in interface.tuning.items() if (key, value) not in _ALREADY_SO}
        self.refuse([*interface.extras, *sorted({*tuning, *interface.link} - {*_PARAMETERS, *_OFFLOADS})])
        if interface.kind == "bridge" and tuning:  # netplan turns it on for any bridge that has parameters.
            tuning.setdefault("stp", "off")
        families, own = (interface.v4, interface.v6), self._own(interface.name)
        routes = [_route("default", each.gateway, interface.metric) for each in families if each.gateway]
        servers = {"addresses": [*map(str, interface.dns)], "search": interface.search}
        optional = {
            "dhcp6": interface.v6.method == "dhcp",
            "dhcp4-overrides": interface.v4.method == "dhcp"
            and interface.metric
            and {"route-metric": interface.metric},
            "addresses": [*map(str, interface.addresses)],
            "routes": routes + [each for each in own.get("routes", ()) if each["to"] != "default"],
            "nameservers": {key: value for key, value in servers.items() if value},
            "mtu": interface.mtu,
            "macaddress": interface.mac,
            "optional": interface.hotplug,
            "activation-mode": not interface.enabled and "off",
            "interfaces": interface.members,
            "parameters": {_PARAMETERS[key]: _value(key, value) for key, value in tuning.items()},
        }
        definition: Definition = {"dhcp4": interface.v4.method == "dhcp"}
        definition |= {"link": interface.vlan[0], "id": interface.vlan[1]} if interface.vlan else {}
        definition |= {_OFFLOADS[key]: value == "on" for key, value in interface.link.items()}
        return definition | {key: value for key, value in optional.items() if value}

    def configure(self, interface: Interface) -> Files:
        name = interface.name
        self.refuse(["an alias. Give its interface more 'ipaddrs'"] * (":" in name))
        section = f"{interface.kind}s" if interface.kind in ("bond", "bridge", "vlan") else "ethernets"
        network: dict[str, Any] = {section: {name: self._describe(interface)}}
        for other in (*interface.members, *(interface.vlan or ())[:1]):
            self._mention(network, str(other))
        if interface.master:
            masters = "bonds" if interface.kind == "slave" else "bridges"
            network.setdefault(masters, {})[interface.master] = {"interfaces": [name]}
        for path, _, other in self._definitions(name, netplan_files(self.ctx)):
            if path != _path(name) and self.ctx.state and (adds := other.keys() & {"addresses", "routes", "gateway4"}):
                self.ctx.state.warn(f"{path} also gives {name} its {', '.join(sorted(adds))}, and netplan uses both")
        return self._checked(name, network)

    def _checked(self, name: str, network: dict[str, Any]) -> Files:
        path, old = _path(name), self._read(_path(name))
        if {key: old[key] for key in _SECTIONS if key in old} == network:
            return {}
        # With no renderer here, the one that the system has chosen stays.
        text = dump_yaml({"network": {"version": 2, **network}}, default_flow_style=False)
        with tempfile.TemporaryDirectory(prefix="netplan-") as root:
            for each, content in (
                {each: text_of(self.ctx, each) for each in netplan_files(self.ctx)} | {path: text}
            ).items():
                (copy := Path(root + each.removeprefix("/usr"))).parent.mkdir(parents=True, exist_ok=True)
                copy.touch(0o600)
                copy.write_bytes(encode(content))
            done = self.ctx.query(["netplan", "get", "--root-dir", root])
        if not done.ok:
            raise CommandError(f"netplan refuses the new configuration: {done.stderr.replace(root, '').strip()}")
        return {path: File(text, 0o600)}

    def routes(self, name: str) -> list[Route]:
        written = [each for each in self._own(name).get("routes", ()) if each["to"] != "default"]
        return [
            parse_route({"ipaddr": each["to"], "gateway": each.get("via"), "metric": each.get("metric", 0)})
            for each in written
        ]

    def configure_routes(self, name: str, routes: Sequence[Route]) -> Files:
        if self.routes(name) == list(routes):
            return {}
        network = {key: value for key, value in self._read(_path(name)).items() if key in _SECTIONS}
        definition = self._mention(network, name)
        gateways = [each for each in definition.pop("routes", ()) if each["to"] == "default"]
        if written := [*gateways, *(_route(*each) for each in routes)]:
            definition["routes"] = written
        return self._checked(name, network)

    def apply_routes(self, ctx: Context, name: str, dropped: Sequence[Route]) -> None:
        self.reload(ctx)

    def active(self, name: str) -> str:
        return name if (link := link_of(self.ctx, name)) and link.is_up else ""

    def reload(self, ctx: Context) -> None:
        ctx.run(["netplan", "apply"]).check("apply the configuration")

    def up(self, ctx: Context, name: str) -> None:
        self.reload(ctx)
        if link_of(ctx, name):
            ctx.run(["ip", "link", "set", "dev", name, "up"]).check(f"bring {name} up")

    def down(self, ctx: Context, name: str) -> None:
        self.reload(ctx)
        if self.active(name):
            ctx.run(["ip", "link", "set", "dev", name, "down"]).check(f"take {name} down")

    def _revert(self, ctx: Context, name: str, before: Before) -> None:
        (self.up if before.active else self.down)(ctx, name)
        if not before.existed and link_of(ctx, name):  # netplan leaves the devices that it no longer describes.
            ctx.run(["ip", "link", "delete", "dev", name]).check(f"remove {name}")

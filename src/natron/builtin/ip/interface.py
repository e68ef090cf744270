"""An interface and its routes, checked and in one form, from the many ways in which trees write them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from natron.builtin.network import Address, Network, as_address, as_network
from natron.host.assignments import one_line
from natron.sdk import ArgumentError
from natron.sdk.arguments import as_bool, as_int, as_list, converting

Kind = Literal["eth", "bond", "slave", "bridge", "vlan", "alias"]
Assigned = ipaddress.IPv4Interface | ipaddress.IPv6Interface

BOND_MODES = ("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb")
OFFLOADS = ("rx", "tx", "sg", "tso", "ufo", "gso", "gro", "lro")
HOOKS = tuple(f"{moment}_cmds" for moment in ("pre_up", "up", "post_up", "pre_down", "down", "post_down"))
_BOND = (
    *("mode", "miimon", "arp_interval", "arp_ip_target", "arp_validate", "downdelay", "updelay", "lacp_rate"),
    *("ad_select", "use_carrier", "primary", "primary_reselect", "fail_over_mac", "min_links", "xmit_hash_policy"),
)
_BRIDGE = ("stp", "fd", "ageing", "hello", "maxage", "bridgeprio", "maxwait", "waitport", "hw")
_LINK = ("autoneg", "speed", "duplex", *OFFLOADS)
_IFUPDOWN_ONLY = (
    *HOOKS,
    *("broadcast", "pointopoint", "scope", "accept_ra", "autoconf", "privext", "hostname", "leasetime"),
    *("wpa-ssid", "wpa-psk", "wpa-conf", "wireless-ssid", "wireless-psk", "wireless-essid", "wireless-key"),
    *("wireless-mode", "ovs_type", "ovs_bridge", "ovs_ports", "ovs_bonds", "ovs_options", "ovs_extra"),
)
_SYNONYMS = {
    "ipv6ipaddr": "ipv6addr",
    "ipv6ipaddrs": "ipv6addrs",
    "ipv6_autoconf": "autoconf",
    "hashing-algorithm": "xmit_hash_policy",
    "delay": "fd",
    "prefix": "netmask",
    "macaddr": "hwaddr",
    "search": "dns_search",
    "physdev": "vlan_raw_device",
    "vlan-raw-device": "vlan_raw_device",
    "parent": "vlan_raw_device",
}
_IDLE = ("bypassfirewall", "max_bonds", "userctl", "onboot", "nm_controlled", "peerdns", "vlan", "addr")
"""These are for RedHat's old network scripts, and Salt passes over them on the systems that Natron configures."""
KEYWORDS = (
    *("proto", "ipaddr", "ipaddrs", "netmask", "gateway", "metric", "dns", "dns_search", "mtu", "hwaddr", "hotplug"),
    *("enable_ipv6", "ipv6proto", "ipv6addr", "ipv6addrs", "ipv6netmask", "ipv6gateway"),
    *("master", "bridge", "slaves", "ports", "vlan_id", "vlan_raw_device"),
    *(*_BOND, *_BRIDGE, *_LINK, *_IFUPDOWN_ONLY, *_SYNONYMS, *_IDLE),
)
_METHODS = {"none": "manual", "bootp": "dhcp", "dhcp4": "dhcp", "dhcp6": "dhcp"} | {
    same: same for same in ("static", "manual", "dhcp", "auto", "loopback")
}


def as_interface_name(value: Any) -> str:
    if not re.fullmatch(r"\w[\w.:-]{0,14}", str(value), re.ASCII):
        raise ValueError("the name of an interface, of at most 15 characters")
    return str(value)


InterfaceName = Annotated[str, as_interface_name]


class Addressing(NamedTuple):
    """For one version of IP. `method` is None where the state says nothing of that version."""

    method: str | None
    addresses: list[Assigned]
    gateway: Address | None


@dataclass(frozen=True)
class Interface:
    name: str
    kind: Kind
    enabled: bool
    v4: Addressing
    v6: Addressing
    metric: int | None
    dns: list[Address]
    search: list[str]
    mtu: int | None
    mac: str | None
    hotplug: bool
    master: str | None
    """The bond of a `slave`, or the bridge of anything else."""
    members: list[str]
    vlan: tuple[str, int] | None
    """The interface that it lies on, and its id."""
    tuning: dict[str, str]
    """The options of a bond under the kernel's names, or those of a bridge under bridge-utils' names."""
    link: dict[str, str]
    """Speed, duplex and offloads."""
    extras: dict[str, list[str]]
    """What only ifupdown can do."""

    @property
    def addresses(self) -> list[Assigned]:
        return [*self.v4.addresses, *self.v6.addresses]


class Route(NamedTuple):
    to: Network
    via: Address | None = None
    metric: int | None = None

    def words(self, device: str) -> list[str]:
        """As `ip route` takes it."""
        via, metric = ["via", str(self.via)] if self.via else [], ["metric", str(self.metric)] if self.metric else []
        return [str(self.to), *via, "dev", device.partition(":")[0], *metric]


def _words(value: Any) -> list[str]:
    return [word for item in as_list(value) for word in re.findall(r"[^\s,]+", str(item))]


def _names(key: str, value: Any) -> list[str]:
    with converting(f"'{key}'"):
        return [as_interface_name(word) for word in _words(value) if word != "none"]


def _number(given: Mapping[str, Any], key: str) -> int | None:
    with converting(f"'{key}'"):
        return as_int(given[key]) if key in given else None


def _switch(given: Mapping[str, Any], key: str, default: bool) -> bool:
    with converting(f"'{key}'"):
        return as_bool(given.get(key, default))


def _text(key: str, value: Any) -> str:
    return ("off", "on")[value] if isinstance(value, bool) else one_line(f"'{key}'", str(value).strip())


def _with_prefix(address: str, netmask: Any) -> str:
    if "/" not in address and netmask is None:
        raise ArgumentError(f"The address {address} needs a netmask")
    return address if "/" in address else f"{address}/{netmask}"


def _addressing(version: int, method: Any, addresses: Sequence[str], netmask: Any, gateway: Any) -> Addressing:
    try:
        assigned = [ipaddress.ip_interface(_with_prefix(each, netmask)) for each in dict.fromkeys(addresses)]
    except ValueError as error:
        raise ArgumentError(
            f"{error}".replace("does not appear to be an IPv4 or IPv6 interface", "is no address")
        ) from None
    router = as_address(str(gateway)) if gateway else None
    for each in (*assigned, router):
        if each and each.version != version:
            raise ArgumentError(f"{each} is not an IPv{version} address")
    if method is not None and (method := _METHODS.get(str(method).lower())) is None:
        raise ArgumentError(f"The protocol of IPv{version} must be one of {', '.join(_METHODS)}")
    if assigned and method in (None, "manual"):
        method = "static"
    if method == "static" and not assigned:
        raise ArgumentError(f"The protocol static needs an IPv{version} address")
    return Addressing(method, assigned, router if method == "static" else None)


def _vlan(name: str, given: Mapping[str, Any]) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(.+)\.|vlan)(\d+)", name)
    parents = _names("vlan_raw_device", given.get("vlan_raw_device") or (found and found[1]))
    if not parents or not (number := _number(given, "vlan_id") or (found and int(found[2]))):
        raise ArgumentError(f"The VLAN {name} needs a name such as eth0.10, or 'vlan_raw_device' and 'vlan_id'")
    return parents[0], number


def _bonding(given: Mapping[str, Any]) -> dict[str, str]:
    options = {key: ",".join(_words(given[key])) for key in _BOND if key in given}
    if "mode" not in options:
        raise ArgumentError("A bond needs a 'mode', such as active-backup")
    for key, choices in (("mode", BOND_MODES), ("lacp_rate", ("slow", "fast"))):
        if key in options:
            options[key] = dict(zip("0123456", choices, strict=False)).get(options[key], options[key])
            if options[key] not in choices:
                raise ArgumentError(f"'{key}' must be one of {', '.join(choices)}")
    if "use_carrier" in given:
        options["use_carrier"] = str(int(_switch(given, "use_carrier", True)))
    if "arp_ip_target" not in options:  # A bond that watches its links in neither way never fails over.
        options.pop("arp_interval", None)
        options.setdefault("miimon", "100")
    return options


def parse_interface(name: str, kind: Kind, enabled: bool, keywords: Mapping[str, Any]) -> Interface:
    """Options of another kind of interface are passed over, since `use` hands a bond's options to its VLANs."""
    given = {_SYNONYMS.get(key, key): value for key, value in keywords.items() if value not in (None, "")}
    if kind in ("eth", "alias") and (re.fullmatch(r".+\.\d+", name) or given.get("vlan")):
        kind = "vlan"
    elif kind == "vlan" and re.fullmatch(r"vlan\d+", name) and "vlan_raw_device" not in given:
        kind = "eth"  # Something else makes the device, so only its addresses are set here.
    masters = _names("master", given.get("master" if kind == "slave" else "bridge")) if kind != "bridge" else []
    if kind == "slave" and not masters:
        raise ArgumentError(f"The slave {name} needs a 'master'")
    v4, v6 = Addressing("manual", [], None), Addressing(None, [], None)
    if not masters:  # The addresses of a bridge's port are for the bridge, which takes them by `use`.
        addresses = _words([given.get("ipaddr", ""), *as_list(given.get("ipaddrs"))])
        v4 = _addressing(4, given.get("proto"), addresses, given.get("netmask"), given.get("gateway"))
    addresses = _words([given.get("ipv6addr", ""), *as_list(given.get("ipv6addrs"))])
    if not masters and _switch(given, "enable_ipv6", bool(addresses or "ipv6proto" in given)):
        method = given.get("ipv6proto", None if addresses else "loopback" if v4.method == "loopback" else "auto")
        v6 = _addressing(6, method, addresses, given.get("ipv6netmask", 64), given.get("ipv6gateway"))
    bridging = {key: _text(key, given[key]) for key in _BRIDGE if key in given and kind == "bridge"}
    if "stp" in bridging:
        bridging["stp"] = _text("stp", _switch(given, "stp", False))
    mac = str(given["hwaddr"]).lower() if "hwaddr" in given else None
    if mac and not re.fullmatch(r"[\da-f]{2}(:[\da-f]{2}){5}", mac):
        raise ArgumentError("'hwaddr' must be an address such as '02:00:00:00:00:01', in quotes")
    given |= {key: _switch(given, key, False) for key in ("autoneg", *OFFLOADS) if key in given}
    members = {"bond": "slaves", "bridge": "ports"}.get(kind)
    return Interface(
        name=name,
        kind=kind,
        enabled=enabled,
        v4=v4,
        v6=v6,
        metric=_number(given, "metric"),
        dns=[as_address(word) for word in _words(given.get("dns")) if not masters],
        search=[] if masters else _words(given.get("dns_search")),
        mtu=_number(given, "mtu"),
        mac=mac,
        hotplug=_switch(given, "hotplug", False),
        master=next(iter(masters), None),
        members=_names(members, given.get(members)) if members else [],
        vlan=_vlan(name, given) if kind == "vlan" else None,
        tuning=_bonding(given) if kind == "bond" else bridging,
        link={key: _text(key, given[key]) for key in _LINK if key in given and kind != "vlan"},
        extras={key: [_text(key, each) for each in as_list(given[key])] for key in _IFUPDOWN_ONLY if key in given},
    )


def parse_route(given: Any) -> Route:
    known = ("name", "ipaddr", "netmask", "gateway", "metric")
    if not isinstance(given, Mapping) or "ipaddr" not in given or not given.keys() <= {*known}:
        raise ArgumentError(f"Each route must be a mapping that has 'ipaddr', and no key but {', '.join(known)}")
    via = as_address(str(given["gateway"])) if given.get("gateway") else None
    if (to := str(given["ipaddr"])) == "default":
        to = "::/0" if via and via.version == 6 else "0.0.0.0/0"
    network = as_network(to if given.get("netmask") is None else _with_prefix(to, given["netmask"]))
    if via and via.version != network.version:
        raise ArgumentError(f"The route to {network} cannot go through {via}")
    return Route(network, via, _number(given, "metric") or None)

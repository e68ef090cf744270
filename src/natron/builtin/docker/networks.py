"""Networks as declared, and a container's places on them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any, TypedDict

from natron.builtin.docker import values as v
from natron.builtin.docker.api import Container, Engine, path_of
from natron.errors import ArgumentError, CommandError, did_you_mean
from natron.sdk.arguments import converting

Endpoints = dict[str, dict[str, Any]]

_DEFINITION = ("Name", "Driver", "Options", "Labels", "IPAM", "Internal", "Attachable", "EnableIPv6")
_ADDRESSES = {"ipv4_address": "IPv4Address", "ipv6_address": "IPv6Address"}
_POOL = {"subnet": "Subnet", "iprange": "IPRange", "gateway": "Gateway", "aux_addresses": "AuxiliaryAddresses"}
_SWITCHES = {"internal": "Internal", "attachable": "Attachable", "ingress": "Ingress", "enable_ipv6": "EnableIPv6"}
_SWITCHES["ipv6"] = "EnableIPv6"
_MAPPINGS = {"driver_opts": "Options", "driver_opt": "Options", "options": "Options", "labels": "Labels"}
NETWORK_KEYWORDS = (*_POOL, *_SWITCHES, *_MAPPINGS, "driver", "scope", "ipam_driver", "ipam_opts", "ipam_pools")
NETWORK_KEYWORDS += ("check_duplicate", "skip_translate", "ignore_collisions", "validate_ip_addrs")


class Move(TypedDict):
    """A container's settings on one network. None is off it."""

    old: dict[str, Any] | None
    new: dict[str, Any] | None


def _pool(given: Mapping[str, Any]) -> dict[str, Any]:
    return {_POOL[key]: (v.pairs if key == "aux_addresses" else v.text)(given[key]) for key in _POOL if key in given}


def network_body(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The request that creates a network."""
    with converting(f"An option of the network {name}"):
        listed = list(map(v.mapping, given.get("ipam_pools") or ()))
        if strays := [key for pool in listed for key in pool if key not in _POOL]:
            raise ArgumentError(f"An address pool has no option '{strays[0]}'", hint=did_you_mean(strays[0], _POOL))
        body: dict[str, Any] = {field: v.flag(given[key]) for key, field in _SWITCHES.items() if key in given}
        body |= {field: v.pairs(given[key]) for key, field in _MAPPINGS.items() if key in given}
        body |= {key.title(): v.text(given[key]) for key in ("driver", "scope") if key in given}
        pools = [_pool(each) for each in listed or [dict(given)]]
        ipam = {
            "Driver": given.get("ipam_driver"),
            "Options": v.pairs(given.get("ipam_opts", {})),
            "Config": list(filter(None, pools)),
        }
    if ipam := {key: value for key, value in ipam.items() if value}:
        body["IPAM"] = ipam
    return {"Name": name, **body}


def is_within(wanted: Any, have: Any) -> bool:
    """Whether what the engine reports includes what was declared. It adds defaults of its own."""
    if isinstance(wanted, Mapping):
        return all(is_within(value, (have or {}).get(key)) for key, value in wanted.items())
    if isinstance(wanted, list):
        return all(any(is_within(item, each) for each in have or ()) for item in wanted)
    return bool(wanted == have or not (wanted or have))


def endpoint(options: Any) -> dict[str, Any]:
    with converting("A container's options on a network"):
        given = v.mapping(options)
        settings: dict[str, Any] = {
            key.title(): convert(given.pop(key))
            for key, convert in (("aliases", v.texts), ("links", v.joined))
            if key in given
        }
        addresses = {field: v.text(given.pop(key)) for key, field in _ADDRESSES.items() if key in given}
    if given:
        raise ArgumentError(f"A container has no option {', '.join(given)} on a network")
    return settings | ({"IPAMConfig": addresses} if addresses else {})


def endpoints(networks: Any) -> Endpoints:
    """From a list of names, or of names with options."""
    named = (item if isinstance(item, Mapping) else {str(item): {}} for item in v.items(networks))
    return {str(name): endpoint(options) for each in named for name, options in each.items()}


def attachment_drift(container: Container, wanted: Endpoints) -> dict[str, Move]:
    have = container["NetworkSettings"].get("Networks") or {}
    return {
        name: {"old": declared_part(have[name]) if name in have else None, "new": wanted.get(name)}
        for name in {**have, **wanted}
        if name not in have or name not in wanted or not is_within(wanted[name], have[name])
    }


def declared_part(attachment: Mapping[str, Any]) -> dict[str, Any]:
    return {key: attachment[key] for key in ("Aliases", "Links", "IPAMConfig") if attachment.get(key)}


def connect(engine: Engine, network: str, container: str, settings: Mapping[str, Any]) -> None:
    engine.send("POST", path_of("networks", network, "connect"), {"Container": container, "EndpointConfig": settings})


def disconnect(engine: Engine, network: str, container: str) -> None:
    engine.send("POST", path_of("networks", network, "disconnect"), {"Container": container})


def reattach(engine: Engine, container: str, drift: Mapping[str, Move]) -> None:
    for network, change in drift.items():
        if change["old"] is not None:
            disconnect(engine, network, container)
    for network, change in drift.items():
        if change["new"] is not None:
            connect(engine, network, container, change["new"])


def members(engine: Engine, network: str) -> Endpoints:
    """The containers on a network, by name, with their settings. The network's own description omits stopped ones."""
    listed = engine.ask("GET", "/containers/json", all=True)
    attached = [each["Id"] for each in listed if network in ((each.get("NetworkSettings") or {}).get("Networks") or {})]
    described = filter(None, (engine.inspect("containers", each) for each in attached))
    return {each["Name"].lstrip("/"): declared_part(each["NetworkSettings"]["Networks"][network]) for each in described}


def definition_of(network: Mapping[str, Any]) -> dict[str, Any]:
    """The request that would create a network again."""
    return {key: network[key] for key in _DEFINITION if key in network}


def create(engine: Engine, body: dict[str, Any], attached: Endpoints) -> None:
    engine.send("POST", "/networks/create", body)
    for container, settings in attached.items():
        connect(engine, body["Name"], container, settings)


def remove(engine: Engine, name: str) -> None:
    """If the engine refuses, the containers are put back on it."""
    with contextlib.ExitStack() as undo:
        for container, settings in members(engine, name).items():
            disconnect(engine, name, container)
            undo.callback(connect, engine, name, container, settings)
        engine.send("DELETE", path_of("networks", name))
        undo.pop_all()


def replace(engine: Engine, body: dict[str, Any], attached: Endpoints) -> None:
    """If the new network cannot be made, the old one comes back."""
    name = body["Name"]
    old, old_members = definition_of(engine.describe("networks", name)), members(engine, name)
    remove(engine, name)
    try:
        create(engine, body, attached)
    except CommandError:
        if engine.named("networks", name):
            remove(engine, name)
        create(engine, old, old_members)
        raise

"""Docker networks."""

from __future__ import annotations

from typing import Any

from natron.modules._keywords import known_only
from natron.modules.docker._engine import engine_of
from natron.sdk import CommandError, Context, Missing, Names, Plan, ReadContext, state
from natron.states._onestep import one_step
from natron.system.docker.engine import Engine, path_of
from natron.system.docker.networks import (
    NETWORK_KEYWORDS,
    Endpoints,
    connect,
    disconnect,
    is_within,
    members,
    network_body,
)

_DEFINITION = ("Name", "Driver", "Options", "Labels", "IPAM", "Internal", "Attachable", "EnableIPv6")


def _remove(engine: Engine, name: str, attached: Endpoints) -> None:
    for container in attached:
        disconnect(engine, name, container)
    engine.send("DELETE", path_of("networks", name))


def _create(engine: Engine, body: dict[str, Any], attached: Endpoints) -> None:
    engine.send("POST", "/networks/create", body)
    for container, settings in attached.items():
        connect(engine, body["Name"], container, settings)


@state("docker_network.present")
def present(
    ctx: ReadContext, name: str, *, containers: Names | None = None, reconnect: bool = True, **options: Any
) -> Plan:
    """Keep a network with `containers` on it. One that differs is replaced, and with `reconnect` keeps its containers.

    The options are `driver`, `driver_opts`, `labels`, `internal`, `attachable`, `enable_ipv6`, `ipam_driver`,
    `ipam_opts`, and either `subnet`, `iprange`, `gateway` and `aux_addresses` or a list of such `ipam_pools`.
    """
    engine, body = engine_of(ctx), network_body(name, known_only(ctx, options, NETWORK_KEYWORDS))
    for container in containers or ():
        if engine.named("containers", container) is None:
            raise Missing(f"There is no container {container}")
    have = engine.named("networks", name)
    attached = members(engine, name) if have else {}
    drift = {
        key: {"old": have.get(key), "new": new}
        for key, new in body.items()
        if have and not is_within(new, have.get(key))
    }
    kept = attached if reconnect or not drift else {}
    joining: Endpoints = {container: {} for container in containers or () if container not in kept}
    if have and not drift and not joining:
        return Plan(settled=f"Network '{name}' already exists, and is configured as specified")

    def change(ctx: Context) -> None:
        if have is None:
            _create(engine, body, {})
        elif drift:
            _remove(engine, name, attached)
            try:
                _create(engine, body, kept)
            except CommandError:
                if engine.named("networks", name):
                    _remove(engine, name, members(engine, name))
                _create(engine, {key: have[key] for key in _DEFINITION if key in have}, attached)
                raise
        for container in joining:
            connect(engine, name, container, {})

    verb = "created" if have is None else "recreated" if drift else "joined"
    changes: dict[str, Any] = {verb: True} if verb != "joined" else {}
    changes |= {key: value for key, value in ((name, drift), ("connected", list(joining))) if value}
    return one_step(change, f"Network '{name}' will be {verb}", f"Network '{name}' was {verb}", changes)


@state("docker_network.absent")
def absent(ctx: ReadContext, name: str) -> Plan:
    """Keep a network from existing. Its containers are taken off it."""
    engine = engine_of(ctx)
    if engine.named("networks", name) is None:
        return Plan(settled=f"Network '{name}' already absent")
    attached = members(engine, name)
    changes = {"removed": True} | ({"disconnected": list(attached)} if attached else {})
    would, done = f"Network '{name}' will be removed", f"Removed network '{name}'"
    return one_step(lambda ctx: _remove(engine, name, attached), would, done, changes)

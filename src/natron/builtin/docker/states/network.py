"""Docker networks."""

from __future__ import annotations

from typing import Annotated, Any

from natron.builtin.docker import networks
from natron.builtin.docker.engine import engine_of
from natron.builtin.docker.networks import NETWORK_KEYWORDS, Endpoints, connect, is_within, members, network_body
from natron.sdk import Context, Missing, Names, Plan, ReadContext, Reversal, state
from natron.sdk.keywords import known_only
from natron.sdk.onestep import one_step


def _restoring(have: dict[str, Any], attached: Endpoints) -> Reversal:
    arguments = [networks.definition_of(have), attached]
    return Reversal(f"Put the network {have['Name']} back", "docker.restore_network", arguments)


@state("docker_network.present", manages="container network")
def present(
    ctx: ReadContext,
    name: str,
    *,
    containers: Names | None = None,
    reconnect: bool = True,
    **options: Annotated[Any, NETWORK_KEYWORDS],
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
            networks.create(engine, body, {})
        elif drift:
            networks.replace(engine, body, kept)
        for container in joining:
            connect(engine, name, container, {})

    verb = "created" if have is None else "recreated" if drift else "joined"
    changes: dict[str, Any] = {verb: True} if verb != "joined" else {}
    changes |= {key: value for key, value in ((name, drift), ("connected", list(joining))) if value}
    changes |= {"disconnected": left} if (left := [each for each in attached if each not in kept | joining]) else {}
    if have is None:
        ours = {"leaving": list(joining)}
        reversal = Reversal(f"Remove the network {name}, unless it is in use", "docker.remove_network", [name], ours)
    elif drift:
        reversal = _restoring(have, attached)
    else:
        moves = {container: {name: networks.Move(old=None, new={})} for container in joining}
        reversal = Reversal(f"Take {', '.join(joining)} off the network {name}", "docker.restore_attachments", [moves])
    return one_step(change, f"Network '{name}' will be {verb}", f"Network '{name}' was {verb}", changes, reversal)


@state("docker_network.absent", manages="container network")
def absent(ctx: ReadContext, name: str) -> Plan:
    """Keep a network from existing. Its containers are taken off it."""
    engine = engine_of(ctx)
    if (have := engine.named("networks", name)) is None:
        return Plan(settled=f"Network '{name}' already absent")
    attached = members(engine, name)
    changes = {"removed": True} | ({"disconnected": list(attached)} if attached else {})
    would, done = f"Network '{name}' will be removed", f"Removed network '{name}'"
    return one_step(lambda ctx: networks.remove(engine, name), would, done, changes, _restoring(have, attached))

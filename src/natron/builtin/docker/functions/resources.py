"""The engine itself, its networks and its volumes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.builtin.docker import networks as attachments
from natron.builtin.docker.api import path_of
from natron.builtin.docker.engine import engine_of, volume_options
from natron.builtin.docker.values import as_filters
from natron.sdk import CommandError, Context, Names, ReadContext, function
from natron.sdk.keywords import known_only


@function("docker.version", read_only=True)
def version(ctx: ReadContext) -> dict[str, Any]:
    """Give the versions of the engine and its API."""
    return engine_of(ctx).ask("GET", "/version")


@function("docker.info", read_only=True)
def info(ctx: ReadContext) -> dict[str, Any]:
    """Describe the engine."""
    return engine_of(ctx).ask("GET", "/info")


@function("docker.prune")
def prune(
    ctx: Context,
    containers: bool = False,
    networks: bool = False,
    images: bool = False,
    build: bool = False,
    volumes: bool = False,
    system: bool | None = None,
) -> dict[str, Any]:
    """Remove what is unused among the kinds named. With none named, or `system`, that is every kind but volumes."""
    kinds = {"containers": containers, "networks": networks, "images": images, "build": build}
    if system or (system is None and not (volumes or any(kinds.values()))):
        kinds = dict.fromkeys(kinds, True)
    chosen = [kind for kind, wanted in (kinds | {"volumes": volumes}).items() if wanted]
    return {kind: engine_of(ctx).ask("POST", f"/{kind}/prune", wait=None) for kind in chosen}


@function("docker.networks", read_only=True)
def networks(ctx: ReadContext, names: Names | None = None, ids: Names | None = None) -> list[dict[str, Any]]:
    """Describe the networks, or those with some names or ids."""
    return [
        each
        for each in engine_of(ctx).ask("GET", "/networks")
        if (not names or each["Name"] in names) and (not ids or each["Id"].startswith(tuple(ids)))
    ]


@function("docker.inspect_network", read_only=True)
def inspect_network(ctx: ReadContext, network_id: str) -> dict[str, Any]:
    """Describe a network."""
    return engine_of(ctx).describe("networks", network_id)


@function("docker.create_network")
def create_network(ctx: Context, name: str, **options: Any) -> dict[str, Any]:
    """Create a network with the options of the state `docker_network.present`."""
    body = attachments.network_body(name, known_only(ctx, options, attachments.NETWORK_KEYWORDS))
    return engine_of(ctx).ask("POST", "/networks/create", body)


@function("docker.remove_network")
def remove_network(ctx: Context, network_id: str, *, leaving: Names | None = None) -> bool:
    """Remove a network that has no containers, or none but those that `leaving` names."""
    engine = engine_of(ctx)
    if leaving is None:
        engine.send("DELETE", path_of("networks", network_id))
    elif others := attachments.members(engine, network_id).keys() - set(leaving):
        raise CommandError(f"The network {network_id} is used by {', '.join(sorted(others))}, and is left as it is")
    else:
        attachments.remove(engine, network_id)
    return True


@function("docker.connect_container_to_network")
def connect_container_to_network(ctx: Context, container: str, net_id: str, **options: Any) -> bool:
    """Put a container on a network, with any `aliases`, `links`, `ipv4_address` and `ipv6_address`."""
    attachments.connect(engine_of(ctx), net_id, container, attachments.endpoint(options))
    return True


@function("docker.disconnect_container_from_network")
def disconnect_container_from_network(ctx: Context, container: str, network_id: str) -> bool:
    """Take a container off a network."""
    attachments.disconnect(engine_of(ctx), network_id, container)
    return True


@function("docker.restore_network")
def restore_network(ctx: Context, definition: Mapping[Any, Any], members: Mapping[Any, Any]) -> bool:
    """Make a network as the engine once described it, with `members` on it. Others that have joined it since stay."""
    engine, name = engine_of(ctx), definition["Name"]
    if engine.named("networks", name):
        attachments.replace(engine, dict(definition), attachments.members(engine, name) | dict(members))
    else:
        attachments.create(engine, dict(definition), dict(members))
    return True


@function("docker.restore_attachments")
def restore_attachments(ctx: Context, containers: Mapping[Any, Any]) -> bool:
    """Take back moves between networks, which are given by container and network as `old` and `new` settings."""
    for container, moves in containers.items():
        back = {network: attachments.Move(old=move["new"], new=move["old"]) for network, move in moves.items()}
        attachments.reattach(engine_of(ctx), container, back)
    return True


@function("docker.volumes", read_only=True)
def volumes(ctx: ReadContext, filters: Mapping[Any, Any] | None = None) -> dict[str, Any]:
    """Describe the volumes, or those that `filters` such as `{dangling: true}` pick."""
    return engine_of(ctx).ask("GET", "/volumes", filters=as_filters(filters))


@function("docker.inspect_volume", read_only=True)
def inspect_volume(ctx: ReadContext, name: str) -> dict[str, Any]:
    """Describe a volume."""
    return engine_of(ctx).describe("volumes", name)


@function("docker.create_volume")
def create_volume(ctx: Context, name: str, driver: str | None = None, driver_opts: Any = None) -> dict[str, Any]:
    """Create a volume."""
    body = {"Name": name, "Driver": driver or "local", "DriverOpts": volume_options(ctx, driver_opts)}
    return engine_of(ctx).ask("POST", "/volumes/create", body)


@function("docker.remove_volume")
def remove_volume(ctx: Context, name: str, *, if_empty: bool = False) -> bool:
    """Remove a volume with its data, or with `if_empty` only one that is seen to hold none."""
    if if_empty:
        volume = inspect_volume(ctx, name)
        folder = volume.get("Mountpoint") or ""
        is_plain = volume["Driver"] == "local" and not volume.get("Options")
        if not is_plain or not os.path.isdir(folder) or os.listdir(folder):
            raise CommandError(f"The volume {name} may hold data, and is left as it is")
    engine_of(ctx).send("DELETE", path_of("volumes", name))
    return True

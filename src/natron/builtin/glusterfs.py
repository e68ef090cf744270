"""The peers and volumes of GlusterFS."""

from __future__ import annotations

import contextlib
import socket
import time
from typing import Annotated, Any
from xml.etree import ElementTree

from natron.builtin.network import HostName
from natron.host.listing import plain_name
from natron.sdk import (
    ArgumentError,
    Change,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    Report,
    Reversal,
    function,
    state,
)
from natron.sdk.onestep import one_change, one_step

Volume = Annotated[str, lambda value: plain_name("volume", str(value))]
_IN_CLUSTER, _JOIN_WAIT = "3", 30


def _gluster(ctx: ReadContext, *words: str) -> ElementTree.Element:
    """With `--xml`, it exits with 0 also for a command that failed."""
    done = ctx.query(["gluster", "--mode=script", "--xml", *words])
    if "Connection failed" in done.stdout + done.stderr:
        raise Missing("glusterd is not running")
    if (start := done.stdout.find("<?xml")) < 0:
        raise CommandError(f"gluster {words[0]} {words[1]} failed: {(done.stderr or done.stdout).strip()}")
    answer = ElementTree.fromstring(done.stdout[start:])
    if answer.findtext("opRet") != "0":
        raise CommandError(f"gluster {words[0]} {words[1]} failed: {answer.findtext('opErrstr') or done.stderr}")
    return answer


def _fields(element: ElementTree.Element) -> dict[str, Any]:
    return {each.tag: each.text for each in element if not len(each)}


@function("glusterfs.peer_status", read_only=True)
def peer_status(ctx: ReadContext) -> dict[str, dict[str, Any]]:
    """Describe each other server, by its UUID."""
    peers: dict[Any, dict[str, Any]] = {}
    for peer in _gluster(ctx, "peer", "status").iter("peer"):
        fields = _fields(peer) | {"hostnames": list(dict.fromkeys(each.text for each in peer.iter("hostname")))}
        del fields["hostname"]
        peers[fields.pop("uuid")] = fields
    return peers


def _addresses(host: str) -> set[str]:
    with contextlib.suppress(OSError, UnicodeError):
        return {host, *(str(each[4][0]) for each in socket.getaddrinfo(host, None))}
    return {host}


def _peer(ctx: ReadContext, name: str) -> dict[str, Any] | None:
    return next((each for each in peer_status(ctx).values() if name in each["hostnames"]), None)


@function("glusterfs.peer")
def peer(ctx: Context, name: HostName) -> bool:
    """Add a server to the pool, and wait until it can take bricks."""
    _gluster(ctx, "peer", "probe", name)
    deadline = time.monotonic() + _JOIN_WAIT
    while (found := _peer(ctx, name)) and (found["state"], found["connected"]) != (_IN_CLUSTER, "1"):
        if time.monotonic() > deadline:
            raise CommandError(f"{name} has not joined the pool: {found['stateStr']}")
        time.sleep(0.2)
    return True


@function("glusterfs.detach")
def detach(ctx: Context, name: HostName) -> bool:
    """Take a server out of the pool. GlusterFS refuses one that has bricks."""
    _gluster(ctx, "peer", "detach", name)
    return True


@function("glusterfs.list_volumes", read_only=True)
def list_volumes(ctx: ReadContext) -> list[str]:
    """List the volumes."""
    return [str(each.text) for each in _gluster(ctx, "volume", "list").iter("volume")]


@function("glusterfs.info", read_only=True)
def info(ctx: ReadContext, name: Volume = "all") -> dict[str, dict[str, Any]]:
    """Describe one volume or all, with their bricks and options."""
    volumes = {}
    for volume in _gluster(ctx, "volume", "info", name).iter("volume"):
        bricks = [_fields(each) | {"path": each.text, "uuid": each.get("uuid")} for each in volume.iter("brick")]
        volumes[str(volume.findtext("name"))] = _fields(volume) | {
            "bricks": {f"brick{number}": each for number, each in enumerate(bricks, 1)},
            "options": {each.findtext("name"): each.findtext("value") for each in volume.iter("option")},
        }
    return volumes


def _checked(bricks: list[str]) -> list[str]:
    for each in bricks:
        if ":/" not in each or each[0] == "-":
            raise ArgumentError(f"The brick {each!r} must be written as host:/path")
    return [each.rstrip("/") for each in bricks]


@function("glusterfs.create_volume")
def create_volume(
    ctx: Context,
    name: Volume,
    bricks: Names,
    *,
    replica: int | None = None,
    transport: str = "tcp",
    start: bool = False,
    force: bool = False,
    arbiter: bool = False,
) -> bool:
    """Make a volume. With `arbiter`, every third brick keeps only metadata.

    Example: natron call glusterfs.create_volume shared 'a:/srv/brick,b:/srv/brick,c:/srv/brick' replica=3 start=True
    """
    layout = [*(["replica", str(replica)] if replica else []), *["arbiter", "1"] * arbiter, "transport", transport]
    _gluster(ctx, "volume", "create", name, *layout, *_checked(bricks), *["force"] * force)
    return start_volume(ctx, name) if start else True


def _is_started(ctx: ReadContext, name: str) -> bool:
    if name not in list_volumes(ctx):
        raise Missing(f"Volume {name} does not exist")
    return info(ctx, name)[name]["status"] == "1"


@function("glusterfs.start_volume")
def start_volume(ctx: Context, name: Volume, force: bool = False) -> bool:
    """Start a volume. `force` starts its bricks again if it is started already."""
    if force or not _is_started(ctx, name):
        _gluster(ctx, "volume", "start", name, *["force"] * force)
    return True


@function("glusterfs.stop_volume")
def stop_volume(ctx: Context, name: Volume, force: bool = False) -> bool:
    """Stop a volume."""
    if _is_started(ctx, name):
        _gluster(ctx, "volume", "stop", name, *["force"] * force)
    return True


@function("glusterfs.delete_volume")
def delete_volume(ctx: Context, target: Volume, stop: bool = True) -> bool:
    """Delete a volume, after stopping it unless `stop` is False. The files on its bricks stay."""
    if stop:
        stop_volume(ctx, target)
    _gluster(ctx, "volume", "delete", target)
    return True


def _lacking(ctx: ReadContext, name: str, bricks: list[str]) -> list[str]:
    have = [each["path"] for each in info(ctx, name)[name]["bricks"].values()]
    return [each for each in _checked(bricks) if each not in have]


@function("glusterfs.add_volume_bricks")
def add_volume_bricks(ctx: Context, name: Volume, bricks: Names, *, force: bool = False) -> bool:
    """Add the bricks that a volume does not have yet."""
    if new := _lacking(ctx, name, bricks):
        _gluster(ctx, "volume", "add-brick", name, *new, *["force"] * force)
    return True


@state("glusterfs.peered", manages="peer")
def peered(ctx: ReadContext, name: HostName) -> Plan:
    """Keep a server in this one's pool. This machine's own name or address needs nothing."""
    if found := _peer(ctx, name):
        if "Rejected" in found["stateStr"]:
            raise CommandError(f"The pool has rejected {name}")
        return Plan(settled=f"Host {name} already peered")
    if _addresses(name) & {*ctx.grains["ipv4"], *ctx.grains["ipv6"], "127.0.1.1"}:
        return Plan(settled="Peering with localhost is not needed")
    old = peer_status(ctx)

    def probe(ctx: Context) -> Report:
        peer(ctx, name)
        new = peer_status(ctx)
        return Report(f"Host {name} successfully peered", {} if new == old else {"old": old, "new": new})

    undo = Reversal(f"Take {name} out of the pool", "glusterfs.detach", [name])
    return one_step(probe, f"Peer {name} will be added.", "", {"new": name}, undo)


def _starting(name: str, changes: dict[str, str]) -> Change:
    undo = Reversal(f"Stop the volume {name}", "glusterfs.stop_volume", [name])
    would, done = f"Volume {name} will be started", f"Volume {name} is started"
    return one_change(lambda ctx: start_volume(ctx, name), would, done, changes, undo)


@state("glusterfs.started", manages="volume")
def started(ctx: ReadContext, name: Volume) -> Plan:
    """Keep a volume started."""
    if _is_started(ctx, name):
        return Plan(settled=f"Volume {name} is already started")
    return Plan(_starting(name, {"old": "stopped", "new": "started"}))


@state("glusterfs.volume_present", "glusterfs.created", manages="volume")
def volume_present(
    ctx: ReadContext,
    name: Volume,
    bricks: Names,
    *,
    replica: int | None = None,
    transport: str = "tcp",
    start: bool = False,
    force: bool = False,
    arbiter: bool = False,
) -> Plan:
    """Make a volume if there is none of that name, and with `start` keep it started. Its bricks are never changed.

    Example:
        shared:
          glusterfs.volume_present:
            - bricks: [a:/srv/brick, b:/srv/brick, c:/srv/brick]
            - replica: 3
            - start: True
    """
    bricks = _checked(bricks)
    if name in (old := list_volumes(ctx)):
        return started(ctx, name) if start else Plan(settled=f"Volume {name} already exists")
    creation = one_change(
        lambda ctx: create_volume(
            ctx, name, bricks, replica=replica, transport=transport, force=force, arbiter=arbiter
        ),
        f"Volume {name} will be created",
        f"Volume {name} is created",
        {"old": old, "new": sorted([*old, name])},
        Irreversible("the volume stays, as it may have come to hold data"),
    )
    return Plan(creation, *([_starting(name, {})] if start else []))


@state("glusterfs.add_volume_bricks", manages="volume")
def bricks_added(ctx: ReadContext, name: Volume, bricks: Names, *, force: bool = False) -> Plan:
    """Keep bricks in a volume that is started."""
    if not _is_started(ctx, name):
        raise Missing(f"Volume {name} is not started")
    if not (new := _lacking(ctx, name, bricks)):
        return Plan(settled=f"Bricks already added in volume {name}")
    old = [each["path"] for each in info(ctx, name)[name]["bricks"].values()]
    return one_step(
        lambda ctx: add_volume_bricks(ctx, name, new, force=force),
        f"Bricks will be added to volume {name}",
        f"Bricks successfully added to volume {name}",
        {"old": old, "new": [*old, *new]},
        Irreversible("the bricks stay, as they may have come to hold data"),
    )

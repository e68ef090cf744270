"""The bridges and ports of Open vSwitch."""

from __future__ import annotations

import json
from typing import Annotated, Any, Literal

from natron.builtin.network import as_address
from natron.host.listing import plain_name
from natron.sdk import (
    ArgumentError,
    Change,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Reversal,
    function,
    state,
)
from natron.sdk.onestep import one_change, one_step

Name = Annotated[str, lambda value: plain_name("Open vSwitch", str(value))]
_HIGHEST_ID = {"vlan": 4095, "vxlan": 2**24 - 1, "gre": 2**32 - 1}
_Settings = dict[tuple[str, str], Any]
"""A port's values, by table and column."""


def _vsctl(ctx: ReadContext, *arguments: str) -> str:
    # Without a limit, it waits for ever for a daemon that is not running.
    done = ctx.query(["ovs-vsctl", "--timeout=30", *arguments])
    if "database connection failed" in done.stderr:
        raise Missing("Open vSwitch is not running")
    return done.check().stdout.strip()


def _decoded(value: Any) -> Any:
    match value:
        case ["set", members]:
            return list(map(_decoded, members))
        case ["map", pairs]:
            return {key: _decoded(each) for key, each in pairs}
        case ["uuid", text]:
            return text
    return value


def _encoded(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_encoded(key)}={_encoded(each)}" for key, each in value.items()) + "}"
    return f"[{','.join(map(_encoded, value))}]" if isinstance(value, list) else json.dumps(value)


@function("openvswitch.db_get", read_only=True)
def db_get(ctx: ReadContext, table: Name, record: Name, column: Name, if_exists: bool = False) -> Any:
    """Give one column of a record. With `if_exists`, a missing record gives None."""
    options = ["--format=json", f"--columns={column}", *["--if-exists"] * if_exists]
    rows = json.loads(_vsctl(ctx, *options, "list", table, record))["data"]
    return _decoded(rows[0][0]) if rows else None


@function("openvswitch.db_set")
def db_set(ctx: Context, table: Name, record: Name, column: Name, value: Any, if_exists: bool = False) -> None:
    """Set one column of a record.

    Example: natron call openvswitch.db_set Port eth1 tag 7
    """
    _vsctl(ctx, *["--if-exists"] * if_exists, "set", table, record, f"{column}={_encoded(value)}")


@function("openvswitch.bridge_list", read_only=True)
def bridge_list(ctx: ReadContext) -> list[str]:
    """List the bridges."""
    return _vsctl(ctx, "list-br").splitlines()


@function("openvswitch.bridge_exists", read_only=True)
def bridge_exists(ctx: ReadContext, br: Name) -> bool:
    """Say whether a bridge exists."""
    return br in bridge_list(ctx)


@function("openvswitch.bridge_create")
def bridge_create(
    ctx: Context, br: Name, may_exist: bool = True, parent: Name | None = None, vlan: int | None = None
) -> bool:
    """Make a bridge. With `parent` and `vlan`, it stands for that VLAN of another bridge."""
    _vsctl(ctx, *["--may-exist"] * may_exist, "add-br", br, *_place(parent, vlan))
    return True


def _place(parent: str | None, vlan: int | None) -> list[str]:
    if (parent is None) != (vlan is None):
        raise ArgumentError("'parent' and 'vlan' must be given together")
    return [parent, str(vlan)] if parent else []


@function("openvswitch.bridge_delete")
def bridge_delete(ctx: Context, br: Name, if_exists: bool = True, *, only_empty: bool = False) -> bool:
    """Delete a bridge with its ports. With `only_empty`, a bridge that has ports is an error."""
    if only_empty and bridge_exists(ctx, br) and (ports := port_list(ctx, br)):
        raise CommandError(f"The bridge {br} stays, since it has the ports {', '.join(ports)}")
    _vsctl(ctx, *["--if-exists"] * if_exists, "del-br", br)
    return True


@function("openvswitch.port_list", read_only=True)
def port_list(ctx: ReadContext, br: Name) -> list[str]:
    """List a bridge's ports."""
    return _vsctl(ctx, "list-ports", br).splitlines()


@function("openvswitch.port_add")
def port_add(ctx: Context, br: Name, port: Name, may_exist: bool = False, internal: bool = False) -> bool:
    """Add a port to a bridge. An `internal` one is an interface that the switch itself makes."""
    _add_port(ctx, br, port, {("Interface", "type"): "internal"} if internal else {}, may_exist)
    return True


def _add_port(ctx: Context, bridge: str, port: str, settings: _Settings, may_exist: bool = False) -> None:
    """In one transaction, so that the port is never on the bridge without its VLAN."""
    steps = [("--", "set", table, port, f"{column}={_encoded(value)}") for (table, column), value in settings.items()]
    _vsctl(ctx, *["--may-exist"] * may_exist, "add-port", bridge, port, *(word for step in steps for word in step))


@function("openvswitch.port_remove")
def port_remove(ctx: Context, br: Name | None, port: Name, if_exists: bool = True) -> bool:
    """Remove a port from a bridge, or from whichever has it if `br` is None."""
    _vsctl(ctx, *["--if-exists"] * if_exists, "del-port", *filter(None, [br]), port)
    return True


@state("openvswitch_bridge.present", manages="bridge")
def bridge_present(ctx: ReadContext, name: Name, parent: Name | None = None, vlan: int | None = None) -> Plan:
    """Keep a bridge. With `parent` and `vlan`, it stands for that VLAN of another bridge."""
    place = _place(parent, vlan) or [name, "0"]
    if bridge_exists(ctx, name):
        if (found := _vsctl(ctx, "br-to-parent", name, "--", "br-to-vlan", name).split()) != place:
            raise CommandError(f"Bridge {name} already exists, but with the parent {found[0]} and the VLAN {found[1]}")
        return Plan(settled=f"Bridge {name} already exists.")
    return one_step(
        lambda ctx: bridge_create(ctx, name, True, parent, vlan),
        f"Bridge {name} would be created.",
        f"Bridge {name} created.",
        {name: {"old": f"Bridge {name} does not exist.", "new": f"Bridge {name} created"}},
        Reversal(
            f"Delete the bridge {name}, if it has no ports", "openvswitch.bridge_delete", [name], {"only_empty": True}
        ),
    )


@state("openvswitch_bridge.absent", manages="bridge")
def bridge_absent(ctx: ReadContext, name: Name) -> Plan:
    """Keep a bridge, and with it its ports, out of the switch."""
    if not bridge_exists(ctx, name):
        return Plan(settled=f"Bridge {name} does not exist.")
    changes = {name: {"old": f"Bridge {name} exists.", "new": f"Bridge {name} deleted."}}
    lost = Irreversible("no copy is kept of its ports, flows and settings")
    return one_step(
        lambda ctx: bridge_delete(ctx, name),
        f"Bridge {name} would be deleted.",
        f"Bridge {name} deleted.",
        changes,
        lost,
    )


def _wanted(kind: str | None, key: int | None, remote: str | None, dst_port: int | None, internal: bool) -> _Settings:
    settings: _Settings = {("Interface", "type"): "internal"} if internal else {}
    if kind is None:
        if (key, remote) != (None, None):  # A plain port would carry every VLAN.
            raise ArgumentError("'id' and 'remote' need a 'tunnel_type'")
        return settings
    if key is None or not 0 <= key <= _HIGHEST_ID[kind]:
        raise ArgumentError(f"A {kind} port needs an 'id' from 0 to {_HIGHEST_ID[kind]}")
    if kind == "vlan":
        return settings | {("Port", "tag"): key}
    if remote is None:
        raise ArgumentError(f"A {kind} port needs the address 'remote'")
    options = {"key": str(key), "remote_ip": str(as_address(remote))}
    options |= {"dst_port": str(dst_port)} if dst_port and kind == "vxlan" else {}
    return {("Interface", "type"): kind, ("Interface", "options"): options}


@state("openvswitch_port.present", manages="switch port")
def port_present(
    ctx: ReadContext,
    name: Name,
    bridge: Name,
    tunnel_type: Literal["vlan", "vxlan", "gre"] | None = None,
    id: int | None = None,
    remote: str | None = None,
    dst_port: int | None = None,
    internal: bool = False,
) -> Plan:
    """Keep a port on a bridge: a plain one, one in the VLAN `id`, or a tunnel with the key `id` to `remote`.

    The switch accepts a port whose device does not exist yet. The state then warns of that.

    Example:
        eth1:
          openvswitch_port.present:
            - bridge: public
    """
    wanted = _wanted(tunnel_type, id, remote, dst_port, internal)
    if not bridge_exists(ctx, bridge):
        raise Missing(f"Bridge {bridge} does not exist.")
    if name in port_list(ctx, bridge):
        steps = (_setting(ctx, name, table, column, value) for (table, column), value in wanted.items())
        return Plan(*filter(None, steps), settled=f"Port {name} already exists.")
    changes = {name: {"old": f"No port named {name} present.", "new": f"Created port {name} on bridge {bridge}."}}
    done = f"Port {name} created on bridge {bridge}."

    def add(ctx: Context) -> Report:
        _add_port(ctx, bridge, name, wanted)
        trouble = db_get(ctx, "Interface", name, "error")
        return Report(done, changes, extra={"warnings": [trouble]} if trouble else None)

    undo = Reversal(f"Remove the port {name}", "openvswitch.port_remove", [bridge, name])
    return one_step(add, f"Port {name} would be created on bridge {bridge}.", done, changes, undo)


def _setting(ctx: ReadContext, port: str, table: str, column: str, value: Any) -> Change | None:
    old = db_get(ctx, table, port, column)
    if (new := old | value if isinstance(value, dict) else value) == old:
        return None
    return one_change(
        lambda ctx: db_set(ctx, table, port, column, new),
        f"The {column} of port {port} would be set.",
        f"The {column} of port {port} was set.",
        {column: {"old": old, "new": new}},
        Reversal(f"Restore the {column} of port {port}", "openvswitch.db_set", [table, port, column, old]),
    )


@state("openvswitch_port.absent", manages="switch port")
def port_absent(ctx: ReadContext, name: Name, bridge: Name | None = None) -> Plan:
    """Keep a port off a bridge, or off all of them."""
    if not any(name in port_list(ctx, each) for each in bridge_list(ctx) if bridge in (None, each)):
        return Plan(settled=f"Port {name} does not exist{f' on bridge {bridge}' if bridge else ''}.")
    changes = {name: {"old": f"Port named {name} may exist.", "new": f"Deleted port {name}."}}
    lost = Irreversible("no copy is kept of the port's settings")
    return one_step(
        lambda ctx: port_remove(ctx, bridge, name),
        f"Port {name} would be deleted.",
        f"Port {name} deleted.",
        changes,
        lost,
    )

"""States for RabbitMQ's users, virtual hosts, policies, upstreams, plugins and cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from natron.builtin.rabbitmq import functions as rabbitmq
from natron.builtin.rabbitmq import records
from natron.builtin.rabbitmq.broker import Broker, Definitions, has_password, with_password
from natron.sdk import (
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    state,
)
from natron.sdk.keywords import known_only
from natron.sdk.onestep import WayBack, one_step
from natron.sdk.url_logins import hide_logins

_VHOST = "RabbitMQ virtual host"
_POLICY = Resource("RabbitMQ policy", "{name} in {vhost}")


def _step(do: Callable[[Context], object], subject: str, verb: str, changes: Mapping[str, Any], undo: WayBack) -> Plan:
    """The empty footprint keeps the export of the definitions valid for the next state."""
    return one_step(do, f"{subject} is set to be {verb}.", f"{subject} was {verb}.", changes, undo, Footprint())


def _loading(runas: str | None, definitions: Definitions) -> Callable[[Context], object]:
    return lambda ctx: Broker(ctx, runas).load(definitions)


def _restoring(what: str, runas: str | None, old: Definitions, revoke: Sequence[Sequence[str]] = ()) -> Reversal:
    return Reversal(f"Restore the RabbitMQ {what}", "rabbitmq.restore", [old, revoke, runas])


def _need_vhost(broker: Broker, name: str) -> None:
    if not broker.ctx.files.foreseen.get((_VHOST, name), broker.one("vhosts", name=name)):
        raise Missing(f"RabbitMQ has no virtual host {name}")


@state("rabbitmq_user.present", manages="RabbitMQ user")
def user_present(
    ctx: ReadContext,
    name: str,
    password: str | None = None,
    force: bool = False,
    tags: Annotated[list[str], records.as_tags] | None = None,
    perms: Any = None,
    runas: str | None = None,
) -> Plan:
    """Keep a user. `force` with no `password` takes its password away.

    `perms` maps virtual hosts to the patterns of what it may configure, write and read. Other hosts are left alone.
    """
    broker, wanted = Broker(ctx, runas), records.permissions(name, perms)
    old = broker.one("users", name=name)
    for each in wanted:
        _need_vhost(broker, each["vhost"])
    changes: dict[str, Any] = {} if old else {"user": {"old": "", "new": name}}
    user = old or with_password({"name": name, "tags": []}, password)
    if old and (password or force) and not has_password(old, password):
        user = with_password(old, password)
        changes["password"] = {"old": "", "new": "Set password." if password else "Removed password."}
    if tags is not None and set(tags) != set(user["tags"]):
        changes["tags"] = {"old": user["tags"], "new": tags}
        user = user | {"tags": tags}
    held = {each["vhost"]: each for each in broker.all("permissions", user=name)}
    granted = [each for each in wanted if each != held.get(each["vhost"])]
    replaced = [held[each["vhost"]] for each in granted if each["vhost"] in held]
    if granted:
        sides = {"old": replaced, "new": granted}.items()
        changes["perms"] = {
            side: {each["vhost"]: records.rights(each) for each in found} for side, found in sides if found
        }
    if not changes:
        return Plan(settled=f"'{name}' is already in the desired state.")
    undo = Reversal(f"Delete the RabbitMQ user {name}", "rabbitmq.delete_user", [name, runas])
    if old:
        added = [[each["vhost"], name] for each in granted if each["vhost"] not in held]
        undo = _restoring(f"user {name}", runas, {"users": [old] * (user != old), "permissions": replaced}, added)
    load = _loading(runas, {"users": [user] * (user != old), "permissions": granted})
    return _step(load, f"User '{name}'", "configured" if old else "created", changes, undo)


@state("rabbitmq_user.absent", manages="RabbitMQ user")
def user_absent(ctx: ReadContext, name: str, runas: str | None = None) -> Plan:
    """Keep a user deleted. Undo brings back its password, tags, limits and permissions."""
    if not (user := (broker := Broker(ctx, runas)).one("users", name=name)):
        return Plan(settled=f"The user '{name}' is not present.")
    old = {"users": [user], **{kind: broker.all(kind, user=name) for kind in ("permissions", "topic_permissions")}}
    undo, changes = _restoring(f"user {name}", runas, old), {"name": {"old": name, "new": ""}}
    return _step(lambda ctx: rabbitmq.delete_user(ctx, name, runas), f"The user '{name}'", "removed", changes, undo)


@state("rabbitmq_vhost.present", manages=_VHOST)
def vhost_present(ctx: ReadContext, name: str, runas: str | None = None) -> Plan:
    """Keep a virtual host."""
    if Broker(ctx, runas).one("vhosts", name=name):
        return Plan(settled=f"Virtual Host '{name}' already exists.")
    undo = Reversal(f"Delete the virtual host {name}", "rabbitmq.delete_vhost", [name, runas], {"if_empty": True})
    subject, changes = f"Virtual Host '{name}'", {"old": "", "new": name}
    plan = _step(lambda ctx: rabbitmq.add_vhost(ctx, name, runas), subject, "created", changes, undo)
    return Plan(*plan.changes, leaves={(_VHOST, name): True})


@state("rabbitmq_vhost.absent", manages=_VHOST)
def vhost_absent(ctx: ReadContext, name: str, runas: str | None = None) -> Plan:
    """Keep a virtual host deleted, with all that is in it. It cannot be undone if a queue held messages."""
    if not (vhost := (broker := Broker(ctx, runas)).one("vhosts", name=name)):
        return Plan(settled=f"Virtual Host '{name}' is not present.")
    old = {kind: broker.all(kind, vhost=name) for kind in broker.definitions} | {"vhosts": [vhost]}
    undo: WayBack = _restoring(f"virtual host {name}", runas, old)
    if broker.messages(name):
        undo = Irreversible("the messages in its queues are not kept")
    subject, changes = f"Virtual Host '{name}'", {"old": name, "new": ""}
    plan = _step(lambda ctx: rabbitmq.delete_vhost(ctx, name, runas), subject, "removed", changes, undo)
    return Plan(*plan.changes, leaves={(_VHOST, name): False})


@state("rabbitmq_policy.present", manages=_POLICY)
def policy_present(
    ctx: ReadContext,
    name: str,
    pattern: str,
    definition: Any,
    priority: int = 0,
    vhost: str = "/",
    runas: str | None = None,
    apply_to: str | None = None,
) -> Plan:
    """Keep a policy. `definition` is a mapping, or JSON. Without `apply_to`, a new one applies to all."""
    _need_vhost(broker := Broker(ctx, runas), vhost)
    old = broker.one("policies", vhost=vhost, name=name)
    new = records.policy(vhost, name, pattern, definition, priority, apply_to or (old or {}).get("apply-to"))
    subject, load = f"Policy {vhost} {name}", _loading(runas, {"policies": [new]})
    if not old:
        undo = Reversal(f"Delete the RabbitMQ policy {name}", "rabbitmq.delete_policy", [vhost, name, runas])
        return _step(load, subject, "created", {"old": {}, "new": name}, undo)
    if not (keys := [key for key in new if new[key] != old[key]]):
        return Plan(settled=f"{subject} is already present")
    changes = {side: {key: record[key] for key in keys} for side, record in (("old", old), ("new", new))}
    return _step(load, subject, "updated", changes, _restoring(f"policy {name}", runas, {"policies": [old]}))


@state("rabbitmq_policy.absent", manages=_POLICY)
def policy_absent(ctx: ReadContext, name: str, vhost: str = "/", runas: str | None = None) -> Plan:
    """Keep a policy deleted."""
    subject = f"Policy '{vhost} {name}'"
    if not (old := Broker(ctx, runas).all("policies", vhost=vhost, name=name)):
        return Plan(settled=f"{subject} is not present.")
    undo, changes = _restoring(f"policy {name}", runas, {"policies": old}), {"old": name, "new": ""}
    return _step(lambda ctx: rabbitmq.delete_policy(ctx, vhost, name, runas), subject, "removed", changes, undo)


@state("rabbitmq_upstream.present", manages="RabbitMQ upstream")
def upstream_present(
    ctx: ReadContext,
    name: str,
    uri: Any,
    *,
    runas: str | None = None,
    **settings: Annotated[Any, records.UPSTREAM_KEYWORDS],
) -> Plan:
    """Keep a federation upstream. It needs the plugin `rabbitmq_federation`."""
    hide_logins(ctx, uri)
    new = records.upstream(name, uri, known_only(ctx, settings, records.UPSTREAM_KEYWORDS))
    old = Broker(ctx, runas).one("parameters", component=records.UPSTREAM, vhost="/", name=name)
    if old == new:
        return Plan(settled=f'Upstream "{name}" already present as specified.')
    undo = Reversal(f"Delete the RabbitMQ upstream {name}", "rabbitmq.delete_upstream", [name, runas])
    undo = _restoring(f"upstream {name}", runas, {"parameters": [old]}) if old else undo
    changes, verb = {"old": old and old["value"], "new": new["value"]}, "updated" if old else "created"
    return _step(_loading(runas, {"parameters": [new]}), f'Upstream "{name}"', verb, changes, undo)


@state("rabbitmq_upstream.absent", manages="RabbitMQ upstream")
def upstream_absent(ctx: ReadContext, name: str, runas: str | None = None) -> Plan:
    """Keep a federation upstream deleted."""
    if not (old := Broker(ctx, runas).all("parameters", component=records.UPSTREAM, vhost="/", name=name)):
        return Plan(settled=f'The upstream "{name}" is already absent.')
    undo, changes = _restoring(f"upstream {name}", runas, {"parameters": old}), {"old": name, "new": None}
    return _step(lambda ctx: rabbitmq.delete_upstream(ctx, name, runas), f'Upstream "{name}"', "deleted", changes, undo)


@state("rabbitmq_plugin.enabled", manages="RabbitMQ plugin")
def plugin_enabled(ctx: ReadContext, name: str, runas: str | None = None) -> Plan:
    """Keep a plugin enabled."""
    if (how := Broker(ctx, runas).plugins().get(name)) is None:
        raise Missing(f"RabbitMQ has no plugin {name}")
    if how != "not_enabled":
        return Plan(settled=f"Plugin '{name}' is already enabled.")
    undo = Reversal(f"Disable the RabbitMQ plugin {name}", "rabbitmq.disable_plugin", [name, runas])
    subject, changes = f"Plugin '{name}'", {"old": "", "new": name}
    return _step(lambda ctx: rabbitmq.enable_plugin(ctx, [name], runas), subject, "enabled", changes, undo)


@state("rabbitmq_plugin.disabled", manages="RabbitMQ plugin")
def plugin_disabled(ctx: ReadContext, name: str, runas: str | None = None) -> Plan:
    """Keep a plugin disabled, and with it those that need it."""
    plugins = Broker(ctx, runas).plugins()
    if plugins.get(name, "not_enabled") == "not_enabled":
        return Plan(settled=f"Plugin '{name}' is already disabled.")
    chosen = [each for each, how in plugins.items() if how == "enabled"]
    undo = Reversal(f"Enable the RabbitMQ plugins {', '.join(chosen)}", "rabbitmq.enable_plugin", [chosen, runas])
    subject, changes = f"Plugin '{name}'", {"old": name, "new": ""}
    return _step(lambda ctx: rabbitmq.disable_plugin(ctx, [name], runas), subject, "disabled", changes, undo)


@state("rabbitmq_cluster.joined", "rabbitmq_cluster.join", manages=Resource("RabbitMQ cluster", "{user}@{host}"))
def joined(
    ctx: ReadContext, name: str, host: str, user: str = "rabbit", ram_node: bool = False, runas: str | None = None
) -> Plan:
    """Keep this node in the cluster of `user@host`.

    Joining wipes a node, so it fails for one that holds messages or belongs to another cluster.
    """
    broker, node = Broker(ctx, runas), f"{user}@{host}"
    status = broker.table("cluster_status")
    if node in (members := [*status["disk_nodes"], *status.get("ram_nodes", ())]):
        return Plan(settled="Already in cluster")
    hint = "To join all the same, call rabbitmq.join_cluster"
    if len(members) > 1:
        raise CommandError(f"This node is in a cluster without {node}: {', '.join(members)}", hint=hint)
    if any(broker.messages(each["name"]) for each in broker.all("vhosts")):
        raise CommandError(f"Joining {node} would delete the messages that this node holds", hint=hint)
    return one_step(
        lambda ctx: rabbitmq.join_cluster(ctx, host, user, ram_node, runas),
        f"Node is set to join cluster {node}",
        f"Node joined cluster {node}",
        {"old": "", "new": node},
        Irreversible("a node that joins a cluster loses its own users and queues"),
    )

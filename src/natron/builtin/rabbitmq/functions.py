"""RabbitMQ's users, virtual hosts, policies, plugins and cluster. `runas` is who runs its tools."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from natron.builtin.rabbitmq import records
from natron.builtin.rabbitmq.broker import Broker, Record, has_password, with_password
from natron.sdk import CommandError, Context, Names, ReadContext, function
from natron.sdk.keywords import known_only
from natron.sdk.url_logins import hide_logins

Outcome = dict[str, str]


def _user(broker: Broker, name: str) -> Record:
    if not (user := broker.one("users", name=name)):
        raise CommandError(f"RabbitMQ has no user {name}")
    return user


@function("rabbitmq.list_users", read_only=True)
def list_users(ctx: Context, runas: str | None = None) -> dict[str, list[str]]:
    """The tags of each user."""
    return {each["name"]: each["tags"] for each in Broker(ctx, runas).all("users")}


@function("rabbitmq.user_exists", read_only=True)
def user_exists(ctx: Context, name: str, runas: str | None = None) -> bool:
    """Whether there is such a user."""
    return bool(Broker(ctx, runas).one("users", name=name))


@function("rabbitmq.add_user")
def add_user(ctx: Context, name: str, password: str | None = None, runas: str | None = None) -> Outcome:
    """Add a user. Without a password, it can log in only by other means."""
    if (broker := Broker(ctx, runas)).one("users", name=name):
        raise CommandError(f"RabbitMQ already has a user {name}")
    return {"Added": broker.load({"users": [with_password({"name": name, "tags": []}, password)]})}


@function("rabbitmq.delete_user")
def delete_user(ctx: Context, name: str, runas: str | None = None) -> Outcome:
    """Delete a user, with its permissions."""
    return {"Deleted": Broker(ctx, runas).tell("delete_user", name)}


@function("rabbitmq.change_password")
def change_password(ctx: Context, name: str, password: str, runas: str | None = None) -> Outcome:
    """Set a user's password."""
    broker = Broker(ctx, runas)
    return {"Password Changed": broker.load({"users": [with_password(_user(broker, name), password)]})}


@function("rabbitmq.clear_password")
def clear_password(ctx: Context, name: str, runas: str | None = None) -> Outcome:
    """Take away a user's password."""
    return {"Password Cleared": Broker(ctx, runas).tell("clear_password", name)}


@function("rabbitmq.check_password", read_only=True)
def check_password(ctx: Context, name: str, password: str, runas: str | None = None) -> bool:
    """Whether this is the password that RabbitMQ keeps for the user."""
    return bool(password and (user := Broker(ctx, runas).one("users", name=name)) and has_password(user, password))


@function("rabbitmq.set_user_tags")
def set_user_tags(
    ctx: Context, name: str, tags: Annotated[list[str], records.as_tags], runas: str | None = None
) -> Outcome:
    """Replace a user's tags."""
    return {"Tag(s) set": Broker(ctx, runas).tell("set_user_tags", name, *tags)}


@function("rabbitmq.set_permissions")
def set_permissions(
    ctx: Context, vhost: str, user: str, conf: str = ".*", write: str = ".*", read: str = ".*", runas: str | None = None
) -> Outcome:
    """Set the patterns of what a user may configure, write and read in a virtual host."""
    return {
        "Permissions Set": Broker(ctx, runas).load(
            {"permissions": [records.permission(vhost, user, (conf, write, read))]}
        )
    }


@function("rabbitmq.list_permissions", read_only=True)
def list_permissions(ctx: Context, vhost: str, runas: str | None = None) -> dict[str, dict[str, str]]:
    """The permissions of each user in a virtual host."""
    return {each["user"]: records.rights(each) for each in Broker(ctx, runas).all("permissions", vhost=vhost)}


@function("rabbitmq.list_user_permissions", read_only=True)
def list_user_permissions(ctx: Context, name: str, runas: str | None = None) -> dict[str, dict[str, str]]:
    """A user's permissions in each virtual host."""
    return {each["vhost"]: records.rights(each) for each in Broker(ctx, runas).all("permissions", user=name)}


@function("rabbitmq.list_vhosts", read_only=True)
def list_vhosts(ctx: Context, runas: str | None = None) -> list[str]:
    """The names of the virtual hosts."""
    return sorted(each["name"] for each in Broker(ctx, runas).all("vhosts"))


@function("rabbitmq.vhost_exists", read_only=True)
def vhost_exists(ctx: Context, name: str, runas: str | None = None) -> bool:
    """Whether there is such a virtual host."""
    return name in list_vhosts(ctx, runas)


@function("rabbitmq.add_vhost")
def add_vhost(ctx: Context, vhost: str, runas: str | None = None) -> Outcome:
    """Add a virtual host."""
    return {"Added": Broker(ctx, runas).tell("add_vhost", vhost)}


@function("rabbitmq.delete_vhost")
def delete_vhost(ctx: Context, vhost: str, runas: str | None = None, *, if_empty: bool = False) -> Outcome:
    """Delete a virtual host, with its queues. With `if_empty`, it fails if they hold messages."""
    if if_empty and Broker(ctx, runas).messages(vhost):
        raise CommandError(f"The queues of {vhost} hold messages")
    return {"Deleted": Broker(ctx, runas).tell("delete_vhost", vhost)}


@function("rabbitmq.list_queues", read_only=True)
def list_queues(ctx: Context, runas: str | None = None, *columns: str) -> dict[str, list[str]]:
    """The queues of `/`, as `rabbitmq.list_queues_vhost` gives them."""
    return list_queues_vhost(ctx, "/", runas, *columns)


@function("rabbitmq.list_queues_vhost", read_only=True)
def list_queues_vhost(ctx: Context, vhost: str, runas: str | None = None, *columns: str) -> dict[str, list[str]]:
    """Each queue's number of messages. With `columns`, the first is the key and the others are the values."""
    keys = columns or ("name", "messages")
    rows = Broker(ctx, runas).table("list_queues", f"--vhost={vhost}", *keys)
    return {str(row[keys[0]]): [str(row[key]) for key in keys[1:]] for row in rows}


@function("rabbitmq.list_policies", read_only=True)
def list_policies(ctx: Context, vhost: str = "/", runas: str | None = None) -> dict[str, dict[str, dict[str, str]]]:
    """The policies of a virtual host, under its name."""
    found = {
        each["name"]: {
            "pattern": each["pattern"],
            "apply_to": each["apply-to"],
            "definition": json.dumps(each["definition"], separators=(",", ":")),
            "priority": str(each["priority"]),
        }
        for each in Broker(ctx, runas).all("policies", vhost=vhost)
    }
    return {vhost: found} if found else {}


@function("rabbitmq.policy_exists", read_only=True)
def policy_exists(ctx: Context, vhost: str, name: str, runas: str | None = None) -> bool:
    """Whether there is such a policy."""
    return bool(Broker(ctx, runas).one("policies", vhost=vhost, name=name))


@function("rabbitmq.set_policy")
def set_policy(
    ctx: Context,
    vhost: str,
    name: str,
    pattern: str,
    definition: Any,
    priority: int = 0,
    runas: str | None = None,
    apply_to: str | None = None,
) -> Outcome:
    """Add or replace a policy. `definition` is a mapping, or JSON."""
    return {
        "Set": Broker(ctx, runas).load(
            {"policies": [records.policy(vhost, name, pattern, definition, priority, apply_to)]}
        )
    }


@function("rabbitmq.delete_policy")
def delete_policy(ctx: Context, vhost: str, name: str, runas: str | None = None) -> Outcome:
    """Delete a policy."""
    return {"Deleted": Broker(ctx, runas).tell("clear_policy", name, option=f"--vhost={vhost}")}


@function("rabbitmq.list_upstreams", read_only=True)
def list_upstreams(ctx: Context, runas: str | None = None) -> dict[str, str]:
    """The settings of each federation upstream, as JSON."""
    return {
        each["name"]: json.dumps(each["value"])
        for each in Broker(ctx, runas).all("parameters", component=records.UPSTREAM, vhost="/")
    }


@function("rabbitmq.upstream_exists", read_only=True)
def upstream_exists(ctx: Context, name: str, runas: str | None = None) -> bool:
    """Whether there is such an upstream."""
    return name in list_upstreams(ctx, runas)


@function("rabbitmq.set_upstream")
def set_upstream(
    ctx: Context,
    name: str,
    uri: Any,
    *,
    runas: str | None = None,
    **settings: Annotated[Any, records.UPSTREAM_KEYWORDS],
) -> bool:
    """Add or replace an upstream."""
    hide_logins(ctx, uri)
    record = records.upstream(name, uri, known_only(ctx, settings, records.UPSTREAM_KEYWORDS))
    Broker(ctx, runas).load({"parameters": [record]})
    return True


@function("rabbitmq.delete_upstream")
def delete_upstream(ctx: Context, name: str, runas: str | None = None) -> bool:
    """Delete an upstream."""
    Broker(ctx, runas).tell("clear_parameter", records.UPSTREAM, name)
    return True


@function("rabbitmq.list_available_plugins", read_only=True)
def list_available_plugins(ctx: Context, runas: str | None = None) -> list[str]:
    """The names of all plugins."""
    return list(Broker(ctx, runas).plugins())


@function("rabbitmq.list_enabled_plugins", read_only=True)
def list_enabled_plugins(ctx: ReadContext, runas: str | None = None) -> list[str]:
    """The plugins that are enabled, also those that another needs."""
    return [name for name, how in Broker(ctx, runas).plugins().items() if how != "not_enabled"]


@function("rabbitmq.plugin_is_enabled", read_only=True)
def plugin_is_enabled(ctx: Context, name: str, runas: str | None = None) -> bool:
    """Whether a plugin is enabled."""
    return name in list_enabled_plugins(ctx, runas)


@function("rabbitmq.enable_plugin")
def enable_plugin(ctx: Context, name: Names, runas: str | None = None) -> Outcome:
    """Enable plugins, and those that they need."""
    return {"Enabled": Broker(ctx, runas).tell("enable", *name, program="rabbitmq-plugins")}


@function("rabbitmq.disable_plugin")
def disable_plugin(ctx: Context, name: Names, runas: str | None = None) -> Outcome:
    """Disable plugins, and those that need them."""
    return {"Disabled": Broker(ctx, runas).tell("disable", *name, program="rabbitmq-plugins")}


@function("rabbitmq.status", read_only=True)
def status(ctx: Context, runas: str | None = None) -> str:
    """What `rabbitmqctl status` prints."""
    return Broker(ctx, runas).ask("status")


@function("rabbitmq.cluster_status", read_only=True)
def cluster_status(ctx: Context, runas: str | None = None) -> str:
    """What `rabbitmqctl cluster_status` prints."""
    return Broker(ctx, runas).ask("cluster_status")


@function("rabbitmq.stop_app")
def stop_app(ctx: Context, runas: str | None = None) -> str:
    """Stop the broker, and leave its node running."""
    return Broker(ctx, runas).tell("stop_app")


@function("rabbitmq.start_app")
def start_app(ctx: Context, runas: str | None = None) -> str:
    """Start the broker on a running node."""
    return Broker(ctx, runas).tell("start_app")


@function("rabbitmq.reset")
def reset(ctx: Context, runas: str | None = None) -> str:
    """Delete all that a stopped broker holds, and take it out of its cluster."""
    return Broker(ctx, runas).tell("reset")


@function("rabbitmq.force_reset")
def force_reset(ctx: Context, runas: str | None = None) -> str:
    """Reset a stopped broker without asking its cluster."""
    return Broker(ctx, runas).tell("force_reset")


@function("rabbitmq.join_cluster")
def join_cluster(
    ctx: Context, host: str, user: str = "rabbit", ram_node: bool = False, runas: str | None = None
) -> Outcome:
    """Join the cluster of the node `user@host`. This node loses all that it holds."""
    broker = Broker(ctx, runas)
    broker.tell("stop_app")
    try:
        return {"Join": broker.tell("join_cluster", f"{user}@{host}", option="--ram" * ram_node)}
    finally:
        broker.tell("start_app")


@function("rabbitmq.restore")
def restore(
    ctx: Context,
    definitions: Mapping[str, list[Record]],
    revoke: Sequence[Sequence[str]] = (),
    runas: str | None = None,
) -> bool:
    """Import definitions, and revoke the permissions of each pair of a virtual host and a user. Undo calls this."""
    broker = Broker(ctx, runas)
    for vhost, user in revoke:
        broker.tell("clear_permissions", user, option=f"--vhost={vhost}")
    broker.load(definitions)
    return True

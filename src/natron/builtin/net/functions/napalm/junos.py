"""PyEZ, on the session of the `junos` driver."""

from __future__ import annotations

import json
from typing import Any, Literal

from natron.builtin.net.loading import refuse_while_unconfirmed
from natron.builtin.net.session import napalm_device, on_api, on_platform
from natron.devices.driver import library
from natron.sdk import AbsPath, Context, function

Format = Literal["text", "xml", "json"]


def _as_data(element: Any) -> Any:
    """Children that share a tag become a list."""
    grouped: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        grouped.setdefault(child.tag, []).append(_as_data(child))
    return {tag: each[0] if len(each) == 1 else each for tag, each in grouped.items()} or (element.text or "").strip()


def _decoded(reply: Any, format: Format) -> Any:
    if isinstance(reply, bool | dict | str):
        return reply
    return reply.text if format == "text" else {reply.tag: _as_data(reply)}


def _save(ctx: Context, dest: str | None, reply: Any, format: Format) -> None:
    if dest:
        is_xml = format == "xml" and not isinstance(reply, bool)
        value = library("lxml.etree").tostring(reply, encoding="unicode") if is_xml else _decoded(reply, format)
        ctx.files.write_atomically(dest, (value if isinstance(value, str) else json.dumps(value)).encode())


@function("napalm.junos_cli")
def junos_cli(
    ctx: Context, command: str, format: Format = "text", dev_timeout: int | None = None, dest: AbsPath | None = None
) -> dict[str, Any]:
    """Run an operational command over NETCONF. `dest` is a file on the proxy's machine for a copy of the reply.

    Example: natron exec mx1 napalm.junos_cli 'show version'
    """

    def run(device: Any) -> Any:
        rpc = library("lxml.etree").Element("command", format=format)
        rpc.text = command
        return device.execute(rpc, dev_timeout=dev_timeout or device.timeout)

    reply = on_api(ctx, "junos", "junos_cli", run, dev_timeout or 0)
    _save(ctx, dest, reply, format)
    return {"out": True, "message": _decoded(reply, format)}


@function("napalm.junos_rpc")
def junos_rpc(
    ctx: Context,
    cmd: str,
    dest: AbsPath | None = None,
    format: Format = "xml",
    dev_timeout: int | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Run an RPC such as `get-interface-information`. Further keywords are its arguments."""
    arguments = {key: value if isinstance(value, bool | list) else str(value) for key, value in kwargs.items()}

    def run(device: Any) -> Any:
        timeout = dev_timeout or device.timeout
        if cmd.replace("_", "-") == "get-config":
            return device.rpc.get_config(arguments.get("filter"), {"format": format}, dev_timeout=timeout)
        call = getattr(device.rpc, cmd.replace("-", "_").lstrip("_"))
        return call({"format": format}, dev_timeout=timeout, **arguments)

    reply = on_api(ctx, "junos", "junos_rpc", run, dev_timeout or 0)
    _save(ctx, dest, reply, format)
    return {"out": True, "rpc_reply": _decoded(reply, format)}


@function("napalm.junos_facts", read_only=True)
def junos_facts(ctx: Context) -> dict[str, Any]:
    """All the facts that PyEZ gathers."""
    facts = on_api(ctx, "junos", "junos_facts", lambda device: dict(device.facts))
    if facts.get("version_info"):
        facts["version_info"] = dict(facts["version_info"])
    return {"out": True, "facts": json.loads(json.dumps(facts, default=str))}


@function("napalm.junos_commit")
def junos_commit(
    ctx: Context,
    dev_timeout: int = 30,
    comment: str | None = None,
    confirm: int | None = None,
    sync: bool = False,
    force_sync: bool = False,
    full: bool = False,
    detail: bool = False,
) -> dict[str, Any]:
    """Commit the candidate with Junos's own options. `confirm` is the minutes until it rolls back unless confirmed."""
    options = {"comment": comment, "confirm": confirm, "sync": sync, "force_sync": force_sync, "full": full}
    given = {key: value for key, value in options.items() if value} | {"detail": detail, "timeout": dev_timeout}
    with napalm_device(ctx).turn(ctx):
        refuse_while_unconfirmed(ctx)
        reply = on_api(ctx, "junos", "junos_commit", lambda device: device.cu.commit(**given), dev_timeout)
        napalm_device(ctx).candidate = None
        on_platform(ctx, "release")
    return {"out": True, "message": _decoded(reply, "xml") if detail else "Commit Successful."}

"""The vendors' own APIs, on the session of the `eos`, `nxos` and `junos` drivers."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from natron.builtin.net.loading import refuse_while_unconfirmed
from natron.builtin.net.session import configuration, napalm_device, on_api, on_platform, only_from_code
from natron.builtin.net.text import command_lines, diff, variables_of
from natron.devices.driver import library, method_of
from natron.devices.masking import masked
from natron.sdk import AbsPath, Context, Names, function
from natron.sdk.groups import argument_group


@argument_group
class _Commands(NamedTuple):
    commands: Any = None
    config_file: str | None = None
    template_engine: Any = "jinja"
    context: Any = None
    defaults: Any = None
    saltenv: str | None = None

    def diff_from(self, ctx: Context, send: Callable[[list[str]], object]) -> str:
        variables = variables_of(self.defaults, self.context)
        lines = command_lines(ctx, self.commands, self.config_file, self.template_engine, self.saltenv, variables)
        with napalm_device(ctx).turn(ctx):
            before = configuration(ctx, "running")
            send(lines)
            return masked(diff(before, configuration(ctx, "running")))


@function("napalm.pyeapi_call")
def pyeapi_call(ctx: Context, method: str, *args: Any, **kwargs: Any) -> Any:
    """Call a method of pyeapi's node."""
    return on_api(ctx, "eos", "pyeapi", lambda node: method_of(node, method)(*args, **kwargs))


@function("napalm.pyeapi_run_commands")
def pyeapi_run_commands(ctx: Context, *commands: Any, encoding: str = "json", send_enable: bool = True) -> Any:
    """Run commands through Arista's eAPI. With `encoding=text` each gives its plain output."""
    answers = pyeapi_call(ctx, "run_commands", list(commands), encoding=encoding, send_enable=send_enable)
    return [each["output"] for each in answers] if encoding == "text" else answers


@function("napalm.pyeapi_conn")
def pyeapi_conn(ctx: Context) -> Any:
    """pyeapi's node, for a user's own module."""
    only_from_code(ctx, "napalm.pyeapi_conn")
    napalm_device(ctx).lend(ctx)
    return on_api(ctx, "eos", "pyeapi", lambda node: node)


@function("napalm.pyeapi_config")
def pyeapi_config(ctx: Context, given: _Commands) -> str:
    """Configure through Arista's eAPI, with no candidate, and give the diff."""
    return given.diff_from(ctx, lambda lines: pyeapi_call(ctx, "config", lines))


@function("napalm.nxos_api_show")
def nxos_api_show(ctx: Context, commands: Names, raw_text: bool = True) -> list[Any]:
    """Run commands through Cisco's NX-API, and give the text or the data of each."""
    return [each["result"] for each in on_api(ctx, "nxos", "NX-API", lambda api: api.show_list(commands, raw_text))]


@function("napalm.nxos_api_rpc")
def nxos_api_rpc(ctx: Context, commands: Names, method: Literal["cli", "cli_ascii"] = "cli") -> list[Any]:
    """As `napalm.nxos_api_show`, with each answer in its JSON-RPC envelope."""
    key = "body" if method == "cli" else "msg"
    answers = zip(commands, nxos_api_show(ctx, commands, raw_text=method != "cli"), strict=True)
    return [
        {"jsonrpc": "2.0", "id": number, "command": command, "result": {key: result}}
        for number, (command, result) in enumerate(answers, 1)
    ]


@function("napalm.nxos_api_config")
def nxos_api_config(ctx: Context, given: _Commands) -> str:
    """Configure through Cisco's NX-API, with no candidate, and give the diff."""
    return given.diff_from(ctx, lambda lines: on_api(ctx, "nxos", "NX-API", lambda api: api.config_list(lines)))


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

"""The vendors' own APIs, on the session of the `eos` and `nxos` drivers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from natron.builtin.net.session import configuration, napalm_device, on_api, only_from_code
from natron.builtin.net.text import command_lines, diff, variables_of
from natron.devices.driver import method_of
from natron.devices.masking import masked
from natron.sdk import Context, Names, function


def _diff_of(ctx: Context, change: Callable[[], object]) -> str:
    with napalm_device(ctx).turn(ctx):
        before = configuration(ctx, "running")
        change()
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
def pyeapi_config(
    ctx: Context,
    commands: Any = None,
    config_file: str | None = None,
    template_engine: Any = "jinja",
    context: Any = None,
    defaults: Any = None,
    saltenv: str | None = None,
) -> str:
    """Configure through Arista's eAPI, with no candidate, and give the diff."""
    lines = command_lines(ctx, commands, config_file, template_engine, saltenv, variables_of(defaults, context))
    return _diff_of(ctx, lambda: pyeapi_call(ctx, "config", lines))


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
def nxos_api_config(
    ctx: Context,
    commands: Any = None,
    config_file: str | None = None,
    template_engine: Any = "jinja",
    context: Any = None,
    defaults: Any = None,
    saltenv: str | None = None,
) -> str:
    """Configure through Cisco's NX-API, with no candidate, and give the diff."""
    lines = command_lines(ctx, commands, config_file, template_engine, saltenv, variables_of(defaults, context))
    return _diff_of(ctx, lambda: on_api(ctx, "nxos", "NX-API", lambda api: api.config_list(lines)))

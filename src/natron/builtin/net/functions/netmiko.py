"""Commands on a device's terminal, through netmiko.

On a proxy they use its session. On a server they log in with the `netmiko` mapping of the config or pillar, to which
any of netmiko's connection arguments may be added as keywords.
"""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.net.session import on_terminal, only_from_code, terminal_device, with_secrets_noted
from natron.builtin.net.text import command_lines, variables_of
from natron.devices import terminal
from natron.devices.driver import method_of
from natron.devices.masking import secrets_in
from natron.devices.napalm import terminal_of
from natron.sdk import ArgumentError, Context, function

_REJECTION = re.compile(r"^\s*(?:% ?(?:Invalid|Incomplete|Ambiguous|Unrecognized)|syntax error|unknown command)", re.M)


@function("netmiko.get_connection")
def get_connection(ctx: Context, **kwargs: Any) -> Any:
    """netmiko's connection object, for a user's own module."""
    only_from_code(ctx, "netmiko.get_connection", "napalm.netmiko_conn", "napalm.netmiko_fun")
    connection = terminal_device(ctx, kwargs).lend(ctx)
    return terminal_of(connection) or connection


@function("netmiko.call")
def call(ctx: Context, method: str, *args: Any, **kwargs: Any) -> Any:
    """Call any method of netmiko's connection.

    Example: natron exec edge1 netmiko.call find_prompt
    """
    return on_terminal(ctx, method, kwargs, lambda line: method_of(line, method)(*args, **kwargs))


@function("netmiko.multi_call")
def multi_call(ctx: Context, *methods: Any, **kwargs: Any) -> list[Any]:
    """Call several methods with no other job in between. Each is a mapping of `name`, `args` and `kwargs`."""
    if not all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in methods):
        raise ArgumentError("Each method must be a mapping with a name, and perhaps args and kwargs")

    def call_all(line: Any) -> list[Any]:
        found = [method_of(line, each["name"]) for each in methods]
        return [
            method(*each.get("args", ()), **each.get("kwargs", {})) for method, each in zip(found, methods, strict=True)
        ]

    return on_terminal(ctx, "multi_call", kwargs, call_all)


@function("netmiko.send_command")
def send_command(ctx: Context, command_string: str, **kwargs: Any) -> Any:
    """Run a command and read until the prompt. Keywords such as `read_timeout` and `use_textfsm` go to netmiko.

    Example: natron exec 'edge*' netmiko.send_command 'show version'
    """
    reply = on_terminal(ctx, "send_command", kwargs, lambda line: terminal.send_command(line, command_string, **kwargs))
    return with_secrets_noted(ctx, reply, command_string)


@function("netmiko.send_command_timing")
def send_command_timing(ctx: Context, command_string: str, **kwargs: Any) -> Any:
    """Run a command and read until the device falls silent."""
    return with_secrets_noted(ctx, call(ctx, "send_command_timing", command_string, **kwargs), command_string)


@function("netmiko.enter_config_mode")
def enter_config_mode(ctx: Context, **kwargs: Any) -> Any:
    """Enter configuration mode."""
    return call(ctx, "config_mode", **kwargs)


@function("netmiko.exit_config_mode")
def exit_config_mode(ctx: Context, **kwargs: Any) -> Any:
    """Leave configuration mode."""
    return call(ctx, "exit_config_mode", **kwargs)


@function("netmiko.send_config")
def send_config(
    ctx: Context,
    config_file: str | None = None,
    config_commands: Any = None,
    template_engine: Any = "jinja",
    commit: bool = False,
    context: Any = None,
    defaults: Any = None,
    saltenv: str | None = None,
    **kwargs: Any,
) -> str:
    """Type configuration, from a template file or a list of commands, and give the transcript.

    It takes effect line by line, with no dry run. The call fails if the device rejects a line, and with
    `error_pattern='% Invalid'` it also stops there.

    Example: natron exec edge1 netmiko.send_config config_commands='["ntp server 192.0.2.1"]'
    """
    if kwargs.get("test"):
        raise ArgumentError("netmiko.send_config has no dry run", hint="A NAPALM proxy has one: net.load_config")
    kwargs.pop("test", None)
    lines = command_lines(ctx, config_commands, config_file, template_engine, saltenv, variables_of(defaults, context))

    def configure(line: Any) -> str:
        if not commit:
            return line.send_config_set(lines, **kwargs)
        leave = kwargs.pop("exit_config_mode", True)
        transcript = line.send_config_set(lines, exit_config_mode=False, **kwargs) + line.commit()
        return transcript + (line.exit_config_mode() if leave else "")

    ctx.secrets.add(*secrets_in("\n".join(lines)))
    transcript = on_terminal(ctx, "send_config", kwargs, configure)
    if _REJECTION.search(transcript):
        ctx.retcode = 1
    return transcript


@function("netmiko.commit")
def commit(ctx: Context, **kwargs: Any) -> Any:
    """Commit, on a platform that has a candidate configuration."""
    return call(ctx, "commit", **kwargs)

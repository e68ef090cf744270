"""Raw commands, and their output parsed by TextFSM."""

from __future__ import annotations

import io
import os
from typing import Any

from natron.builtin.net.session import Answer, answer, with_secrets_noted
from natron.builtin.net.text import read
from natron.devices.driver import library
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.sdk.keywords import setting


@function("net.cli")
def cli(
    ctx: Context,
    *commands: Any,
    cli_kwargs: Any = None,
    textfsm_parse: bool | None = None,
    textfsm_path: str | None = None,
    textfsm_template: str | None = None,
    textfsm_template_dict: Any = None,
    platform_grain_name: str | None = None,
    platform_column_name: str | None = None,
    index_file: str | None = None,
    saltenv: str | None = None,
    include_empty: bool = False,
    include_pat: str | None = None,
    exclude_pat: str | None = None,
) -> Answer:
    """Run commands, and give the output of each.

    With `textfsm_parse` each output becomes rows, by `textfsm_template`, the command's entry in
    `textfsm_template_dict`, or the index in the folder `textfsm_path`. One that cannot be parsed stays text, and
    `comment` says why.

    Example: natron exec core1 net.cli 'show version' 'show clock'
    """
    if not commands:
        raise ArgumentError("net.cli needs a command")
    ran = answer(ctx, "cli", [str(command) for command in commands], **(cli_kwargs or {}))
    for command, text in ran["out"].items():
        with_secrets_noted(ctx, text, command)
    if not ran["result"] or not (setting(ctx, "napalm_cli_textfsm_parse") if textfsm_parse is None else textfsm_parse):
        return ran
    templates = textfsm_template_dict or setting(ctx, "napalm_cli_textfsm_template_dict") or {}
    folder = textfsm_path or setting(ctx, "textfsm_path")
    if folder and folder.startswith("salt://"):
        ctx.call("cp.cache_dir", folder, saltenv, include_empty, include_pat, exclude_pat)
        folder = ctx.call("cp.cache_dest", folder.rstrip("/"), saltenv)
    index = index_file or setting(ctx, "textfsm_index_file") or "index"
    column = platform_column_name or setting(ctx, "textfsm_platform_column_name") or "Platform"
    platform = ctx.grains.get(platform_grain_name or setting(ctx, "textfsm_platform_grain") or "os")
    textfsm, clitable, notes = library("textfsm"), library("textfsm.clitable"), []
    for command, text in ran["out"].items():
        try:
            if template := templates.get(command) or textfsm_template:
                parser = textfsm.TextFSM(io.StringIO(read(ctx, template, saltenv)))
                rows = parser.ParseText(text)
            elif folder:
                parser = rows = clitable.CliTable()
                # The library keeps each index for the life of the process, which would hide an edit.
                parser.INDEX, parser.template_dir = {}, folder.removeprefix("file://")
                parser.ReadIndex(os.path.basename(index))
                parser.ParseCmd(text, {"Command": command, column: platform})
            else:
                raise CommandError("no textfsm_template or textfsm_path is given")
            names = [name.lower() for name in parser.header]
            ran["out"][command] = [dict(zip(names, row, strict=True)) for row in rows]
        except (textfsm.Error, clitable.Error, CommandError, OSError) as error:
            notes.append(f"Unable to parse the output of '{command}': {error}")
    return ran | {"comment": "\n".join(notes)}

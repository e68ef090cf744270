"""Configuration text for a device, from a file or a template."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

from natron.fileserver.fetch import fetch_source
from natron.render.document import decode
from natron.sdk import ArgumentError, CommandError, Context
from natron.sdk.arguments import as_list


def clean(text: str) -> str:
    """A device would take a byte order mark or a carriage return for part of a command."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def fetch(ctx: Context, url: str, saltenv: str | None, **trust: Any) -> str:
    path = fetch_source(ctx, url, saltenv or ctx.saltenv, **(trust or {"skip_verify": True}))
    if path is None:
        raise CommandError(f"Unable to read from {url}: there is no such file")
    return path


def read(ctx: Context, url: str, saltenv: str | None, **trust: Any) -> str:
    with open(fetch(ctx, url, saltenv, **trust), "rb") as file:
        return clean(decode(file.read(), url))


def render(
    ctx: Context, text: str, engine: str | None, source: str, saltenv: str | None, variables: Mapping[str, Any]
) -> str:
    if engine:
        saltenv = saltenv or ctx.saltenv
        text = ctx.renderer.render_template(text, engine, source=source, saltenv=saltenv, variables=variables)
    return clean(text)


def variables_of(defaults: Any, context: Any) -> dict[str, Any]:
    if not all(isinstance(each or {}, Mapping) for each in (defaults, context)):
        raise ArgumentError("'defaults' and 'context' must be mappings")
    return {**(defaults or {}), **(context or {})}


def command_lines(
    ctx: Context, commands: Any, url: str | None, engine: str | None, saltenv: str | None, variables: Mapping[str, Any]
) -> list[str]:
    """The lines of the file at `url`, or else `commands`, rendered."""
    if not url and not commands:
        raise ArgumentError("Give either commands or config_file")
    text = read(ctx, url, saltenv) if url else "\n".join(map(str, as_list(commands)))
    rendered = render(ctx, text, engine, url or "<commands>", saltenv, variables)
    return [line for line in rendered.splitlines() if line.strip()]


def single_lines(*values: Any) -> None:
    """NAPALM pastes values into commands, where a line break would start another."""
    for value in values:
        if isinstance(value, Mapping):
            single_lines(*value, *value.values())
        elif isinstance(value, list | tuple):
            single_lines(*value)
        elif isinstance(value, str) and not value.isprintable():
            raise ArgumentError("A value for a device's command may not hold a line break or a control character")


def diff(before: str, after: str) -> str:
    return "".join(difflib.unified_diff(before.splitlines(keepends=True), after.splitlines(keepends=True)))

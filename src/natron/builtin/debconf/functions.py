"""The answers that Debian packages take from debconf."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.debconf.answers import HIDDEN, Debconf, Selection, as_answer, hide_passwords, load_selections
from natron.sdk import ArgumentError, Context, function


def _in_environment(url: str, saltenv: str | None) -> str:
    return f"{url}?saltenv={saltenv}" if saltenv and url.startswith("salt://") and "?" not in url else url


@function("debconf.get_selections", read_only=True)
def get_selections(ctx: Context, fetchempty: bool = True) -> dict[str, list[list[str]]]:
    """Each package's `[question, type, value]` lists. Passwords are hidden."""
    found: dict[str, list[list[str]]] = {}
    for package, question, kind, value in ctx.host.provider(Debconf).selections():
        if (value or fetchempty) and kind not in ("title", "text"):
            found.setdefault(package, []).append([question, kind, HIDDEN if kind == "password" and value else value])
    return found


@function("debconf.show", read_only=True)
def show(ctx: Context, name: str) -> list[list[str]] | None:
    """One package's answers; None if it has no questions."""
    return get_selections(ctx).get(name)


@function("debconf.set", exclusive=True)
def set_answer(ctx: Context, package: str, question: str, type: str, value: Any, *extra: Any) -> bool:
    """Answer one question.

    Example: natron call debconf.set tzdata tzdata/Areas select Europe
    """
    selection = Selection(package, question, type, " ".join(map(as_answer, (value, *extra))))
    ctx.host.provider(Debconf).set(hide_passwords(ctx, [selection]))
    return True


@function("debconf.set_selections", exclusive=True)
def set_selections(ctx: Context, answers: Any) -> bool:
    """Answer several questions, each given as `[package, question, type, value]`."""
    if not isinstance(answers, list) or not all(isinstance(row, list) and len(row) == 4 for row in answers):
        raise ArgumentError("Each answer must be a list of its package, question, type and value")
    ctx.host.provider(Debconf).set(hide_passwords(ctx, [Selection(*map(as_answer, row)) for row in answers]))
    return True


@function("debconf.set_file", exclusive=True)
def set_file(ctx: Context, path: str, saltenv: str | None = None) -> bool:
    """Load answers from a file in the format of debconf-set-selections."""
    return set_template(ctx, path, None, None, None, saltenv)


@function("debconf.set_template", exclusive=True)
def set_template(
    ctx: Context,
    path: str,
    template: str | None = None,
    context: Mapping[Any, Any] | None = None,
    defaults: Mapping[Any, Any] | None = None,
    saltenv: str | None = None,
) -> bool:
    """Load answers from a template, whose variables are `context` over `defaults`."""
    selections = load_selections(ctx, _in_environment(path, saltenv), template, {**(defaults or {}), **(context or {})})
    ctx.host.provider(Debconf).set(selections)
    return True

"""Links that choose among programs for one job, kept by `update-alternatives` or RedHat's `alternatives`."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from natron.sdk import AbsPath, CommandError, Context, ReadContext, function
from natron.system.lines import TextFile
from natron.system.listing import plain_name

FOLDER = "/etc/alternatives"
_DATABASES = ("/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives")
_CHOICE = re.compile(r"^(/.*?) - (?:family \S+ )?priority (-?\d+)", re.MULTILINE)


class Group(NamedTuple):
    """The alternatives of one name. `followers` are the further links that move with `link`."""

    automatic: bool
    link: str
    followers: bool


def read_group(ctx: ReadContext, name: str) -> Group | None:
    """Both tools begin a group's record with its mode and its link."""
    for folder in _DATABASES:
        lines = TextFile(ctx.files.read_bytes(f"{folder}/{plain_name('alternative', name)}")).lines
        if len(lines) > 2:
            return Group(lines[0] == "auto", str(lines[1]), bool(lines[2]))
    return None


def priorities(ctx: ReadContext, name: str) -> dict[str, int]:
    """Each registered path with its priority."""
    listing = display(ctx, name) if read_group(ctx, name) else ""
    return {path: int(priority) for path, priority in _CHOICE.findall(listing)}


def _tool(ctx: ReadContext, option: str, name: str, *arguments: str, link: str | None = None) -> str:
    program = "alternatives" if ctx.host.shell.which("alternatives") else "update-alternatives"
    argv = [program, f"--{option}", *([link] if link else []), plain_name("alternative", name), *arguments]
    return ctx.host.shell.run(argv).check(f"{option} the alternative {name}").stdout.strip()


@function("alternatives.display", read_only=True)
def display(ctx: ReadContext, name: str) -> str:
    """The tool's own description of a name's alternatives."""
    return _tool(ctx, "display", name)


@function("alternatives.show_link", read_only=True)
def show_link(ctx: ReadContext, name: str) -> str | bool:
    """The link that users call, or False."""
    return group.link if (group := read_group(ctx, name)) else False


@function("alternatives.show_current", read_only=True)
def show_current(ctx: ReadContext, name: str) -> str | bool:
    """The path that is chosen now, or False."""
    link = ctx.files.inspect(os.path.join(FOLDER, name), follow=False)
    return link.target if link and link.kind == "link" else False


@function("alternatives.check_exists", read_only=True)
def check_exists(ctx: ReadContext, name: str, path: str) -> bool:
    """Whether a path is among the alternatives."""
    return path in priorities(ctx, name)


@function("alternatives.check_installed", read_only=True)
def check_installed(ctx: ReadContext, name: str, path: str) -> bool:
    """Whether a path is the chosen one."""
    return show_current(ctx, name) == path


@function("alternatives.install")
def install(ctx: Context, name: str, link: AbsPath, path: AbsPath, priority: int) -> str:
    """Register a path as an alternative.

    Example: natron call alternatives.install editor /usr/bin/editor /usr/bin/vim.basic 60
    """
    return _tool(ctx, "install", name, path, str(priority), link=link)


@function("alternatives.remove")
def remove(ctx: Context, name: str, path: AbsPath) -> str:
    """Take a path out of the alternatives."""
    return _tool(ctx, "remove", name, path)


@function("alternatives.auto")
def auto(ctx: Context, name: str) -> str:
    """Let the highest priority choose."""
    return _tool(ctx, "auto", name)


@function("alternatives.set")
def choose(ctx: Context, name: str, path: AbsPath) -> str:
    """Choose a path, whatever its priority."""
    if not check_exists(ctx, name, path):
        raise CommandError(f"Alternative {path} for {name} doesn't exist")
    return _tool(ctx, "set", name, path)

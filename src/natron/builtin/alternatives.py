"""Links that choose among programs for one job, kept by `update-alternatives` or RedHat's `alternatives`."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from natron.host.lines import TextFile
from natron.host.listing import plain_name
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Missing,
    Plan,
    ReadContext,
    Report,
    Reversal,
    function,
    state,
)

FOLDER = "/etc/alternatives"
_DATABASES = ("/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives")
_CHOICE = re.compile(r"^(/.*?) - (?:family \S+ )?priority (-?\d+)", re.MULTILINE)


class Group(NamedTuple):
    """The alternatives of one name."""

    automatic: bool
    link: str
    lines: list[str]

    def followers(self, path: str) -> list[list[str]]:
        """The link, name and path of each further link that moves with this alternative, such as its manual page."""
        heading = self.lines[2 : self.lines.index("", 2)]
        rest, size = self.lines[3 + len(heading) :], 2 + len(heading) // 2
        targets = next((rest[at + 2 : at + size] for at in range(0, len(rest), size) if rest[at] == path), [])
        rows = zip(heading[1::2], heading[::2], targets, strict=False)
        return [list(row) for row in rows if row[2]]


def read_group(ctx: ReadContext, name: str) -> Group | None:
    """Both tools record the mode, the link, the followers' names and links, a blank line, then each alternative."""
    for folder in _DATABASES:
        lines = [*map(str, TextFile(ctx.files.read_bytes(f"{folder}/{plain_name('alternative', name)}")).lines)]
        if "" in lines[2:]:
            return Group(lines[0] == "auto", lines[1], lines)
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


@function("alternatives.install", exclusive=True)
def install(
    ctx: Context, name: str, link: AbsPath, path: AbsPath, priority: int, *, followers: Any = None, chosen: bool = False
) -> str:
    """Register a path as an alternative, and with `chosen` choose it.

    `followers` lists the `[link, name, path]` of links that move with it. By default it keeps those that it has.

    Example: natron call alternatives.install editor /usr/bin/editor /usr/bin/vim.basic 60
    """
    check_link(ctx, link)
    if followers is None:
        followers = group.followers(path) if (group := read_group(ctx, name)) else []
    if not isinstance(followers, list) or not all(isinstance(row, list) and len(row) == 3 for row in followers):
        raise ArgumentError("Each of 'followers' must be a list of its link, name and path")
    more = [str(word) for row in followers for word in ("--slave", *row)]
    said = _tool(ctx, "install", name, path, str(priority), *more, link=link)
    return _tool(ctx, "set", name, path) if chosen else said


def check_link(ctx: ReadContext, link: str) -> None:
    """The tools only warn of a file in the link's place, and report success."""
    if ctx.files.kind(link, follow=False) not in (None, "link"):
        raise CommandError(f"{link} exists and is not a link, so the alternative would have no effect")


@function("alternatives.remove", exclusive=True)
def remove(ctx: Context, name: str, path: AbsPath) -> str:
    """Take a path out of the alternatives."""
    return _tool(ctx, "remove", name, path)


@function("alternatives.auto", exclusive=True)
def auto(ctx: Context, name: str) -> str:
    """Let the highest priority choose."""
    return _tool(ctx, "auto", name)


@function("alternatives.set", exclusive=True)
def choose(ctx: Context, name: str, path: AbsPath) -> str:
    """Choose a path, whatever its priority."""
    if not check_exists(ctx, name, path):
        raise CommandError(f"Alternative {path} for {name} doesn't exist")
    return _tool(ctx, "set", name, path)


@state("alternatives.install", exclusive=True, manages="alternative")
def installed(ctx: ReadContext, name: str, link: AbsPath, path: AbsPath, priority: int) -> Plan:
    """Keep `path` registered, at this priority, as an alternative behind `link`.

    Example:
        editor:
          alternatives.install:
            - link: /usr/bin/editor
            - path: /usr/bin/vim.basic
            - priority: 60
    """
    group, old = read_group(ctx, name), priorities(ctx, name).get(path)
    if group and old is not None:
        if (group.link, old) == (link, priority):
            return Plan(settled=f"Alternative {path} for {name} is already registered")
        undo = Reversal(f"Restore the alternative {name}", "alternatives.install", [name, group.link, path, old])
    else:
        undo = Reversal(f"Remove {path} from the alternatives for {name}", "alternatives.remove", [name, path])
    check_link(ctx, link)
    subject, changes = f"for {name} to {path} with priority {priority}", {"name": name, "link": link, "path": path}
    return Plan(
        Action(
            lambda ctx: install(ctx, name, link, path, priority),
            would=Report(f"Alternative will be set {subject}"),
            done=Report(
                f"Alternative for {name} set to path {path} with priority {priority}", {**changes, "priority": priority}
            ),
            footprint=Footprint(),
            reversal=undo,
        )
    )


@state("alternatives.remove", exclusive=True, manages="alternative")
def removed(ctx: ReadContext, name: str, path: AbsPath) -> Plan:
    """Keep `path` out of the alternatives for `name`."""
    group, priority = read_group(ctx, name), priorities(ctx, name).get(path)
    if not group or priority is None:
        return Plan(settled=f"Alternative {path} for {name} is already absent")
    how = {"followers": group.followers(path), "chosen": not group.automatic and show_current(ctx, name) == path}
    undo = Reversal(
        f"Register {path} for {name} again", "alternatives.install", [name, group.link, path, priority], how
    )

    def take_out(ctx: Context) -> Report:
        remove(ctx, name, path)
        if current := show_current(ctx, name):
            return Report(f"Alternative for {name} removed. Falling back to path {current}", {"path": current})
        return Report(f"Alternative for {name} removed", {"path": None})

    return Plan(
        Action(take_out, would=Report(f"Alternative for {name} will be removed"), footprint=Footprint(), reversal=undo)
    )


@state("alternatives.auto", exclusive=True, manages="alternative")
def automatic(ctx: ReadContext, name: str) -> Plan:
    """Keep the highest priority choosing."""
    if (group := read_group(ctx, name)) is None:
        raise Missing(f"There are no alternatives for {name}")
    if group.automatic:
        return Plan(settled=f"{name} already in auto mode")
    return Plan(
        Action(
            lambda ctx: Report(f"{name} was put in auto mode", {"result": auto(ctx, name)}),
            would=Report(f"{name} will be put in auto mode"),
            footprint=Footprint(),
            reversal=_choice_now(ctx, name),
        )
    )


@state("alternatives.set", exclusive=True, manages="alternative")
def chosen_path(ctx: ReadContext, name: str, path: AbsPath) -> Plan:
    """Keep `path` chosen. It must be registered."""
    if show_current(ctx, name) == path:
        return Plan(settled=f"Alternative for {name} already set to {path}")
    if path not in priorities(ctx, name):
        raise Missing(f"Alternative {path} for {name} doesn't exist")
    return Plan(
        Action(
            lambda ctx: choose(ctx, name, path),
            would=Report(f"Alternative for {name} will be set to path {path}"),
            done=Report(f"Alternative for {name} set to path {path}", {"path": path}),
            footprint=Footprint(),
            reversal=_choice_now(ctx, name),
        )
    )


def _choice_now(ctx: ReadContext, name: str) -> Reversal:
    group, current = read_group(ctx, name), show_current(ctx, name)
    if current and group and not group.automatic:
        return Reversal(f"Choose {current} for {name}", "alternatives.set", [name, current])
    return Reversal(f"Put {name} in auto mode", "alternatives.auto", [name])

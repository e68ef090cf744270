"""FreeBSD's jails, as jls and jail list them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable

from natron.host.shell import Shell

_QUOTED = r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'"""

Jail = dict[str, str | bool]


def listed(shell: Shell, *argv: str) -> list[Jail]:
    return [*map(_parameters, shell.run(argv).check("list jails").stdout.splitlines())]


def running(shell: Shell) -> list[Jail]:
    return listed(shell, "jls", "-nq", "jid", "name", "host.hostname")


def find(jails: Iterable[Jail], name: str) -> Jail | None:
    """The jail with this name, id or host name. rc.d/jail turns the dots of a name into underscores."""
    spellings = {name, re.sub(r"[./]", "_", name)}
    return next((each for each in jails if spellings & {*map(each.get, ("name", "jid", "host.hostname"))}), None)


def in_jail_list(shell: Shell) -> list[str]:
    return shell.run(["sysrc", "-n", "-i", "jail_list"]).stdout.split()


def status_at_boot(shell: Shell, outside: Callable[[str], str] = str) -> dict[str, bool]:
    """Whether each jail that rc.d/jail starts is running: those of `jail_list`, or else all of `jail_conf`."""
    if not (names := in_jail_list(shell)):
        path = shell.run(["sysrc", "-n", "-i", "jail_conf"]).stdout.strip()
        configured = listed(shell, "jail", "-f", path, "-e", " ") if os.path.exists(outside(path)) else []
        names = [str(each["name"]) for each in configured if "name" in each]
    up = running(shell)
    return {name: find(up, name) is not None for name in names}


def _parameters(line: str) -> Jail:
    """Read `name=www persist path="/a b"`."""
    found = re.finditer(rf"([^\s=]+)(?:=((?:{_QUOTED}|\S)*))?", line)
    return {each[1]: True if each[2] is None else re.sub(_QUOTED, _unquote, each[2]) for each in found}


def _unquote(match: re.Match[str]) -> str:
    return re.sub(r"\\(.)", r"\1", match[1] or match[2] or "")

"""Which published Salt extension has a name. `tools/published.py` writes the table from the packages themselves."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

TABLE = os.path.join(os.path.dirname(__file__), "published.tsv")


class Offer(NamedTuple):
    """One family of one extension. `extension` is the package's name after `saltext-`."""

    extension: str
    version: str
    kind: str
    family: str
    members: frozenset[str]


@cache
def offers() -> list[Offer]:
    with open(TABLE, encoding="utf-8") as file:
        _, *rows = (line.rstrip("\n").split("\t") for line in file)
    return [Offer(name, version, kind, family, frozenset(rest.split())) for name, version, kind, family, rest in rows]


def extension_with(kind: str, name: str) -> str | None:
    """The extension that has a function such as `acme.cert`, or a family such as `acme`."""
    family, _, member = name.partition(".")
    found = (each for each in offers() if (each.kind, each.family) == (kind, family))
    return next((each.extension for each in found if not member or member in each.members), None)


def install_command(extensions: Iterable[str], on_master: bool = False, proxy_id: str | None = None) -> str:
    # The installer takes a name with a hyphen as it stands.
    names = sorted({f"saltext-{name}" if "-" in name else name for name in extensions})
    where = ["--on-master"] if on_master else ["--proxyid", proxy_id] if proxy_id else []
    return shlex.join(["natron", "extension", "install", *where, *names])

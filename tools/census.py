"""Counts which of Salt's names the sites of sites.tsv use, and writes census.tsv.

    python tools/census.py SALT_PACKAGE SITES

SALT_PACKAGE is the folder `salt` of an installed Salt. SITES holds each site's checkout, as OWNER+NAME. Nothing of
either is run. A row of census.tsv is a family; each member is followed by the numbers of the sites that use it.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from natron.review.custom import CustomModule
from natron.review.migration import texts
from natron.review.migration.calls import template_calls
from natron.review.migration.declarations import declarations, entries
from natron.sdk.registry import REGISTRIES

TABLE = Path(__file__).with_name("census.tsv")
_IN_PYTHON = re.compile(r"""__(salt|states)__\[["'](\w+\.\w+)""")
_OF_OTHER_SYSTEMS = re.compile(r"^(win|mac|aix|solaris|zone|chocolatey|reg\.)|_(win|solaris|mac)\b")
_CALLERS = {"module": "modules", "salt.function": "modules", "salt.runner": "runners"}
_ENTRY_POINTS = {"beacons": {"beacon"}, "returners": {"returner", "event_return"}}


def _sites() -> list[str]:
    rows = Path(__file__).with_name("sites.tsv").read_text(encoding="utf-8").splitlines()
    return [row.partition("\t")[0] for row in rows[1:]]


def _salts_names(package: Path, kind: str) -> dict[str, set[str]]:
    families: dict[str, set[str]] = {}
    for path in [*(package / kind).glob("[!_]*.py"), *(package / kind).glob("*/__init__.py")]:
        if _OF_OTHER_SYSTEMS.search(path.name):
            continue
        module = CustomModule(kind, path.parent.name if path.stem == "__init__" else path.stem, "", str(path))
        assert isinstance(module.syntax, ast.Module)
        claimed = re.search(rb"""^__virtualname__ = ["'](\w+)|^ +return ["'](\w+)["']$""", _preamble(module), re.M)
        family = (claimed[1] or claimed[2]).decode() if claimed else module.stem
        defined = {node.name.removesuffix("_") for node in module.syntax.body if isinstance(node, ast.FunctionDef)}
        members = {name for name in module.functions if name in defined and not name.startswith("mod_")}
        families.setdefault(family, set()).update(members & _ENTRY_POINTS.get(kind, members))
    return families


def _preamble(module: CustomModule) -> bytes:
    """Where a module gives the name that it loads under."""
    return b"\n".join(re.findall(rb"^__virtualname__.*?$|^def __virtual__.*?(?=^\S)", module.content, re.M | re.S))


def _uses(site: Path) -> Iterator[tuple[str, str]]:
    for path in (each for each in site.rglob("*") if each.is_file() and each.suffix not in (".md", ".rst")):
        text = texts.read(str(path))
        yield from (("modules" if table == "salt" else table, name) for table, name in _IN_PYTHON.findall(text))
        yield from ((call.kind, call.name) for call in template_calls(text))
        tops = entries(texts.without_comments(text), path.name) if path.suffix in (".sls", ".jinja") else []
        for top in (each for each in tops if each.parts[0] == "beacons"):
            yield from (("beacons", f"{each.parts[0]}.beacon") for each in top.children)
        for each in declarations(tops):
            yield "states", each.function
            if kind := _CALLERS.get(each.function) or _CALLERS.get(each.function.partition(".")[0]):
                yield from ((kind, str(name)) for name in (each.arguments.get("name", each.id), *each.arguments))


def main(package: Path, folder: Path) -> None:
    used = [set(_uses(folder / site.replace("/", "+"))) for site in _sites()]
    rows = ["kind\tfamily\tmembers"]
    for kind in REGISTRIES:
        for family, members in sorted(_salts_names(package, kind).items()):
            cells = (
                name + "".join(f":{number}" for number, own in enumerate(used, 1) if (kind, f"{family}.{name}") in own)
                for name in sorted(members)
            )
            rows += [f"{kind}\t{family}\t{' '.join(cells)}"] * bool(members)
    TABLE.write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))

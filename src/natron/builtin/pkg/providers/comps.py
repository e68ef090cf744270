"""Groups and environments, as dnf 4 and dnf 5 print them. Neither has a form for programs to read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from natron.builtin.pkg.providers.manager import Group

Fields = dict[str, list[str]]


def from_dnf4(listing: str, ask_details: Callable[[], str]) -> list[Group]:
    """`listing` has each one's id and whether it is installed. Asking for the details of none is an error."""
    rows = [
        (heading, name, id)
        for heading, lines in re.findall(r"^(\S.*):\n((?: .*\n)+)", listing, re.MULTILINE)
        for name, id in re.findall(r"^ +(.*) \((\S+)\)(?: \[\S+\])?$", lines, re.MULTILINE)
    ]
    details: dict[tuple[bool, str], Fields] = {}
    blocks = re.findall(r"^(Environment )?Group: (.*)\n((?: .*\n)*)", ask_details(), re.MULTILINE) if rows else []
    for environment, name, block in blocks:
        found = re.findall(r"^ (\w[\w -]*): ?(.*)\n((?:  .*\n)*)", block, re.MULTILINE)
        details[bool(environment), name] = {
            key: [value] if value else [line.strip() for line in more.splitlines()] for key, value, more in found
        }
    return [
        _group(
            id,
            name,
            details.get(("Environment" in heading, name), {}),
            "Installed" in heading,
            "Environment" in heading,
        )
        for heading, name, id in rows
    ]


def from_dnf5(groups: str, environments: str) -> list[Group]:
    return [
        _group(
            fields["Id"][0],
            " ".join(fields["Name"]),
            fields,
            fields.get("Installed") in (["yes"], ["True"]),
            is_environment,
        )
        for text, is_environment in ((groups, False), (environments, True))
        for fields in _blocks(text)
    ]


def _blocks(text: str) -> Iterator[Fields]:
    """Read lines of `Key : value`, where a line with no key gives the last one another value."""
    for block in re.split(r"^(?=Id +:)", text, flags=re.MULTILINE)[1:]:
        fields: Fields = {}
        values: list[str] = []
        for key, value in re.findall(r"^(.*?) +:(?: (.*))?$", block, re.MULTILINE):
            values = fields.setdefault(key, []) if key else values
            values += filter(None, [value.strip()])
        yield fields


def _group(id: str, name: str, fields: Mapping[str, list[str]], is_installed: bool, is_environment: bool) -> Group:
    members = {
        key.split()[0].lower().replace("required", "mandatory"): values
        for key, values in fields.items()
        if key.lower().endswith((" packages", " groups"))
    }
    status = ("installed" if is_installed else "available") + " environments" * is_environment
    return Group(id, name, members, status, " ".join(fields.get("Description", ())), is_environment)

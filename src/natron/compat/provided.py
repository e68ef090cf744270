"""The parts of Salt's library that users' modules may import.

Each row of `provided.tsv` has a module, where some of its names come from, and those names. `a=b` offers the source's
`b` as `a`. A source is a file of `shims`, `filters` for Jinja's filters, `modules:FAMILY` for execution functions, or
`python:MODULE`.
"""

from __future__ import annotations

import os
from functools import cache
from typing import NamedTuple

from natron.sdk.registry import REGISTRIES

ALIASES = {
    "salt._compat.ElementTree": "xml.etree.ElementTree",
    "salt._compat.subprocess": "subprocess",
    "salt._compat.ipaddress": "ipaddress",
    "salt.ext.ipaddress": "ipaddress",
    "salt.ext.six": "six",
    "salt.ext.tornado": "tornado",
    "salt.utils.dockermod": "saltext.dockermod.utils.dockermod",
}
"""Libraries of which Salt has, or had, a copy."""
FORMATS = ("json", "yaml", "toml", "tomlmod", "msgpack", "configparser", "python", "plist", "keyvalue")
"""The modules of `salt.serializers`."""
RENDERERS = ("gpg", "jinja", "json", "mako", "nacl", "py", "yaml", "yamlex")
"""The modules of `salt.renderers`."""
FAMILIES = ("salt.modules", "salt.states", "salt.runners", "salt.beacons")
"""The packages whose modules are families of plugins."""
_FILE_NAMES = {
    **dict.fromkeys(("aptpkg", "yumpkg", "zypperpkg", "pacmanpkg", "apkpkg", "pkgng"), "pkg"),
    **dict.fromkeys(("systemd_service", "debian_service", "rh_service", "freebsdservice"), "service"),
    **{f"{family}mod": family for family in ("cmd", "sys", "log", "debconf", "docker", "locale", "salt")},
    **{f"linux_{family}": family for family in ("sysctl", "shadow", "lvm", "acl")},
    "useradd": "user",
    "groupadd": "group",
    "x509_v2": "x509",
    "ini_manage": "ini",
    "mod_random": "random",
    "pip_state": "pip",
    "virtualenv_mod": "virtualenv",
}
_PRIVATE = {"cmd._run_quiet": "cmd.run", "cmd._run_all_quiet": "cmd.run_all", "cmd._retcode_quiet": "cmd.retcode"}
"""Grain modules, which get no `__salt__` from Salt, commonly use these."""


class Origin(NamedTuple):
    source: str
    name: str


@cache
def provided() -> dict[str, dict[str, Origin]]:
    """Each module's names."""
    modules: dict[str, dict[str, Origin]] = {}
    with open(os.path.join(os.path.dirname(__file__), "provided.tsv"), encoding="utf-8") as file:
        for module, source, names in (line.rstrip("\n").split("\t") for line in list(file)[1:]):
            entries = {each.partition("=")[0]: Origin(source, each.rpartition("=")[2]) for each in names.split()}
            modules.setdefault(f"salt.{module}", {}).update(entries)
    for format in FORMATS:
        modules[f"salt.serializers.{format}"] = dict.fromkeys(
            ("serialize", "deserialize", "available"), Origin("serializers", format)
        ) | dict.fromkeys(("SerializationError", "DeserializationError"), Origin(".exceptions", "SaltRenderError"))
    return modules | {f"salt.renderers.{name}": {"render": Origin("renderers", name)} for name in RENDERERS}


@cache
def packages() -> frozenset[str]:
    """Every module that exists whatever plugins there are, with its parents."""
    return frozenset(name.rsplit(".", cut)[0] for name in (*provided(), *ALIASES, *FAMILIES) for cut in range(4))


def alias_of(name: str) -> str | None:
    for prefix, library in ALIASES.items():
        if name == prefix or name.startswith(f"{prefix}."):
            return library + name.removeprefix(prefix)
    return None


def family_of(file: str) -> str:
    """The name that one of Salt's files loads under."""
    return _FILE_NAMES.get(file, file)


def plugin_name(file: str, member: str) -> str:
    name = f"{family_of(file)}.{'validate' if member == '__validate__' else member.removesuffix('_')}"
    return _PRIVATE.get(name, name)


def lacking(name: str) -> str | None:
    """The part of a dotted name in Salt's library at which Natron's stand-in for it ends. Nothing is run."""
    steps = name.split(".")
    if alias_of(name):
        return None
    if ".".join(steps[:2]) in FAMILIES and steps[2:]:
        registry, (file, *members) = REGISTRIES[steps[1]], steps[2:]
        if family_of(file) not in registry.families():
            return ".".join(steps[:3])
        is_there = not members or members[0].startswith("__") or registry.find(plugin_name(file, members[0]))
        return None if is_there else ".".join(steps[:4])
    for depth in range(1, len(steps)):
        if steps[depth] in provided().get(".".join(steps[:depth]), ()):
            return None
        if (path := ".".join(steps[: depth + 1])) not in packages():
            return path
    return None

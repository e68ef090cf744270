"""Ways of calling that Salt allows and a built-in signature leaves out. Consulted only when a call does not fit.

A signature takes by position only what Salt takes in the same place, so no call means something else here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from natron.data.positions import salts_order
from natron.errors import ArgumentError

T = TypeVar("T")

SPELLINGS = {
    "dnsutil.check_ip": {"ip_addr": "addr"},
    "state.sls_id": {"id_": "id"},
    "pkg.version_cmp": {"ver1": "pkg1", "ver2": "pkg2"},
}

_WITHOUT_EFFECT = {
    "docker.retcode docker.run docker.run_all": ("exec_driver", "output_loglevel", "use_vt"),
    "net.* napalm.*": ("inherit_napalm_device",),
    "pip.freeze": ("use_vt",),
    "ssh.check_key ssh.set_auth_key": ("cache_keys",),
    "x509.create_private_key x509.create_crl": ("text", "verbose"),
}

_REFUSED = {
    "service.show": {"root": "only a running systemd can describe a unit"},
    "user.add user.delete group.add group.delete": {"local": "it does not use libuser's tools"},
    "docker.build": {"fileobj": "it builds from a folder"},
    "docker.build docker.pull": {"api_response": "it does not keep the engine's messages"},
    "docker.retcode docker.run docker.run_all": {
        "stdin": "it gives the command no input",
        "keep_env": "the command has the container's environment",
    },
    "salt.execute": {"jid": "the master chooses a job's id"},
    "saltutil.cmd": {"ssh": "it reaches only minions. Use natron ssh"},
}
"""Why a keyword cannot be honoured. Left empty, as wrappers leave it, it asks for nothing and is let through."""


def _rows(table: Mapping[str, T], name: str) -> list[T]:
    return [row for patterns, row in table.items() if any(fnmatchcase(name, each) for each in patterns.split())]


def by_name(name: str, order: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """All the arguments as keywords. A None only holds a place, so it is left out."""
    if len(args) > len(order):
        raise ArgumentError(f"{name} takes at most {len(order)} arguments, not {len(args)}")
    given = dict(zip(order, args, strict=False))
    for key in given.keys() & kwargs.keys():
        raise ArgumentError(f"{name} was given '{key}' twice")
    return {key: value for key, value in given.items() if value is not None} | {**kwargs}


def as_on_system(
    name: str, os_family: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The same call with its arguments named, if Salt has an order of its own on that system."""
    order = salts_order(name, os_family=os_family)
    return ((), by_name(name, order, args, kwargs)) if order else (args, kwargs)


def as_declared(
    name: str, order: Sequence[str], positions: int, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    """The same call for a signature that takes only the first `positions` of `order` by position."""
    spellings = SPELLINGS.get(name, {})
    for key in spellings.keys() & kwargs.keys():
        if spellings[key] in kwargs:  # An access list may have checked the one that would lose.
            raise ArgumentError(f"{name} was given '{spellings[key]}' twice")
    keywords = {spellings.get(key, key): value for key, value in kwargs.items()}
    if positions < len(args) <= len(order):
        args, keywords = args[:positions], by_name(name, order[positions:], args[positions:], keywords)
    for keys in _rows(_WITHOUT_EFFECT, name):
        keywords = {key: value for key, value in keywords.items() if key not in keys}
    for reasons in _rows(_REFUSED, name):
        for key, reason in reasons.items():
            value = keywords.pop(key, None)
            if value and value != "None" and (key, value) != ("root", "/"):
                raise ArgumentError(f"{name} does not take '{key}': {reason}")
    return args, keywords

"""The types of config values. Each gives a value's normal form, or raises ValueError."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

LOG_LEVELS = {
    "all": 1,
    "garbage": 1,
    "trace": 5,
    "debug": 10,
    "profile": 15,
    "info": 20,
    "warn": 30,
    "warning": 30,
    "error": 40,
    "critical": 50,
    "quiet": 1000,
}


def _only(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError
    return value


def _bool(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError
    return word in ("true", "yes", "on", "1")


def _int(value: Any) -> int:
    return int(str(value).removesuffix(".0"))


def _float(value: Any) -> float:
    number = value if type(value) is int else float(_only(value, str, float))
    if number != number:
        raise ValueError
    return number


def _port(value: Any) -> int:
    if not 0 <= (port := _int(value)) <= 65535:
        raise ValueError
    return port


def _str(value: Any) -> str:
    return str(_only(value, str, int, float))


def _list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else _only(value, list)


def _names(value: Any) -> list[str]:
    """`cmd,pkg` is one name, which would switch nothing off."""
    names = _list(value)
    if not all(isinstance(name, str) and name.replace(",", " ").split() == [name] for name in names):
        raise ValueError
    return names


def _level(value: Any) -> str:
    if (level := _str(value).lower()) not in LOG_LEVELS:
        raise ValueError
    return level


def _levels(value: Any) -> dict[str, str]:
    return {_str(logger): _level(level) for logger, level in _only(value, dict).items()}


def _roots(value: Any) -> dict[str, list[str]]:
    return {
        _str(saltenv): [folder for each in _list(folders or []) for folder in _folders(_str(each))]
        for saltenv, folders in _only(value, dict).items()
    }


def _folders(pattern: str) -> list[str]:
    path = os.path.abspath(os.path.expanduser(pattern))
    if not any(character in pattern for character in "*?[") or os.path.isdir(path):
        return [path]
    import glob

    return sorted(glob.glob(path))


TYPES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "any": (lambda value: value, "anything"),
    "bool": (_bool, "True or False"),
    "int": (_int, "a whole number"),
    "float": (_float, "a number"),
    "port": (_port, "a port number up to 65535"),
    "str": (_str, "text"),
    "list": (_list, "a list"),
    "names": (_names, "a list of names, such as [one, two]"),
    "dict": (lambda value: _only(value, dict), "a mapping"),
    "level": (_level, f"one of {', '.join(LOG_LEVELS)}"),
    "levels": (_levels, "a mapping of logger names to log levels"),
    "roots": (_roots, "a mapping of environments to lists of folders"),
}


def normalise(value: Any, kind: str) -> Any:
    """`value` as the table's type `kind`. The ValueError ends the sentence "KEY must be ..."."""
    if kind.startswith("="):
        if value not in (words := kind[1:].split(",")):
            raise ValueError(f"one of {', '.join(words)}")
        return value
    choices = kind.split("|")
    if type(value).__name__ in choices:
        return value
    for choice in choices:
        try:
            return TYPES[choice][0](value)
        except ValueError:
            continue
    raise ValueError(" or ".join(TYPES[choice][1] for choice in choices))

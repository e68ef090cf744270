"""What the package, service and account providers share: cached listings, and the choice of a provider."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from natron.errors import ArgumentError, ConfigError
from natron.host.host import Host

T = TypeVar("T")


class Listing(Generic[T]):
    """The answer of `read`, kept until the answer of the much cheaper `stamp` moves."""

    def __init__(self, read: Callable[[], T], stamp: Callable[[], object]) -> None:
        self._read = read
        self._stamp = stamp
        self._kept: tuple[object, T] | None = None

    def get(self) -> T:
        stamp = self._stamp()
        if self._kept is None or self._kept[0] != stamp:
            self._kept = stamp, self._read()
        return self._kept[1]

    def forget(self) -> None:
        self._kept = None


def file_stamps(paths: Iterable[str]) -> list[object]:
    """A value that moves when any of these files is written, replaced, made or removed."""
    stamps: list[object] = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps.append((path, status.st_ino, status.st_size, status.st_mtime_ns))
    return stamps


def chosen_provider(host: Host, family: str, names: Mapping[str, str]) -> str | None:
    """The provider that the `providers` setting names for a family. `names` maps each accepted spelling to one."""
    chosen = host.opts.providers.get(family)
    if chosen and chosen not in names:
        raise ConfigError(
            f"providers: '{chosen}' is not a provider of {family}",
            hint=f"Use one of {', '.join(names)}, or a module that is a whole provider",
        )
    return names[chosen] if chosen else None


def plain_name(kind: str, name: str) -> str:
    """A name that no tool can take for an option, and no file for a second line or field."""
    if not name or name[0] == "-" or not name.isprintable() or " " in name:
        raise ArgumentError(f"{name!r} is not a valid {kind} name")
    return name

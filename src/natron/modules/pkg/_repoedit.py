"""The interface of a package manager's repositories, and a pending change to them."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from natron.sdk import ArgumentError, Change, CommandError, Context, Footprint, ReadContext, Report, Thing
from natron.sdk.arguments import as_bool
from natron.sdk.edits import Access

Content = bytes | Callable[[], bytes] | None
"""A file's new bytes, or a way to download them. None removes the file."""


class RepoEdit(Change):
    """Files to write, then a `check` by the package manager. If it rejects `subject`, the files are put back."""

    def __init__(self) -> None:
        self.files: dict[str, Content] = {}
        self.changes: dict[str, Any] = {}
        self.check: Callable[[], object] | None = None
        self.subject = ""
        self.would = self.done = ""

    def footprint(self) -> Footprint:
        return Footprint(writes=[Thing("file", path) for path in self.files])

    def preview(self, ctx: ReadContext) -> Report:
        return Report(self.would, self.changes)

    def apply(self, ctx: Context) -> Report:
        after = {path: content() if callable(content) else content for path, content in self.files.items()}
        before = {path: ctx.files.read_bytes(path) for path in after}
        _write(ctx, after)
        try:
            if self.check and after:
                self.check()
        except CommandError as error:
            if self.subject and self.subject in error.message:
                _write(ctx, before)  # One bad repository would fail every later package state.
                raise
            return Report(f"{self.done}, but: {error}", self.changes, False)
        return Report(self.done, self.changes)


def _write(ctx: Context, files: Mapping[str, bytes | None]) -> None:
    for path, data in files.items():
        exists = os.path.lexists(path)
        try:
            if data is not None:
                for folder in ctx.files.missing_folders(os.path.dirname(path)):
                    os.mkdir(folder)
                    os.chmod(folder, 0o755)  # apt reads keys as an unprivileged user.
                ctx.files.write_atomically(path, data, Access(mode=None if exists else 0o644))
            elif exists:
                os.unlink(path)
        except OSError as error:
            raise CommandError(f"Cannot change {path}: {error.strerror}") from None


class Repositories(ABC):
    def __init__(self, ctx: ReadContext) -> None:
        self.ctx = ctx

    @abstractmethod
    def listing(self) -> dict[str, Any]: ...

    @abstractmethod
    def describe(self, name: str) -> dict[str, Any]: ...

    @abstractmethod
    def configure(self, name: str, settings: Mapping[str, Any]) -> RepoEdit: ...

    @abstractmethod
    def remove(self, name: str, settings: Mapping[str, Any]) -> RepoEdit: ...

    def _hide_passwords(self, *values: Any) -> None:
        self.ctx.secrets.add(*re.findall(r"://[^\s/:@]*:([^\s/]+)@", " ".join(map(str, values))))


def switch(settings: Mapping[str, Any], key: str, default: bool) -> bool:
    try:
        return default if settings.get(key) in (None, "None") else as_bool(settings[key])
    except ValueError:
        raise ArgumentError(f"'{key}' must be True or False, not {settings[key]!r}") from None


def wants_enabled(settings: Mapping[str, Any], default: bool = True) -> bool:
    enabled = switch(settings, "enabled", not switch(settings, "disabled", not default))
    if switch(settings, "disabled", not enabled) == enabled:
        raise ArgumentError("'enabled' and 'disabled' contradict each other")
    return enabled


def differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {key: {"old": old.get(key), "new": new.get(key)} for key in {**old, **new} if old.get(key) != new.get(key)}

"""Gives a job that only looks its own copy of users' modules, so that what it syncs is gone when it ends."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from natron.ports import RefreshGrains, RefreshModules

if TYPE_CHECKING:
    from natron.sdk.context import Context


class Stage:
    """The copy is made only once a sync has something to change."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._outer: Stage | None = ctx.stage
        self._live = ctx.opts.paths.extmods
        self._copy: str | None = None
        self._is_open = True
        ctx.stage = self

    @property
    def is_in_use(self) -> bool:
        return self._is_open and self._copy is not None

    def begin(self) -> None:
        """Point the job at the copy."""
        if self._copy is None:
            import shutil
            import tempfile

            self._copy = tempfile.mkdtemp(prefix="natron-modules-")
            if os.path.isdir(self._live):
                shutil.copytree(self._live, self._copy, dirs_exist_ok=True)
            self._use(self._copy)

    def close(self, keep: bool = False) -> None:
        """Drop what was synced, or with `keep` make it what later jobs load."""
        if not self._is_open:
            return
        ctx, self._is_open = self._ctx, False
        ctx.stage = self._outer
        if self._copy is None:
            return
        import shutil

        try:
            if keep:
                _mirror(ctx, self._copy, self._live)
        finally:
            self._use(self._live)
            shutil.rmtree(self._copy, ignore_errors=True)
        ctx.reload_grains()
        if keep and ctx.control:
            ctx.control.ask(RefreshModules())
            ctx.control.ask(RefreshGrains())

    def _use(self, folder: str) -> None:
        opts = self._ctx.opts
        opts.paths, opts["extension_modules"] = opts.paths._replace(extmods=folder), folder
        self._ctx.reload_modules()


@contextlib.contextmanager
def staged_modules(ctx: Context) -> Iterator[Stage]:
    stage = Stage(ctx)
    try:
        yield stage
    finally:
        stage.close()


def _mirror(ctx: Context, source: str, target: str) -> None:
    wanted = {os.path.relpath(path, source): path for path, entry in ctx.files.walk(source) if entry.kind == "file"}
    for path, entry in list(ctx.files.walk(target)):
        if entry.kind == "file" and os.path.relpath(path, target) not in wanted:
            os.unlink(path)
    for relative, path in wanted.items():
        data, place = ctx.files.read_bytes(path) or b"", os.path.join(target, relative)
        if ctx.files.read_bytes(place) != data:
            ctx.opts.paths.ensure(os.path.dirname(place))
            ctx.files.write_atomically(place, data)

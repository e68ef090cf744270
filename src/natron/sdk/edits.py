"""Changes to files, with exact footprints, for any state to use.

hosts = TextFile(ctx.files.read_bytes(path))
data = hosts.render([*hosts.lines, "192.0.2.1 gateway"])
return Plan(Rewrite(ctx, path, data, would=Report("Would add it"), done=Report("Added it", {"host": name})))
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from natron.errors import CommandError, Missing
from natron.host.access import UNCHANGED, Access
from natron.host.files import Content
from natron.host.filesteps import Link, MakeDir, MakeNode, Move, SetAccess, Step, Write, make_folders, run_steps
from natron.host.lines import Line, TextFile, diff_bytes
from natron.sdk.plan import Change, Footprint, Irreversible, Report, Reversal, Thing

if TYPE_CHECKING:
    from natron.sdk.context import Context, ReadContext

__all__ = ["Access", "FileChange", "Line", "Rewrite", "TextFile", "diff_bytes"]

_MAY_UNMOUNT = ("mount_|-", "cmd_|-", "module_|-", "service_|-")


class FileChange(Change):
    """File steps with both reports known beforehand.

    `before` may veto the change by raising; `after` runs once it is made and may return a `Report` to replace `done`.
    With `foreseen` off, later states of a dry run see the files as they were.
    `reversal` takes back what the journal does not save, such as times or flags.
    """

    exclusive = True

    def __init__(
        self,
        ctx: ReadContext,
        steps: Sequence[Step],
        *,
        would: Report,
        done: Report,
        before: Callable[[Context], object] | None = None,
        after: Callable[[Context], object] | None = None,
        foreseen: bool = True,
        reversal: Reversal | Irreversible | None = None,
    ) -> None:
        self.steps = steps
        self.would = would
        self.done = done
        self.before = before
        self.after = after
        self._files = ctx.files
        self._foreseen = foreseen
        self._reversal = reversal
        self._footprint: Footprint | None = None

    def footprint(self) -> Footprint:
        if self._footprint is None:
            needs: dict[Thing, None] = {}
            writes: dict[Thing, None] = {}
            altered: set[str] = set()
            for step in self.steps:
                parent = Thing("dir", os.path.dirname(step.path))
                if isinstance(step, Write | Link | MakeDir | MakeNode | Move) and parent not in writes:
                    needs[parent] = None
                user, group, _ = step.access
                if isinstance(user, str) and user and not user.isdecimal():
                    needs[Thing("user", user)] = None
                if isinstance(group, str) and group and not group.isdecimal():
                    needs[Thing("group", group)] = None
                for path, is_dir in step.touches(self._files):
                    writes[Thing("dir" if is_dir else "file", path)] = None
                    if not isinstance(step, SetAccess):
                        altered.add(path)
            intact = {path for _, path in writes} - altered
            moves = [(step.source, step.path) for step in self.steps if isinstance(step, Move)]
            self._footprint = Footprint(list(needs), list(writes), intact, moves)
        return self._footprint

    def reversal(self) -> Reversal | Irreversible | None:
        return self._reversal

    def preview(self, ctx: ReadContext) -> Report:
        try:
            for step in self.steps:
                step.check(self._files)
        except Missing as error:
            results = ctx.state.results if ctx.state else {}
            if any(each.get("result") is None and key.startswith(_MAY_UNMOUNT) for key, each in results.items()):
                raise
            raise CommandError(str(error)) from None
        if self._foreseen and self._files.rehearsing:
            self.footprint()  # What a removal covers can no longer be listed once it is foreseen.
            for step in self.steps:
                step.foresee(self._files)
        return self.would

    def apply(self, ctx: Context) -> Report:
        if self.before:
            self.before(ctx)
        try:
            run_steps(ctx.files, self.steps)
        except OSError as error:
            raise CommandError(f"Cannot change {error.filename2 or error.filename}: {error.strerror}") from None
        outcome = self.after(ctx) if self.after else None
        return outcome if isinstance(outcome, Report) else self.done


class Rewrite(FileChange):
    """Give a file these bytes, through any link. `parents` is the access of folders to make for it, if any may be."""

    def __init__(
        self,
        ctx: ReadContext,
        path: str,
        data: Content,
        *,
        would: Report,
        done: Report,
        access: Access = UNCHANGED,
        parents: Access | None = None,
        after: Callable[[Context], object] | None = None,
    ) -> None:
        path = ctx.files.resolve(path)
        folders = [] if parents is None else make_folders(ctx.files, os.path.dirname(path), parents)
        super().__init__(
            ctx, [*folders, Write(path, data, access, keep_links=True)], would=would, done=done, after=after
        )

"""The change that edits a file in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from natron.builtin.file.outcomes import not_there
from natron.host.access import UNCHANGED, Access
from natron.host.filesteps import Step, Write, backup_steps
from natron.host.lines import TextFile, diff_files
from natron.host.textedits import patterns
from natron.sdk import CommandError, ReadContext, Report
from natron.sdk.edits import FileChange
from natron.sdk.groups import argument_group

NO_CHANGES = "No changes needed to be made"


@argument_group
class Replacement(NamedTuple):
    """What `file.replace` looks for, and what it writes."""

    pattern: str
    repl: str
    count: int = 0  # type: ignore[assignment]
    flags: Any = 8
    bufsize: Any = 1  # Only tunes Salt's reading.
    append_if_not_found: bool = False
    prepend_if_not_found: bool = False
    not_found_content: str | None = None

    def apply(self, file: TextFile, backslash_literal: bool) -> bytes:
        return patterns.replace(
            file,
            self.pattern,
            self.repl,
            count=self.count,
            flags=self.flags,
            append=self.append_if_not_found,
            prepend=self.prepend_if_not_found,
            not_found_content=self.not_found_content,
            backslash_literal=backslash_literal,
        )


class Editing:
    """One file, as earlier states leave it, on its way through one edit."""

    def __init__(self, ctx: ReadContext, name: str, encoding: str | None = None, may_be_absent: bool = False) -> None:
        self._ctx = ctx
        self._encoding = encoding
        self.path = ctx.files.resolve(name)
        self.old = ctx.files.read_bytes(self.path)
        if self.old is None and not may_be_absent:
            raise not_there(ctx, f"{name}: file not found")
        self.file = TextFile(self.old, encoding)

    def change(
        self,
        edit: Callable[[TextFile], bytes],
        *,
        would: str = "Changes would be made",
        done: str = "Changes were made",
        diff: Callable[[TextFile, TextFile], Any] = diff_files,
        show_changes: bool = True,
        backup: Any = None,
        access: Access = UNCHANGED,
        first: Sequence[Step] = (),
    ) -> FileChange | None:
        new = edit(self.file)
        if new == (self.old or b""):
            return None
        ctx = self._ctx
        before, after = self.file, TextFile(new, self._encoding)
        if ctx.files.rehearsing:
            before, after = self._on_its_own(edit, new) or (before, after)
        changes = {"diff": diff(before, after) if show_changes else True}
        steps = [*first, *backup_steps(ctx.files, self.path, backup), Write(self.path, new, access, keep_links=True)]
        return FileChange(ctx, steps, would=Report(would, changes), done=Report(done, changes))

    def _on_its_own(self, edit: Callable[[TextFile], bytes], new: bytes) -> tuple[TextFile, TextFile] | None:
        """A dry run, as in Salt, shows each of a series of edits against the file as it was before the first."""
        key = ("file edits", self.path)
        first, latest = self._ctx.memo.get(key, (None, None))
        if latest is None or latest != self.old:
            first = self.old
        self._ctx.memo[key] = first, new
        if first is None or first is self.old:
            return None
        original = TextFile(first, self._encoding)
        try:
            edited = edit(original)
        except CommandError:
            return None
        return None if edited == first else (original, TextFile(edited, self._encoding))

"""The change that gives one file its content, owner and mode: the core of managed, recurse and serialize."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from natron.host.access import UNCHANGED, Access, octal
from natron.host.files import Content, Entry, open_content, read_content, size_of
from natron.host.filesteps import Adjust, SetAccess, Step, Write, make_folders
from natron.host.lines import diff_bytes
from natron.host.temporaries import temporary_name
from natron.sdk import (
    ArgumentError,
    CommandError,
    Context,
    Irreversible,
    ReadContext,
    Report,
    Resource,
    Reversal,
)
from natron.sdk.arguments import as_mode, is_on
from natron.sdk.edits import FileChange

LARGEST_DIFFED = 4 << 20
HIDDEN = "<show_changes=False>"
_BACKED_UP = ("minion", "both", True)
_CONTENT = ("source", "contents", "contents_pillar", "contents_grains", "dataset", "dataset_pillar", "encoded_data")


def whole_file(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """What a state manages that may set a file's whole content."""
    name, merges = str(given["name"]), is_on(given.get("merge_if_exists"))
    content = {key: given[key] for key in _CONTENT if key in given and is_on(given.get("replace", True)) and not merges}
    variables = {key: given[key] for key in ("context", "defaults") if given.get(key)}
    yield Resource("file", name, content=content | variables if content else None, drift="snapshot")
    if merges:
        yield Resource("file", name, "edits")


class Check(NamedTuple):
    """Commands that must accept a temporary copy of the new content."""

    commands: Any
    folder: str | None = None
    suffix: str = ""

    def run(self, ctx: Context, content: Content, access: Access) -> None:
        import shlex
        import tempfile

        suffix = f".{self.suffix.lstrip('.')}" if self.suffix else ""
        path = temporary_name(os.path.join(self.folder or tempfile.gettempdir(), ""), suffix)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            ctx.files.write_atomically(path, content, access)
            for command in self.commands if isinstance(self.commands, list) else [self.commands]:
                done = ctx.run(["/bin/sh", "-c", f"{str(command).strip()} {shlex.quote(path)}"], merge_stderr=True)
                if not done.ok:
                    raise CommandError(f"check_cmd execution failed\n{done.stdout.strip()}".strip())
        finally:
            os.unlink(path)


class Keeping(NamedTuple):
    """How a file is to be kept. `parents` is the access of the folders that may be made for it."""

    access: Access = UNCHANGED
    parents: Access | None = None
    backup: Any = None
    show_changes: bool = True
    new_file_diff: bool = False
    from_source: bool = False
    check: Check | None = None

    def change(
        self, ctx: ReadContext, name: str, path: str, have: Entry | None, content: Content | None
    ) -> FileChange | None:
        """What `name`, which lands on `path`, needs. With no `content`, it only has to exist."""
        if self.backup and self.backup not in _BACKED_UP and ctx.state:
            ctx.state.warn(f"No backup is kept for 'backup: {self.backup}'. Write 'backup: minion'.")
        if have is None:
            return self._create(ctx, name, path, content)
        if have.kind == "other" and content is not None:
            raise CommandError(f"{name} is a FIFO, socket or device, which cannot hold content", hint="Use file.absent")
        if have.kind == "link" and content is None:  # A link has no mode of its own to set.
            return self._replace(access=self.access._replace(mode=None))._dress(ctx, name, path, have)
        if content is None or (have.kind == "file" and ctx.files.holds(path, have, content)):
            return self._dress(ctx, name, path, have)
        old = ctx.files.content(path) if ctx.files.kind(path) == "file" else b""
        drift = {"diff": describe(old, content) if self.show_changes else HIDDEN, **have.drift(self.access)}
        before = self._preparation(ctx, path, content, have)
        return _update(ctx, name, Write(path, content, self.access), drift, before)

    def _dress(self, ctx: ReadContext, name: str, path: str, have: Entry) -> FileChange | None:
        drift = have.drift(self.access)
        return _update(ctx, name, SetAccess(path, self.access), drift) if drift else None

    def _create(self, ctx: ReadContext, name: str, path: str, content: Content | None) -> FileChange:
        steps = [] if self.parents is None else make_folders(ctx.files, os.path.dirname(path), self.parents)
        steps.append(Write(path, content or b"", self.access))
        # Salt reports how a new file differs from the private temporary file that it began as.
        drift = self.access.drift(os.geteuid(), os.getegid(), 0o600)
        if self.from_source and self.access.mode is None and (mode := 0o666 & ~ctx.files.umask) != 0o600:
            drift["mode"] = octal(mode)
        would = Report(f"The file {name} is set to be changed", {"newfile": name})
        if content is None:
            return FileChange(
                ctx, steps, would=would, done=Report("Empty file", {"new": f"file {name} created", **drift})
            )
        diff = "New file"
        if self.new_file_diff:
            diff = describe(b"", content) if self.show_changes else HIDDEN
            would = would._replace(changes={"diff": diff})
        done = Report(f"File {name} updated", {"diff": diff, **drift})
        return FileChange(ctx, steps, would=would, done=done, before=self._preparation(ctx, path, content, None))

    def _preparation(
        self, ctx: ReadContext, path: str, content: Content, have: Entry | None
    ) -> Callable[[Context], None] | None:
        backup = have is not None and (self.backup or ctx.opts.backup_mode) in _BACKED_UP
        if not (self.check or backup):
            return None

        def prepare(ctx: Context) -> None:
            if self.check:
                self.check.run(ctx, content, self.access)
            if backup:
                from natron.host.backups import Backups

                Backups(ctx.opts).save(ctx.files, path)

        return prepare


def _update(
    ctx: ReadContext, name: str, step: Step, drift: dict[str, Any], before: Callable[[Context], None] | None = None
) -> FileChange:
    would, done = Report(f"The file {name} is set to be changed", drift), Report(f"File {name} updated", drift)
    return FileChange(ctx, [step], would=would, done=done, before=before)


def locate(ctx: ReadContext, name: str, follow_symlinks: bool = True) -> tuple[str, Entry | None]:
    """Where a managed file's content belongs, and what is there."""
    path, have = name, ctx.files.inspect(name, follow=False)
    if have and have.kind == "link" and follow_symlinks:
        path = ctx.files.resolve(name)
        have = ctx.files.inspect(path, follow=False)
    if name.endswith("/") or (have and have.kind == "dir"):
        raise CommandError(f"Specified target {name} is a directory")
    return path, have


def describe(old: Content, new: Content) -> str:
    """The diff, or a line that stands for it."""
    if max(size_of(old), size_of(new)) <= LARGEST_DIFFED:
        return diff_bytes(read_content(old), read_content(new))
    with open_content(old) as was, open_content(new) as now:
        heads = was.read(8192), now.read(8192)
    return diff_bytes(*heads) if b"\0" in b"".join(heads) else "Replace large text file"


def label_change(ctx: ReadContext, path: str, attrs: str | None, selinux: Any) -> FileChange | None:
    """The change to a file's `chattr` flags and SELinux context."""
    from natron.builtin.file import labels

    shell, exists = ctx.host.shell, os.path.exists(path)
    steps: list[Step] = []
    changes: dict[str, Any] = {}
    back: list[Reversal] = []
    wanted = {part: str(value) for part in labels.CONTEXT_PARTS if (value := (selinux or {}).get(f"se{part}"))}
    context = labels.read_context(shell, path) if wanted and exists else {}
    if drift := {part: value for part, value in wanted.items() if context.get(part) != value}:
        steps.append(Adjust(path, lambda: labels.set_context(shell, path, drift)))
        changes["selinux"] = {"Old": {part: context.get(part) for part in drift}, "New": drift}
        if context:
            parts = [context.get(part) for part in labels.CONTEXT_PARTS]
            back.append(Reversal(f"Set the SELinux context of {path} back", "file.set_selinux_context", [path, *parts]))
    if attrs is not None:
        flags = labels.read_flags(shell, path) if exists else ""
        add = "".join(flag for flag in attrs if flag not in flags)
        remove = "".join(flag for flag in flags if flag not in attrs and flag in labels.SETTABLE_FLAGS)
        if add or remove:
            steps.append(Adjust(path, lambda: labels.change_flags(shell, path, add, remove)))
            changes["attrs"] = {"old": flags, "new": attrs}
        for operator, letters in (("remove", add), ("add", remove)):
            if letters:
                how = {"operator": operator, "attributes": letters}
                back.append(Reversal(f"Set the attributes of {path} back", "file.chattr", [path], how))
    if not steps:
        return None
    reversal = Irreversible("it changed several of the file's labels at once") if back[1:] else next(iter(back), None)
    return FileChange(ctx, steps, would=Report("", changes), done=Report("", changes), reversal=reversal)


def accumulated_for(ctx: ReadContext, filename: str) -> dict[str, list[Any]]:
    return ctx.memo.get(("file.accumulated", filename), {})


def parse_mode(value: Any, argument: str) -> int | None:
    try:
        return None if value in (None, "") else as_mode(value)
    except ValueError as error:
        raise ArgumentError(f"'{argument}' must be {error}, or keep, not {value!r}") from None

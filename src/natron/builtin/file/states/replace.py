"""Edits by pattern: file.replace, line, comment, uncomment and keyvalue."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping
from typing import Any

from natron.builtin.file.editing import NO_CHANGES, Editing, Replacement
from natron.builtin.file.keeping import HIDDEN
from natron.builtin.file.keyvalues import Options, set_values
from natron.builtin.file.single_lines import LineEdit, edit_line
from natron.host.access import Access
from natron.host.filesteps import SetAccess, Write
from natron.host.lines import printable
from natron.host.textedits import patterns
from natron.sdk import AbsPath, ArgumentError, CommandError, Mode, Plan, ReadContext, Report, Resource, state
from natron.sdk.edits import FileChange
from natron.sdk.groups import DEFAULTS
from natron.sdk.siblings import siblings


@state("file.replace", manages=Resource("file", role="edits"))
def replace(
    ctx: ReadContext,
    name: AbsPath,
    replacement: Replacement,
    backup: Any = ".bak",
    show_changes: bool = True,
    ignore_if_missing: bool = False,
    backslash_literal: bool = False,
    encoding: str | None = None,
) -> Plan:
    """Replace matches of a Python regular expression: all of them, or the first `count`.

    `flags` lists names such as IGNORECASE; the default is MULTILINE. With no match, `not_found_content` or `repl` can
    be appended or prepended. The old version is kept with the suffix `backup`. Every other byte stays as it is.

    Example:
        /etc/ssh/sshd_config:
          file.replace:
            - pattern: ^#?PermitRootLogin .*
            - repl: PermitRootLogin no
            - append_if_not_found: True
    """
    editing = Editing(ctx, name, encoding, may_be_absent=ignore_if_missing)
    if editing.old is None:
        return Plan(settled=NO_CHANGES)
    edit = functools.partial(replacement.apply, backslash_literal=backslash_literal)
    change = editing.change(edit, would="Changes would have been made", show_changes=show_changes, backup=backup)
    return Plan(change) if change else Plan(settled=NO_CHANGES)


@state("file.line", manages=Resource("file", role="edits"))
def line(
    ctx: ReadContext,
    name: AbsPath,
    edit: LineEdit,
    show_changes: bool = True,
    backup: bool = False,
    quiet: bool = False,
    indent: bool = True,
    create: bool = False,
    user: str | int | None = None,
    group: str | int | None = None,
    file_mode: Mode | None = None,
) -> Plan:
    """Edit one line. `match`, `before` and `after` are fragments of a line or regular expressions.

    The mode delete removes every line that `match` finds. The mode replace changes the first, or all if `content` does
    not match too. The mode insert puts `content` at `location` (start or end), or next to the one line that `before`
    or `after` finds; ensure also replaces a single line between the two. `indent` copies the neighbour's indentation.
    With `quiet`, an absent file is no failure.
    """
    editing, access = Editing(ctx, name, may_be_absent=create or quiet), Access(user, group, file_mode)
    if editing.old is None and not create:
        return Plan(settled=NO_CHANGES)
    place = {"location": edit.location, "before": edit.before, "after": edit.after}
    rivals = {
        part.strip()
        for low in siblings(ctx, "file.line")
        if any(value and str(low.get(key)) == value for key, value in place.items())
        for part in str(low.get("content")).strip().split("\n")
    }
    change = editing.change(
        lambda file: edit_line(file, edit, indent, rivals),
        show_changes=show_changes,
        backup=backup and time.strftime(".%Y-%m-%d-%H-%M-%S"),
        access=access,
    )
    have = ctx.files.inspect(editing.path)
    if change is None and (changes := have.drift(access) if have else {"new": name}):
        step = SetAccess(editing.path, access) if have else Write(editing.path, b"", access)
        change = FileChange(
            ctx, [step], would=Report("Changes would be made", changes), done=Report("Changes were made", changes)
        )
    return Plan(change) if change else Plan(settled=NO_CHANGES)


@state("file.comment", manages=Resource("file", role="edits"))
def comment(
    ctx: ReadContext, name: AbsPath, regex: str, char: str = "#", backup: Any = ".bak", ignore_missing: bool = False
) -> Plan:
    """Put `char` before each line that starts with `regex`. It fails if there is none, unless `ignore_missing`."""
    editing, commenter = Editing(ctx, name), patterns.Commenter(regex, char)
    if change := editing.change(commenter.comment, done="Commented lines successfully", backup=backup):
        change.would = Report(f"File {name} is set to be updated", {name: "updated"})
        return Plan(change)
    if any(map(commenter.is_commented, editing.file.lines)):
        return Plan(settled="Pattern already commented")
    if ignore_missing:
        return Plan(settled="Pattern not found and ignore_missing set to True")
    raise CommandError(f"{regex}: Pattern not found")


@state("file.uncomment", manages=Resource("file", role="edits"))
def uncomment(ctx: ReadContext, name: AbsPath, regex: str, char: str = "#", backup: Any = ".bak") -> Plan:
    """Take `char` from each line where `regex` follows it. It fails if no line matches, with or without it."""
    editing, commenter = Editing(ctx, name), patterns.Commenter(regex, char)
    if change := editing.change(commenter.uncomment, done="Uncommented lines successfully", backup=backup):
        change.would = Report(f"File {name} is set to be updated", {name: "updated"})
        return Plan(change)
    if any(map(commenter.is_live, editing.file.lines)):
        return Plan(settled="Pattern already uncommented")
    raise CommandError(f"{regex}: Pattern not found")


@state("file.keyvalue", manages=Resource("file", role="edits"))
def keyvalue(
    ctx: ReadContext,
    name: AbsPath,
    key: str | None = None,
    value: Any = None,
    key_values: Any = None,
    how: Options = DEFAULTS,
) -> Plan:
    """Set `key` to `value`, or each of the mapping `key_values`, in a file of such lines.

    Lines of a key beyond `count` are removed; -1 allows any number. `uncomment` holds the comment characters behind
    which a key that is not set may be found. `prune` removes every other line. `search_only` only reports.

    Example:
        /etc/ssh/sshd_config:
          file.keyvalue:
            - key_values: {PermitRootLogin: 'no'}
            - separator: ' '
            - uncomment: '# '
            - append_if_not_found: True
    """
    if key is not None and value is not None and key_values is None:
        key_values = {key: value}
    elif key is not None or not key_values or not isinstance(key_values, Mapping) or not how.separator:
        raise ArgumentError("file.keyvalue needs either key and value, or the mapping key_values, and a separator")
    editing = Editing(ctx, name, may_be_absent=how.ignore_if_missing or how.create_if_missing)
    if editing.old is None and not how.create_if_missing:
        return Plan(settled=f"{name} is not present")
    edited = functools.cache(lambda file: set_values(file, key_values, how))
    outcome = edited(editing.file)
    if how.search_only:
        return Plan(settled=f"{outcome.changed + outcome.pruned} lines of {name} differ")
    change = editing.change(
        lambda file: edited(file).data,
        would=f"File {name} is set to be changed ({outcome.changed} lines modified, {outcome.pruned} deleted)",
        done=f"Changed {outcome.changed}, deleted {outcome.pruned} lines",
        diff=lambda file, _: printable("\n".join([*edited(file).diff, ""])) if how.show_changes else HIDDEN,
    )
    return Plan(change) if change else Plan()

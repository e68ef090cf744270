"""Changing the text of a file in place. Bytes that an edit does not concern stay as they are."""

from __future__ import annotations

import functools
import os
import shlex
import stat
import time
from collections.abc import Callable
from typing import Any

from natron.builtin.file.editing import Replacement
from natron.builtin.file.single_lines import LineEdit, edit_line
from natron.host.filesteps import Adjust, Write, backup_steps, run_steps
from natron.host.lines import TextFile, diff_files, encode, split_keeping_ends, unified_diff
from natron.host.textedits import blocks, patterns
from natron.sdk import CommandError, Context, function
from natron.sdk.arguments import Path

_SAMPLE = 1 << 16


def _edit(
    ctx: Context,
    path: str,
    edit: Callable[[TextFile], bytes],
    backup: Any = None,
    *,
    create: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
    in_place: bool = False,
) -> str:
    """Apply an edit, and give its diff."""
    path = ctx.files.resolve(path)
    if (old := ctx.files.read_bytes(path)) is None and not create:
        raise CommandError(f"File not found: {path}")
    new = edit(before := TextFile(old, encoding))
    if new != old and not dry_run:
        write = Adjust(path, lambda: ctx.files.overwrite(path, new)) if in_place else Write(path, new, keep_links=True)
        run_steps(ctx.files, [*backup_steps(ctx.files, path, backup), write])
    return diff_files(before, TextFile(new, encoding))


def _lines(positional: tuple[Any, ...], named: Any) -> list[str]:
    given = positional if named is None else named if isinstance(named, list) else [named]
    return [str(line) for line in given]


def _ends_of(ctx: Context, path: str) -> TextFile:
    """Enough of a file to tell its encoding, its line ends and whether its last line has one. A log may be huge."""
    entry = ctx.files.inspect(path)
    if entry and entry.kind == "file" and entry.size > 2 * _SAMPLE:
        with open(path, "rb") as file:
            if (head := file.read(_SAMPLE))[:1] < b"\xfe":  # UTF-16 cannot be cut just anywhere.
                file.seek(-_SAMPLE, os.SEEK_END)
                return TextFile(head + file.read(_SAMPLE))
    return TextFile(ctx.files.read_bytes(path))


@function("file.append", exclusive=True)
def append(ctx: Context, path: Path, *lines: Any, args: Any = None) -> str:
    """Add lines to the end of a file. Give lines that hold `=` as the list `args`."""
    new = _lines(lines, args)
    ctx.files.append(path, _ends_of(ctx, path).ending(new))
    return f'Wrote {len(new)} lines to "{path}"'


@function("file.prepend", exclusive=True)
def prepend(ctx: Context, path: Path, *lines: Any, args: Any = None) -> str:
    """Add lines to the start of a file."""
    new = _lines(lines, args)
    _edit(ctx, path, lambda file: file.render([*new, *file.lines]), create=True)
    return f'Prepended {len(new)} lines to "{path}"'


@function("file.write", exclusive=True)
def write(ctx: Context, path: Path, *lines: Any, args: Any = None) -> str:
    """Make these lines the whole of a file."""
    new = _lines(lines, args)
    ctx.files.write_atomically(path, encode("".join(f"{line}\n" for line in new)), keep_links=True)
    return f'Wrote {len(new)} lines to "{path}"'


@function("file.seek_write", exclusive=True)
def seek_write(ctx: Context, path: Path, data: Any, offset: int) -> int:
    """Overwrite a file's bytes from `offset`, and give how many were written."""
    if stat.S_ISFIFO(os.stat(path).st_mode):
        raise CommandError(f"{path} is a FIFO, which has no offsets")
    with open(path, "r+b") as file:
        file.seek(offset)
        return file.write(data if isinstance(data, bytes) else encode(str(data)))


@function("file.truncate", exclusive=True)
def truncate(ctx: Context, path: Path, length: int) -> None:
    """Cut a file to `length` bytes."""
    os.truncate(path, length)


@function("file.replace", exclusive=True)
def replace(
    ctx: Context,
    path: Path,
    replacement: Replacement,
    backup: Any = ".bak",
    dry_run: bool = False,
    search_only: bool = False,
    show_changes: bool = True,
    ignore_if_missing: bool = False,
    preserve_inode: bool = False,
    backslash_literal: bool = False,
    encoding: str | None = None,
) -> str | bool:
    """Replace matches of a regular expression, as the state does, and give the diff.

    Without `show_changes` it says whether anything changed; with `search_only`, whether anything matches.
    `preserve_inode` overwrites the file in place, which is not atomic.

    Example: natron call file.replace /etc/app.conf '^port=.*' port=8080 dry_run=True
    """
    if ignore_if_missing and not os.path.exists(path):
        return False
    if search_only:
        return bool(
            patterns.compile_pattern(replacement.pattern, replacement.flags).search(read_text(ctx, path, encoding))
        )

    edit = functools.partial(replacement.apply, backslash_literal=backslash_literal)

    diff = _edit(ctx, path, edit, backup, dry_run=dry_run, encoding=encoding, in_place=preserve_inode)
    return diff if show_changes else bool(diff)


def read_text(ctx: Context, path: str, encoding: str | None = None) -> str:
    if (data := ctx.files.read_bytes(path)) is None:
        raise CommandError(f"File not found: {path}")
    return TextFile(data, encoding).plain


@function("file.blockreplace", exclusive=True)
def blockreplace(
    ctx: Context,
    path: Path,
    marker_start: str = blocks.START,
    marker_end: str = blocks.END,
    content: str = "",
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    backup: Any = ".bak",
    dry_run: bool = False,
    show_changes: bool = True,
    append_newline: Any = False,
    insert_before_match: str | None = None,
    insert_after_match: str | None = None,
) -> str | bool:
    """Replace the lines between two markers, as the state does, and give the diff.

    A newline is added to `content` if `append_newline` is True, or if it is None and there is none.
    """

    def edit(file: TextFile) -> bytes:
        return blocks.replace_block(
            file,
            marker_start,
            marker_end,
            content,
            append_newline=append_newline,
            append=append_if_not_found,
            prepend=prepend_if_not_found,
            before_match=insert_before_match,
            after_match=insert_after_match,
        )

    diff = _edit(ctx, path, edit, backup, dry_run=dry_run)
    return diff if show_changes else bool(diff)


@function("file.line", exclusive=True)
def line(
    ctx: Context,
    path: Path,
    edit: LineEdit,
    show_changes: bool = True,
    backup: bool = False,
    quiet: bool = False,
    indent: bool = True,
) -> str | bool:
    """Insert, ensure, replace or delete one line, as the state does, and give the diff or False."""
    if quiet and not os.path.exists(path):
        return False
    suffix = backup and time.strftime(".%Y-%m-%d-%H-%M-%S")
    diff = _edit(ctx, path, lambda file: edit_line(file, edit, indent), suffix, dry_run=ctx.test)
    return diff if diff and show_changes else bool(diff)


@function("file.comment_line", exclusive=True)
def comment_line(
    ctx: Context, path: Path, regex: str, char: str = "#", cmnt: bool = True, backup: Any = ".bak"
) -> str | bool:
    """Comment, or without `cmnt` uncomment, the lines that start with `regex`. It gives their diff, or False."""
    commenter, old = patterns.Commenter(regex, char), read_text(ctx, path)
    if not _edit(ctx, path, commenter.comment if cmnt else commenter.uncomment, backup):
        return False
    pairs = zip(split_keeping_ends(old), split_keeping_ends(read_text(ctx, path)), strict=False)
    changed = [(was, now) for was, now in pairs if was != now]
    return unified_diff((was for was, _ in changed), (now for _, now in changed))


@function("file.comment", exclusive=True)
def comment(ctx: Context, path: Path, regex: str, char: str = "#", backup: Any = ".bak") -> str | bool:
    """Comment the lines that start with `regex`."""
    return comment_line(ctx, path, regex, char, True, backup)


@function("file.uncomment", exclusive=True)
def uncomment(ctx: Context, path: Path, regex: str, char: str = "#", backup: Any = ".bak") -> str | bool:
    """Uncomment the lines where `regex` follows `char`."""
    return comment_line(ctx, path, regex, char, False, backup)


def sed_script(before: str, after: str, limit: str, flags: str, negate: bool = False) -> str:
    before, after, limit = (part.replace("\\/", "/").replace("/", "\\/") for part in (before, after, limit))
    return f"{f'/{limit}/' if limit else ''}{'!' if negate else ''}s/{before}/{after}/{flags}"


def _literal(text: str) -> str:
    return "".join(f"\\{char}" if char in "^$.[]*+?(){}|\\&" else char for char in text)


@function("file.sed", exclusive=True)
def sed(
    ctx: Context,
    path: Path,
    before: str,
    after: str,
    limit: str = "",
    backup: Any = ".bak",
    options: str = "-r -e",
    flags: str = "g",
    escape_all: bool = False,
    negate_match: bool = False,
) -> dict[str, Any] | bool:
    """Run a substitution of the `sed` program on a file, in the lines that match `limit`. False if there is no file."""
    if (old := ctx.files.read_bytes(path)) is None:
        return False
    if escape_all:
        before, after, limit = map(_literal, (before, after, limit))
    script = sed_script(before, after, limit, flags, negate_match)
    done = ctx.run(["sed", *shlex.split(options), script], stdin=old)
    if done.ok:
        _edit(ctx, path, lambda _: encode(done.stdout), backup)
    ctx.retcode = ctx.retcode or done.retcode
    return done.as_result() | {"stdout": ""}


@function("file.psed", exclusive=True)
def psed(
    ctx: Context,
    path: Path,
    before: str,
    after: str,
    limit: str = "",
    backup: Any = ".bak",
    flags: str = "gMS",
    escape_all: bool = False,
    multi: bool = False,
) -> None:
    """As `file.sed`, with Python's regular expressions. `multi` treats the file as one line."""
    wanted = [flag for flag in flags if flag != "g"]
    pattern = patterns.compile_pattern(_literal(before) if escape_all else before, wanted)
    scope = patterns.compile_pattern(limit)

    def change(text: str) -> str:
        return patterns.substitute(pattern, after, text, 0 if "g" in flags else 1) if scope.search(text) else text

    def edit(file: TextFile) -> bytes:
        return file.substituted(change) if multi else file.render(each.changed(change(each)) for each in file.lines)

    _edit(ctx, path, edit, backup)


@function("file.patch", exclusive=True)
def patch(
    ctx: Context, originalfile: Path, patchfile: Path, options: str = "", dry_run: bool = False
) -> dict[str, Any]:
    """Run the `patch` program on a file or in a directory, and give its output and exit status."""
    words = shlex.split(options) + (["--dry-run"] if dry_run else [])
    is_gnu = "GNU" in ctx.run(["patch", "--version"]).stdout  # BusyBox's has no rejects, and FreeBSD's needs a file.
    if is_gnu and not any(word.startswith(("-r", "--reject-file")) for word in words):
        words.append("--reject-file=-")
    folder, target = (originalfile, []) if os.path.isdir(originalfile) else (None, ["--", originalfile])
    done = ctx.run(["patch", "-N", *words, "-i", os.path.abspath(patchfile), *target], cwd=folder)
    ctx.retcode = ctx.retcode or done.retcode
    return done.as_result()

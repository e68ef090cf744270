"""Looking for text in a file, and comparing two."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from typing import Any

from natron.builtin.file.functions.editing import read_text, sed_script
from natron.host.textedits.patterns import compile_pattern
from natron.sdk import ArgumentError, Context, function
from natron.sdk.arguments import Path


@function("file.search", read_only=True)
def search(
    ctx: Context,
    path: Path,
    pattern: str,
    flags: Any = 8,
    bufsize: Any = 1,  # Only tunes Salt's reading.
    ignore_if_missing: bool = False,
    multiline: bool = False,
) -> bool:
    """Whether a Python regular expression matches in a file. `flags` are as for `file.replace`."""
    if ignore_if_missing and not os.path.exists(path):
        return False
    flags = [*(flags if isinstance(flags, list) else [flags or 0]), re.MULTILINE if multiline else 0]
    return bool(compile_pattern(pattern, flags).search(read_text(ctx, path)))


@function("file.contains", read_only=True)
def contains(ctx: Context, path: Path, text: str) -> bool:
    """Whether a file exists and holds a text."""
    return os.path.isfile(path) and text.strip() in read_text(ctx, path)


@function("file.contains_regex", read_only=True)
def contains_regex(ctx: Context, path: Path, regex: str, lchar: str = "") -> bool:
    """Whether a file exists and a line of it matches, once the characters of `lchar` are stripped from its start."""
    pattern = compile_pattern(regex)
    return os.path.isfile(path) and any(
        pattern.search(line.lstrip(lchar)) for line in read_text(ctx, path).splitlines(True)
    )


@function("file.contains_glob", read_only=True)
def contains_glob(ctx: Context, path: Path, glob_expr: str) -> bool:
    """Whether a file exists and its whole text matches a glob."""
    return os.path.isfile(path) and fnmatch.fnmatchcase(read_text(ctx, path), glob_expr)


@function("file.sed_contains")
def sed_contains(ctx: Context, path: Path, text: str, limit: str = "", flags: str = "g") -> bool:
    """Whether a file exists and a regular expression of the `sed` program matches in it."""
    script = sed_script(text, "&", limit, f"p{flags}")
    return os.path.isfile(path) and bool(ctx.query(["sed", "-n", "-E", "-e", script, "--", path]).check().stdout)


@function("file.grep")
def grep(ctx: Context, path: Path, pattern: str, *opts: Any) -> dict[str, Any]:
    """Run `grep` on a path or a glob, and give its output and exit status. Each option is a separate argument.

    Example: natron call file.grep /etc/passwd nobody -- -i -B2
    """
    import glob

    if any(len(shlex.split(str(option))) > 1 for option in opts):
        raise ArgumentError("Give each of grep's options as a separate argument")
    paths = [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]
    return ctx.query(["grep", *(str(option).strip() for option in opts), "-e", pattern, "--", *paths]).as_result()


@function("file.get_diff", read_only=True)
def get_diff(
    ctx: Context,
    file1: str,
    file2: str,
    saltenv: str | None = None,
    show_filenames: bool = True,
    show_changes: bool = True,
    template: bool = False,
    source_hash_file1: str | None = None,
    source_hash_file2: str | None = None,
) -> str:
    """The unified diff of two files, each a path or a URL; empty if they are the same."""
    from natron.fileserver.fetch import fetch_source
    from natron.host.lines import diff_bytes

    versions = []
    for url, checksum in ((file1, source_hash_file1), (file2, source_hash_file2)):
        path = fetch_source(ctx, url, saltenv or ctx.saltenv, source_hash=checksum, skip_verify=not checksum)
        if path is None:
            raise ArgumentError(f"File not found: {url}")
        versions.append(ctx.files.read_bytes(path) or b"")
    if versions[0] == versions[1]:
        return ""
    if template and ctx.opts.obfuscate_templates:
        return "<Obfuscated Template>"
    if not show_changes:
        return "<show_changes=False>"
    return diff_bytes(versions[0], versions[1], (file1, file2) if show_filenames else ("", ""))

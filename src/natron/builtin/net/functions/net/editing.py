"""Save a device's configuration, or edit it as a file and load the result."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from typing import Any

from natron.builtin.net.loading import load
from natron.builtin.net.session import Answer, Source, configuration, enveloped, napalm_device, on_platform
from natron.builtin.net.text import fetch
from natron.host.access import Access
from natron.host.lines import TextFile
from natron.host.textedits import blocks, patterns
from natron.sdk import AbsPath, CommandError, Context, function


@function("net.save_config")
def save_config(ctx: Context, source: Source = "running", path: AbsPath | None = None) -> Answer:
    """Write a configuration to a file on the proxy's machine, and give its path. A new file is private."""
    saved = enveloped(lambda: _save(ctx, configuration(ctx, source), path))
    return saved | {"comment": saved["comment"] or f"{source} config saved to {saved['out']}"}


def _save(ctx: Context, text: str, path: str | None) -> str:
    if not path:
        descriptor, path = tempfile.mkstemp(prefix="natron-")
        os.close(descriptor)
    ctx.files.write_atomically(path, text.encode(), Access(None, None, None if os.path.exists(path) else 0o600))
    return path


def _edit(ctx: Context, source: str, path: str | None, edit: Callable[[bytes], bytes], **how: Any) -> Answer:
    """No other job comes between the reading and the loading."""
    with napalm_device(ctx).turn(ctx):
        is_whole = how["replace"] and source == "running"
        text = edit((on_platform(ctx, "snapshot") if is_whole else configuration(ctx, source)).encode()).decode()
        if path:
            _save(ctx, text, path)
        return load(ctx, text, **how)


@function("net.replace_pattern")
def replace_pattern(
    ctx: Context,
    pattern: str,
    repl: str,
    count: int = 0,
    flags: Any = 8,
    bufsize: Any = 1,  # The configuration is read whole.
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    not_found_content: str | None = None,
    search_only: bool = False,
    show_changes: bool = True,  # As in Salt, the device's diff is given either way.
    backslash_literal: bool = False,
    source: Source = "running",
    path: AbsPath | None = None,
    test: bool = False,
    replace: bool = True,
    debug: bool = False,
    commit: bool = True,
) -> Answer:
    """Edit the configuration as `file.replace` would, and load it. `search_only` only says whether anything matches.

    Example: natron exec core1 net.replace_pattern OLD-POLICY NEW-POLICY test=True
    """
    if search_only:
        return enveloped(lambda: bool(patterns.compile_pattern(pattern, flags).search(configuration(ctx, source))))

    def edit(content: bytes) -> bytes:
        return patterns.replace(
            TextFile(content),
            pattern,
            repl,
            count=count,
            flags=flags,
            append=append_if_not_found,
            prepend=prepend_if_not_found,
            not_found_content=not_found_content,
            backslash_literal=backslash_literal,
        )

    return _edit(ctx, source, path, edit, test=test, replace=replace, debug=debug, commit=commit)


@function("net.blockreplace")
def blockreplace(
    ctx: Context,
    marker_start: str,
    marker_end: str,
    content: str = "",
    append_if_not_found: bool = False,
    prepend_if_not_found: bool = False,
    show_changes: bool = True,  # As in Salt, the device's diff is given either way.
    append_newline: bool = False,
    source: Source = "running",
    path: AbsPath | None = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = True,
) -> Answer:
    """Replace the lines between two markers of the configuration, and load it."""

    def edit(old: bytes) -> bytes:
        return blocks.replace_block(
            TextFile(old),
            marker_start,
            marker_end,
            content,
            append_newline=append_newline or None,
            append=append_if_not_found,
            prepend=prepend_if_not_found,
        )

    return _edit(ctx, source, path, edit, test=test, replace=replace, debug=debug, commit=commit)


@function("net.patch")
def patch(
    ctx: Context,
    patchfile: str,
    options: str = "",
    saltenv: str | None = None,
    source_hash: str | None = None,
    show_changes: bool = True,  # As in Salt, the device's diff is given either way.
    source: Source = "running",
    path: AbsPath | None = None,
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    replace: bool = True,
) -> Answer:
    """Apply a patch file to the configuration, and load it."""
    local = fetch(ctx, patchfile, saltenv, source_hash=source_hash, skip_verify=not source_hash)

    def edit(content: bytes) -> bytes:
        with tempfile.TemporaryDirectory(prefix="natron-") as folder:
            copy = _save(ctx, content.decode().removesuffix("\n") + "\n", os.path.join(folder, source))
            done = ctx.call("file.patch", copy, local, options)
            if done["retcode"]:
                raise CommandError(f"{patchfile} does not apply: {done['stderr'] or done['stdout']}")
            with open(copy, "rb") as file:
                return file.read()

    return _edit(ctx, source, path, edit, test=test, replace=replace, debug=debug, commit=commit)

"""Outputters: returns as text for people and programs."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from natron.errors import CommandError, UsageError, did_you_mean
from natron.output.text import Style, printable

if TYPE_CHECKING:
    from natron.output.live import Board

__all__ = ["check_outputter", "display", "format_output", "live_board", "uses_colour"]

OUTPUTTERS = {
    "highstate": "highstate.highstate",
    "json": "plain.as_json",
    "key": "keys.keys",
    "nested": "nested.nested",
    "newline_values_only": "plain.values_only",
    "no_return": "nested.no_return",
    "pprint": "plain.as_pprint",
    "profile": "tables.profile",
    "quiet": "plain.nothing",
    "raw": "plain.as_raw",
    "table": "tables.table",
    "txt": "plain.as_txt",
    "yaml": "plain.as_yaml",
}
"""Each is a `function(data, style) -> str`, imported on use."""

_VERBATIM = ("txt", "newline_values_only", "raw", "pprint")
"""These feed pipes, so they are made safe only on a terminal."""
_started_files: set[str] = set()


def check_outputter(opts: Mapping[str, Any]) -> None:
    """Refuse an unknown `--out` or an unwritable `--out-file` before the job runs, not after."""
    if (name := opts.get("output")) and name not in OUTPUTTERS:
        hint = did_you_mean(name, OUTPUTTERS) or f"Use one of {', '.join(OUTPUTTERS)}"
        raise UsageError(f"There is no outputter '{name}'", hint=hint)
    if path := opts.get("output_file"):
        folder = os.path.dirname(os.path.abspath(path))
        if os.path.isdir(path) or not os.access(path if os.path.exists(path) else folder, os.W_OK):
            raise UsageError(f"Cannot write the output to {path}", hint="Name a file in a folder that you may write")


def format_output(data: Any, out: str | None, opts: Mapping[str, Any], *, color: bool = False, retcode: int = 0) -> str:
    """`data` as text, with no final newline. An `out` that is not known here gives nested."""
    module, _, function = OUTPUTTERS.get(out or "", OUTPUTTERS["nested"]).partition(".")
    outputter = getattr(importlib.import_module(f"natron.output.{module}"), function)
    return outputter(data, Style(opts, color, retcode)).rstrip()


def display(data: Any, opts: Mapping[str, Any], out: str | None = None, *, retcode: int = 0) -> None:
    """Print `data`, usually `{minion id: return}`. `out` is the function's own outputter, which `--out` overrides."""
    chosen, path = opts.get("output"), opts.get("output_file")
    if chosen and (chosen != "highstate" or out == "highstate"):
        out = chosen
    terminal = not path and sys.stdout.isatty()
    text = format_output(data, out, opts, color=uses_colour(opts, terminal), retcode=retcode)
    if terminal and out in _VERBATIM:
        text = printable(text)
    if path:
        _save(text, path, append=bool(opts.get("output_file_append")))
    elif text:
        if out in ("json", "yaml") and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # Their readers expect it, whatever the locale.
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(f"{text}\n".encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()


def uses_colour(opts: Mapping[str, Any], on_terminal: bool) -> bool:
    wanted = opts.get("color", True) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return bool(opts.get("force_color") or (on_terminal and wanted))


def live_board(opts: Mapping[str, Any]) -> Board | None:
    """A display of progress, if a person is watching. Piped output gets none, and imports nothing for it."""
    if not (sys.stdout.isatty() and sys.stderr.isatty() and opts.get("live_progress", True)):
        return None
    if os.environ.get("TERM") == "dumb" or opts.get("output") == "quiet":
        return None
    from natron.output.live import Board

    return Board(color=opts.get("color", True))


def _save(text: str, path: str, *, append: bool) -> None:
    try:
        with open(path, "a" if append or path in _started_files else "w", encoding="utf-8", errors="replace") as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise CommandError(f"Cannot write the output to {path}: {error.strerror}") from None
    _started_files.add(path)

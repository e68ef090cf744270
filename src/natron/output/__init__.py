"""Outputters: returns as text for people and programs."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TextIO

from natron.errors import CommandError, UsageError, did_you_mean
from natron.output.text import Style, printable

if TYPE_CHECKING:
    from natron.config import Config
    from natron.output.live import Board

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


def check_name(name: str | None, *own: str) -> None:
    """`own` are the formats that a command has beside the outputters."""
    if name and name not in (*OUTPUTTERS, *own):
        hint = did_you_mean(name, OUTPUTTERS) or f"Use one of {', '.join(OUTPUTTERS)}"
        raise UsageError(f"There is no outputter '{name}'", hint=hint)


def check_outputter(opts: Config) -> None:
    """Refuse an unknown `--out` or an unwritable `--out-file` before the job runs, not after."""
    if opts.output and opts.output not in OUTPUTTERS:
        from natron.output.own import why_unusable

        if reason := why_unusable(opts.output, opts):
            raise UsageError(f"The outputter '{opts.output}' cannot be used: {reason}")
        if reason is not None:
            check_name(opts.output)
    if path := opts.output_file:
        folder = os.path.dirname(os.path.abspath(path))
        if os.path.isdir(path) or not os.access(path if os.path.exists(path) else folder, os.W_OK):
            raise UsageError(f"Cannot write the output to {path}", hint="Name a file in a folder that you may write")


def format_output(data: Any, out: str | None, opts: Config, *, color: bool = False, retcode: int = 0) -> str:
    """`data` as text, with no final newline. An `out` that is neither built in nor in `_output` gives nested."""
    if out and out not in OUTPUTTERS:
        from natron.output.own import own_text

        if (text := own_text(data, out, opts, color, retcode)) is not None:
            return text.rstrip()
    module, _, function = OUTPUTTERS.get(out or "", OUTPUTTERS["nested"]).partition(".")
    outputter = getattr(importlib.import_module(f"natron.output.{module}"), function)
    return outputter(data, Style(opts, color, retcode)).rstrip()


def display(data: Any, opts: Config, out: str | None = None, *, retcode: int = 0) -> None:
    """Print `data`, usually `{minion id: return}`. `out` is the function's own outputter, which `--out` overrides."""
    chosen, path = opts.output, opts.output_file
    if chosen and (chosen != "highstate" or out == "highstate"):
        out = chosen
    terminal = not path and sys.stdout.isatty()
    text = format_output(data, out, opts, color=_uses_colour(opts, terminal), retcode=retcode)
    if terminal and out in _VERBATIM:
        text = printable(text)
    elif terminal and out and out not in OUTPUTTERS:
        text = printable(text, keep_colours=True)
    if path:
        _save(text, path, append=bool(opts.output_file_append))
    elif text:
        if out in ("json", "yaml") and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # Their readers expect it, whatever the locale.
        _write(text, sys.stdout)


def say(opts: Config, text: Callable[[Style], str], *, aside: bool = False) -> None:
    """Print a report for people, which has made its own text safe. One that is `aside` goes to standard error."""
    stream, path = (sys.stderr, None) if aside else (sys.stdout, opts.output_file)
    said = text(Style(opts, _uses_colour(opts, not path and stream.isatty())))
    if path:
        _save(said.rstrip(), path, append=bool(opts.output_file_append))
    else:
        _write(said, stream)


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(f"{text}\n".encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


def _uses_colour(opts: Config, on_terminal: bool) -> bool:
    wanted = opts.color and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return bool(opts.force_color or (on_terminal and wanted))


def live_board(opts: Config) -> Board | None:
    """A display of progress, if a person is watching. Piped output gets none, and imports nothing for it."""
    if not (sys.stdout.isatty() and sys.stderr.isatty() and opts.live_progress):
        return None
    if os.environ.get("TERM") == "dumb" or opts.output == "quiet":
        return None
    from natron.output.live import Board

    return Board(color=opts.color)


def _save(text: str, path: str, *, append: bool) -> None:
    try:
        with open(path, "a" if append or path in _started_files else "w", encoding="utf-8", errors="replace") as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise CommandError(f"Cannot write the output to {path}: {error.strerror}") from None
    _started_files.add(path)

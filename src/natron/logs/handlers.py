"""Where log records go: the console, a file that survives rotation, or syslog, each with repeats collapsed."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import sys
from typing import Any, BinaryIO

from natron.config import Config
from natron.config.places import SYSLOG_SCHEMES
from natron.config.values import LOG_LEVELS
from natron.errors import ConfigError
from natron.logs.formats import JsonFormat, Masker, TextFormat

MAX_REMEMBERED = 1000
"""How many different recent lines are watched for repeats."""
_CHATTY_LIBRARIES = ("asyncio", "paramiko", "netmiko", "httpx", "httpcore", "sqlalchemy", "alembic")
"""Below warning these log whole sessions, statements and URLs, passwords included."""


class Collapsing(logging.Handler):
    """Passes a line on once per `window` seconds, and then says how often it was repeated."""

    def __init__(self, outputs: list[logging.Handler], window: float) -> None:
        super().__init__()
        self.outputs = outputs
        self._window = window
        self._process = os.getpid()
        self._recent: dict[tuple[str, int, str], tuple[logging.LogRecord, int]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        try:
            line = (record.name, record.levelno, record.getMessage())
        except (TypeError, ValueError, KeyError):
            record.msg, record.args = f"{record.msg} {record.args}", None
            line = (record.name, record.levelno, record.msg)
        self._report(before=record.created - self._window)
        if line in self._recent:
            first, repeats = self._recent[line]
            self._recent[line] = first, repeats + 1
            return
        self._write(record)
        if self._window and record.levelno > logging.DEBUG:
            # A copy without the arguments and traceback, which could keep a whole job alive.
            plain = {"msg": line[2], "args": None, "exc_info": None, "exc_text": None}
            self._recent[line] = logging.makeLogRecord(vars(record) | plain), 0

    def flush(self) -> None:
        self.acquire()
        try:
            self._report(before=float("inf"))
        finally:
            self.release()

    def close(self) -> None:
        self.flush()
        for output in self.outputs:
            output.close()
        super().close()

    def _report(self, before: float) -> None:
        if self._process != os.getpid():  # The counts so far are the parent's to report.
            self._process, self._recent = os.getpid(), {}
        while self._recent:
            line, (first, repeats) = next(iter(self._recent.items()))
            if first.created > before and len(self._recent) < MAX_REMEMBERED:
                return
            del self._recent[line]
            if repeats:
                times = "once more" if repeats == 1 else f"{repeats} more times"
                summary = logging.LogRecord(*line[:2], first.pathname, first.lineno, f"{line[2]} ({times})", None, None)
                summary.repeated = repeats
                self._write(summary)

    def _write(self, record: logging.LogRecord) -> None:
        for output in self.outputs:
            if record.levelno >= output.level:
                output.handle(record)


class Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not vars(record).get("file_only"):
            with contextlib.suppress(OSError, ValueError):
                sys.stderr.write(f"{self.format(record)}\n")
                sys.stderr.flush()


class LogFile(logging.Handler):
    """Opens the file for each line, so rotation needs no signal and forked jobs can share it."""

    permissions = 0o640

    def __init__(self, path: str, max_bytes: int = 0, backups: int = 0) -> None:
        super().__init__()
        self._path, self._max_bytes, self._backups = path, max_bytes, backups
        self._failing = False

    def emit(self, record: logging.LogRecord) -> None:
        try:
            with self.open() as file:
                file.write(f"{self.format(record)}\n".encode(errors="backslashreplace"))
                full = self._backups and 0 < self._max_bytes <= file.tell()
            if full:
                self._rotate()
            self._failing = False
        except OSError as error:
            if not self._failing:
                with contextlib.suppress(OSError):
                    print(f"Cannot write the log {self._path}: {error.strerror}", file=sys.stderr)
            self._failing = True

    def open(self) -> BinaryIO:
        os.makedirs(os.path.dirname(self._path), mode=0o755, exist_ok=True)
        return open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, self.permissions))

    def _rotate(self) -> None:
        names = [self._path, *(f"{self._path}.{number}" for number in range(1, self._backups + 1))]
        for newer, older in reversed(list(itertools.pairwise(names))):
            with contextlib.suppress(FileNotFoundError):
                os.replace(newer, older)


def install(opts: Config, log_file: str, mask: Masker) -> None:
    """Replace any earlier set-up."""
    add_salt_levels()
    console = Console(LOG_LEVELS[opts.log_level or "warning"])
    console.setFormatter(_format(opts, "log_fmt_console", opts.log_datefmt, mask))
    file = _open(opts, log_file)
    file.setLevel(LOG_LEVELS[opts.log_level_logfile] if opts.log_level_logfile else console.level)
    file.setFormatter(_format(opts, "log_fmt_logfile", opts.log_datefmt_logfile, mask))

    root = logging.getLogger()
    for earlier in [handler for handler in root.handlers if isinstance(handler, Collapsing)]:
        root.removeHandler(earlier)
        earlier.close()
    root.addHandler(Collapsing([console, file], opts.log_repeat_window))
    root.setLevel(min(console.level, file.level))
    for library in _CHATTY_LIBRARIES:
        logging.getLogger(library).setLevel(max(logging.WARNING, root.level))
    for name, level in opts.log_granular_levels.items():
        for spelling in {name, f"natron{name[4:]}" if name.partition(".")[0] == "salt" else name}:
            logging.getLogger(spelling).setLevel(LOG_LEVELS[level])
    while opts.warnings:
        logging.getLogger("natron.config").warning("%s", opts.warnings.pop(0))


def add_salt_levels() -> None:
    """Users' own modules call `log.trace` and its kin."""

    def method(level: int) -> Any:
        return lambda logger, message, *args, **kwargs: logger.log(level, message, *args, stacklevel=2, **kwargs)

    for name in ("garbage", "trace", "profile"):
        logging.addLevelName(LOG_LEVELS[name], name.upper())
        setattr(logging.Logger, name, method(LOG_LEVELS[name]))


def _format(opts: Config, key: str, dates: str, mask: Masker) -> logging.Formatter:
    if opts.log_format == "json":
        return JsonFormat(mask)
    try:
        text = TextFormat(mask, opts.get(key), dates)
        text.format(logging.LogRecord("natron", logging.INFO, "", 0, "", None, None))
    except (ValueError, TypeError) as error:
        opts.warnings.append(f"'{key}' is not a usable layout, so a plain one is in use: {error}")
        return TextFormat(mask, "%(asctime)s [%(levelname)-8s] %(message)s")
    return text


def _open(opts: Config, target: str) -> logging.Handler:
    if not target.startswith(SYSLOG_SCHEMES):
        limits = opts.log_rotate_max_bytes, opts.log_rotate_backup_count
        return LogFile(os.path.abspath(target), *limits)
    import socket
    from logging.handlers import SysLogHandler
    from urllib.parse import urlsplit

    url = urlsplit(target)
    path, _, last = url.path.rpartition("/")
    path, facility = (path, last[4:].lower()) if last.startswith("LOG_") else (url.path, "user")
    try:
        return SysLogHandler(
            path if url.scheme == "file" else (url.hostname or "", url.port or 514),
            SysLogHandler.facility_names[facility],
            socket.SOCK_STREAM if url.scheme == "tcp" else None,
        )
    except (OSError, ValueError, KeyError) as error:
        hint = "Write log_file as file:///dev/log/LOG_DAEMON, udp://HOST:514 or tcp://HOST:514"
        raise ConfigError(f"Cannot log to {target}: {error}", hint=hint) from None

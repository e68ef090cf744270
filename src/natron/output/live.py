"""A running job on a terminal: a bar, each minion's current state, and the latest output of its commands.

It is drawn on standard error below the returns, and wiped at the end. A job that ends quickly draws nothing,
and so never pays for importing rich.
"""

from __future__ import annotations

import collections
import contextlib
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from natron.output.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

    from natron.wire.fleet import Update

FIRST_DRAW, REDRAW = 0.3, 0.1
_TAIL = 8
_BAR = 20


class _Minion:
    def __init__(self) -> None:
        self.doing = ""
        self.done = self.total = self.failed = 0
        self.since = time.monotonic()
        self.tail: collections.deque[str] = collections.deque(maxlen=_TAIL)

    def hear(self, kind: str, data: Mapping[str, Any]) -> None:
        if kind == "run_started":
            self.done, self.total = 0, int(data["total"])
        elif kind == "state_started":
            self.doing = f"{data['function']} {data['id']}"
            self.done, self.total, self.since = int(data["number"]), int(data["total"]), time.monotonic()
            self.tail.clear()
        elif kind == "waiting":
            self.doing = str(data["text"])
        elif kind == "state_ended":
            self.failed += data["result"]["result"] is False
        elif kind == "output":
            self.tail.extend(filter(None, re.split(r"[\r\n]", data["text"][-8192:])))


class Board:
    """Use it in a `with` block. Whatever else writes to the terminal meanwhile goes inside `wiped`."""

    def __init__(self, *, color: bool = True) -> None:
        self._color = color
        self._blocks = "█░" if (sys.stderr.encoding or "").lower().startswith("utf") else "#-"
        self._title = ""
        self._running: dict[str, _Minion] = {}
        self._targets = self._ended = 0
        self._began = time.monotonic()
        self._live: Live | None = None
        self._screen = threading.RLock()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._keep_drawing, daemon=True)

    def __enter__(self) -> Board:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        with self.wiped():
            pass

    @contextlib.contextmanager
    def wiped(self) -> Iterator[None]:
        with self._screen:
            if self._live:
                self._live.stop()
                self._live = None
            yield

    def hear(self, minion: str, kind: str, data: Mapping[str, Any]) -> None:
        with contextlib.suppress(LookupError, TypeError, ValueError, OverflowError):  # A minion may send anything.
            (self._running.get(minion) or self._running.setdefault(minion, _Minion())).hear(kind, data)

    def update(self, update: Update) -> None:
        from natron.wire.fleet import Progress, Started

        if isinstance(update, Started):
            self._title, self._targets = f"job {update.jid}", self._targets + len(update.minions)
        elif isinstance(update, Progress):
            self._running.setdefault(update.minion, _Minion())
            for event in update.events:
                if isinstance(event, list) and len(event) == 2:
                    self.hear(update.minion, *event)
        else:
            self._running.pop(update.minion, None)
            self._ended += 1

    def following(self, updates: Iterable[Update]) -> Iterator[Update]:
        """Show progress, and pass on the other updates with the screen clear for printing them."""
        from natron.wire.fleet import Progress

        with self:
            for update in updates:
                self.update(update)
                if not isinstance(update, Progress):
                    with self.wiped():
                        yield update

    def _keep_drawing(self) -> None:
        delay = FIRST_DRAW
        while not self._over.wait(delay):
            delay = REDRAW
            if self._running or self._ended < self._targets:
                with contextlib.suppress(OSError):  # The terminal has gone, and the job goes on.
                    self._draw()

    def _draw(self) -> None:
        # Imported with the screen free, so that a job that ends meanwhile does not wait.
        from rich.console import Console
        from rich.live import Live

        with self._screen:
            if self._over.is_set():
                return
            if self._live is None:
                console = Console(stderr=True, force_interactive=True, no_color=not self._color or None)
                self._live = Live(console=console, auto_refresh=False, transient=True)  # Log lines go above it.
                self._live.start()
                console.show_cursor()  # So that it is not left hidden if the process is killed.
            self._live.update(self._render(self._live.console.height - 2), refresh=True)

    def _render(self, height: int) -> RenderableType:
        from rich.console import Group
        from rich.text import Text

        now, running = time.monotonic(), sorted(self._running.copy().items(), key=lambda pair: pair[1].since)
        lines = []
        if self._targets > 1 or not running:
            part = self._ended + sum(min(each.done / each.total, 1) for _, each in running if each.total > 0)
            told = f" {self._ended}/{self._targets} minions ended, {len(running)} running, {now - self._began:.0f}s, "
            lines.append(Text.assemble(*_bar(part, self._targets, self._blocks), told, (printable(self._title), "dim")))
        shown = running[: max(min(height, 24) // 2 - 1, 1)]  # Those that have been at one state the longest.
        tail = min(max((min(height, 24) - 2) // len(shown) - 1, 1), _TAIL) if shown else 0
        width = max((len(name) for name, _ in shown), default=0)
        for name, each in shown:
            count = (
                [*_bar(each.done, each.total, self._blocks), (f" {each.done}/{each.total} ", "")]
                if each.total > 0
                else []
            )
            failed = (f"{each.failed} failed " if each.failed else "", "red")
            doing = f"{_one_line(each.doing) or 'running'} ({now - each.since:.0f}s)"
            lines.append(Text.assemble((f"{_one_line(name):<{width}} ", "cyan"), *count, failed, doing))
            lines += [Text(f"  | {_one_line(line)}", "dim") for line in list(each.tail)[-tail:]]
        if len(running) > len(shown):
            lines.append(Text(f"and {len(running) - len(shown)} more"))
        for line in lines:
            line.no_wrap, line.overflow = True, "ellipsis"
        return Group(*lines)


def _bar(part: float, whole: int, blocks: str) -> list[tuple[str, str]]:
    filled = max(min(int(_BAR * part / whole), _BAR), 0) if whole else 0
    return [(blocks[0] * filled, "green"), (blocks[1] * (_BAR - filled), "dim")]


def _one_line(text: str) -> str:
    return printable(" ".join(re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text[:500]).expandtabs().splitlines()))

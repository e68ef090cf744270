"""Replaces network files and takes them up. If that fails, the old files and the old configuration come back."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence

from natron.builtin.ip.backends.base import Backend, Files
from natron.builtin.ip.interface import Interface, Route
from natron.builtin.ip.kernel import has_route, link_of, shortfall
from natron.host.filesteps import Remove, Step, Write, make_folders, run_steps
from natron.host.lines import diff_bytes, encode
from natron.sdk import Access, CommandError, Context, NatronError, ReadContext, Report, Reversal
from natron.sdk.edits import FileChange

_PATIENCE = 45
"""Seconds. netplan's renderers and NetworkManager set an interface up after their commands have returned."""
Act = Callable[[Context], object]


def diff_of(ctx: ReadContext, files: Files) -> str:
    diff = "".join(
        diff_bytes(ctx.files.read_bytes(path) or b"", encode(file.text or ""), (path, path))
        for path, file in files.items()
    )
    ctx.secrets.add(*re.findall(r"(?m)^.[ \t]*wireless-key\d?[ \t]+(.*\S)", diff))  # Its name does not mark it secret.
    return diff


def _steps(ctx: ReadContext, files: Files) -> list[Step]:
    steps: list[Step] = []
    for folder in {os.path.dirname(path) for path in files}:
        steps += make_folders(ctx.files, folder, Access(mode=0o755))
    for path, (text, mode) in files.items():
        steps.append(Remove(path) if text is None else Write(path, encode(text), Access(mode=mode), keep_links=True))
    return steps


def writing(ctx: ReadContext, files: Files, would: Report, done: Report) -> FileChange:
    return FileChange(ctx, _steps(ctx, files), would=would, done=done)


class Switchover(FileChange):
    """`stop` runs before the files are written, and `start` after. `revert` runs once the old files are back."""

    def __init__(
        self,
        ctx: ReadContext,
        files: Files,
        would: Report,
        done: Report,
        *,
        stop: Act | None = None,
        start: Act,
        revert: Act,
        undo: Reversal,
    ) -> None:
        super().__init__(ctx, _steps(ctx, files), would=would, done=done, before=stop, after=start)
        self._revert, self._undo = revert, undo
        self._old: list[Step] = [
            Write(path, ctx.files.read_bytes(path) or b"", Access(mode=found.mode), keep_links=True)
            if (found := ctx.files.inspect(path))
            else Remove(path)
            for path in files
        ]

    def reversal(self) -> Reversal:
        return self._undo

    def apply(self, ctx: Context) -> Report:
        try:
            return super().apply(ctx)
        except NatronError as error:
            try:
                run_steps(
                    ctx.files, [step for step in self._old if isinstance(step, Write) or os.path.exists(step.path)]
                )
                self._revert(ctx)
            except (NatronError, OSError) as second:
                raise CommandError(f"{error}\nGoing back to the old configuration failed too: {second}") from None
            raise CommandError(f"{error}\nThe old configuration is back.") from None


def _wait(problem: Callable[[], str | None], doing: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while reason := problem():
        if time.monotonic() > deadline:
            raise CommandError(f"Cannot {doing}: {reason}")
        time.sleep(0.2)


def start(ctx: Context, system: Backend, interface: Interface) -> None:
    system.up(ctx, interface.name)
    _wait(lambda: shortfall(ctx, interface), f"bring {interface.name} up")


def lacking_routes(ctx: ReadContext, name: str, routes: Sequence[Route]) -> list[str]:
    link = link_of(ctx, name)
    return [str(each.to) for each in routes if link and link.has_carrier and not has_route(ctx, name, each)]


def start_routes(ctx: Context, system: Backend, name: str, dropped: Sequence[Route]) -> None:
    system.apply_routes(ctx, name, dropped)
    routes = system.routes(name)
    _wait(lambda: ", ".join(lacking_routes(ctx, name, routes)), f"add these routes to {name}")

"""What `plan`, `rollout`, `undo` and `watch` share: whether they act through a master or on this machine."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from natron.changes.reach import Call, Reach, Step, Target, ThisMachine, ThroughMaster
from natron.cli import flags
from natron.cli.operator import is_masters_machine, open_fleet
from natron.config import Config
from natron.logs import setup_logging
from natron.output import check_outputter, display, live_board, say
from natron.output.text import Style
from natron.wire.fleet import Fleet, Return, Started, Update


def parse(command: str, argv: list[str], synopsis: str, about: str, extra: Iterable[flags.Flag]) -> flags.CommandLine:
    borrowed = flags.borrowed("exec", "-E -L -G -P -N -C -I -J -S --delimiter --timeout --auth --username --password")
    borrowed += flags.borrowed("call", "--local --file-root --pillar-root --id")
    return flags.parse(command, argv, synopsis, about=about, extra=[*borrowed, *extra], groups=["output"])


class Scope(NamedTuple):
    line: flags.CommandLine
    opts: Config
    reach: Reach
    fleet: Fleet | None

    @classmethod
    def open(cls, line: flags.CommandLine) -> Scope:
        """This machine with `--local`, or on one that is only a minion. A master that is down is an error."""
        roots = line.roots()
        is_local = bool(line["local"] or roots)
        if not is_local and (not line.is_configured("minion") or is_masters_machine(line)):
            opts = line.load_config("master")
            check_outputter(opts)
            fleet = open_fleet(line, opts)
            return cls(line, opts, ThroughMaster(fleet, line["timeout"]), fleet)
        if line["tgt_type"]:
            raise line.misuse("This acts on this machine alone, so it takes no kind of target")
        opts = line.load_config("minion", **roots, **{"file_client": "local"} if is_local else {})
        check_outputter(opts)
        setup_logging(opts, log_file=line["log_file"], lazy=True)
        return cls(line, opts, ThisMachine(opts), None)

    def target(self, word: str) -> Target:
        return Target(*self.line.target(word))

    def split_target(self, words: list[str]) -> tuple[Target, list[str]]:
        """The target and the words after it. This machine needs no target, and accepts `*` or its own id."""
        if self.fleet is None:
            return Target(), words[1:] if words[:1] in (["*"], [self.opts.id]) else words
        if not words:
            raise self.line.misuse("Name a target, as in '*', or give --local")
        return self.target(words[0]), words[1:]

    def run(self, target: Target, call: Call) -> dict[str, Return]:
        return self.follow(lambda listener: self.reach.run(target, call, listener))

    def follow(self, step: Step, on_start: Callable[[str], None] | None = None) -> dict[str, Return]:
        """Run a step, with its progress on a terminal. Ctrl-C says what goes on."""
        started: list[str] = []
        board = live_board(self.opts)

        def listen(update: Update) -> None:
            if isinstance(update, Started):
                started.append(update.jid)
                if on_start:
                    with board.wiped() if board else contextlib.nullcontext():
                        on_start(update.jid)
            if board:
                board.update(update)

        try:
            with board or contextlib.nullcontext():
                return step(listen if board or on_start or self.fleet else None)
        except KeyboardInterrupt:
            if self.fleet and started:
                hint = f"  natron watch {started[0]}\n  natron run jobs.kill {started[0]}"
                print(f"\nJob {started[0]} goes on. To follow it, or to stop it:\n{hint}", file=sys.stderr)
            raise

    @property
    def wants_data(self) -> bool:
        return bool(self.line["output"])

    def show(self, data: Any, text: Callable[[Style], str]) -> None:
        """Print the text for people, or the data through the outputter that `--out` names."""
        if self.wants_data:
            display(data, self.opts)
        else:
            self.say(text)

    def say(self, text: Callable[[Style], str]) -> None:
        """Print text for people. Beside data it goes to standard error."""
        say(self.opts, text, aside=self.wants_data)

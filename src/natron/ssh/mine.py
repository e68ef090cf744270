"""The mine of a roster. Hosts cannot send their entries ahead, so each is asked when another first wants them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from natron.errors import CommandError
from natron.ssh.hosts import Host
from natron.ssh.roster import Roster
from natron.wire.from_minion import MineEntry

Entries = dict[str, MineEntry]


class Mine:
    """Shared by the threads of all hosts. Only `mine_functions` are ever run, so no host commands another."""

    def __init__(self, roster: Roster, collect: Callable[[Host], Entries], at_once: int) -> None:
        self._roster = roster
        self._collect = collect
        self._asked: dict[str, Future[Entries]] = {}
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(at_once)

    def get(self, reader: Host, tgt: Any, names: list[str], tgt_type: str) -> dict[str, dict[str, Any]]:
        """Values by name, then by host, as a master gives them. Every host must answer, or a list is short."""
        asked = {host.id: self._ask(host) for host in self._roster.listed(tgt, tgt_type)}
        answers = {name: future.result() for name, future in asked.items()}
        found = {}
        for name in names:
            offered = {host: entries[name] for host, entries in answers.items() if name in entries}
            if answers and not offered:
                hint = "Name it in mine_functions, in the roster, the pillar or the master's config"
                raise CommandError(f"No host that matches {tgt} gives the mine entry {name}", hint=hint)
            if values := {host: entry["value"] for host, entry in offered.items() if self._may_read(reader, entry)}:
                found[name] = values
        return found

    def _ask(self, host: Host) -> Future[Entries]:
        with self._lock:
            if host.id not in self._asked:
                answer = self._asked[host.id] = Future()
                # A daemon, so that Ctrl-C does not wait for it.
                threading.Thread(target=self._answer, args=(host, answer), daemon=True).start()
            return self._asked[host.id]

    def _answer(self, host: Host, answer: Future[Entries]) -> None:
        try:
            with self._turns:
                answer.set_result(self._collect(host))
        except Exception as error:
            hint = "Bring it back, or leave it out of the target"
            answer.set_exception(CommandError(f"{host.id} gave no mine entries: {error}", hint=hint))

    def _may_read(self, reader: Host, entry: MineEntry) -> bool:
        readers = entry.get("allow_tgt")
        return readers is None or self._roster.matcher(readers, entry.get("allow_tgt_type") or "glob")(reader)

"""`natron cp`: copy files and folders to the minions that a target names."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from typing import Any

from natron.cli import flags
from natron.cli.operator import open_fleet
from natron.cli.returns import no_minions
from natron.errors import CommandError
from natron.output import check_outputter, display
from natron.wire.fleet import Fleet, JobFields, RunJob, only_returns

CHUNK = 2 << 20


def main(argv: list[str]) -> int:
    line = flags.parse("cp", argv, "TARGET SOURCE... DESTINATION")
    if len(line.words) < 3:
        raise line.misuse("Name a target, what to copy, and where to put it")
    tgt, *sources, destination = line.words
    opts = line.load_config("master")
    check_outputter(opts)
    for source in sources:
        if not (os.path.isfile(source) or os.path.isdir(source)):
            raise CommandError(f"{source} is not a file or a folder")
    copy = _Copy(open_fleet(line, opts), *line.target(tgt), line["timeout"])
    into_folder = len(sources) > 1 or destination.endswith("/") or os.path.isdir(sources[0])
    if not into_folder and os.path.getsize(sources[0]) <= CHUNK and not line["chunked"]:
        # Only the minion knows whether the destination is a folder.
        with open(sources[0], "rb") as file:
            copy.send("cp.recv", {sources[0]: file.read()}, destination)
    else:
        for source in sources:
            name = os.path.basename(os.path.abspath(source))
            for local, remote in _walk(source, os.path.join(destination, name) if into_folder else destination):
                copy.stream(local, remote)
    if not copy.results:
        return no_minions()
    display(copy.results, opts)
    if copy.failed:
        print("ERROR: Some minions did not get every file", file=sys.stderr)
    return 1 if copy.failed else 0


def _walk(source: str, destination: str) -> Iterator[tuple[str, str]]:
    """Each file and empty folder, with where it goes."""
    if not os.path.isdir(source):
        yield source, destination
        return

    def stop(error: OSError) -> None:
        raise error

    for folder, folders, files in os.walk(source, onerror=stop):
        there = os.path.normpath(os.path.join(destination, os.path.relpath(folder, source)))
        if not folders and not files:
            yield folder, there
        for name in sorted([*files, *(each for each in folders if os.path.islink(os.path.join(folder, each)))]):
            if not os.path.isfile(path := os.path.join(folder, name)):
                raise CommandError(f"{path} is not a regular file, so it cannot be copied")
            yield path, os.path.join(there, name)


class _Copy:
    """The first job settles the targets. A minion that fails gets nothing more."""

    def __init__(self, fleet: Fleet, tgt: Any, tgt_type: str, delimiter: str, timeout: float | None) -> None:
        self.results: dict[str, Any] = {}
        self.failed = False
        self._fleet = fleet
        self._job = JobFields(tgt=tgt, fun="", tgt_type=tgt_type, delimiter=delimiter, timeout=timeout)

    def stream(self, local: str, remote: str) -> None:
        if os.path.isdir(local):
            self.send("cp.recv_chunked", remote, None, path=remote)
            return
        with open(local, "rb") as file:
            mode, append = stat.S_IMODE(os.fstat(file.fileno()).st_mode), False
            while self._job["tgt"] and ((chunk := file.read(CHUNK)) or not append):
                self.send("cp.recv_chunked", remote, chunk, append, False, mode, path=remote)
                append = True

    def send(self, fun: str, *args: Any, path: str | None = None) -> None:
        going_on = []
        for each in only_returns(self._fleet.updates(RunJob(self._job | {"fun": fun, "args": args}))):
            minion, outcome = each.minion, {path: each.value} if path else each.value
            earlier = self.results.get(minion)
            self.results[minion] = earlier | outcome if isinstance(earlier, dict) else outcome
            if not each.retcode and isinstance(outcome, dict) and all(value is True for value in outcome.values()):
                going_on.append(minion)
            else:
                self.failed = True
        self._job |= {"tgt": going_on, "tgt_type": "list"}

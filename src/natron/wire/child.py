"""Calls a function in a short-lived interpreter, so that its imports never stay in a daemon's memory."""

from __future__ import annotations

import pkgutil
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from natron.errors import NatronError
from natron.wire.frames import Failure, pack, unpack


def in_child(function: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
    """Call `package.module:name` once with each list of arguments. A call that is refused gives its error."""
    command = [sys.executable, "-P", "-m", __name__, function]
    done = subprocess.run(command, input=pack(calls), capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise NatronError(f"{function} failed: {reason or f'exit status {done.returncode}'}")
    return [Failure(*failure[1:]).error() if failure else value for failure, value in unpack(done.stdout)]


async def made_in_child(function: str, *args: Any) -> Any:
    """One call, for code with an event loop. A refusal is raised."""
    import asyncio

    [made] = await asyncio.to_thread(in_child, function, [args])
    if isinstance(made, NatronError):
        raise made
    return made


def _serve(name: str) -> None:
    function = pkgutil.resolve_name(name)
    answers: list[tuple[Failure | None, Any]] = []
    for arguments in unpack(sys.stdin.buffer.read()):
        try:
            answers.append((None, function(*arguments)))
        except NatronError as error:
            answers.append((Failure.of(0, error), None))
    sys.stdout.buffer.write(pack(answers))


if __name__ == "__main__":
    _serve(sys.argv[1])

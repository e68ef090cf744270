"""Tools that cannot run here, played from what their manuals say they print."""

import shlex

import pytest

from natron.host.shell import Done


class Tools:
    """Answers the commands that it was told of. Any other fails the test."""

    def __init__(self):
        self._answers = {}
        self.ran = []

    def answer(self, command, output="", status=0, errors="", then=None):
        """`then` gives the outputs of other commands once this one has run."""
        self._answers[command] = (status, output, errors, then or {})

    def run(self, argv, stdin=None, **how):
        command = shlex.join(argv)
        if command not in self._answers:
            pytest.fail(f"unexpected command: {command}")
        self.ran.append((command, stdin))
        status, output, errors, then = self._answers[command]
        for other, later in then.items():
            self.answer(other, later)
        return Done(argv, 0, status, output, errors)


def converge(sandbox, function, name, **arguments):
    assert sandbox.state(function, name, test=True, **arguments)["result"] is None
    applied, again = (sandbox.state(function, name, **arguments) for _ in range(2))
    assert (applied["result"], again["result"], again["changes"]) == (True, True, {}), applied
    return applied["changes"]

"""A disposable machine, driven through `chroot_worker.py`, and the checks that every state goes through on it."""

import contextlib
import json
import pickle
import subprocess
import sys
import textwrap


class Machine:
    """`process` carries the worker's requests and answers on its standard streams."""

    python = sys.executable
    watched = ("etc", "home", "opt", "root", "srv", "usr", "var/spool", "var/www", "var/lib/dpkg/status")
    """What a dry run or a second run must leave as it is."""

    def __init__(self, process):
        self._process = process

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """End the machine and every process in it."""
        self._process.stdin.close()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._process.stdout.close()

    def sh(self, script, stdin=""):
        """Run a shell script that must succeed, and give its output, stripped."""
        status, output, errors = self._ask("sh", textwrap.dedent(script), stdin)
        assert status == 0, f"{script} exited with {status}:\n{output}{errors}"
        return output.strip()

    def succeeds(self, script):
        return self._ask("sh", textwrap.dedent(script), "")[0] == 0

    def read(self, path):
        return self.read_bytes(path).decode()

    def read_bytes(self, path):
        return self._ask("read", path)

    def write(self, path, content, mode=None):
        """Write a file and its folders. Text is dedented; bytes go in as they are."""
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        self._ask("write", path, content, mode)

    def call(self, function, /, *args, **kwargs):
        """As `Sandbox.call`, inside the machine. So are `state`, `apply`, `configure` and `set_pillar`."""
        return self._ask("sandbox", "call", (function, *args), kwargs)

    def state(self, function, name, /, **kwargs):
        return self._ask("sandbox", "state", (function, name), kwargs)

    def apply(self, sls, /, **kwargs):
        return self._ask("sandbox", "apply", (sls,), kwargs)

    def configure(self, **settings):
        self._ask("sandbox", "configure", (), settings)

    def set_pillar(self, data):
        self._ask("sandbox", "set_pillar", (data,), {})

    @contextlib.contextmanager
    def unaltered(self):
        """Fail if the block changes anything under the `watched` folders."""
        before = self._ask("changed_files", self.watched)
        yield
        altered = {path for path, _ in before.items() ^ self._ask("changed_files", self.watched).items()}
        assert not altered, f"altered: {sorted(altered)}"

    def failure(self, function, name, /, **arguments):
        """The comment of a state that must fail and alter nothing."""
        with self.unaltered():
            result = self.state(function, name, **arguments)
        assert result["result"] is False, result
        return result["comment"]

    def check_converges(self, state, *, holds, after=True):
        """Take one state through a dry run, a real run and a second run. Give the real run's result.

        `state` is `(function, name)` or `(function, name, arguments)`. `holds` is a shell test, made of the system's
        own tools, that must turn to `after` in the real run and not before.
        """
        function, name, arguments = (*state, {})[:3]
        with self.unaltered():
            predicted = self.state(function, name, test=True, **arguments)
        assert predicted["result"] is None, f"the dry run predicted nothing: {predicted}"
        assert self.succeeds(holds) != after, f"`{holds}` gave the final answer before the real run"
        applied = self.state(function, name, **arguments)
        assert applied["result"] is True and applied["changes"], f"the real run changed nothing: {applied}"
        assert self.succeeds(holds) == after, f"`{holds}` disagrees with {applied}"
        with self.unaltered():
            for again in (self.state(function, name, test=test, **arguments) for test in (True, False)):
                assert (again["result"], again["changes"]) == (True, {}), f"a second run was not quiet: {again}"
        return applied

    def check_life_cycle(self, present, *, holds, drift=None, absent=None, exists=None):
        """Converge `present`, repair the damage done by the script `drift`, then converge `absent`.

        `exists` is the shell test that `absent` must make false; it defaults to `holds`. Gives the first real result.
        """
        applied = self.check_converges(present, holds=holds)
        if drift:
            self.sh(drift)
            self.check_converges(present, holds=holds)
        if absent:
            self.check_converges(absent, holds=exists or holds, after=False)
        return applied

    def check_reverses(self, state, *, shown_by):
        """Apply a state, then its changes' reversals. The output of the script `shown_by` must move and move back."""
        function, name, arguments = (*state, {})[:3]
        before, reversals = self.sh(shown_by), self._ask("reversals", function, name, arguments)
        assert self.state(function, name, **arguments)["result"] and self.sh(shown_by) != before
        for reversal in reversed(reversals):
            args, kwargs = json.loads(json.dumps([reversal.args, reversal.kwargs or {}]))  # As they are stored.
            self.call(reversal.function, *args, **kwargs)
        assert self.sh(shown_by) == before

    def _ask(self, *request):
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        value, error = pickle.load(self._process.stdout)
        if error:
            raise error
        return value

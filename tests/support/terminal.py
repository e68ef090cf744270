"""A command on a real pseudo-terminal, and the screen that a person would see."""

import contextlib
import os
import select
import signal
import subprocess
import termios
import time

import pyte

from tests.support.master import NATRON, PATIENCE


class Terminal:
    def __init__(self, *arguments, rows=40, columns=110):
        self.screen = pyte.Screen(columns, rows)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (rows, columns))
        env = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "LINES", "NO_COLOR")}

        def log_in():
            os.login_tty(theirs)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell that runs the tests in the background ignores it.

        self.process = subprocess.Popen([NATRON, *map(str, arguments)], env=env | {"TERM": "xterm"}, preexec_fn=log_in)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).strip()

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def wait_for(self, *phrases):
        """The screen, once all of them are on it together."""
        deadline = time.monotonic() + PATIENCE
        while not all(phrase in self.text for phrase in phrases):
            assert time.monotonic() < deadline and self.read(), self.text
        return self.text

    def finish(self):
        deadline = time.monotonic() + PATIENCE
        while self.read():
            assert time.monotonic() < deadline, self.text
        return self.process.wait(PATIENCE)

    def read(self):
        """False once the command has closed the terminal."""
        if not select.select([self._ours], [], [], 0.1)[0]:
            return True
        with contextlib.suppress(OSError):
            data = os.read(self._ours, 65536)
            self.raw += data
            self._stream.feed(data)
            return bool(data)
        return False

"""The kinds of throwaway root. Each gives the command that starts the worker as the root's first process."""

from __future__ import annotations

import json
import os
import shutil
import sys
from dataclasses import dataclass
from typing import NamedTuple

from natron.errors import UsageError
from natron.review.treetests import interpreter, namespaces

ENGINES = ("podman", "docker")
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
}
"""Nothing is inherited, since variables name agents, buses and credentials."""


class Launch(NamedTuple):
    command: list[str]
    environment: dict[str, str] | None


@dataclass(frozen=True)
class Overlay:
    """A copy of a folder that holds a system, or of this machine."""

    folder: str = "/"
    hint = "That takes root on Linux, outside a chroot or an unprivileged container. --image uses podman or docker"

    def check(self) -> None:
        if not os.path.isdir(self.folder):
            raise UsageError(f"{self.folder} is not a folder", hint="--root takes a folder that holds a Linux system")
        if sys.platform != "linux" or os.geteuid() != 0:
            raise UsageError("Cannot make a throwaway root, so nothing was applied", hint=self.hint)

    def launch(self, shares: dict[str, str], needed: list[str], scratch: str) -> Launch:
        lower = os.path.realpath(self.folder)
        python = interpreter.in_place() if lower == "/" else interpreter.brought_along()
        needed = [*needed, *interpreter.import_path(), sys.prefix, sys.base_prefix, sys.executable]
        real = [os.path.realpath(path) for path in needed]
        layout = namespaces.Layout(lower, scratch, shares | python.shares, real, python.command)
        start = f"import sys; sys.path[:] = sys.argv[2:]; from {namespaces.__name__} import main; sys.exit(main())"
        return Launch([sys.executable, "-I", "-c", start, json.dumps(layout), *interpreter.import_path()], ENVIRONMENT)


@dataclass(frozen=True)
class Image:
    """A container with no network, which its engine removes when it ends."""

    name: str
    engine: str | None = None
    hint = "The engine must run on this machine, and the image must be for this machine's processor"

    def check(self) -> None:
        if sys.platform != "linux":
            raise UsageError("--image needs Linux, since this machine's Python is run in the container")
        if self.name.startswith("-") or not self.name:
            raise UsageError(f"'{self.name}' is not the name of an image")
        self._program()

    def launch(self, shares: dict[str, str], needed: list[str], scratch: str) -> Launch:
        python = interpreter.brought_along()
        options = ["--rm", "--interactive", "--network=none", "--ipc=private", "--user=0:0", "--cap-drop=MKNOD"]
        options += ["--security-opt=label=disable", f"--entrypoint={python.command[0]}"]  # Or SELinux hides the shares.
        options += [f"--volume={outside}:{inside}:ro" for inside, outside in (shares | python.shares).items()]
        return Launch([self._program(), "run", *options, self.name, *python.command[1:]], None)

    def _program(self) -> str:
        names = [self.engine] if self.engine else ENGINES
        if not (found := next(filter(None, map(shutil.which, names)), None)):
            raise UsageError(f"--image needs {' or '.join(names)}, which is not installed")
        return found


Root = Overlay | Image

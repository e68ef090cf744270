"""Runs this very Python, with Natron, in a root that may have neither, nor even the same C library."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from typing import NamedTuple

import natron
from natron.errors import UsageError
from natron.fileserver.worktrees import is_within
from natron.review.treetests.namespaces import OWN

_BROUGHT = f"{OWN}/host"
_START = "import sys; sys.path[:] = sys.argv[1:]; from natron.review.treetests.worker import main; main()"


class Interpreter(NamedTuple):
    command: list[str]
    """What starts the worker."""
    shares: dict[str, str]
    """For each path in the root, what it must show of this machine."""


def import_path() -> list[str]:
    """`sys.path` without the folder that Python was started in or from, unless Natron is there."""
    found = [*sys.path[0 if sys.flags.safe_path else 1 :], os.path.dirname(natron.__path__[0])]
    return list(dict.fromkeys(os.path.realpath(path) for path in found if os.path.exists(path)))


def in_place() -> Interpreter:
    """For a copy of this machine."""
    return Interpreter([sys.executable, "-I", "-c", _START, *import_path()], {})


def brought_along() -> Interpreter:
    """The libraries' folders are an argument to the loader, so the programs that states run do not inherit them."""
    import ssl  # noqa: F401  Its libraries may lie apart from the C library.

    with open("/proc/self/maps") as file:
        mapped = dict.fromkeys(re.findall(r" (/.*\.so[.\d]*)$", file.read(), re.MULTILINE))
    if not (loaders := [path for path in mapped if os.path.basename(path).startswith(("ld-", "ld64."))]):
        raise UsageError(f"{sys.executable} has no dynamic loader, so it cannot be brought into another root")
    python, modules = os.path.realpath(sys.executable), import_path()
    folders = (os.path.dirname(path) for path in mapped if not any(is_within(path, each) for each in modules))
    libraries = list(dict.fromkeys(folders))
    wanted = {python, os.path.realpath(sysconfig.get_path("stdlib")), *modules, *libraries}
    tops = [path for path in wanted if not any(is_within(path, other) for other in wanted - {path})]
    loading = [_BROUGHT + loaders[0], "--library-path", ":".join(_BROUGHT + each for each in libraries)]
    command = [*loading, _BROUGHT + python, "-I", "-S", "-c", _START, *(_BROUGHT + each for each in modules)]
    return Interpreter(command, {_BROUGHT + path: path for path in sorted(tops)})

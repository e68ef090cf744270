"""Logging with Salt's levels and files. Code logs through `logging.getLogger(__name__)`."""

from __future__ import annotations

import sys
from _weakref import ReferenceType, ref  # `weakref` is slow to import.
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from natron.data.secrets import Secrets

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    from natron.config import Config

__all__ = ["mask_in_logs", "mask_in_logs_while_alive", "setup_logging"]

SECRETS = Secrets()
"""What this process keeps out of its logs."""
_OF_JOBS: set[ReferenceType[Secrets]] = set()


def mask_in_logs(values: Iterable[str]) -> None:
    SECRETS.add(*values)


def mask_in_logs_while_alive(secrets: Secrets) -> None:
    """Mask a job's secrets, also those that it has yet to learn."""
    _OF_JOBS.add(ref(secrets, _OF_JOBS.discard))


def _masked(text: str) -> str:
    for secrets in (SECRETS, *(each() for each in list(_OF_JOBS))):
        text = secrets.search.masked(text) if secrets else text
    return text


def setup_logging(opts: Config, *, log_file: str | None = None, lazy: bool = False) -> None:
    """Log to standard error and the log file, starting with the config's warnings.

    With `lazy`, the work waits until something imports `logging`, which a short command may never do.
    """

    def configure() -> None:
        from natron.logs.handlers import install

        SECRETS.learn(dict(opts))
        install(opts, log_file or opts.paths.log, _masked)

    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _AfterLoggingImport)]
    if lazy and not opts.warnings and "logging" not in sys.modules:
        sys.meta_path.insert(0, _AfterLoggingImport(configure))
    else:
        configure()


class _AfterLoggingImport:
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "logging":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name)
        execute = spec.loader.exec_module

        def execute_then_act(module: Any) -> None:
            execute(module)
            self._action()

        spec.loader.exec_module = execute_then_act
        return spec

"""What a session needs of each proxy type."""

from __future__ import annotations

import importlib
import logging
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from natron.devices.settings import Settings
from natron.errors import ArgumentError, MissingExtraError, did_you_mean
from natron.ports import RenderScope

_importing = threading.RLock()


class Driver(ABC):
    """Making one checks its settings and touches no device. A connection is whatever `open` gives."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def open(self, scope: RenderScope) -> Any: ...

    def close(self, scope: RenderScope, connection: Any) -> None:
        """Log out."""
        return

    def sever(self, connection: Any) -> None:
        """Cut the connection without waiting for the device. Any thread may call this."""
        return

    def has_dropped(self, scope: RenderScope, connection: Any) -> bool:
        """Whether the connection is already known to be gone. Nothing is sent."""
        return False

    def is_alive(self, scope: RenderScope, connection: Any) -> bool:
        return True

    def ping(self, scope: RenderScope, connection: Any) -> bool:
        return self.is_alive(scope, connection)

    def survives(self, error: Exception) -> bool:
        """Whether the connection is still in step after this error, with no late reply on its way."""
        return True

    def facts(self, scope: RenderScope, connection: Any) -> dict[str, Any]:
        """The grains that take a login to learn."""
        return {}

    def configured_grains(self) -> dict[str, Any]:
        return {}

    def function(self, scope: RenderScope, name: str) -> Callable[..., Any] | None:
        """What users' modules know as `__proxy__["TYPE.name"]`. It takes the connection first."""
        if name in ("ping", "alive", "initialized"):
            return lambda connection, *_: self.is_alive(scope, connection)
        return None


def suggest(name: Any, known: Any) -> str:
    return did_you_mean(str(name), known) or ""


def method_of(connection: Any, name: str) -> Callable[..., Any]:
    """A public method of a library's connection, by a name that a user gave."""
    if name.startswith("_") or not callable(method := getattr(connection, name, None)):
        known = [each for each in dir(connection) if not each.startswith("_")]
        raise ArgumentError(f"{type(connection).__name__} has no method '{name}'", hint=did_you_mean(name, known))
    return method


def library(name: str, extra: str | None = "network") -> Any:
    """Import netmiko or NAPALM. Their circular imports break when several threads start on them at once."""
    with _importing:
        if name not in sys.modules and not logging.getLogger().isEnabledFor(logging.DEBUG):
            for chatty in ("paramiko", "ncclient", "pyeapi"):  # They log a traceback for what they also raise.
                logging.getLogger(chatty).setLevel(logging.CRITICAL)
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if extra is None:
                raise
            raise MissingExtraError(error.name or name, extra) from None

"""Small stored files of the shape `{"version": N, KEY: value}`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from natron.errors import CommandError


class StoredJson(NamedTuple):
    """One such format. `repair` tells the user what to do about a damaged file."""

    key: str
    version: int
    repair: str = "Delete it"

    def read(self, path: str) -> Any:
        """The stored value, or None if there is no file."""
        import json  # Every state run imports this module, and few read a file.

        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["version"] > self.version:
                raise CommandError(f"{path} was written by a later Natron", hint="Upgrade Natron")
            if not isinstance(value := stored[self.key], dict | list):
                raise TypeError(value)
            return value
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise CommandError(f"{path} is damaged", hint=self.repair) from None

    def encode(self, value: Any, default: Callable[[Any], Any] | None = None) -> bytes:
        import json

        return json.dumps({"version": self.version, self.key: value}, default=default).encode()

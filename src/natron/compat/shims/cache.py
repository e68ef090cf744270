"""`salt.cache`: private files under the cache folder, whichever backend the settings name."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from natron.compat.exceptions import SaltCacheError
from natron.compat.scope import current
from natron.compat.shims.files import safe_atomic_write
from natron.compat.shims.formats import pack, unpack

_SUFFIX = ".p"


class Cache:
    def __init__(self, opts: Any, **_: Any) -> None:
        self._paths = current().opts.paths

    def _path(self, bank: str, key: str | None = None) -> str:
        if ".." in bank.split("/"):
            raise SaltCacheError(f"'{bank}' is not a valid cache bank")
        folder = os.path.join(self._paths.cache, "banks-v1", bank.strip("/"))
        return folder if key is None else os.path.join(folder, quote(key, safe="") + _SUFFIX)

    def store(self, bank: str, key: str, data: Any) -> None:
        self._paths.ensure(self._path(""))
        self._paths.ensure(self._path(bank))
        safe_atomic_write(self._path(bank, key), pack(data))

    def fetch(self, bank: str, key: str) -> Any:
        try:
            with open(self._path(bank, key), "rb") as file:
                return unpack(file.read())
        except FileNotFoundError:
            return {}

    def updated(self, bank: str, key: str) -> int | None:
        return int(os.path.getmtime(self._path(bank, key))) if self.contains(bank, key) else None

    def contains(self, bank: str, key: str | None = None) -> bool:
        return os.path.exists(self._path(bank, key))

    def flush(self, bank: str, key: str | None = None) -> bool:
        if existed := self.contains(bank, key):
            (shutil.rmtree if key is None else os.remove)(self._path(bank, key))
        return existed

    def list(self, bank: str) -> Any:
        names = os.listdir(self._path(bank)) if self.contains(bank) else []
        return [unquote(name.removesuffix(_SUFFIX)) for name in names]

    def cache(self, bank: str, key: str, fun: Callable[..., Any], expire: float = 86400, **kwargs: Any) -> Any:
        if abs(time.time() - (self.updated(bank, key) or 0)) > expire or not (data := self.fetch(bank, key)):
            self.store(bank, key, data := fun(**kwargs))
        return data

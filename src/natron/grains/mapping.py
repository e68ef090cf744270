"""A minion's grains: core groups computed on first use, under the layers that override them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any

from natron.grains.core import CoreGrains

Layer = tuple[str, Mapping[str, Any]]
"""Where some grains come from, and those grains."""

_ABSENT = object()


class Grains(MutableMapping[str, Any]):
    """`layers` are read at the first lookup, lowest precedence first. Each may look at the grains below it."""

    def __init__(
        self,
        core: CoreGrains,
        layers: Callable[[Grains], Iterable[Layer]],
        *,
        deep_merge: bool = False,
        is_blocked: Callable[[str], bool] = lambda key: False,
    ) -> None:
        self._core = core
        self._unread_layers: Callable[[Grains], Iterable[Layer]] | None = layers
        self._deep_merge = deep_merge
        self._is_blocked = is_blocked
        self._overrides: dict[str, Any] = {}
        self._sources: dict[str, str] = {}

    def source(self, key: str) -> str | None:
        """Where a grain's value came from: a core group, a file or the config."""
        return self._sources.get(key, f"core group {self._core.group_of(key)}") if key in self else None

    def get(self, key: str, default: Any = None) -> Any:
        self._read_layers()
        if key in self._overrides:
            value = self._overrides[key]
            return default if value is _ABSENT else value
        group = self._core.group_of(key)
        return self._core.collect(group).get(key, default) if group and not self._is_blocked(key) else default

    def __getitem__(self, key: str) -> Any:
        if (value := self.get(key, _ABSENT)) is _ABSENT:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: Any) -> None:
        self._read_layers()
        self._overrides[key] = value
        self._sources[key] = "set by the running job"

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._overrides[key] = _ABSENT

    def __iter__(self) -> Iterator[str]:
        self._read_layers()
        core = (key for group in self._core.groups() for key in self._core.collect(group))
        return iter([key for key in dict.fromkeys([*core, *self._overrides]) if key in self])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def _read_layers(self) -> None:
        if (layers := self._unread_layers) is None:
            return
        self._unread_layers = None
        try:
            for source, values in layers(self):
                for key, value in values.items():
                    self._overrides[key] = self._merged(key, value) if self._deep_merge else value
                    self._sources[key] = source
        except BaseException:
            # Half-read grains must never pass for whole ones: the next lookup fails as well.
            self._unread_layers = layers
            raise

    def _merged(self, key: str, value: Any) -> Any:
        from natron.data.merge import merge

        below = self.get(key)
        return merge(below, value, "recurse") if isinstance(below, dict) and isinstance(value, dict) else value

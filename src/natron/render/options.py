"""The `opts` variable. As in Salt, it holds the minion's grains and pillar beside its settings."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Any

from natron.ports import RenderScope

_LIVE = ("grains", "pillar")


class MinionOptions(MutableMapping[str, Any]):
    """The grains and the pillar are found by name only, so that going through the settings computes neither."""

    def __init__(self, scope: RenderScope) -> None:
        self._scope = scope

    def __getitem__(self, key: str) -> Any:
        return getattr(self._scope, key) if key in _LIVE else self._scope.opts[key]

    def __contains__(self, key: object) -> bool:
        return key in _LIVE or key in self._scope.opts

    def __setitem__(self, key: str, value: Any) -> None:
        self._scope.opts[key] = value

    def __delitem__(self, key: str) -> None:
        del self._scope.opts[key]

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._scope.opts if key not in _LIVE)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(self.copy())

    def copy(self) -> dict[str, Any]:
        return dict(self)

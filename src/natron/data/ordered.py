"""The mapping that YAML files are read into."""

from __future__ import annotations

from typing import Any


class Ordered(dict[Any, Any]):
    """A mapping from an SLS or pillar file. As in Salt, `dump_yaml` keeps its order where it sorts a plain dict."""

    __slots__ = ()

    def copy(self) -> Ordered:
        return type(self)(self)

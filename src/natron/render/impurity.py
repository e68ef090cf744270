"""Tells a pillar's render when a template reaches what can change unseen, so that its result is not reused."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from natron.ports import RenderScope

IMPURE = {
    *("random", "lipsum", "random_hash", "rand_str", "random_str", "random_sample", "random_shuffle", "gen_mac"),
    *("strftime", "date_format", "dns_check"),
    *("file_hashsum", "list_files", "which", "get_uid", "is_empty", "is_text_file", "is_bin_file"),
}
"""The filters and global functions that read the clock, chance, the network or this machine."""


def note_impurity(scope: RenderScope, unseen: str) -> None:
    if depends_on := getattr(scope, "depends_on", None):
        depends_on(unseen)


def watch_impure(scope: RenderScope, table: dict[str, Any]) -> None:
    """Have each impure entry of a table of filters or globals report its calls."""

    def watched(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            note_impurity(scope, f"the filter {name}")
            return function(*args, **kwargs)

        return call

    if hasattr(scope, "depends_on"):
        table.update({name: watched(name, table[name]) for name in IMPURE & table.keys()})

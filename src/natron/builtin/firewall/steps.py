"""Steps that the states of iptables and nftables share."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from natron.sdk import ArgumentError, Change, Context, Footprint, ReadContext, Report, Thing
from natron.sdk.arguments import as_abs_path, as_bool
from natron.sdk.onestep import WayBack, one_change

_MEMO = "firewall.emptied"
Chain = tuple[str, str, str, str]
"""Its tool, family, table and name."""


def saving_to(save: Any, usual_file: Callable[[], str]) -> str | None:
    """The file that a state's `save` asks for: the usual one, a named one, or none."""
    try:
        return usual_file() if as_bool(save or False) else None
    except ValueError:
        try:
            return as_abs_path(save)
        except ValueError:
            raise ArgumentError(f"'save' must be True, False or an absolute path, not {save!r}") from None


def saving(path: str, write: Callable[[Context], object]) -> Change:
    """The last step: keeping the running rules for the next boot."""
    folder = os.path.dirname(path)
    footprint = Footprint(writes=[*[Thing("dir", folder)] * (not os.path.isdir(folder)), Thing("file", path)])
    would, done = f"The rules would be saved in {path}", f"Saved the rules in {path}"
    return one_change(write, would, done, {"saved": path}, footprint=footprint)


def is_emptied(ctx: ReadContext, chain: Chain) -> bool:
    return ctx.files.rehearsing and chain in ctx.memo.get(_MEMO, ())


class Emptying(Change):
    """A step that empties chains. The later states of a dry run then find their rules gone, as they will be.

    `rules` are listed in the preview, so that they are reviewed, and a saved plan goes stale once they differ.
    """

    def __init__(self, change: Change, chains: Iterable[Chain], rules: Iterable[str]) -> None:
        self._change, self._chains, self._rules = change, set(chains), list(rules)

    def reversal(self) -> WayBack | None:
        return self._change.reversal()

    def preview(self, ctx: ReadContext) -> Report:
        ctx.memo.setdefault(_MEMO, set()).update(self._chains)
        report = self._change.preview(ctx)
        return report._replace(comment="\n".join([report.comment, *self._rules]))

    def apply(self, ctx: Context) -> Report:
        ctx.memo.pop(_MEMO, None)
        return self._change.apply(ctx)

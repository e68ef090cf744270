"""A step that empties firewall chains. The later states of a dry run then find their rules gone, as they will be."""

from __future__ import annotations

from collections.abc import Iterable

from natron.sdk import Change, Context, Irreversible, ReadContext, Report, Reversal

_MEMO = "firewall.emptied"
Chain = tuple[str, str, str, str]
"""Its tool, family, table and name."""


def is_emptied(ctx: ReadContext, chain: Chain) -> bool:
    return ctx.files.rehearsing and chain in ctx.memo.get(_MEMO, ())


class Emptying(Change):
    """`rules` are listed in the preview, so that they are reviewed, and a saved plan goes stale once they differ."""

    def __init__(self, change: Change, chains: Iterable[Chain], rules: Iterable[str]) -> None:
        self._change, self._chains, self._rules = change, set(chains), list(rules)

    def reversal(self) -> Reversal | Irreversible | None:
        return self._change.reversal()

    def preview(self, ctx: ReadContext) -> Report:
        ctx.memo.setdefault(_MEMO, set()).update(self._chains)
        report = self._change.preview(ctx)
        return report._replace(comment="\n".join([report.comment, *self._rules]))

    def apply(self, ctx: Context) -> Report:
        ctx.memo.pop(_MEMO, None)
        return self._change.apply(ctx)

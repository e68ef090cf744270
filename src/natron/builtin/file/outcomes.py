"""Plans and errors that several file states share."""

from __future__ import annotations

from collections.abc import Sequence

from natron.host.filesteps import Step
from natron.sdk import Action, CommandError, Footprint, Irreversible, Missing, Plan, ReadContext, Report, Reversal
from natron.sdk.edits import FileChange

_EXACT_FAMILIES = ("file_|-", "ini_|-", "archive_|-", "test_|-")


class Adjustment(FileChange):
    """A change to what the journal does not save, such as times or flags, with the call that takes it back."""

    def __init__(
        self, ctx: ReadContext, steps: Sequence[Step], back: Reversal | Irreversible | None, would: Report, done: Report
    ) -> None:
        super().__init__(ctx, steps, would=would, done=done)
        self._back = back

    def reversal(self) -> Reversal | Irreversible | None:
        return self._back


def not_there(ctx: ReadContext, message: str) -> CommandError:
    """The error for an absent file. A dry run lets it pass only if a pending package or command might supply it."""
    results = ctx.state.results if ctx.state else {}
    if any(result.get("result") is None and not key.startswith(_EXACT_FAMILIES) for key, result in results.items()):
        return Missing(message)
    return CommandError(message)


def only_reports(would: Report, done: Report) -> Plan:
    """A plan that touches nothing."""
    return Plan(Action(lambda _: None, would=would, done=done, footprint=Footprint()))

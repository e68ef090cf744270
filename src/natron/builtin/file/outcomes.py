"""Plans and errors that several file states share."""

from __future__ import annotations

from natron.sdk import Action, CommandError, Footprint, Missing, Plan, ReadContext, Report

_EXACT_FAMILIES = ("file_|-", "ini_|-", "archive_|-", "test_|-")


def not_there(ctx: ReadContext, message: str) -> CommandError:
    """The error for an absent file. A dry run lets it pass only if a pending package or command might supply it."""
    results = ctx.state.results if ctx.state else {}
    if any(result.get("result") is None and not key.startswith(_EXACT_FAMILIES) for key, result in results.items()):
        return Missing(message)
    return CommandError(message)


def only_reports(would: Report, done: Report) -> Plan:
    """A plan that touches nothing."""
    return Plan(Action(lambda _: None, would=would, done=done, footprint=Footprint()))

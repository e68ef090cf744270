"""See and change the reactor's rules. A change lasts until the master restarts."""

from __future__ import annotations

from typing import Any

from natron.sdk import Context, Names, runner
from natron.wire.from_operator import AddReaction, DeleteReaction, ListReactions


@runner("reactor.list")
def listing(ctx: Context, saltenv: str = "base", test: Any = None) -> list[dict[str, list[str]]]:
    """Each tag pattern, with the files that answer it."""
    return ctx.fleet.ask(ListReactions())


@runner("reactor.add")
def add(ctx: Context, event: str, reactors: Names, saltenv: str = "base", test: Any = None) -> dict[str, Any]:
    """Answer the events that match a glob from now on.

    Example: natron run reactor.add 'salt/minion/*/start' reactors=salt://reactor/start.sls
    """
    added = ctx.fleet.ask(AddReaction(pattern=event, files=reactors))
    return _outcome(ctx, added, "Reactor added." if added else "Reactor already exists.")


@runner("reactor.delete")
def delete(ctx: Context, event: str, saltenv: str = "base", test: Any = None) -> dict[str, Any]:
    """Stop answering a pattern, spelt as `reactor.list` shows it."""
    deleted = ctx.fleet.ask(DeleteReaction(event))
    return _outcome(ctx, deleted, "Reactor deleted." if deleted else "Reactor does not exist.")


@runner("reactor.is_leader")
def is_leader(ctx: Context) -> bool:
    """Always True: every master reacts, and the store gives each event to one of them."""
    return True


def _outcome(ctx: Context, status: bool, comment: str) -> dict[str, Any]:
    ctx.retcode = int(not status)
    return {"status": status, "comment": comment}

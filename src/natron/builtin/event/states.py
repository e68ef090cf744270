"""Send an event from a state tree."""

from __future__ import annotations

from typing import Any

from natron.builtin.event.functions import check_data
from natron.sdk import Action, Footprint, Irreversible, Plan, ReadContext, Report, state


@state("event.send", "event.fire_master", manages=[])
def send(
    ctx: ReadContext,
    name: str,
    data: Any = None,
    preload: Any = None,
    with_env: Any = False,
    with_grains: Any = False,
    with_pillar: Any = False,
    show_changed: bool = True,
    **more: Any,
) -> Plan:
    """Send an event with the tag `name` on every run. The arguments are those of the function event.send.

    With `show_changed: False`, the state reports no change.

    Example:
        app/deploy/done:
          event.send:
            - data: {version: 42}
    """
    check_data(data)
    changes = {"tag": name, "data": data} if show_changed else None
    sending = Action(
        lambda ctx: ctx.call("event.send", name, data, preload, with_env, with_grains, with_pillar, **more),
        would=Report("Event would have been fired", changes),
        done=Report("Event fired", changes),
        footprint=Footprint(),
        reversal=Irreversible("an event that was sent cannot be taken back"),
    )
    return Plan(sending, on_watch=sending)


@state("event.wait", manages=[])
def wait(ctx: ReadContext, name: str, sfun: Any = None, **arguments: Any) -> Plan:
    """As `event.send`, but only when a state that it watches or listens to has changed. `sfun` has no effect."""
    return Plan(on_watch=send(ctx, name, **arguments).on_watch)

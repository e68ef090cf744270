"""Hold an orchestration until events arrive."""

from __future__ import annotations

from typing import Any, Literal

from natron.builtin.orchestration.trail import trail, wait_from
from natron.sdk import Action, Context, Names, Plan, ReadContext, Report, state
from natron.wire.fleet import Fleet


@state("salt.wait_for_event", manages=[])
def wait_for_event(
    ctx: ReadContext,
    name: str,
    id_list: Names,
    event_id: str = "id",
    timeout: float = 300,
    node: Literal["master"] = "master",  # Checked: only a master has events.
) -> Plan:
    """Wait until an event whose tag matches the glob `name` has come for each of `id_list`.

    `event_id` is the key of the event's data that holds the id. Events count from the start of the steps that this
    one requires, or else of the step before it, so a minion that answers quickly is not missed.
    """

    def wait(ctx: Context) -> Report:
        awaited, seen, past = dict.fromkeys(id_list), [], trail(ctx)
        for event in Fleet(ctx.fleet).events([name], after=wait_from(ctx), timeout=timeout):
            sender = _sender(event.data, event_id)
            if sender in awaited and event.id not in past.used and str(event.data.get("jid")) not in past.jids:
                past.used.add(event.id)
                seen.append(sender)
                del awaited[sender]
                if not awaited:
                    return Report("All events seen.", {"minions_seen": seen})
        comment = f"Timeout value reached. No event came for {', '.join(awaited)}."
        return Report(comment, {"minions_seen": seen} if seen else {}, False)

    if not id_list:
        return Plan(settled="There is nothing to wait for")
    return Plan(Action(wait, would=Report(f"Orchestration would wait for event '{name}'")))


def _sender(data: dict[str, Any], key: str) -> str | None:
    """What a minion sends is inside an envelope."""
    found = data.get(key)
    if found is None and isinstance(data.get("data"), dict):
        found = data["data"].get(key)
    return None if found is None else str(found)

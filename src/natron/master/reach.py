"""Resolves a caller's target among the minions that they may reach, so that no answer tells of any other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from natron.errors import RefusedError
from natron.master.core import Master
from natron.master.delegation import Call
from natron.master.permissions import Caller, refusal
from natron.master.roster import Matched


async def resolve(
    master: Master, caller: Caller, calls: Sequence[Call], tgt: Any, tgt_type: str, delimiter: str, whole: bool = True
) -> Matched:
    """The minions to run `calls` on. With `whole`, a target that asks for more than the caller may have is refused."""
    roster, policy = master.roster, master.policy

    def match(target: str) -> list[str]:
        return roster.match(target, "compound").minions

    permitted = policy.check_job(caller, calls, match)
    if caller.grants is None:
        return await roster.match_when_known(tgt, tgt_type, delimiter)
    matcher = roster.compile(tgt, tgt_type, delimiter, trusted=caller.kind == "user")
    with policy.reporting(caller):
        if matcher.has_pillar_pattern and caller.kind == "user":
            readable = caller.grants.reach(Call("pillar.get"), match)
            if readable is not None and (permitted is None or not permitted <= readable):
                hint = "Match the whole value, or ask for the right to pillar.get"
                raise RefusedError(f"The user {caller.name} may not match pillars with a pattern", hint=hint)
        matched = await roster.resolve_when_known(matcher, tgt_type, permitted)
        if permitted is None or not whole:
            return matched
        for part in matcher.alternatives():
            is_within = part.ids <= permitted if part.ids is not None else roster.resolve(part, "", permitted).minions
            if not is_within or (part.glob and any(caller.grants.is_too_wide(part.glob, call) for call in calls)):
                raise refusal(
                    caller, f"run {', '.join(call.fun for call in calls)} on every minion that the target names"
                )
    return matched

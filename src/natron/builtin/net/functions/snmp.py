"""A NAPALM device's SNMP settings. Changes take `test` and `commit` as `net.load_config` does."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.session import Answer, answer
from natron.builtin.net.templates import as_communities, load_step
from natron.sdk import Context, function


@function("snmp.config", read_only=True)
def config(ctx: Context) -> Answer:
    """The chassis id, contact, location and communities."""
    found = answer(ctx, "get_snmp_information")
    ctx.secrets.add(*found["out"].get("community") or ())
    return found


@function("snmp.update_config")
def update_config(
    ctx: Context,
    chassis_id: str | None = None,
    community: Any = None,
    contact: str | None = None,
    location: str | None = None,
    test: bool = False,
    commit: bool = True,
) -> Answer:
    """Set what is given, and leave the rest.

    Example: natron exec core1 snmp.update_config location='Hall 2' community='{monitor: {mode: ro}}'
    """
    values = {"chassis_id": chassis_id, "contact": contact, "location": location}
    return load_step(ctx, "snmp_config", test, commit, community=as_communities(community), **values)


@function("snmp.remove_config")
def remove_config(
    ctx: Context,
    chassis_id: str | None = None,
    community: Any = None,
    contact: str | None = None,
    location: str | None = None,
    test: bool = False,
    commit: bool = True,
) -> Answer:
    """Remove what is given."""
    values = {"chassis_id": chassis_id, "contact": contact, "location": location}
    return load_step(ctx, "delete_snmp_config", test, commit, community=as_communities(community), **values)

"""A NAPALM device's BGP groups and sessions."""

from __future__ import annotations

from natron.builtin.net.session import Answer, answer
from natron.builtin.net.text import single_lines
from natron.sdk import Context, function


@function("bgp.config", read_only=True)
def config(ctx: Context, group: str | None = None, neighbor: str | None = None) -> Answer:
    """The configuration of every group, or of one group or neighbour."""
    single_lines(group, neighbor)
    return answer(ctx, "get_bgp_config", group=group, neighbor=neighbor)


@function("bgp.neighbors", read_only=True)
def neighbors(ctx: Context, neighbor: str | None = None) -> Answer:
    """The state of every session, or of one, by routing instance and AS number.

    Example: natron exec core1 bgp.neighbors 192.0.2.7
    """
    single_lines(neighbor)
    return answer(ctx, "get_bgp_neighbors_detail", neighbor_address=neighbor)

"""A NAPALM device's routing table."""

from __future__ import annotations

from natron.builtin.net.session import Answer, answer
from natron.builtin.net.text import single_lines
from natron.sdk import Context, function


@function("route.show", read_only=True)
def show(ctx: Context, destination: str, protocol: str | None = None) -> Answer:
    """The routes to a prefix, from every protocol or from one.

    Example: natron exec core1 route.show 198.51.100.0/24 bgp
    """
    single_lines(destination, protocol)
    return answer(ctx, "get_route_to", destination=destination, protocol=protocol)

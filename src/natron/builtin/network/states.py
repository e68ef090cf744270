"""Check what the minion can reach."""

from __future__ import annotations

from typing import Literal

from natron.builtin.network import HostName
from natron.sdk import Action, Context, Footprint, Plan, ReadContext, Report, state


@state("firewall.check", manages=[])
def check(
    ctx: ReadContext,
    name: HostName,
    port: int,
    proto: Literal["tcp", "udp"] = "tcp",
    timeout: float = 5,
    family: Literal["ipv4", "ipv6"] | None = None,
) -> Plan:
    """Fail unless a port of the host `name` can be reached, as `network.connect` tests it. A dry run does not try."""

    def connect(ctx: Context) -> Report:
        answer = ctx.call("network.connect", name, port, proto=proto, timeout=timeout, family=family)
        return Report(answer["comment"], result=answer["result"])

    return Plan(Action(connect, would=Report("The connection will be tested", result=True), footprint=Footprint()))

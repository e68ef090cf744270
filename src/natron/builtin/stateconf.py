"""Settings for the templates of the `stateconf` renderer."""

from __future__ import annotations

from typing import Any

from natron.sdk import Plan, ReadContext, state


@state("stateconf.set", "stateconf.context", manages=[])
def set_(ctx: ReadContext, name: Any, **ignored: Any) -> Plan:
    """Do nothing. The `stateconf` renderer hands the arguments to the file's template."""
    return Plan(settled="")

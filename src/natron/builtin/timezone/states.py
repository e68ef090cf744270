"""The machine's time zone."""

from __future__ import annotations

from natron.builtin.timezone.functions import clock_change, zone_steps
from natron.sdk import Plan, ReadContext, Report, state
from natron.sdk.edits import FileChange


@state("timezone.system", manages="time zone")
def system(ctx: ReadContext, name: str, utc: bool = True) -> Plan:
    """Keep the machine in the zone `name`, with a hardware clock that keeps UTC or else local time.

    Example:
        Europe/Paris:
          timezone.system: []
    """
    would, done = Report(f"Timezone {name} needs to be set"), Report(f"Set timezone {name}", {"timezone": name})
    zone = FileChange(ctx, zone_steps(ctx, name), would=would, done=done)
    clock = clock_change(ctx, utc, Report(f"UTC needs to be set to {utc}"), Report(f"Set UTC to {utc}", {"utc": utc}))
    settled = f"Timezone {name} already set, UTC already set to {utc}"
    return Plan(*(change for change in (zone, clock) if change.steps), settled=settled)

"""Docker volumes."""

from __future__ import annotations

from typing import Any

from natron.modules.docker._engine import engine_of
from natron.modules.docker.resources import create_volume, remove_volume, volume_options
from natron.sdk import Action, CommandError, Context, Plan, ReadContext, Report, state
from natron.states._onestep import one_step


@state("docker_volume.present")
def present(
    ctx: ReadContext, name: str, driver: str | None = None, driver_opts: Any = None, force: bool = False
) -> Plan:
    """Keep a volume. One with another driver is only replaced, with the loss of its data, if `force` is set."""
    options, have = volume_options(driver_opts), engine_of(ctx).inspect("volumes", name)
    if have and driver in (None, have["Driver"]):
        return Plan(settled=f"Volume '{name}' already exists.")
    if have and not force:
        raise CommandError(
            f"Volume '{name}' has the driver {have['Driver']}, not {driver}", hint="force: True replaces it"
        )
    verb, removed = ("replaced", {"removed": have}) if have else ("created", {})

    def create(ctx: Context) -> Report:
        if have:
            remove_volume(ctx, name)
        return Report(
            f"The volume '{name}' was {verb}", removed | {"created": create_volume(ctx, name, driver, options)}
        )

    return Plan(Action(create, would=Report(f"The volume '{name}' will be {verb}", removed | {"created": name})))


@state("docker_volume.absent")
def absent(
    ctx: ReadContext,
    name: str,
    driver: str | None = None,  # The name identifies a volume.
) -> Plan:
    """Keep a volume from existing. Its data is deleted."""
    if engine_of(ctx).inspect("volumes", name) is None:
        return Plan(settled=f"Volume '{name}' already absent")
    would, done = f"The volume '{name}' will be removed", f"The volume '{name}' was removed"
    return one_step(lambda ctx: remove_volume(ctx, name), would, done, {"removed": True})

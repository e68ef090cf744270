"""Docker volumes."""

from __future__ import annotations

import os
from typing import Any

from natron.builtin.docker.engine import engine_of, volume_options
from natron.builtin.docker.functions.resources import create_volume, remove_volume
from natron.sdk import Action, CommandError, Context, Irreversible, Plan, ReadContext, Report, Reversal, state
from natron.sdk.onestep import one_step

_DATA_LOST = Irreversible("no copy of the volume's data is kept")


@state("docker_volume.present", manages="volume")
def present(
    ctx: ReadContext, name: str, driver: str | None = None, driver_opts: Any = None, force: bool = False
) -> Plan:
    """Keep a volume. One with another driver is only replaced, with the loss of its data, if `force` is set."""
    options, have = volume_options(ctx, driver_opts), engine_of(ctx).inspect("volumes", name)
    own = volume_options(ctx, (have or {}).get("Options"))
    if have and driver in (None, have["Driver"]):
        if differing := [key for key, value in options.items() if own.get(key) != value]:
            message = f"Volume '{name}' has another {', '.join(differing)} than 'driver_opts', which cannot be changed"
            raise CommandError(message, hint="Copy its data to a volume with a new name")
        return Plan(settled=f"Volume '{name}' already exists.")
    if have and not force:
        raise CommandError(
            f"Volume '{name}' has the driver {have['Driver']}, not {driver}", hint="force: True replaces it"
        )
    verb, removed = ("replaced", {"removed": have}) if have else ("created", {})

    def create(ctx: Context) -> Report:
        if have:  # A driver or option that the engine refuses must show before the data goes.
            create_volume(ctx, trial := f"{name}-{os.urandom(4).hex()}", driver, options)
            remove_volume(ctx, trial)
            remove_volume(ctx, name)
        return Report(
            f"The volume '{name}' was {verb}", removed | {"created": create_volume(ctx, name, driver, options)}
        )

    would = Report(f"The volume '{name}' will be {verb}", removed | {"created": name})
    undo = Reversal(f"Remove the volume {name}, if it is empty", "docker.remove_volume", [name], {"if_empty": True})
    return Plan(Action(create, would=would, reversal=_DATA_LOST if have else undo))


@state("docker_volume.absent", manages="volume")
def absent(
    ctx: ReadContext,
    name: str,
    driver: str | None = None,  # The name identifies a volume.
) -> Plan:
    """Keep a volume from existing. Its data is deleted."""
    if engine_of(ctx).inspect("volumes", name) is None:
        return Plan(settled=f"Volume '{name}' already absent")
    would, done = f"The volume '{name}' will be removed", f"The volume '{name}' was removed"
    return one_step(lambda ctx: remove_volume(ctx, name), would, done, {"removed": True}, _DATA_LOST)

"""PostgreSQL tablespaces."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.modules.postgres._login import state_login
from natron.modules.postgres.databases import tablespace_alter, tablespace_create, tablespace_list, tablespace_remove
from natron.sdk import AbsPath, ArgumentError, CommandError, Plan, ReadContext, state
from natron.states._onestep import one_step, removal


@state("postgres_tablespace.present")
def present(
    ctx: ReadContext, name: str, directory: AbsPath, options: Any = None, owner: str | None = None, **login: Any
) -> Plan:
    """Keep a tablespace, with its owner and `options`. Its folder must exist, and cannot be moved."""
    if options and not isinstance(options, Mapping):
        raise ArgumentError("'options' must be a mapping, such as {seq_page_cost: 1.1}")
    login = state_login(ctx, login)
    if (have := tablespace_list(ctx, **login).get(name)) is None:
        return one_step(
            lambda ctx: tablespace_create(ctx, name, directory, options, owner, **login),
            f"Tablespace {name} is set to be created",
            f"The tablespace {name} has been created",
            {name: "Present"},
        )
    if os.path.normpath(directory) != have["Location"]:
        raise CommandError(f"Tablespace {name} is in {have['Location']}, and cannot be moved to {directory}")
    settled = have["Opts"].strip("{}").split(",")
    unset = {key: value for key, value in (options or {}).items() if f"{key}={value}" not in settled}
    new_owner = None if owner == have["Owner"] else owner
    if not (drift := {key: value for key, value in (("owner", new_owner), ("options", unset)) if value}):
        return Plan(settled=f"Tablespace {name} is already present")
    return one_step(
        lambda ctx: tablespace_alter(ctx, name, new_owner=new_owner, set_option=unset, **login),
        f"Tablespace {name} is set to be changed",
        f"Tablespace {name} has been changed",
        {name: drift},
    )


@state("postgres_tablespace.absent")
def absent(ctx: ReadContext, name: str, **login: Any) -> Plan:
    """Keep a tablespace from existing."""
    login = state_login(ctx, login)
    exists = name in tablespace_list(ctx, **login)
    return removal("Tablespace", name, exists, lambda ctx: tablespace_remove(ctx, name, **login))

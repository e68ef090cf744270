"""PostgreSQL tablespaces."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.builtin.postgres.client import clause, identifier, literal
from natron.builtin.postgres.functions.databases import (
    tablespace_alter,
    tablespace_create,
    tablespace_list,
    tablespace_remove,
)
from natron.builtin.postgres.login import sql_back, state_login, way_back
from natron.sdk import AbsPath, ArgumentError, CommandError, Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import WayBack, one_step, removal


def _options_of(described: Mapping[str, Any]) -> dict[str, str]:
    return dict(each.split("=", 1) for each in described["Opts"].strip("{}").split(",") if each)


@state("postgres_tablespace.present", manages="tablespace")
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
            way_back(login, f"Remove the tablespace {name}, if it is empty", "postgres.tablespace_remove", name),
        )
    if os.path.normpath(directory) != have["Location"]:
        raise CommandError(f"Tablespace {name} is in {have['Location']}, and cannot be moved to {directory}")
    former = _options_of(have)
    unset = {key: value for key, value in (options or {}).items() if str(value) != former.get(key)}
    new_owner = None if owner == have["Owner"] else owner
    if not (drift := {key: value for key, value in (("owner", new_owner), ("options", unset)) if value}):
        return Plan(settled=f"Tablespace {name} is already present")
    clauses = [clause("OWNER TO", have["Owner"])] * bool(new_owner) + [
        f" SET ({identifier(key)} = {literal(former[key])})" if key in former else f" RESET ({identifier(key)})"
        for key in unset
    ]
    undo = "".join(f"ALTER TABLESPACE {identifier(name)}{each};" for each in clauses)
    return one_step(
        lambda ctx: tablespace_alter(ctx, name, new_owner=new_owner, set_option=unset, **login),
        f"Tablespace {name} is set to be changed",
        f"Tablespace {name} has been changed",
        {name: drift},
        sql_back(login, f"Put the owner and options of the tablespace {name} back", undo),
    )


@state("postgres_tablespace.absent", manages="tablespace")
def absent(ctx: ReadContext, name: str, **login: Any) -> Plan:
    """Keep a tablespace from existing."""
    login = state_login(ctx, login)
    reversal: WayBack = Irreversible("the privileges on the tablespace are not kept")
    if (have := tablespace_list(ctx, **login).get(name)) and not have["ACL"]:
        former = (name, have["Location"], _options_of(have), have["Owner"])
        reversal = way_back(login, f"Create the tablespace {name} again", "postgres.tablespace_create", *former)
    return removal("Tablespace", name, bool(have), lambda ctx: tablespace_remove(ctx, name, **login), reversal)

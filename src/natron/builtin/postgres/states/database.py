"""PostgreSQL databases.

Every `postgres_*` state takes a login: `db_user`, `db_password`, `db_host`, `db_port`, `maintenance_db`, and `user`
for the system account that runs `psql`.
"""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.client import literal
from natron.builtin.postgres.functions.databases import db_alter, db_create, db_exists, db_list, db_remove
from natron.builtin.postgres.login import connect, state_login, way_back
from natron.sdk import CommandError, Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step, removal


def _spelling(locale: str) -> str:
    return locale.lower().replace("-", "")


@state("postgres_database.present", manages="database")
def present(
    ctx: ReadContext,
    name: str,
    tablespace: str | None = None,
    encoding: str | None = None,
    lc_collate: str | None = None,
    lc_ctype: str | None = None,
    owner: str | None = None,
    owner_recurse: bool = False,
    template: str | None = None,
    **login: Any,
) -> Plan:
    """Keep a database, with its owner and tablespace. Its encoding and locale are fixed once it exists.

    Example:
        shop:
          postgres_database.present:
            - owner: shop
    """
    login = state_login(ctx, login)
    wanted = {"owner": owner, "tablespace": tablespace}
    if (have := db_list(ctx, **login).get(name)) is None:
        details = {"encoding": encoding, "lc_collate": lc_collate, "lc_ctype": lc_ctype, "template": template}
        return one_step(
            lambda ctx: db_create(ctx, name, **wanted, **details, **login),
            f"Database {name} is set to be created",
            f"The database {name} has been created",
            {name: "Present"},
            way_back(login, f"Remove the database {name}, if it is empty", "postgres.db_remove", name, if_empty=True),
        )
    if encoding and _spelling(encoding) != _spelling(have["Encoding"]):
        encoding = (
            connect(ctx, login).value(f"pg_encoding_to_char(pg_char_to_encoding({literal(encoding)}))") or encoding
        )
    for key, value in (("Encoding", encoding), ("Collate", lc_collate), ("Ctype", lc_ctype)):
        if value and _spelling(value) != _spelling(have[key]):
            message = f"Database {name} has the {key.lower()} {have[key]}, which cannot be changed to {value}"
            raise CommandError(message, hint="Dump the database, drop it and restore it")
    if not (drift := {key: value for key, value in wanted.items() if value and value != have[key.title()]}):
        return Plan(settled=f"Database {name} is already present")
    former = {key: have[key.title()] for key in drift}
    reversal = way_back(login, f"Put the {' and '.join(drift)} of {name} back", "postgres.db_alter", name, **former)
    if owner_recurse and "owner" in drift:
        reversal = Irreversible("the earlier owners of what the database holds are not kept")
    return one_step(
        lambda ctx: db_alter(ctx, name, owner_recurse=owner_recurse, **drift, **login),
        f"Database {name} exists, but parameters need to be changed",
        f"Parameters for database {name} have been changed",
        {name: "Parameters changed"},
        reversal,
    )


@state("postgres_database.absent", manages="database")
def absent(ctx: ReadContext, name: str, **login: Any) -> Plan:
    """Keep a database from existing."""
    login = state_login(ctx, login)
    exists, reversal = db_exists(ctx, name, **login), Irreversible("no copy of the database is kept")
    return removal("Database", name, exists, lambda ctx: db_remove(ctx, name, **login), reversal)

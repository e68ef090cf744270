"""PostgreSQL data folders."""

from __future__ import annotations

from natron.builtin.postgres.functions.server import datadir_exists, datadir_init
from natron.sdk import AbsPath, Irreversible, Plan, ReadContext, Resource, state
from natron.sdk.onestep import one_step


@state("postgres_initdb.present", manages=Resource("path", role="fills"))
def present(
    ctx: ReadContext,
    name: AbsPath,
    user: str | None = None,
    password: str | None = None,
    auth: str = "password",
    encoding: str = "UTF8",
    locale: str | None = None,
    runas: str | None = None,
    waldir: str | None = None,
    checksums: bool = False,
) -> Plan:
    """Keep a cluster in a folder, made by `initdb`. `user` and `password` are its superuser's."""
    ctx.secrets.add(password or "")
    if datadir_exists(ctx, name):
        return Plan(settled=f"Postgres data directory {name} is already present")
    return one_step(
        lambda ctx: datadir_init(ctx, name, auth, user, password, encoding, locale, waldir, checksums, runas),
        f"Postgres data directory {name} is set to be initialized",
        f"Postgres data directory {name} has been initialized",
        {name: "Present"},
        Irreversible("the cluster may hold data by now"),
    )

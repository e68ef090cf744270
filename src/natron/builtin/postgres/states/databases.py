"""Clusters, databases and tablespaces."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from natron.builtin.postgres.client import clause, identifier, literal
from natron.builtin.postgres.functions import databases, server
from natron.builtin.postgres.login import StateLogin, connect, sql_back, state_login, way_back
from natron.sdk import AbsPath, ArgumentError, CommandError, Irreversible, Plan, ReadContext, Resource, state
from natron.sdk.onestep import WayBack, creation, one_step, removal

_MAY_HOLD_DATA = Irreversible("the cluster may hold data by now")


def _spelling(locale: str) -> str:
    return locale.lower().replace("-", "")


@state("postgres_database.present", manages="database")
def database_present(
    ctx: ReadContext,
    name: str,
    tablespace: str | None = None,
    encoding: str | None = None,
    lc_collate: str | None = None,
    lc_ctype: str | None = None,
    owner: str | None = None,
    owner_recurse: bool = False,
    template: str | None = None,
    **login: StateLogin,
) -> Plan:
    """Keep a database, with its owner and tablespace. Its encoding and locale are fixed once it exists.

    Example:
        shop:
          postgres_database.present:
            - owner: shop
    """
    login = state_login(ctx, login)
    wanted = {"owner": owner, "tablespace": tablespace}
    if (have := databases.db_list(ctx, **login).get(name)) is None:
        details = {"encoding": encoding, "lc_collate": lc_collate, "lc_ctype": lc_ctype, "template": template}
        back = way_back(login, f"Remove the database {name}, if it is empty", "postgres.db_remove", name, if_empty=True)
        return creation(
            "Database", name, lambda ctx: databases.db_create(ctx, name, **wanted, **details, **login), back
        )
    if encoding and _spelling(encoding) != _spelling(have["Encoding"]):
        own_name = f"pg_encoding_to_char(pg_char_to_encoding({literal(encoding)}))"
        encoding = connect(ctx, login).value(own_name) or encoding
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
        lambda ctx: databases.db_alter(ctx, name, owner_recurse=owner_recurse, **drift, **login),
        f"Database {name} exists, but parameters need to be changed",
        f"Parameters for database {name} have been changed",
        {name: "Parameters changed"},
        reversal,
    )


@state("postgres_database.absent", manages="database")
def database_absent(ctx: ReadContext, name: str, **login: StateLogin) -> Plan:
    """Keep a database from existing."""
    login = state_login(ctx, login)
    exists, reversal = databases.db_exists(ctx, name, **login), Irreversible("no copy of the database is kept")
    return removal("Database", name, exists, lambda ctx: databases.db_remove(ctx, name, **login), reversal)


def _options_of(described: Mapping[str, Any]) -> dict[str, str]:
    return dict(each.split("=", 1) for each in described["Opts"].strip("{}").split(",") if each)


@state("postgres_tablespace.present", manages="tablespace")
def tablespace_present(
    ctx: ReadContext, name: str, directory: AbsPath, options: Any = None, owner: str | None = None, **login: StateLogin
) -> Plan:
    """Keep a tablespace, with its owner and `options`. Its folder must exist, and cannot be moved."""
    if options and not isinstance(options, Mapping):
        raise ArgumentError("'options' must be a mapping, such as {seq_page_cost: 1.1}")
    login = state_login(ctx, login)
    if (have := databases.tablespace_list(ctx, **login).get(name)) is None:
        back = way_back(login, f"Remove the tablespace {name}, if it is empty", "postgres.tablespace_remove", name)
        return creation(
            "Tablespace",
            name,
            lambda ctx: databases.tablespace_create(ctx, name, directory, options, owner, **login),
            back,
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
        lambda ctx: databases.tablespace_alter(ctx, name, new_owner=new_owner, set_option=unset, **login),
        f"Tablespace {name} is set to be changed",
        f"Tablespace {name} has been changed",
        {name: drift},
        sql_back(login, f"Put the owner and options of the tablespace {name} back", undo),
    )


@state("postgres_tablespace.absent", manages="tablespace")
def tablespace_absent(ctx: ReadContext, name: str, **login: StateLogin) -> Plan:
    """Keep a tablespace from existing."""
    login = state_login(ctx, login)
    reversal: WayBack = Irreversible("the privileges on the tablespace are not kept")
    if (have := databases.tablespace_list(ctx, **login).get(name)) and not have["ACL"]:
        former = (name, have["Location"], _options_of(have), have["Owner"])
        reversal = way_back(login, f"Create the tablespace {name} again", "postgres.tablespace_create", *former)
    return removal(
        "Tablespace", name, bool(have), lambda ctx: databases.tablespace_remove(ctx, name, **login), reversal
    )


@state("postgres_cluster.present", manages="database cluster")
def cluster_present(
    ctx: ReadContext,
    version: str,
    name: str,
    port: int | None = None,
    encoding: str | None = None,
    locale: str | None = None,
    datadir: str | None = None,
    allow_group_access: bool = False,
    data_checksums: bool = False,
    wal_segsize: int | None = None,
) -> Plan:
    """Keep a cluster. One that exists is never changed, and another port or folder than declared is an error."""
    cluster = f"{version}/{name}"
    if have := server.cluster_list(ctx, verbose=True).get(cluster):
        for key, value in (("port", port), ("datadir", datadir and datadir.rstrip("/"))):
            if value and value != have[key]:
                raise CommandError(f"Cluster {cluster} has the {key} {have[key]}, which cannot be changed to {value}")
        return Plan(settled=f"Cluster {cluster} is already present")
    details = (port, locale, encoding, datadir, allow_group_access, data_checksums, wal_segsize)
    return creation("Cluster", cluster, lambda ctx: server.cluster_create(ctx, version, name, *details), _MAY_HOLD_DATA)


@state("postgres_cluster.absent", manages="database cluster")
def cluster_absent(ctx: ReadContext, version: str, name: str) -> Plan:
    """Keep a cluster from existing. It is stopped, and its data is deleted."""
    exists, back = server.cluster_exists(ctx, version, name), Irreversible("no copy of the cluster is kept")
    cluster = f"{version}/{name}"
    return removal("Cluster", cluster, exists, lambda ctx: server.cluster_remove(ctx, version, name, True), back, name)


@state("postgres_initdb.present", manages=Resource("path", role="fills"))
def initdb_present(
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
    if server.datadir_exists(ctx, name):
        return Plan(settled=f"Postgres data directory {name} is already present")
    return one_step(
        lambda ctx: server.datadir_init(ctx, name, auth, user, password, encoding, locale, waldir, checksums, runas),
        f"Postgres data directory {name} is set to be initialized",
        f"Postgres data directory {name} has been initialized",
        {name: "Present"},
        _MAY_HOLD_DATA,
    )

"""Queries, and the making of clusters."""

from __future__ import annotations

import csv
import io
import json
import os
import sys
import tempfile
from typing import Any

from natron.builtin.postgres.login import connect, program, service_account
from natron.host.access import Access
from natron.host.listing import plain_name
from natron.sdk import AbsPath, Context, ReadContext, function


@function("postgres.version", read_only=True)
def version(ctx: ReadContext, **login: Any) -> str:
    """Give the server's version."""
    return connect(ctx, login).value("current_setting('server_version')")


@function("postgres.psql_query")
def psql_query(ctx: Context, query: str, *, write: bool = False, **login: Any) -> list[dict[str, str]]:
    """Run a query and give its rows, as text. It may change nothing unless `write` is set.

    Example: natron exec db1 postgres.psql_query 'select count(*) from pg_stat_activity'
    """
    guard = "" if write else "SET default_transaction_read_only = on;\n"
    csv.field_size_limit(sys.maxsize)
    return list(csv.DictReader(io.StringIO(connect(ctx, login).execute(guard + query, "run the query", "--csv"))))


@function("postgres.datadir_exists", read_only=True)
def datadir_exists(ctx: ReadContext, name: AbsPath) -> bool:
    """Tell whether a folder holds a cluster."""
    return os.path.isfile(os.path.join(name, "PG_VERSION"))


@function("postgres.datadir_init")
def datadir_init(
    ctx: Context,
    name: AbsPath,
    auth: str = "password",
    user: str | None = None,
    password: str | None = None,
    encoding: str = "UTF8",
    locale: str | None = None,
    waldir: str | None = None,
    checksums: bool = False,
    runas: str | None = None,
) -> bool:
    """Make a cluster in a folder with `initdb`. `user` and `password` are its superuser's."""
    ctx.secrets.add(password or "")
    runas = runas or service_account(ctx)
    options = {"pgdata": name, "auth": auth, "username": user, "encoding": encoding, "locale": locale, "waldir": waldir}
    argv = [program(ctx, "initdb"), *_options(options), *["--data-checksums"] * checksums]
    with tempfile.NamedTemporaryFile("w") as secret:
        if password:
            print(password, file=secret, flush=True)
            ctx.files.set_access(secret.name, Access(runas))
            argv.append(f"--pwfile={secret.name}")
        ctx.run(argv, user=runas).check(f"make a cluster in {name}")
    return True


def _options(values: dict[str, Any]) -> list[str]:
    return [f"--{key}={value}" for key, value in values.items() if value]


@function("postgres.cluster_list", read_only=True)
def cluster_list(ctx: ReadContext, verbose: bool = False) -> Any:
    """List Debian's clusters as `VERSION/NAME`, or with `verbose` describe them."""
    found = {
        f"{each['version']}/{each['cluster']}": {
            "port": int(each["port"]),
            "status": "online" if each["running"] else "down",
            "datadir": each["pgdata"],
            "log": each.get("logfile"),
        }
        for each in json.loads(ctx.query(["pg_lsclusters", "--json"]).check("list the clusters").stdout)
    }
    return found if verbose else list(found)


@function("postgres.cluster_exists", read_only=True)
def cluster_exists(ctx: ReadContext, version: str, name: str = "main") -> bool:
    """Tell whether one of Debian's clusters exists."""
    return f"{version}/{name}" in cluster_list(ctx)


@function("postgres.cluster_create")
def cluster_create(
    ctx: Context,
    version: str,
    name: str = "main",
    port: int | None = None,
    locale: str | None = None,
    encoding: str | None = None,
    datadir: str | None = None,
    allow_group_access: bool = False,
    data_checksums: bool = False,
    wal_segsize: int | None = None,
) -> bool:
    """Make a cluster with Debian's `pg_createcluster`."""
    options = _options({"port": port, "locale": locale, "encoding": encoding, "datadir": datadir})
    for_initdb = ["--allow-group-access"] * allow_group_access + ["--data-checksums"] * data_checksums
    for_initdb += _options({"wal-segsize": wal_segsize})
    cluster = [plain_name("version", version), plain_name("cluster", name)]
    # With no locale given, the cluster takes that of the environment, which must then be the minion's own.
    argv = ["pg_createcluster", *options, *cluster, "--", *for_initdb]
    ctx.run(argv, env=ctx.host.shell.env, clean_env=True).check(f"create the cluster {version}/{name}")
    return True


@function("postgres.cluster_remove")
def cluster_remove(ctx: Context, version: str, name: str = "main", stop: bool = False) -> bool:
    """Delete one of Debian's clusters with its data. A running one needs `stop`."""
    argv = ["pg_dropcluster", *["--stop"] * stop, plain_name("version", version), plain_name("cluster", name)]
    return ctx.run(argv).check(f"remove the cluster {version}/{name}").ok

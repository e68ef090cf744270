"""Queries, and the server's own state."""

from __future__ import annotations

import re
import time
from typing import Any

from natron.builtin.mysql import client
from natron.builtin.mysql.client import MySQL, Row, literal
from natron.builtin.mysql.login import connect
from natron.fileserver.fetch import fetch_source
from natron.host.lines import TextFile
from natron.sdk import CommandError, Context, Missing, ReadContext, function


def run_sql(server: MySQL, database: str | None, sql: str) -> dict[str, Any]:
    """The outcome of the last statement that has rows, or else the count of rows that the last one changed."""
    started = time.monotonic()
    *_, end = ";", *re.findall(r"^[ \t]*delimiter[ \t]+(\S+)", sql, re.IGNORECASE | re.MULTILINE)
    script = f"{sql}\n{end}\nSELECT ROW_COUNT() AS affected"
    *results, count = server.script(script, "run the query", database) or [[]]
    if not count or count[0][0][0] != "affected":
        raise CommandError("The query ends inside a comment or a quoted text")
    elapsed = time.monotonic() - started
    human = f"{elapsed * 1000:.1f}ms" if elapsed < 0.2 else f"{elapsed:.2f}s"
    outcome: dict[str, Any] = {"query time": {"human": human, "raw": f"{elapsed:.5f}"}}
    if not results:
        return outcome | {"rows affected": max(int(count[0][0][1] or 0), 0)}
    rows = results[-1]
    columns = [name for name, _ in rows[0]] if rows else []
    return outcome | {
        "rows returned": len(rows),
        "columns": columns,
        "results": [[value for _, value in row] for row in rows],
    }


def read_sql(ctx: ReadContext, source: str, saltenv: str | None = None) -> str:
    path = fetch_source(ctx, source, saltenv or ctx.saltenv, skip_verify=True) if "://" in source else source
    if not path or (data := ctx.files.read_bytes(path)) is None:
        raise (CommandError if "://" in source else Missing)(f"There is no file {source}")
    return TextFile(data).text.replace("\r\n", "\n")


@function("mysql.query")
def query(ctx: Context, database: str, query: str, **login: Any) -> dict[str, Any]:
    """Run SQL in a database. Give its `columns` and `results`, as text, or the count of `rows affected`.

    Example: natron exec db1 mysql.query shop 'SELECT count(*) FROM orders'
    """
    return run_sql(connect(ctx, login), database, query)


@function("mysql.file_query")
def file_query(ctx: Context, database: str, file_name: str, **login: Any) -> dict[str, Any]:
    """As `mysql.query`, for the statements in a file or `salt://` URL."""
    return run_sql(connect(ctx, login), database, read_sql(ctx, file_name))


@function("mysql.quote_identifier", read_only=True)
def quote_identifier(ctx: ReadContext, identifier: str, for_grants: bool = False) -> str:
    """Quote the name of a database, table or column. `for_grants` also escapes underscores."""
    return client.identifier(identifier.replace("_", "\\_") if for_grants else identifier)


@function("mysql.version", read_only=True)
def version(ctx: ReadContext, **login: Any) -> str:
    """Give the server's version."""
    return connect(ctx, login).column("SELECT VERSION()")[0]


@function("mysql.status", read_only=True)
def status(ctx: ReadContext, **login: Any) -> dict[str | None, str | None]:
    """Give the server's status variables."""
    return {row["Variable_name"]: row["Value"] for row in connect(ctx, login).rows("SHOW STATUS")}


@function("mysql.showvariables", read_only=True)
def showvariables(ctx: ReadContext, **login: Any) -> list[Row]:
    """List a session's variables."""
    return connect(ctx, login).rows("SHOW VARIABLES")


@function("mysql.showglobal", read_only=True)
def showglobal(ctx: ReadContext, **login: Any) -> list[Row]:
    """List the global variables."""
    return connect(ctx, login).rows("SHOW GLOBAL VARIABLES")


def _numbered(row: Row) -> dict[str, Any]:
    numbers = ("Id", "Time", "Position", "Seconds_Behind_Master", "Master_Port", "Read_Master_Log_Pos", "Last_Errno")
    return {key: int(value) if value and key in numbers else value for key, value in row.items()}


@function("mysql.processlist", read_only=True)
def processlist(ctx: ReadContext, **login: Any) -> list[dict[str, Any]]:
    """Describe the server's sessions."""
    return list(map(_numbered, connect(ctx, login).rows("SHOW FULL PROCESSLIST")))


@function("mysql.get_master_status", read_only=True)
def get_master_status(ctx: ReadContext, **login: Any) -> Any:
    """Give the position in the binary log, or an empty list if there is none."""
    server = connect(ctx, login)
    rows = server.rows(f"SHOW {'BINARY LOG' if server.is_mysql_from(8, 2) else 'MASTER'} STATUS")
    return _numbered(rows[0]) if rows else []


def _former_name(column: str) -> str:
    """Callers know the columns by the names that they had before MySQL 8.4."""
    return column.replace("Get_Source", "Get_master").replace("Source", "Master").replace("Replica_", "Slave_")


@function("mysql.get_slave_status", read_only=True)
def get_slave_status(ctx: ReadContext, **login: Any) -> Any:
    """Describe replication from the primary, or give an empty list if this is no replica."""
    server = connect(ctx, login)
    rows = server.rows(f"SHOW {'REPLICA' if server.is_mysql_from(8, 2) else 'SLAVE'} STATUS")
    return _numbered({_former_name(key): value for key, value in rows[0].items()}) if rows else []


@function("mysql.slave_lag", read_only=True)
def slave_lag(ctx: ReadContext, **login: Any) -> int:
    """Give the seconds that a replica is behind: -1 if this is no replica, and -2 if replication has stopped."""
    if not (replica := get_slave_status(ctx, **login)):
        return -1
    lag = replica["Seconds_Behind_Master"]
    return lag if replica["Slave_IO_Running"] == "Yes" and lag is not None else -2


@function("mysql.plugins_list", read_only=True)
def plugins_list(ctx: ReadContext, **login: Any) -> list[Row]:
    """List the plugins, with their status."""
    return connect(ctx, login).rows(
        "SELECT plugin_name AS name, plugin_status AS status FROM information_schema.plugins"
    )


@function("mysql.plugin_status", read_only=True)
def plugin_status(ctx: ReadContext, name: str, **login: Any) -> str:
    """Give a plugin's status, or an empty string if it is not installed."""
    return {str(row["name"]).lower(): row["status"] for row in plugins_list(ctx, **login)}.get(name.lower()) or ""


@function("mysql.plugin_add")
def plugin_add(ctx: Context, name: str, soname: str | None = None, **login: Any) -> bool:
    """Install a plugin. Give False if it is installed."""
    if is_new := not plugin_status(ctx, name, **login):
        sql = f"INSTALL PLUGIN {client.identifier(name)} SONAME {literal(soname or f'{name}.so')}"
        connect(ctx, login).execute(sql, f"install the plugin {name}")
    return is_new


@function("mysql.plugin_remove")
def plugin_remove(ctx: Context, name: str, **login: Any) -> bool:
    """Uninstall a plugin. Give False if it is not installed."""
    if exists := bool(plugin_status(ctx, name, **login)):
        connect(ctx, login).execute(f"UNINSTALL PLUGIN {client.identifier(name)}", f"uninstall the plugin {name}")
    return exists

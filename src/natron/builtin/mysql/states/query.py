"""SQL to run on MySQL or MariaDB."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from natron.builtin.mysql.client import MySQL
from natron.builtin.mysql.functions.databases import describe
from natron.builtin.mysql.functions.server import read_sql, run_sql
from natron.builtin.mysql.login import connect
from natron.host.lines import encode
from natron.sdk import (
    Action,
    ArgumentError,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Thing,
    state,
)


def _is_recorded(ctx: ReadContext, output: str | None, grain: str | None, key: str | None) -> bool:
    if output != "grain":
        return bool(output and ctx.files.kind(output))
    return bool(grain and grain in ctx.grains and (not key or key in (ctx.grains[grain] or ())))


def _record(ctx: Context, outcome: dict[str, Any], output: str | None, grain: str | None, key: str | None) -> None:
    rows = [dict(zip(outcome["columns"], row, strict=True)) for row in outcome.get("results", ())]
    if output == "grain":
        value = rows if "results" in outcome else outcome
        ctx.call("grains.set", f"{grain}\0{key}" if key else grain, value, force=True, delimiter="\0")
    elif output:
        lines = (
            f"{name}:{value}\n" for row in (rows if "results" in outcome else [outcome]) for name, value in row.items()
        )
        ctx.files.write_atomically(output, encode("".join(lines)))


def _plan(
    ctx: ReadContext,
    server: MySQL,
    database: str,
    read: Callable[[], str],
    destination: tuple[str | None, str | None, str | None],
    overwrite: bool,
    check_db_exists: bool,
) -> Plan:
    output, grain, _ = destination
    if output == "grain" and not grain:
        raise ArgumentError("With 'output: grain', name the 'grain'")
    if check_db_exists and describe(server, database) is None:
        raise Missing(f"Database {database} is not present")
    if not overwrite and _is_recorded(ctx, *destination):
        return Plan(
            settled=f"No execution needed. {f'Grain {grain}' if output == 'grain' else f'File {output}'} already set"
        )

    sql = read()

    def execute(ctx: Context) -> Report:
        outcome = run_sql(server, database, sql)
        _record(ctx, outcome, *destination)
        return Report(str(outcome), {"query": f"Executed. Output into {grain or output}" if output else "Executed"})

    # A saved plan goes stale once the statements differ. A longer digest would help to guess a password in them.
    digest = hashlib.sha256(encode(sql)).hexdigest()[:6]
    would = Report("Query would execute", {"query": "Would execute", "digest": digest})
    footprint = Footprint(writes=[Thing("file", ctx.files.resolve(output))]) if output and output != "grain" else None
    return Plan(Action(execute, would=would, footprint=footprint, reversal=Irreversible("what SQL does is not known")))


@state("mysql_query.run", manages=[])
def run(
    ctx: ReadContext,
    name: str,
    database: str,
    query: str,
    output: str | None = None,
    grain: str | None = None,
    key: str | None = None,
    overwrite: bool = True,
    check_db_exists: bool = True,
    client_flags: Any = None,  # The client is not a Python driver, and always takes several statements.
    **login: Any,
) -> Plan:
    """Run SQL. `output` is a file for its result, or `grain` to keep it in a `grain`, or under a `key` of one.

    With `overwrite=False` it runs only while that output does not exist.
    """
    return _plan(ctx, connect(ctx, login), database, lambda: query, (output, grain, key), overwrite, check_db_exists)


@state("mysql_query.run_file", manages=[])
def run_file(
    ctx: ReadContext,
    name: str,
    database: str,
    query_file: str,
    output: str | None = None,
    grain: str | None = None,
    key: str | None = None,
    overwrite: bool = True,
    saltenv: str | None = None,
    check_db_exists: bool = True,
    client_flags: Any = None,  # The client is not a Python driver, and always takes several statements.
    **login: Any,
) -> Plan:
    """As `mysql_query.run`, for the statements in a file or `salt://` URL."""

    def sql() -> str:
        return read_sql(ctx, query_file, saltenv)

    return _plan(ctx, connect(ctx, login), database, sql, (output, grain, key), overwrite, check_db_exists)

"""Running users' SQL."""

from __future__ import annotations

import re
import time
from typing import Any

from natron.builtin.mysql.client import MySQL
from natron.fileserver.fetch import fetch_source
from natron.host.lines import TextFile
from natron.sdk import CommandError, Missing, ReadContext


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

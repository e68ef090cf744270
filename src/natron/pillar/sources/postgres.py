"""Pillar data from queries to PostgreSQL, in which `%s` stands for the minion's id."""

from __future__ import annotations

from typing import Any

import msgspec

from natron.errors import MissingExtraError, PillarError
from natron.pillar.scope import PillarScope
from natron.pillar.sources.sql import pillar_from, queries_in

_DEFAULTS = {"host": "localhost", "port": 5432, "user": "salt", "pass": "salt", "db": "salt", "connect_timeout": 10}
_LIBPQ_NAMES = {"pass": "password", "db": "dbname"}


def postgres(scope: PillarScope, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
    try:
        import psycopg
    except ImportError:
        raise MissingExtraError("psycopg", "postgres") from None

    settings: dict[str, Any] = _DEFAULTS | (scope.opts.get("postgres") or {})
    login = {_LIBPQ_NAMES.get(key, key): each for key, each in settings.items()}
    try:
        # Values are filled in by the client, so that `%s` may stand wherever a quoted text can.
        with psycopg.connect(**login, cursor_factory=psycopg.ClientCursor) as connection:
            connection.execute("SET LOCAL statement_timeout = '60s'")
            data = pillar_from(connection.cursor(), queries_in(args, kwargs), scope.opts.id)
    except psycopg.Error as error:
        raise PillarError(str(error).partition("\n")[0]) from None
    return msgspec.to_builtins(data, builtin_types=[bytes], enc_hook=str)

"""The key with which a master seals the secrets that wait in its store."""

from __future__ import annotations

import os

from sqlalchemy import Connection, select

from natron.data.sealing import KEY_SIZE
from natron.store.engine import insert_if_new
from natron.store.schema import tokens

_KIND = "sealing key"
_NEVER = 1e12


def shared_key(connection: Connection) -> bytes:
    """Masters that share a store have nothing else in common, so their key is in it, as their authority's is."""
    row = {"digest": _KIND, "kind": _KIND, "expires": _NEVER, "data": os.urandom(KEY_SIZE)}
    connection.execute(insert_if_new(connection.dialect.name, tokens), row)
    return bytes(connection.execute(select(tokens.c.data).where(tokens.c.digest == _KIND)).scalar_one())

"""Expiring tokens of any kind, kept as digests."""

from __future__ import annotations

import hashlib
import time
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from natron.store.database import replace_rows
from natron.store.engine import insert_if_new
from natron.store.schema import tokens

NEVER = 1e12
"""When a key expires that the masters keep here."""


class TokenRow(NamedTuple):
    digest: str
    kind: str
    expires: float
    data: bytes


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def save(connection: Connection, token: TokenRow) -> None:
    replace_rows(connection, tokens, [token._asdict()])


def save_if_new(connection: Connection, token: TokenRow) -> TokenRow:
    """Give the one that is kept, which another master may have been quicker to save."""
    connection.execute(insert_if_new(connection.dialect.name, tokens), token._asdict())
    return TokenRow(*connection.execute(select(tokens).where(tokens.c.digest == token.digest)).one())


def find(connection: Connection, kind: str, digest: str) -> TokenRow | None:
    """A token that has not expired."""
    query = select(tokens).where(tokens.c.digest == digest, tokens.c.kind == kind, tokens.c.expires > time.time())
    row = connection.execute(query).first()
    return TokenRow(*row) if row else None


def valid(connection: Connection, kind: str) -> list[TokenRow]:
    query = select(tokens).where(tokens.c.kind == kind, tokens.c.expires > time.time()).order_by(tokens.c.expires)
    return [TokenRow(*row) for row in connection.execute(query)]


def revoke(connection: Connection, kind: str, digest: str) -> bool:
    return bool(connection.execute(delete(tokens).where(tokens.c.digest == digest, tokens.c.kind == kind)).rowcount)


def expire(connection: Connection, before: float) -> None:
    connection.execute(delete(tokens).where(tokens.c.expires <= before))

"""The fleet's certificate authority, and those that it replaced."""

from __future__ import annotations

from typing import NamedTuple

from sqlalchemy import Connection, select, update

from natron.store.engine import insert_if_new
from natron.store.schema import authorities, keys


class AuthorityRow(NamedTuple):
    number: int
    private_key: str | None
    certificate: str
    link: str


def newest_first(connection: Connection) -> list[AuthorityRow]:
    return [AuthorityRow(*row) for row in connection.execute(select(authorities).order_by(authorities.c.number.desc()))]


def add(connection: Connection, authority: AuthorityRow) -> None:
    """Make this the authority, unless another master has just taken its number. All certificates fall due."""
    if connection.execute(insert_if_new(connection.dialect.name, authorities), authority._asdict()).first():
        connection.execute(update(authorities).where(authorities.c.number < authority.number).values(private_key=None))
        connection.execute(update(keys).values(certificate=None, renew_at=0))

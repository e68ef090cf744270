"""Queries about minions: their keys, their cached grains and pillar, and the mine."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, null, select, update

from natron.errors import LimitError
from natron.store.database import Row, replace_rows
from natron.store.schema import authorities, keys, mine, minion_data

MAX_MINE_ENTRIES = 256
KEY_FOLDERS = {
    "accepted": "minions",
    "pending": "minions_pre",
    "rejected": "minions_rejected",
    "denied": "minions_denied",
}
"""Salt's name for each status, in lists of keys and on its disk."""
_FEW = 100
_LONGEST_NATIVE_KEY = 300


class KeyRow(NamedTuple):
    minion_id: str
    denied: bool
    status: str
    fingerprint: str
    public_key: str
    certificate: str | None = None
    renew_at: float = 0

    @property
    def is_salts(self) -> bool:
        return not is_native(self.public_key)


def is_native(public_key: str) -> bool:
    """A Salt minion's key is RSA, which is far longer."""
    return len(public_key) <= _LONGEST_NATIVE_KEY


class MineRow(NamedTuple):
    minion_id: str
    name: str
    value: bytes
    readers: bytes | None


def read_keys(connection: Connection, minion_ids: Collection[str] | None) -> list[KeyRow]:
    """The keys of some minions or of all, without their certificates."""
    query = select(*(null() if column is keys.c.certificate else column for column in keys.columns))
    if minion_ids is not None and len(minion_ids) <= _FEW:
        query = query.where(keys.c.minion_id.in_(list(minion_ids)))
    return [KeyRow(*row) for row in connection.execute(query) if minion_ids is None or row.minion_id in minion_ids]


def file_key(connection: Connection, key: KeyRow) -> bool:
    """Store a key that a minion offered, unless its id has meanwhile got another key or a decision."""
    held = connection.execute(
        select(keys).where(keys.c.minion_id == key.minion_id, keys.c.denied == key.denied)
    ).first()
    if is_free := held is None or (held.fingerprint, held.status) == (key.fingerprint, "pending"):
        replace_rows(connection, keys, [key._asdict()])
    return is_free


def swap_keys(connection: Connection, removed: Sequence[KeyRow], added: Sequence[KeyRow]) -> None:
    if removed:
        statement = delete(keys).where(keys.c.minion_id == bindparam("id"), keys.c.denied == bindparam("slot"))
        connection.execute(statement, [{"id": key.minion_id, "slot": key.denied} for key in removed])
    replace_rows(connection, keys, [key._asdict() for key in added])


def certificate(connection: Connection, key: KeyRow) -> str | None:
    return connection.scalar(select(keys.c.certificate).where(*_is(key)))


def set_certificate(connection: Connection, key: KeyRow, pem: str, renew_at: float, signer: int) -> int:
    """Give the newest authority's number. Another's certificate is not kept, since it would lock its minion out."""
    newest: int = connection.execute(select(func.max(authorities.c.number))).scalar_one()
    if signer == newest:
        connection.execute(update(keys).where(*_is(key)).values(certificate=pem, renew_at=renew_at))
    return newest


def _is(key: KeyRow) -> tuple[Any, ...]:
    return keys.c.minion_id == key.minion_id, keys.c.fingerprint == key.fingerprint


def each_cached(connection: Connection, take: Callable[[str, str, bytes, float], None]) -> None:
    """Hand over each minion's id, kind of data, data and time, without holding them all at once."""
    for row in connection.execute(select(minion_data), execution_options={"yield_per": 100}):
        take(*row)


def forget(connection: Connection, minion_ids: Collection[str], kinds: Collection[str]) -> None:
    """Delete some kinds of data. One of them may be "mine"."""
    if rows := [{"id": minion_id, "what": kind} for minion_id in minion_ids for kind in kinds]:
        columns = minion_data.c
        statement = delete(minion_data).where(columns.minion_id == bindparam("id"), columns.kind == bindparam("what"))
        connection.execute(statement, rows)
        if "mine" in kinds:
            connection.execute(delete(mine).where(mine.c.minion_id == bindparam("id")), [{"id": i} for i in minion_ids])


def set_mine(connection: Connection, minion_id: str, rows: list[Row], clear: bool) -> None:
    if clear:
        forget(connection, [minion_id], ["mine"])
    replace_rows(connection, mine, rows)
    count = connection.execute(select(func.count()).where(mine.c.minion_id == minion_id)).scalar_one()
    if count > MAX_MINE_ENTRIES:
        raise LimitError(f"A minion may keep at most {MAX_MINE_ENTRIES} entries in the mine")


def delete_mine(connection: Connection, minion_ids: Collection[str], name: str) -> None:
    if minion_ids:
        statement = delete(mine).where(mine.c.minion_id == bindparam("id"), mine.c.name == name)
        connection.execute(statement, [{"id": minion_id} for minion_id in minion_ids])


def read_mine(connection: Connection, minion_ids: Collection[str], names: Sequence[str] | None) -> list[MineRow]:
    query = select(mine).order_by(mine.c.minion_id, mine.c.name)
    if names is not None:
        query = query.where(mine.c.name.in_(names))
    if len(minion_ids) <= _FEW:
        query = query.where(mine.c.minion_id.in_(list(minion_ids)))
    wanted = set(minion_ids)
    return [MineRow(*row) for row in connection.execute(query) if row.minion_id in wanted]

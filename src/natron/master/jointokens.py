"""Join tokens. Each gets new minions accepted for a while, and tells them the master's fingerprint."""

from __future__ import annotations

import datetime
import fnmatch
import secrets
import time
from typing import Any

from sqlalchemy import Connection

from natron.errors import ArgumentError, RefusedError
from natron.store import tokens as stored
from natron.store.database import Store
from natron.store.tokens import TokenRow
from natron.wire.frames import pack, unpack

_KIND = "join"
_ID_LENGTH = 12
_LONGEST_TTL = 366 * 86400
_CLOCK_SLACK = 600


async def create(store: Store, fingerprint: str, ttl: float, match: str, uses: int) -> dict[str, Any]:
    if not 0 < ttl <= _LONGEST_TTL or uses < 0:
        raise ArgumentError("A join token lasts between a second and a year, and its uses cannot be negative")
    token = f"natron1.{secrets.token_hex(16)}.{fingerprint.replace(':', '')}"
    terms = {"match": match, "uses": uses or None, "ttl": ttl}
    row = TokenRow(stored.digest_of(token), _KIND, time.time() + ttl, pack(terms))
    await store.change(stored.save, row)
    return {"token": token, "id": row.digest[:_ID_LENGTH], **_described(row)}


async def listing(store: Store) -> dict[str, Any]:
    return {row.digest[:_ID_LENGTH]: _described(row) for row in await store.read(stored.valid, _KIND)}


async def revoke(store: Store, token_id: str) -> None:
    rows = [row for row in await store.read(stored.valid, _KIND) if row.digest[:_ID_LENGTH] == token_id]
    if not rows:
        raise ArgumentError("No join token has that id", hint="See natron key --list-join-tokens")
    await store.change(stored.revoke, _KIND, rows[0].digest)


async def spend(store: Store, token: str, minion_id: str) -> None:
    """Use a token for one minion, or raise why it cannot be."""
    digest = stored.digest_of(token)
    row = await store.read(stored.find, _KIND, digest)  # Read first, so that guesses cost no write.
    if row and not fnmatch.fnmatchcase(minion_id, unpack(row.data)["match"]):
        raise RefusedError("its join token is for other ids")
    if row and row.expires - time.time() > unpack(row.data).get("ttl", _LONGEST_TTL) + _CLOCK_SLACK:
        raise RefusedError("its join token was made while the master's clock was ahead, and would last too long")
    if row is None or not await store.change(_use_once, digest):
        raise RefusedError("its join token is unknown, expired, revoked or used up")


def _use_once(connection: Connection, digest: str) -> bool:
    if (row := stored.find(connection, _KIND, digest)) is None:
        return False
    terms = unpack(row.data)
    if terms["uses"] == 1:
        stored.revoke(connection, _KIND, digest)
    elif terms["uses"]:
        stored.save(connection, row._replace(data=pack(terms | {"uses": terms["uses"] - 1})))
    return True


def _described(row: TokenRow) -> dict[str, Any]:
    expires = datetime.datetime.fromtimestamp(row.expires, datetime.UTC).isoformat(timespec="seconds")
    terms = unpack(row.data)
    return {"expires": expires, "match": terms["match"], "uses_left": terms["uses"] or "any"}

"""Logging in and out, and the master's own user's power over tokens."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Annotated, Any

import msgspec

from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Area, Call

_Name = Annotated[str, msgspec.Meta(max_length=256)]


def log_in(
    master: Master,
    peer: Peer,
    eauth: _Name,
    username: _Name,
    password: Annotated[str, msgspec.Meta(max_length=4096)],
    source: _Name = "",
    lifetime: Annotated[float, msgspec.Meta(gt=0, le=10 * 365 * 86400)] | None = None,
) -> Awaitable[dict[str, Any]]:
    return master.sessions.log_in(eauth, username, password, peer.source(source), lifetime)


def log_out(master: Master, peer: Peer, token: str, source: _Name = "") -> Awaitable[None]:
    return master.sessions.log_out(token, peer.source(source))


async def describe(master: Master, peer: Peer, token: str, source: _Name = "") -> dict[str, Any]:
    return (await master.sessions.find(token, peer.source(source))).described()


def authorise(master: Master, peer: Peer, area: Area, fun: str, args: list[Any]) -> None:
    """For what the API does by itself, so that it needs no verifier of its own."""
    master.policy.check_on_master(peer.caller, area, Call(fun, args))


def note_refusal(master: Master, peer: Peer, user: str, reason: str, source: _Name) -> None:
    master.audit.refused(user, reason, source=source)


async def invite(master: Master, peer: Peer, user: _Name) -> str:
    master.audit.record("invite", peer.name, invited=user)
    return await master.sessions.invite(user)


def listing(master: Master, peer: Peer) -> Awaitable[list[dict[str, Any]]]:
    return master.sessions.listing()


async def revoke(master: Master, peer: Peer, user: _Name) -> int:
    master.audit.record("revoke", peer.name, revoked=user)
    return await master.sessions.revoke_user(user)

"""Logging in and out, and the master's own user's power over tokens."""

from __future__ import annotations

from collections.abc import Awaitable

from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.wire.from_operator import (
    Authorise,
    DescribeLogin,
    HeldLogin,
    Invite,
    ListLogins,
    LogIn,
    LoginTerms,
    LogOut,
    NewLogin,
    NoteRefusal,
    RevokeLogins,
)


def log_in(master: Master, peer: Peer, request: LogIn) -> Awaitable[NewLogin]:
    return master.sessions.log_in(
        request.eauth, request.username, request.password, peer.source(request.source), request.lifetime
    )


def log_out(master: Master, peer: Peer, request: LogOut) -> Awaitable[None]:
    return master.sessions.log_out(request.token, peer.source(request.source))


async def describe(master: Master, peer: Peer, request: DescribeLogin) -> LoginTerms:
    return (await master.sessions.find(request.token, peer.source(request.source))).described()


def authorise(master: Master, peer: Peer, request: Authorise) -> None:
    master.policy.check_on_master(peer.caller, request.area, Call(request.fun, request.args))


def note_refusal(master: Master, peer: Peer, request: NoteRefusal) -> None:
    master.audit.refused(request.user, request.reason, source=request.source)


async def invite(master: Master, peer: Peer, request: Invite) -> str:
    master.audit.record("invite", peer.name, invited=request.user)
    return await master.sessions.invite(request.user)


def listing(master: Master, peer: Peer, request: ListLogins) -> Awaitable[list[HeldLogin]]:
    return master.sessions.listing()


async def revoke(master: Master, peer: Peer, request: RevokeLogins) -> int:
    master.audit.record("revoke", peer.name, revoked=request.user)
    return await master.sessions.revoke_user(request.user)

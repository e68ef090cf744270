"""Everything that a Salt minion may ask. What is not listed here does not exist."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from natron.errors import LinkError, NatronError, RefusedError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.salt_gateway import codec, files, mine, orders, peers, pillars, returns
from natron.master.salt_gateway.calls import ask
from natron.master.salt_gateway.framing import Message
from natron.master.salt_gateway.identity import Identity
from natron.master.salt_gateway.links import Links
from natron.master.salt_gateway.sessions import Envelope, Request, Session, Sessions
from natron.master.salt_gateway.signin import BAD_LOAD, SignIns
from natron.master.salt_gateway.sockets import Sockets
from natron.ports import GetTops
from natron.store.database import StoreError

log = logging.getLogger(__name__)

_NO_ANSWER = object()


class _Nothing(msgspec.Struct):
    pass


class Command(NamedTuple):
    fields: type[msgspec.Struct]
    handler: Callable[[Any, Any], Awaitable[Any]]
    """Takes the `Peer` and the fields."""
    refusal: Any = _NO_ANSWER
    """What a minion is told if it fails. With none, any answer would be taken for the truth, so it gets none."""
    only_reads: bool = False
    """It changes nothing and is the same for every minion, so it may be repeated and needs no proved sender."""


class Requests:
    def __init__(self, master: Master, identity: Identity, sessions: Sessions, links: Links, sockets: Sockets) -> None:
        self._master, self._identity, self._sessions = master, identity, sessions
        self._links, self._sockets = links, sockets
        self._sign_ins = SignIns(master, identity, sessions, links)
        served, peer_jobs = files.Files(master), peers.PeerJobs(master)
        self._commands = {
            "_master_opts": Command(files.Listing, served.settings, only_reads=True),
            "_file_envs": Command(files.Listing, served.envs, only_reads=True),
            "_file_list": Command(files.Listing, served.files, only_reads=True),
            "_dir_list": Command(files.Listing, served.folders, only_reads=True),
            "_file_list_emptydirs": Command(files.Listing, served.empty_folders, only_reads=True),
            "_symlink_list": Command(files.Listing, served.symlinks, only_reads=True),
            "_file_hash": Command(files.Wanted, served.hash, "", only_reads=True),
            "_file_find": Command(files.Wanted, served.find, {"path": "", "rel": ""}, only_reads=True),
            "_serve_file": Command(files.Wanted, served.read, only_reads=True),
            "_file_recv": Command(files.Pushed, served.receive, False),
            "_master_tops": Command(_Nothing, self._tops),
            "_mine": Command(mine.Written, partial(mine.write, master), False),
            "_mine_get": Command(mine.Wanted, partial(mine.read, master), {}),
            "_mine_delete": Command(mine.Named, partial(mine.delete, master), False),
            "_mine_flush": Command(mine.Written, partial(mine.flush, master), False),
            "minion_pub": Command(peers.Publication, peer_jobs.publish, {}),
            "pub_ret": Command(peers.Polled, peer_jobs.returns, {}),
            "minion_runner": Command(peers.Call, peer_jobs.run, {}),
            "_register_resources": Command(_Nothing, self._register),
            "revoke_auth": Command(_Nothing, self._revoke, False),
        }

    async def answer(self, message: Message, address: str) -> Any:
        envelope = codec.read_as(Envelope, message.envelope)
        if envelope.enc == b"clear":
            return await self._sign_ins.answer(envelope.load, envelope.version, message.size, address)
        if envelope.enc != b"aes" or (request := self._sessions.open(envelope, address)) is None:
            return BAD_LOAD
        if session := request.session:
            self._sockets.note_address(session.peer.name, address)
            if session.peer.name in self._master.presence.arriving:
                self._master.presence.expect(session.peer.name)  # It is alive, however slowly it starts.
        if session and request.cmd == "_pillar":
            is_repeat = session.is_repeat(request.nonce, request.sent)
            pillar = await pillars.render(self._master, request, session, is_repeat)
            reply: Any = await self._identity.work(pillars.sealed, pillar, request, session, self._identity.key)
        else:
            reply = request.key.seal(codec.pack(await self._carry_out(request)), request.nonce.encode())
        is_revoked = session and not self._sessions.is_current(session) and request.cmd != "revoke_auth"
        return BAD_LOAD if is_revoked else reply

    async def _carry_out(self, request: Request) -> Any:
        command, session = self._commands.get(request.cmd), request.session
        refusal = command.refusal if command else {}
        try:
            if not (command and command.only_reads):
                if session is None:
                    raise RefusedError("It names no minion")
                if session.is_repeat(request.nonce, request.sent):
                    raise RefusedError("It has come before")
                if command is None:
                    return await self._take_news(request, session)
            return await command.handler(request.peer, codec.read_as(command.fields, request.fields))
        except NatronError as error:
            problem = f"Refused {request.cmd[:40]!r} to {request.peer.name or 'a Salt minion'}: {error}"
            if refusal is _NO_ANSWER or isinstance(error, StoreError):  # The minion will then try again.
                raise LinkError(problem) from None
            log.warning("%s", problem)
            return refusal

    async def _take_news(self, request: Request, session: Session) -> None:
        if request.cmd == "_return":
            returned = codec.read_as(returns.Returned, request.fields)
            if not self._links.is_answer(request, returned.jid, returned.value):
                await returns.receive(self._master, session, returned)
                self._links.note_signals(session.peer.name, orders.signalled(returned.fun, returned.value))
        elif request.cmd == "_minion_event":
            await returns.send_events(self._master, session, codec.read_as(returns.Events, request.fields))
        else:
            raise RefusedError("This master has no such command for minions")

    async def _tops(self, peer: Peer, asked: _Nothing) -> Any:
        return await ask(self._master, peer, GetTops())

    async def _register(self, peer: Peer, asked: _Nothing) -> bool:
        """Salt 3008 lets a minion speak for resources under other ids. Here, it speaks only for itself."""
        return True

    async def _revoke(self, peer: Peer, asked: _Nothing) -> bool:
        if allowed := self._master.opts.allow_minion_key_revoke:
            await self._master.keys.delete([self._master.keys.own[peer.name]])
        return allowed

"""Puts the gateway together, and runs it for as long as the master does."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator

from natron.config import Config
from natron.errors import ConfigError
from natron.master.admission import Admission
from natron.master.core import Master
from natron.master.salt_gateway import takeover
from natron.master.salt_gateway.identity import Identity
from natron.master.salt_gateway.keys import Keys
from natron.master.salt_gateway.links import Links
from natron.master.salt_gateway.requests import Requests
from natron.master.salt_gateway.sessions import Sessions
from natron.master.salt_gateway.sockets import RequestSocket, Sockets, Subscriber
from natron.master.services import repeat

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def gateway(master: Master, admission: Admission, publish_port: socket.socket) -> AsyncIterator[None]:
    _check_settings(master.opts)
    async with contextlib.AsyncExitStack() as stack:
        identity = await Identity.load(master.opts, master.store)
        stack.callback(identity.close)
        for minion_id in await takeover.import_from_salt(master):
            master.presence.expect(minion_id)
        sessions, sockets = Sessions(master), Sockets(master.opts.transport, master.keys.accepted)
        links = Links(master, identity, sessions)
        requests = Requests(master, identity, sessions, links, sockets)

        def cut_off(minion_ids: list[str]) -> None:
            links.drop(minion_ids, "Its key is no longer accepted")
            sessions.end(minion_ids)
            for minion_id in minion_ids:
                sockets.note_address(minion_id, None)

        @stack.callback
        def hang_up() -> None:
            master.presence.is_closing = True
            for each in list(sockets.open):
                each.close()

        master.salt_keys = Keys(master, identity.key)
        master.keys.on_revoked.append(cut_off)
        admission.other_protocol = lambda: RequestSocket(sockets, requests.answer)
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: Subscriber(sockets, links.attend), sock=publish_port, backlog=4096)
        stack.callback(server.close)
        repeat(master, 5, sockets.drop_silent, "Dropping silent Salt connections")
        if master.store.is_shared:
            repeat(master, 1, links.reseat, "Taking over Salt minions")
        log.info("Serving Salt minions, with publications on port %s", master.opts.publish_port)
        yield


def _check_settings(opts: Config) -> None:
    if opts.transport not in ("zeromq", "tcp"):
        hint = "Set transport to zeromq or tcp, on the master and on its Salt minions"
        raise ConfigError(f"Salt minions cannot be served over the transport '{opts.transport}'", hint=hint)
    if opts.get("ssl") and opts.transport == "tcp":
        hint = "Remove ssl on the master and on its Salt minions, or make them native minions, which always use TLS"
        raise ConfigError("Salt minions cannot be served with ssl around their transport", hint=hint)

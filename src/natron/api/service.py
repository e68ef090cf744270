"""What every route shares: the settings, the link to the master and the measurements."""

from __future__ import annotations

from fastapi import Request

from natron.api.measures import Measures
from natron.api.settings import Settings
from natron.config import Config
from natron.wire.asynchronous import AsyncFleet, AsyncLink


class Service:
    def __init__(self, opts: Config, settings: Settings) -> None:
        self.opts = opts
        self.settings = settings
        self.measures = Measures()
        self.link = AsyncLink(opts.paths.socket)
        self.unrestricted = AsyncFleet(self.link)
        """The master with this process's own rights. What a user asks for goes through `Login.fleet` instead."""


def service_of(request: Request) -> Service:
    return request.app.state.service

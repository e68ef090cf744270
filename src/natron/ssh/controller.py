"""Takes one host through one job, answering for the master that it does not have."""

from __future__ import annotations

import functools
import inspect
import logging
from typing import IO, Any

from natron.config import Config
from natron.config.shared import state_settings
from natron.errors import CommandError, LinkError, NatronError, RefusedError
from natron.fileserver.service import FileService
from natron.logs import mask_in_logs
from natron.node import pillar
from natron.node.node import Outcome
from natron.ports import GetStateSettings, GetTops, RenderPillar, Route
from natron.sdk.context import Job
from natron.ssh import channel, loader
from natron.ssh.connection import Connector
from natron.ssh.engine import current_engine
from natron.ssh.hosts import Host
from natron.ssh.mine import Entries, Mine
from natron.wire.checking import checked
from natron.wire.from_minion import GetMine, SetMine

log = logging.getLogger(__name__)


class Controller:
    """Shared by the threads of all hosts."""

    def __init__(self, opts: Config, connector: Connector, cache: str, *, wipe: bool, temporary: bool) -> None:
        self.opts = opts
        self.files = FileService(opts)
        self.state_settings = state_settings(opts)
        self._connector = connector
        self._engine = current_engine(cache)
        self._plan = {"engine": self._engine.sha256, "size": len(self._engine.archive)}
        self._plan |= {"wipe": wipe, "temporary": temporary}
        for failure in self.files.update():
            log.error("%s", failure)

    @functools.cached_property
    def _loader(self) -> str:
        return inspect.getsource(loader)

    def run(self, host: Host, job: Job, mine: Mine) -> Outcome:
        order = {"settings": self._settings(host), "job": job}
        return self.send(host, order, GetMine.to(lambda asked: mine.get(host, asked.tgt, asked.names, asked.tgt_type)))

    def mine_entries(self, host: Host) -> Entries:
        """Run a host's mine functions, perhaps while it runs a job too."""
        found: Entries = {}
        order = {"settings": self._settings(host), "mine": self.opts.mine_functions}
        outcome = self.send(host, order, SetMine.to(lambda sent: found.update(sent.entries)), is_second=True)
        if outcome.retcode:
            log.error("%s: %s", host.id, outcome.value)
        return found

    def _settings(self, host: Host) -> dict[str, Any]:
        own = self.opts.ssh_minion_opts | host.minion_opts
        grains = self.opts.ssh_grains | (own.get("grains") or {}) | host.grains
        mine_functions = (own.get("mine_functions") or {}) | host.mine_functions
        return own | {"id": host.id, "grains": grains, "mine_functions": mine_functions}

    def send(self, host: Host, order: dict[str, Any], extra: Route, *, is_second: bool = False) -> Outcome:
        """Have the host carry out an order. `extra` is a further operation that it may ask for."""
        plan = self._plan | {"thin_dir": host.thin_dir}
        if is_second and plan["wipe"]:  # It must not remove the engine from under the first connection.
            plan["temporary"] = True
        source = f"{self._loader}\nmain({plan!r})"
        order |= {"log_level": logging.getLogger().getEffectiveLevel()}
        service = _Service(self, host, channel.TakeOrder.to(lambda _: order), extra)
        with self._connector.python(host, source) as (incoming, outgoing):
            return self._converse(incoming, outgoing, service)

    def _converse(self, incoming: IO[bytes], outgoing: IO[bytes], service: _Service) -> Outcome:
        while True:
            match channel.receive(incoming):
                case ["request", str(op), dict(params)]:
                    channel.send(outgoing, service.answer(op, params))
                case ["log", int(level), str(text)]:
                    log.log(level, "%s: %s", service.host.id, text)
                case ["upload"]:
                    outgoing.write(self._engine.archive)
                    outgoing.flush()
                case ["return", value, int(retcode), str() | None as out]:
                    return Outcome(value, retcode, out if out and out.isidentifier() else None)
                case ["fault", str(reason)]:
                    raise CommandError(reason)
                case _:
                    raise LinkError("The host sent a message that Natron does not know")


class _Service:
    """What one host may ask for. Its id comes from the roster, so it can get no other host's pillar."""

    def __init__(self, controller: Controller, host: Host, *routes: Route) -> None:
        self.host = host
        self._controller = controller
        self._grains: dict[str, Any] = {}
        routes += (
            RenderPillar.to(self._pillar),
            GetTops.to(lambda _: pillar.master_tops(controller.opts, host.id, self._grains)),
            GetStateSettings.to(lambda _: controller.state_settings),
        )
        self._routes = {route.kind.op: route for route in routes}

    def answer(self, op: str, params: dict[str, Any]) -> tuple[str | None, Any]:
        """The kind of fault, if any, and the value or the reason."""
        try:
            if op in FileService.OPERATIONS:
                return None, self._controller.files.handle(checked(FileService.OPERATIONS[op], params), self.host.id)
            if op not in self._routes:
                raise RefusedError(f"{op} needs a master, and is not available over SSH")
            kind, handler = self._routes[op]
            return None, handler(checked(kind, params))
        except NatronError as error:
            return type(error).__name__, str(error)

    def _pillar(self, request: RenderPillar) -> dict[str, Any]:
        self._grains = grains = request.grains
        options = pillar.Choices(saltenv=request.saltenv, pillarenv=request.pillarenv, override=request.override)
        compiled = pillar.render_pillar(self._controller.opts, self.host.id, grains, **options)
        mask_in_logs(compiled.secrets)
        return compiled._asdict()

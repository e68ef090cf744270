"""Renders reactor files for a page of events. This runs in a worker, since a template may call anything."""

from __future__ import annotations

import contextlib
import functools
import glob
import logging
import signal
from collections.abc import Iterator
from typing import Any

from natron.config import Config
from natron.engine.reactions import UNDER_ARGS, by_id, read_reactions
from natron.errors import CompileError, LimitError, NatronError, Position, RenderError
from natron.master.events import SECRETS
from natron.master.reactor.inert import InertRenderer, StandIns
from natron.master.reactor.loops import lineage
from natron.node.node import Node
from natron.sdk.context import Job
from natron.wire.blocking import local_link
from natron.wire.fleet import Fleet
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

RENDER_SECONDS = 30


def render_page(opts: Config, events: list[list[Any]]) -> list[list[Any]]:
    """Each event is its tag, packed data and files. Each answer is a tag, file, lineage, packed reactions and fault."""
    reader = _Reader(opts)
    answers = []
    for tag, packed, patterns in events:
        earlier = lineage(unpack(packed))
        for file in (file for pattern in patterns for file in reader.expand(pattern)):
            try:
                with _time_limit(file):
                    if reactions := reader.reactions(file, tag, unpack(packed)):
                        answers.append([tag, file, earlier, pack(reactions), None])
            except Exception as error:
                fault = str(error) if isinstance(error, NatronError) else f"{file}: {type(error).__name__}: {error}"
                answers.append([tag, file, earlier, None, reader.ctx.secrets.redact(fault)])
    return answers


def call_function(
    opts: Config, fun: str, args: list[Any], kwargs: dict[str, Any], user: str, secrets: list[str]
) -> list[Any]:
    """A `caller` reaction: an execution function, on the master's machine."""
    fleet = Fleet(local_link(opts.paths.socket, "master"), {"user": user})
    outcome = Node(opts, fleet=fleet).run(Job(fun, args, kwargs, user=user, secrets=secrets))
    return [outcome.value if outcome.error else None, outcome.retcode]


@contextlib.contextmanager
def _time_limit(file: str) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise LimitError(f"Rendering was stopped after {RENDER_SECONDS} seconds", position=Position(file))

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, RENDER_SECONDS, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class _Reader:
    """Reads each file once for a page, so an edit holds from the next one."""

    def __init__(self, opts: Config) -> None:
        node = Node(opts, fleet=local_link(opts.paths.socket, "master"))
        self.ctx = node.context(Job("reactor"))
        self.ctx.pillar = {}  # As in Salt, and a slow pillar must not hold up every event.
        self._renderer = InertRenderer(self.ctx)
        self._read = functools.cache(self._locate)

    def expand(self, pattern: str) -> list[str]:
        return (pattern.startswith("/") and glob.has_magic(pattern) and sorted(glob.glob(pattern))) or [pattern]

    def reactions(self, file: str, tag: str, data: dict[str, Any]) -> list[dict[str, Any]]:
        text, where = self._read(file)
        self.ctx.secrets.add(*data.pop(SECRETS, ()))
        stand_ins = self._renderer.stand_ins = StandIns([tag, data])
        try:
            rendered = self._renderer.render_text(text, source=file, variables={"tag": tag, "data": data}, **where)
        except NatronError as error:
            error.message = stand_ins.expand(error.message)
            raise
        reactions = []
        for name, body in by_id(rendered).items():
            try:
                reactions += read_reactions(body, stand_ins)
            except CompileError as error:
                error.position = rendered.position(name)
                raise
        for reaction in reactions:
            for key in reaction.pop("ignored"):
                log.warning("%s: %s.%s ignores '%s'. %s", file, reaction["kind"], reaction["fun"], key, UNDER_ARGS)
            reaction["secrets"] = self.ctx.secrets.found_in(reaction)
        return sorted(reactions, key=lambda reaction: reaction.pop("order"))

    def _locate(self, file: str) -> tuple[bytes, dict[str, Any]]:
        path, saltenv, local_path = None, "base", file
        if file.startswith("salt://"):
            path, _, chosen = file.removeprefix("salt://").partition("?saltenv=")
            saltenv = chosen or saltenv
            local_path = self.ctx.fileserver.local_path(path, saltenv) or ""
        try:
            with open(local_path, "rb") as stream:
                return stream.read(), {"path": path, "saltenv": saltenv, "local_path": local_path, "sls": file}
        except OSError as error:
            raise RenderError(f"Cannot read this reactor file: {error.strerror}", position=Position(file)) from None

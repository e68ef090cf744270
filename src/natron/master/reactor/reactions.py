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
from natron.data.arguments import split_keywords
from natron.errors import CompileError, LimitError, NatronError, Position, RenderError, did_you_mean
from natron.master.events import SECRETS
from natron.master.reactor.inert import InertRenderer, StandIns
from natron.master.reactor.loops import lineage
from natron.node.node import Node
from natron.sdk.arguments import as_list
from natron.sdk.context import Job
from natron.wire.blocking import local_link
from natron.wire.fleet import Fleet, salt_arguments, split_arguments
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

RENDER_SECONDS = 30
_KINDS = ("local", "runner", "wheel", "caller")
_JOB_OPTIONS = {
    **{name: name for name in ("tgt", "tgt_type", "delimiter", "timeout", "metadata", "subset", "batch", "batch_wait")},
    "expr_form": "tgt_type",
    "ret": "returner",
}
_FOR_RETURNERS = ("ret_config", "ret_kwargs")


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
        if not isinstance(rendered.data, dict):
            raise CompileError("A reactor file must map IDs to reactions", position=Position(file))
        reactions = []
        for name, body in rendered.data.items():
            try:
                reactions += [_reaction(file, *each, stand_ins) for each in _declarations(body, stand_ins)]
            except CompileError as error:
                error.position = rendered.position(name)
                raise
        for reaction in reactions:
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


def _declarations(body: Any, stand_ins: StandIns) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each `KIND.module.function` under an ID, with its options."""
    body = {body: None} if isinstance(body, str) else body
    if not isinstance(body, dict):
        raise CompileError("An ID must hold a reaction, such as local.state.apply")
    for key, items in body.items():
        function = str(key)
        options: dict[Any, Any] = {}
        for item in items if isinstance(items, list) else [items] if items else []:
            if isinstance(item, dict):
                options |= item
            elif isinstance(item, str) and "." not in function:
                function += f".{item}"
            elif isinstance(restored := stand_ins.restore(item), dict):
                options |= restored
            else:
                raise CompileError(f"The options of {function} must each be 'name: value', not {restored!r}")
        yield stand_ins.expand(function), options


def _reaction(file: str, function: str, options: dict[Any, Any], stand_ins: StandIns) -> dict[str, Any]:
    kind, _, fun = function.partition(".")
    kind = "local" if kind == "cmd" else kind
    if kind not in _KINDS or "." not in fun:
        hint = did_you_mean(kind, set(_KINDS) - {kind}) or "Write local., runner., wheel. or caller. before a function"
        raise CompileError(f"'{function}' is not a reaction", hint=hint)
    if isinstance(options.get("arg"), list):  # Before the event's text is back, which must not pass for a keyword.
        options["arg"] = salt_arguments(*split_keywords(options["arg"]))
    options = stand_ins.restore(options)
    order = options.pop("order", None)
    order = order if isinstance(order, int) else {"first": 0, "last": 10**9}.get(str(order), 10_000)
    reaction = {"kind": kind, "fun": fun, "order": order, **_arguments(options)}
    if kind != "local":
        reaction["kwargs"] |= options
        return reaction
    if options.get("tgt") in (None, ""):
        raise CompileError(f"{function} has no target", hint="Add tgt")
    job = {_JOB_OPTIONS[key]: options.pop(key) for key in _JOB_OPTIONS if key in options}
    if for_returners := {key: options.pop(key) for key in _FOR_RETURNERS if key in options}:
        job["metadata"] = (job.get("metadata") or {}) | for_returners
    for key in options.keys() - {"name"}:
        log.warning("%s: %s ignores '%s'. The function's own arguments belong under args", file, function, key)
    return reaction | {"job": {key: value for key, value in job.items() if value is not None}}


def _arguments(options: dict[Any, Any]) -> dict[str, Any]:
    """Take `args`, a list of keywords and plain values, and the older `arg` and `kwarg`."""
    args, kwargs = split_arguments(as_list(options.pop("arg", None)))
    for item in as_list(options.pop("args", None)):
        if isinstance(item, dict):
            kwargs |= item
        else:
            args.append(item)
    if not isinstance(keywords := options.pop("kwarg", None) or {}, dict):
        raise CompileError("kwarg must be a mapping")
    return {"args": args, "kwargs": {str(key): value for key, value in (kwargs | keywords).items()}}

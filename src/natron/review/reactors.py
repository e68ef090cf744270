"""Checks reactor files, and that those which the master's `reactor` setting names are there."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.config.reactor import read_rules
from natron.engine.reactions import UNDER_ARGS, by_id, read_reactions
from natron.errors import CompileError, NatronError, Position, did_you_mean
from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.render.document import Rendered
from natron.review.calls import Fault, call_faults, target_faults
from natron.review.events import EventPart, imagined_events
from natron.review.findings import Level
from natron.review.guard import GuardedContext
from natron.review.numbers import HINT, misread_numbers
from natron.review.review import Review, is_known
from natron.review.settings import setting_position

_KINDS = {"local": "modules", "caller": "modules", "runner": "runners", "wheel": "wheel"}
_WHATEVER_THE_EVENT = ("syntax", "unknown-renderer", "unknown-function", "unrendered-jinja")
_IF_FOR_EVERY_EVENT = ("undefined-variable", "missing-file", "yaml")


class ReactorFile(NamedTuple):
    local: str
    path: str | None = None
    """Its place in the tree, if it is named by that."""
    saltenv: str = "base"


class _NothingHeld:
    def restore(self, data: Any) -> Any:
        return data

    expand = restore


def configured_reactors(ctx: GuardedContext) -> Iterator[ReactorFile]:
    """The files that the setting names. One that is missing is reported."""
    review, setting = Review(ctx), ctx.opts.get("reactor")
    try:
        rules = read_rules(setting) if ctx.opts.role == "master" else []
    except NatronError as error:
        position = error.position or setting_position(ctx.opts, "reactor")
        review.add("invalid-reaction", "error", error.message, position, "base", error.hint)
        return
    for pattern, file in ((rule.pattern, file) for rule in rules for file in rule.files):
        hint = None
        if file.startswith(SCHEME):
            path, saltenv = parse_salt_url(file, "base")
            local = ctx.fileserver.local_path(path, saltenv)
            found = [ReactorFile(local, path, saltenv)] if local else []
            hint = None if local else did_you_mean(file, [SCHEME + each for each in ctx.fileserver.list_files(saltenv)])
        else:
            found = [ReactorFile(each) for each in sorted(glob.glob(file)) or [file] if os.path.isfile(each)]
        if not found:
            position = setting_position(ctx.opts, "reactor", file, setting if isinstance(setting, str) else None)
            message = f"The reactor file {file}, for '{pattern}', does not exist"
            review.add("missing-sls", "error", message, position, "base", hint)
        yield from found


def check_reactor(review: Review, file: ReactorFile) -> None:
    """Render a file for one imagined event after another. As on the master, it has no pillar."""
    ctx, source, failures, is_rendered = review.ctx, file.path or file.local, [], False
    try:
        with open(file.local, "rb") as stream:
            content = stream.read()
    except OSError as error:
        message = f"Cannot read this reactor file: {error.strerror}"
        review.add("render-error", "error", message, Position(source), file.saltenv, None)
        return
    where: dict[str, Any] = {"path": file.path, "saltenv": file.saltenv, "local_path": file.local, "sls": source}
    with ctx.seeing_pillar({}):
        for answers in imagined_events():
            event = {name: EventPart.of(answers, name) for name in ("tag", "data")}
            try:
                rendered = ctx.renderer.render_text(content, source=source, variables=event, **where)
            except NatronError as error:
                failures.append(error)
                continue
            is_rendered = is_rendered or bool(rendered.data)
            _check_reactions(review, rendered, file.saltenv, content.decode(errors="replace"))
    for failure in failures:
        is_sure = failure.code in _WHATEVER_THE_EVENT or (failure.code in _IF_FOR_EVERY_EVENT and not is_rendered)
        if is_sure:
            review.add_error(failure, "render-error", saltenv=file.saltenv)
        else:
            message = f"This was not checked, as it needs a real event: {failure.message}"
            review.add("not-run", "note", message, failure.position, file.saltenv, None)


def _check_reactions(review: Review, rendered: Rendered, saltenv: str, text: str) -> None:
    def report(fault: Fault, *keys: Any, level: Level = "error") -> None:
        if review.is_unsure(rendered.source) and not fault.is_spelt_out(text):
            level = "note"
        review.add(fault.rule, level, fault.message, rendered.position(*keys), saltenv, fault.hint)

    try:
        bodies = {} if isinstance(rendered.data, str) and not is_known(rendered.data) else by_id(rendered)
    except CompileError as error:
        report(Fault("invalid-reaction", error.message))
        return
    for each in (each for each in misread_numbers(rendered.parsed_text) if each.is_surely_text):
        report(Fault("misread-number", each.message(), HINT), *each.keys)
    for name, body in bodies.items():
        try:
            reactions = read_reactions(body, _NothingHeld())
        except CompileError as error:
            if not _has_unknown_shape(body):
                report(Fault("invalid-reaction", error.message, error.hint), name)
            continue
        for reaction in reactions:
            kind, fun = reaction["kind"], reaction["fun"]
            keys = name, f"{kind}.{fun}"
            for fault in call_faults(review.ctx, _KINDS[kind], fun, reaction["args"], reaction["kwargs"]):
                report(fault, *keys)
            job = reaction.get("job")
            for fault in target_faults(review.ctx, job["tgt"], job.get("tgt_type")) if job else ():
                report(fault, *keys)
            for key in reaction["ignored"]:
                report(Fault("unknown-argument", f"{kind}.{fun} ignores '{key}'", UNDER_ARGS), *keys, level="warning")


def _has_unknown_shape(data: Any) -> bool:
    """Whether the event gives a whole reaction, a whole option, or the keywords."""
    if isinstance(data, dict):
        inner = (each for key, each in data.items() if key in ("kwarg", "metadata") or "." in str(key))
        return any(map(_has_unknown_shape, inner))
    return any(map(_has_unknown_shape, data)) if isinstance(data, list) else not is_known(data)

"""Checks each state's function and arguments against the signature that a run would use."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from natron.engine.chunk import Chunk
from natron.engine.execution import Retry
from natron.engine.keywords import INTERNAL, OPTIONS
from natron.engine.slots import has_slot, slot_functions
from natron.engine.spelling import SUGGESTED, judge, may_read, meant_by, template_text
from natron.errors import ArgumentError, NatronError, closest, did_you_mean
from natron.review.guard import CustomPlugin
from natron.review.review import Review, is_conditional, is_known, saltenv_of
from natron.review.values import check_numbers, check_times
from natron.sdk.arguments import as_list, as_mode
from natron.sdk.registry import Plugin

_ENGINES_OWN = INTERNAL | OPTIONS | {"names", "show_diff"}
_EVERYDAY = frozenset({"user", "users", "group", "groups", "mode", "source", "sources", "context", "content_type"})
"""Arguments of many states. On one that lacks them they are out of place, not misspelt."""
_CONTENTS = ("source", "contents", "contents_pillar", "contents_grains")
_CLOSE = 0.8


def check_arguments(review: Review, chunk: Chunk) -> None:
    for rule, warnings in (("invalid-argument", chunk.warnings), ("dangling-requisite", chunk.unmatched)):
        for warning in warnings:
            review.flag(rule, chunk, warning, level="warning")
    if (retry := chunk.low.get("retry")) and is_known(retry):
        Retry.parse(retry, lambda message: review.flag("invalid-argument", chunk, message, "retry", level="warning"))
    for key, name in functions_in_guards(chunk.low):
        _resolve(review, chunk, "modules", name, key)
    if not (plugin := _resolve(review, chunk, "states", chunk.function)):
        return
    given = {key: value for key, value in chunk.low.items() if key not in _ENGINES_OWN and str(key)[:2] != "__"}
    if isinstance(plugin, CustomPlugin):
        names, takes_more, code = plugin.parameters
        # What its keywords are for, only its own code can tell.
        unread = {key: value for key, value in given.items() if not takes_more or not may_read(str(key), code)}
        slips = {key: value for key, value in unread.items() if not takes_more or meant_by(str(key), names)}
        _check_names(review, chunk, slips, names, takes_more)
        check_numbers(review, chunk, None)
        return
    signature = plugin.signature
    check_numbers(review, chunk, signature)
    check_times(review, chunk)
    known, takes_more = [*signature.parameters, *signature.further], signature.takes_more_kwargs
    if chunk.low["state"] == "module":
        _check_calls(review, chunk, given)
        return
    if chunk.function == "schedule.present" and "." in str(given.get("function")):
        _resolve(review, chunk, "modules", str(given["function"]).strip(), "function")
    if chunk.function == "cmd.wait_script":
        known += review.ctx.catalog.get("states", "cmd.script").signature.parameters
    misspelt = _check_names(review, chunk, given, known, takes_more)
    for key in signature.required:
        if key not in chunk.low and key not in misspelt:
            message = f"{chunk.function} needs the argument '{key}'"
            review.flag("invalid-argument", chunk, message, by_value=key != "tgt")
    for key, value in chunk.low.items():
        try:
            if is_known(value) and (key in given or key in OPTIONS):
                signature.convert(key, value)
                _check_value(chunk, key, value)
        except ArgumentError as error:
            # Formulas leave a name empty in a state whose guard then skips it.
            level: Any = "warning" if key == "name" and is_conditional(chunk) else "error"
            review.flag(
                "invalid-argument", chunk, error.message, key, hint=error.hint, level=level, by_value=True, is_own=True
            )


def _resolve(review: Review, chunk: Chunk, kind: str, name: str, *keys: Any) -> Plugin | None:
    try:
        return review.ctx.catalog.get(kind, name) if is_known(name) else None
    except NatronError as error:
        hint = error.hint or did_you_mean(name, review.ctx.custom.names(kind))
        review.flag("unknown-function", chunk, error.message, *keys, hint=hint)
        return None


def functions_in_guards(low: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each function that a slot or a guard calls, after the argument that names it."""
    for key, value in low.items():
        yield from ((key, name) for name in (slot_functions(value) if has_slot(value) else ()))
        if key in ("onlyif", "unless"):
            yield from (
                (key, str(each["fun"])) for each in as_list(value) if isinstance(each, Mapping) and "fun" in each
            )


def _check_names(
    review: Review, chunk: Chunk, given: Mapping[str, Any], known: Collection[str], takes_more: bool
) -> set[str | None]:
    """Report arguments that the state has no use for, and give the names that they were probably meant to be."""
    low, files, meant = chunk.low, review.ctx.fileserver, set()
    # Other states hand further keywords to a provider or a tool, which may know them.
    is_complete = not takes_more or low["state"] in ("file", "cmd")
    for key in given:
        if key in known or key == "name" or not (verdict := judge(low, str(key), known)):
            continue
        close = verdict.restriction if verdict.is_fatal else None
        if not close and chunk.function in ("salt.runner", "salt.wheel"):  # They are for the function that it calls.
            continue
        if not close and key not in _EVERYDAY:
            unused = [name for name in (*known, *SUGGESTED) if name not in given]
            close = verdict.restriction or closest(str(key), unused, _CLOSE)
        is_variable = takes_more and low.get("template")
        if is_variable and (not close or may_read(str(key), template_text(files, low, saltenv_of(chunk)))):
            continue
        message = f"{chunk.function} has no argument '{key}'"
        if close or verdict.is_fatal:
            meant.add(close)
            level: Any = "error" if is_complete or verdict.restriction else "warning"
            hint = f"Did you mean '{close}'?" if close else verdict.hint
            review.flag("unknown-argument", chunk, message, key, hint=hint, level=level)
        elif is_complete:
            hint = None if key in _EVERYDAY else verdict.hint
            review.flag("unknown-argument", chunk, f"{message}, so it is ignored", key, hint=hint, level="warning")
    return meant


def _check_value(chunk: Chunk, key: str, value: Any) -> None:
    """What states check in their bodies, since a signature cannot say it."""
    if chunk.low["state"] != "file" or value in (None, ""):
        return
    if key in ("mode", "file_mode") and chunk.low["fun"] in ("managed", "recurse", "serialize"):
        try:
            if str(value).lower() != "keep":
                as_mode(value)
        except ValueError as error:
            raise ArgumentError(f"{chunk.function}: '{key}' must be {error}, or keep, not {value!r}") from None
    if key in ("context", "defaults") and value and not isinstance(value, Mapping):
        hint = f"Indent its keys deeper than '- {key}:'"
        raise ArgumentError(f"{chunk.function}: '{key}' must be a mapping", hint=hint)
    if key in _CONTENTS and chunk.low["fun"] == "managed":
        for other in _CONTENTS[: _CONTENTS.index(key)]:
            if chunk.low.get(other):
                raise ArgumentError(f"file.managed takes only one of '{other}' and '{key}'")


def _check_calls(review: Review, chunk: Chunk, given: Mapping[str, Any]) -> None:
    """The functions that `module.run` names, in either style."""
    labels = [str(key) for key in given if "." in str(key)]
    for label in labels:
        plugin = _resolve(review, chunk, "modules", label.partition(":")[0], label)
        if plugin and not isinstance(plugin, CustomPlugin):
            keywords = {key: None for each in as_list(given[label]) if isinstance(each, Mapping) for key in each}
            for key in filter(is_known, plugin.signature.unknown(keywords)):
                hint = did_you_mean(str(key), plugin.signature.parameters)
                review.flag("unknown-argument", chunk, f"{plugin.name} has no argument '{key}'", label, hint=hint)
    if not labels:
        _resolve(review, chunk, "modules", str(chunk.low["name"]), "name")

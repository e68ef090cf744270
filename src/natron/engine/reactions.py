"""Reads the reactions in a rendered reactor file, for the master to start them and for `check` to inspect them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol

from natron.data.arguments import split_keywords
from natron.errors import CompileError, Position, did_you_mean
from natron.sdk.arguments import as_list
from natron.wire.fleet import salt_arguments, split_arguments

if TYPE_CHECKING:
    from natron.render.renderer import Rendered

UNDER_ARGS = "The function's own arguments belong under args"
_KINDS = ("local", "runner", "wheel", "caller")
_JOB_OPTIONS = {
    **{name: name for name in ("tgt", "tgt_type", "delimiter", "timeout", "metadata", "subset", "batch", "batch_wait")},
    "expr_form": "tgt_type",
    "ret": "returner",
}
_FOR_RETURNERS = ("ret_config", "ret_kwargs")


class HeldBack(Protocol):
    """Puts back the parts of an event that were kept from the YAML parser."""

    def restore(self, data: Any) -> Any: ...

    def expand(self, text: Any) -> Any: ...


def by_id(rendered: Rendered) -> dict[Any, Any]:
    if not isinstance(rendered.data, dict):
        raise CompileError("A reactor file must map IDs to reactions", position=Position(rendered.source))
    return rendered.data


def read_reactions(body: Any, stand_ins: HeldBack) -> list[dict[str, Any]]:
    """Those under one ID. Each lists as `ignored` the options that mean nothing to it."""
    return [_reaction(function, options, stand_ins) for function, options in _declarations(body, stand_ins)]


def _declarations(body: Any, stand_ins: HeldBack) -> Iterator[tuple[str, dict[Any, Any]]]:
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


def _reaction(function: str, options: dict[Any, Any], stand_ins: HeldBack) -> dict[str, Any]:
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
    reaction = {"kind": kind, "fun": fun, "order": order, "ignored": [], **_arguments(options)}
    if kind != "local":
        reaction["kwargs"] |= options
        return reaction
    if options.get("tgt") in (None, ""):
        raise CompileError(f"{function} has no target", hint="Add tgt")
    job = {_JOB_OPTIONS[key]: options.pop(key) for key in _JOB_OPTIONS if key in options}
    if not isinstance(job.get("metadata") or {}, dict):
        raise CompileError("metadata must be a mapping")
    if for_returners := {key: options.pop(key) for key in _FOR_RETURNERS if key in options}:
        job["metadata"] = (job.get("metadata") or {}) | for_returners
    reaction["ignored"] = [key for key in options if key != "name"]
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

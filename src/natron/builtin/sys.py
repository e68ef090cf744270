"""Describe the functions, states, runners, returners and renderers that this minion has."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from natron.sdk import Context, function

_BUILT_IN_RENDERERS = {
    "jinja": "Render text as a Jinja template.",
    "yaml": "Read text as YAML.",
    "json": "Read text as JSON.",
    "py": "Run Python source and give what its run() returns.",
    "pyobjects": "Run Python source in which calls such as File.managed(...) declare states.",
    "mako": "Render text as a Mako template.",
    "stateconf": "Give a file's states private IDs, settings that others can extend, and a goal state.",
    "nacl": "Decrypt the NACL[...] values in data.",
    "gpg": "Decrypt the PGP messages in text or data.",
}


def _selected(ctx: Context, kind: str, patterns: Sequence[Any]) -> list[str]:
    """The names that are, start with or match one of `patterns`; all of them if there is none."""
    wanted = [str(pattern).rstrip(".") for pattern in patterns if pattern] or ["*"]
    families = {each.partition(".")[0] for each in wanted}
    if all(map(str.isidentifier, families)):
        names = sorted(name for family in families for name in ctx.catalog.names(kind, family))
    else:
        names = ctx.catalog.names(kind)
    return [name for name in names if any(fnmatchcase(name, each) or name.startswith(f"{each}.") for each in wanted)]


def _argspec(ctx: Context, kind: str, name: str) -> dict[str, Any]:
    signature = ctx.catalog.get(kind, name).signature
    ordered = [*signature.required, *(each for each in signature.parameters if each in signature.defaults)]
    return {
        "args": ordered or None,
        "defaults": [_plain(signature.defaults[each]) for each in ordered if each in signature.defaults] or None,
        "varargs": signature.takes_more_args or None,
        "kwargs": signature.takes_more_kwargs or None,
    }


def _plain(default: Any) -> Any:
    if isinstance(default, tuple):
        return list(default)
    return default if isinstance(default, str | int | float | list | dict) else None


def _documented(ctx: Context, kind: str, name: str) -> str:
    plugin = ctx.catalog.get(kind, name)
    signature = plugin.signature
    parameters = [
        f"{each}={_plain(signature.defaults[each])!r}" if each in signature.defaults else each
        for each in signature.parameters
    ]
    if signature.takes_more_args:
        parameters.insert(len(signature.positional), "*args")
    if signature.takes_more_kwargs:
        parameters.append("**kwargs")
    return f"{plugin.doc}\n\nArguments: {', '.join(parameters)}".strip() if parameters else plugin.doc


def _offer(kind: str, noun: str, prefix: str, families_name: str) -> None:
    def doc(ctx: Context, *names: Any) -> dict[str, str]:
        return {name: _documented(ctx, kind, name) for name in _selected(ctx, kind, names)}

    def argspec(ctx: Context, module: str = "") -> dict[str, Any]:
        return {name: _argspec(ctx, kind, name) for name in _selected(ctx, kind, [module])}

    def members(ctx: Context, *names: Any) -> list[str]:
        return [name for name in _selected(ctx, kind, names) if ctx.catalog.is_usable(kind, name)]

    def families(ctx: Context, *names: Any) -> list[str]:
        found = {name.partition(".")[0] for name in members(ctx)}
        return sorted(name for name in found if any(fnmatchcase(name, str(each)) for each in names or ["*"]))

    selection = "Names, families or globs narrow the list."
    for name, implementation, text in (
        (f"{prefix}doc", doc, f"Give the documentation of each {noun}. {selection}"),
        (f"{prefix}argspec", argspec, f"Give the arguments and defaults of each {noun}, or of one family."),
        (f"list_{prefix}functions", members, f"List each {noun}. {selection}"),
        (families_name, families, f"List each family of {noun}s, or those that match globs."),
    ):
        implementation.__doc__ = text
        function(f"sys.{name}", read_only=True)(implementation)


_offer("modules", "execution function", "", "list_modules")
_offer("states", "state function", "state_", "list_state_modules")
_offer("runners", "runner function", "runner_", "list_runners")
_offer("returners", "returner function", "returner_", "list_returners")


@function("sys.renderer_doc", read_only=True)
def renderer_doc(ctx: Context, *names: str) -> dict[str, str]:
    """Give the documentation of each renderer, or of those that match globs."""
    own = {name: ctx.catalog.get("renderers", name).doc for name in _selected(ctx, "renderers", ["*.render"])}
    docs = _BUILT_IN_RENDERERS | {name.removesuffix(".render"): doc for name, doc in own.items()}
    return {name: docs[name] for name in sorted(docs) if any(fnmatchcase(name, each) for each in names or ["*"])}


@function("sys.list_renderers", read_only=True)
def list_renderers(ctx: Context, *names: str) -> list[str]:
    """List the renderers, or those that match globs."""
    return list(renderer_doc(ctx, *names))


@function("sys.state_schema", read_only=True)
def state_schema(ctx: Context, module: str = "") -> list[dict[str, Any]]:
    """Give a JSON Schema of the arguments of each state function, or of one family."""
    schemas = []
    for name in _selected(ctx, "states", [module]):
        signature = ctx.catalog.get("states", name).signature
        properties = {
            each: {"default": _plain(signature.defaults[each])} if each in signature.defaults else {}
            for each in signature.parameters
        }
        schemas.append(
            {
                "$schema": "http://json-schema.org/draft-04/schema#",
                "title": name,
                "description": name,
                "type": "object",
                "properties": properties,
                "x-ordering": signature.parameters,
                "additionalProperties": signature.takes_more_kwargs,
            }
        )
    return schemas


@function("sys.reload_modules")
def reload_modules(ctx: Context) -> bool:
    """Load users' modules afresh, and choose package and service providers again."""
    return ctx.call("saltutil.refresh_modules")

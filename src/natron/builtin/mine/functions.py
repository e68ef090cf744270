"""The mine: values that minions leave with the master for each other. With no master it holds this minion's own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from natron.data.stored import StoredJson
from natron.errors import ConfigError, LimitError
from natron.sdk import ArgumentError, CommandError, Context, NatronError, function
from natron.sdk.arguments import as_names
from natron.wire.frames import pack
from natron.wire.from_minion import DeleteFromMine, FlushMine, GetMine, MineEntry, SetMine
from natron.wire.grains import MAX_MINE_ENTRY

_LOCAL_FILE = "mine.json"
_LOCAL = StoredJson("entries", 1)


class Source(NamedTuple):
    """How to work out one entry, and who may read it."""

    fun: str
    args: list[Any]
    kwargs: dict[str, Any]
    access: dict[str, Any]

    def entry(self, ctx: Context) -> MineEntry:
        with ctx.keeping_retcode():
            entry = cast("MineEntry", {"value": ctx.call(self.fun, *self.args, **self.kwargs), **self.access})
        if (size := len(pack(list(entry.values())))) > MAX_MINE_ENTRY:
            raise LimitError(f"A mine entry of {size} bytes is over the limit of {MAX_MINE_ENTRY >> 20} MiB")
        return entry


def _source(name: str, args: list[Any], kwargs: dict[str, Any]) -> Source:
    kwargs = dict(kwargs)
    fun = str(kwargs.pop("mine_function", name))
    access: dict[str, Any] = {key: kwargs.pop(key) for key in ("allow_tgt", "allow_tgt_type") if key in kwargs}
    return Source(fun, args, kwargs, access)


def _sources(ctx: Context, given: Any) -> Iterable[tuple[str, Source]]:
    if not given:
        given = {}
        for layer in (ctx.pillar, ctx.opts):
            given = {**given, **_by_name(layer.get("mine_functions") or {})}
    return given_sources(given).items()


def given_sources(given: Any) -> dict[str, Source]:
    """`mine_functions` maps each name to keywords, or to a list of arguments in which one-key mappings are keywords."""
    sources = {}
    for name, spec in _by_name(given).items():
        items = spec if isinstance(spec, list) else [] if spec is None or isinstance(spec, dict) else [spec]
        keywords = [item for item in items if isinstance(item, dict) and len(item) == 1]
        kwargs = spec if isinstance(spec, dict) else {key: value for item in keywords for key, value in item.items()}
        sources[str(name)] = _source(str(name), [item for item in items if item not in keywords], kwargs)
    return sources


def _by_name(functions: Any) -> dict[Any, Any]:
    if isinstance(functions, list):
        pairs = (each.items() if isinstance(each, dict) else [(str(each), None)] for each in functions)
        return {name: spec for pair in pairs for name, spec in pair}
    if not isinstance(functions, dict):
        raise ConfigError("mine_functions must map names to their arguments")
    return functions


def _load_own(ctx: Context) -> dict[str, Any]:
    return _LOCAL.read(ctx.state_path(_LOCAL_FILE)) or {}


def _store(ctx: Context, entries: dict[str, MineEntry], clear: bool) -> None:
    if ctx.master:
        ctx.master.ask(SetMine(entries, clear))
    else:
        _save_own(ctx, ({} if clear else _load_own(ctx)) | {name: entry["value"] for name, entry in entries.items()})


def _save_own(ctx: Context, values: dict[str, Any]) -> None:
    ctx.files.write_atomically(ctx.state_path(_LOCAL_FILE), _LOCAL.encode(values, default=str))


@function("mine.update")
def update(ctx: Context, clear: bool = False, mine_functions: Any = None) -> bool | None:
    """Run the `mine_functions` of the config and the pillar, and store what they return.

    One that fails is named, and does not hold back the others. `clear=True` drops every other entry.

    Example: natron exec '*' mine.update
    """
    entries, faults = {}, []
    for name, source in _sources(ctx, mine_functions):
        try:
            entries[name] = source.entry(ctx)
        except (NatronError, OSError) as error:
            faults.append(f"The mine function {name} failed: {error}")
    if entries or clear:
        _store(ctx, entries, clear)
    if faults:
        raise CommandError("\n".join(faults))
    return True if entries or clear else None


@function("mine.send")
def send(ctx: Context, name: str, *args: Any, **kwargs: Any) -> bool:
    """Run one function, and store its return as `name`.

    `mine_function` names the function if `name` does not. `allow_tgt` and `allow_tgt_type` limit who may read it.

    Example: natron exec 'db*' mine.send address mine_function=network.ip_addrs eth0 allow_tgt='web*'
    """
    _store(ctx, {name: _source(name, list(args), kwargs).entry(ctx)}, clear=False)
    return True


@function("mine.get", read_only=True)
def get(
    ctx: Context, tgt: Any, fun: Any, tgt_type: str = "glob", exclude_minion: bool = False, expr_form: str | None = None
) -> dict[str, Any]:
    """One entry by minion or, for several names, by name and then minion.

    Example: natron call mine.get 'role:web' network.ip_addrs tgt_type=grain
    """
    try:
        names, own_id = as_names(fun), ctx.opts.id
    except ValueError as error:
        raise ArgumentError(f"mine.get: 'fun' must be {error}") from None
    found = _fetch(ctx, tgt, names, expr_form or tgt_type)
    if exclude_minion:
        found = {name: {k: v for k, v in values.items() if k != own_id} for name, values in found.items()}
    return found if isinstance(fun, list) or len(names) != 1 else found.get(names[0], {})


def _fetch(ctx: Context, tgt: Any, names: list[str], tgt_type: str) -> dict[str, dict[str, Any]]:
    if ctx.master:
        return ctx.master.ask(GetMine(tgt, names, tgt_type))
    if ctx.opts.role == "master":  # A template on the master. In a pillar, it reads as the minion would.
        from natron.wire.blocking import local_link

        link = local_link(ctx.opts.paths.socket, "master")
        try:
            return link.ask(GetMine(tgt, names, tgt_type, reader=ctx.opts.get("minion_id")))
        finally:
            link.close()
    from natron.target.matchers import compile_target

    own_id = ctx.opts.id
    if not compile_target(tgt, tgt_type, nodegroups=ctx.opts.nodegroups)(own_id, ctx.grains, ctx.pillar):
        return {}
    return {name: {own_id: value} for name, value in _load_own(ctx).items() if name in names}


@function("mine.delete")
def delete(ctx: Context, fun: str) -> bool:
    """Remove one of this minion's entries."""
    if ctx.master:
        ctx.master.ask(DeleteFromMine(fun))
    else:
        _save_own(ctx, {name: value for name, value in _load_own(ctx).items() if name != fun})
    return True


@function("mine.flush")
def flush(ctx: Context) -> bool:
    """Remove all of this minion's entries."""
    if ctx.master:
        ctx.master.ask(FlushMine())
    else:
        _save_own(ctx, {})
    return True


@function("mine.valid", read_only=True)
def valid(ctx: Context) -> dict[str, Any] | None:
    """The configured mine functions that exist on this minion, with their arguments."""
    usable = {}
    for name, source in _sources(ctx, None):
        if source.fun in ctx.functions:
            arguments = [*source.args, *({key: value} for key, value in source.kwargs.items())]
            usable[name] = {source.fun: arguments} if arguments else source.fun
    return usable or None

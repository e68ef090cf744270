"""Read a minion's grains, and set its own in the `grains` file."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from typing import Any

from natron.data.lookup import traverse
from natron.data.merge import deep_copy
from natron.data.merge import merge as merged
from natron.errors import LimitError
from natron.ports import RefreshGrains, RefreshPillar
from natron.sdk import ArgumentError, Context, ReadContext, function

_ABSENT = object()
_IDENTIFYING = ("id", "host", "domain", "fqdn", "fqdns", "localhost", "nodename")


@function("grains.get", "grains.fetch", read_only=True)
def get(
    ctx: Context,
    key: Any,
    default: Any = "",
    delimiter: str = ":",
    ordered: bool = True,  # Order is always kept.
) -> Any:
    """Give one grain, or `default`. The key may reach into nested values.

    Example: natron exec '*' grains.get ip4_interfaces:eth0:0
    """
    return traverse(ctx.grains, key, default, delimiter)


@function("grains.has_value", read_only=True)
def has_value(ctx: Context, key: Any) -> bool:
    """Tell whether a grain exists, even with an empty value."""
    return traverse(ctx.grains, key, _ABSENT) is not _ABSENT


@function("grains.equals", read_only=True)
def equals(ctx: Context, key: Any, value: Any) -> bool:
    """Tell whether a grain, as text, is `value`."""
    return str(value) == str(get(ctx, key))


@function("grains.items", read_only=True)
def items(ctx: Context, sanitize: bool = False) -> dict[str, Any]:
    """Give every grain. `sanitize` hides the host's names and serial number."""
    return _sanitized(dict(ctx.grains)) if sanitize else dict(ctx.grains)


@function("grains.item", read_only=True)
def item(
    ctx: Context, *keys: Hashable, default: Any = "", delimiter: str = ":", sanitize: bool = False
) -> dict[Any, Any]:
    """Give the named grains.

    Example: natron exec '*' grains.item os osrelease
    """
    found = {key: get(ctx, key, default, delimiter) for key in keys}
    return _sanitized(found) if sanitize else found


def _sanitized(grains: dict[Any, Any]) -> dict[Any, Any]:
    masks = dict.fromkeys(_IDENTIFYING, "MINION.DOMAINNAME") | {"host": "MINION", "domain": "DOMAINNAME"}
    serial = str(grains.get("serialnumber", ""))
    masks["serialnumber"] = serial[: len(serial) * 3 // 4].ljust(len(serial), "X")
    return {key: masks.get(key, value) for key, value in grains.items()}


@function("grains.ls", read_only=True)
def ls(ctx: Context) -> list[str]:
    """List the names of all grains."""
    return sorted(ctx.grains, key=str)


@function("grains.filter_by", read_only=True)
def filter_by(
    ctx: Context,
    lookup_dict: Any,
    grain: Any = "os_family",
    merge: Any = None,
    default: Hashable = "default",
    base: Hashable = None,
) -> Any:
    """Choose the entry of `lookup_dict` whose key, a glob, matches a grain; failing that, the entry named `default`.

    The choice is laid over the entry named `base`, and `merge` is laid over both.

    Example: {% set apache = salt['grains.filter_by']({'Debian': {'pkg': 'apache2'}, 'RedHat': {'pkg': 'httpd'}}) %}
    """
    from fnmatch import fnmatchcase

    if not isinstance(lookup_dict, Mapping):
        raise ArgumentError(f"grains.filter_by needs a mapping to choose from, not {type(lookup_dict).__name__}")
    value, chosen = traverse(ctx.grains, grain, []), None
    for each in value if isinstance(value, list) else [value]:
        chosen = next((entry for key, entry in lookup_dict.items() if fnmatchcase(str(each), str(key))), None)
        if chosen is not None:
            break
    if chosen is None:
        chosen = lookup_dict.get(default)
    if base and base in lookup_dict:
        chosen = _over(lookup_dict[base], chosen, "the chosen entry")
    if merge and not isinstance(merge, Mapping):
        raise ArgumentError(f"grains.filter_by: 'merge' must be a mapping, not {type(merge).__name__}")
    if merge and isinstance(chosen, dict):
        from natron.data.merge import merge_into

        # In place, since map files rely on seeing the merge in the table that they passed.
        return merge_into(chosen, deep_copy(merge))
    return _over(chosen, merge, "the chosen entry") if merge else chosen


def _over(below: Any, above: Any, what: str) -> Any:
    if below is None or above is None:
        return above if below is None else below
    if isinstance(below, Mapping) != isinstance(above, Mapping):
        raise ArgumentError(f"grains.filter_by: {what} must be a mapping, like what it is merged with")
    return merged(below, above) if isinstance(below, Mapping) else above


@function("grains.setvals", exclusive=True)
def setvals(ctx: Context, grains: Any, destructive: bool = False, refresh_pillar: bool = True) -> dict[str, Any]:
    """Set several grains in the `grains` file. With `destructive`, a value of None removes its grain.

    Example: natron exec web1 grains.setvals '{role: web, rack: 4}'
    """
    from natron.grains.edit import ABSENT

    if not isinstance(grains, Mapping):
        raise ArgumentError("grains.setvals needs a mapping of names to values")
    edits = {key: ABSENT if value is None and destructive else value for key, value in grains.items()}
    return store(ctx, edits, refresh_pillar)


@function("grains.setval", exclusive=True)
def setval(ctx: Context, key: str, val: Any, destructive: bool = False, refresh_pillar: bool = True) -> dict[str, Any]:
    """Set a top-level grain in the `grains` file of the config folder.

    Example: natron exec web1 grains.setval roles '[web, cache]'
    """
    return setvals(ctx, {key: val}, destructive, refresh_pillar)


@function("grains.set", exclusive=True)
def set_(
    ctx: Context, key: str, val: Any = "", force: bool = False, destructive: bool = False, delimiter: str = ":"
) -> dict[str, Any]:
    """Set a nested grain. Replacing a list or mapping, or replacing a value with one, takes `force=True`.

    Example: natron exec web1 grains.set site:rack 4
    """
    from natron.grains import edit

    old, new = edit.current(latest(ctx), key, delimiter), edit.ABSENT if val is None and destructive else val
    if old == new:
        return {"comment": "Grain is already set", "changes": {}, "result": True}
    try:
        edits = edit.assign(latest(ctx), key, new, force=force, delimiter=delimiter)
    except edit.Conflict as conflict:
        ctx.retcode = 1
        return {"comment": conflict.message, "changes": {}, "result": False}
    return {"comment": "", "changes": store(ctx, edits), "result": True}


@function("grains.delval", exclusive=True)
def delval(ctx: Context, key: str, destructive: bool = False, force: bool = False) -> dict[str, Any]:
    """Set a grain to None, or with `destructive` remove it. A list or mapping takes `force=True`."""
    return set_(ctx, key, None, force, destructive)


@function("grains.delkey", exclusive=True)
def delkey(ctx: Context, key: str, force: bool = False) -> dict[str, Any]:
    """Remove a grain. A list or mapping takes `force=True`."""
    return set_(ctx, key, None, force, destructive=True)


@function("grains.append", exclusive=True)
def append(ctx: Context, key: str, val: Any, convert: bool = False, delimiter: str = ":") -> Any:
    """Add a value, or a list of them, to a list grain. `convert` first makes a list of any other value.

    Example: natron exec web1 grains.append roles cache
    """
    from natron.grains.edit import as_list, assign

    values = traverse(latest(ctx), key, [], delimiter)
    if convert:
        values = [] if values is None else as_list(values)
    if not isinstance(values, list):
        ctx.retcode = 1
        return f"The key {key} is not a valid list"
    if val in values:
        return f"The val {val} was already in the list {key}"
    return store(ctx, assign(latest(ctx), key, [*values, *as_list(val)], force=True, delimiter=delimiter))


@function("grains.remove", exclusive=True)
def remove(ctx: Context, key: str, val: Any, delimiter: str = ":") -> Any:
    """Remove a value from a list grain."""
    from natron.grains.edit import assign

    values = traverse(latest(ctx), key, [], delimiter)
    if not isinstance(values, list):
        ctx.retcode = 1
        return f"The key {key} is not a valid list"
    if val not in values:
        return f"The val {val} was not in the list {key}"
    kept = [each for each in values if each != val]
    return store(ctx, assign(latest(ctx), key, kept, force=True, delimiter=delimiter))


def check_size(ctx: ReadContext, edits: dict[str, Any]) -> None:
    """Refuse edits that would take the grains past what a master keeps. Those that shrink them always pass."""
    from natron.grains.edit import ABSENT
    from natron.grains.static import own_grains
    from natron.wire.frames import pack
    from natron.wire.grains import MAX_GRAINS

    def size(grains: Mapping[str, Any]) -> int:
        return len(pack({key: value for key, value in grains.items() if value is not ABSENT}))

    own = own_grains(ctx.opts, ctx.files)[1]
    if size(own | edits) < MAX_GRAINS // 2 and not isinstance(ctx.grains, dict):
        return  # Working out every other grain would be slow.
    before = dict(ctx.grains) | own
    if (after := size(before | edits)) > max(MAX_GRAINS, size(before)):
        raise LimitError(
            f"The grains would take {after} bytes, over the limit of {MAX_GRAINS >> 20} MiB, so none was set",
            hint="Keep large values in a file or in the pillar",
        )


def latest(ctx: ReadContext) -> Mapping[str, Any]:
    """The grains to base an edit on: the job's own, with what has been written to the file since, or is planned."""
    from collections import ChainMap

    from natron.grains.static import own_grains

    own = {key: value for key, value in own_grains(ctx.opts, ctx.files)[1].items() if key not in ctx.opts.grains}
    if ctx.opts.grains_deep_merge:
        own = merged({key: ctx.grains[key] for key in own if key in ctx.grains}, own)
    return ChainMap(own, ctx.grains)


def edited_content(ctx: ReadContext, edits: dict[str, Any]) -> bytes:
    from natron.grains.edit import edited_file
    from natron.grains.static import hiding_inherited, own_grains

    check_size(ctx, edits)
    data, stored = own_grains(ctx.opts, ctx.files)
    return edited_file(data, stored, hiding_inherited(ctx.opts, stored, edits))


def store(ctx: Context, edits: dict[str, Any], refresh_pillar: bool = True) -> dict[str, Any]:
    """Write edits to the `grains` file, to this job's grains and to the daemon's."""
    from natron.grains.edit import shown
    from natron.grains.static import grains_file

    os.makedirs(os.path.dirname(path := grains_file(ctx.opts)), exist_ok=True)
    ctx.files.write_atomically(path, edited_content(ctx, edits))
    take_up(ctx, edits, refresh_pillar)
    return shown(edits)


def take_up(ctx: Context, edits: dict[str, Any], refresh_pillar: bool = True) -> None:
    """Put edits that are in the file into use."""
    import logging

    from natron.grains.edit import ABSENT

    log = logging.getLogger(__name__)
    for key, value in edits.items():
        if key in ctx.opts.grains:
            log.warning("The grain '%s' is also in the config's grains setting, which wins after this job", key)
        if value is ABSENT:
            ctx.grains.pop(key, None)
        else:
            ctx.grains[key] = deep_copy(value)
    if ctx.control:
        ctx.control.ask(RefreshGrains())
        for error in ctx.control.ask(RefreshPillar()) if refresh_pillar else ():
            log.error("The pillar did not render with the new grains: %s", error)

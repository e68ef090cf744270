"""A small key-value store on the minion that outlasts jobs and restarts."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from natron.config import places
from natron.data.stored import StoredJson
from natron.engine.lock import locked_folder
from natron.host.access import Access
from natron.sdk import CommandError, Context, function

_STORE = StoredJson("data", 1, repair="data.clear starts an empty one")


def _path(ctx: Context) -> str:
    return os.path.join(ctx.opts.paths.state, "data", "store.json")


@contextlib.contextmanager
def _editing(ctx: Context) -> Iterator[dict[str, Any]]:
    with locked_folder(ctx.opts.paths.ensure(os.path.dirname(_path(ctx)))):
        store = items(ctx)
        yield store
        ctx.files.write_atomically(_path(ctx), _STORE.encode(store), Access(mode=0o600))


@function("data.items", "data.load", read_only=True)
def items(ctx: Context) -> dict[str, Any]:
    """Everything in the store."""
    stored = _STORE.read(_path(ctx))
    return _salts_items(ctx) if stored is None else stored


def _salts_items(ctx: Context) -> dict[str, Any]:
    """With `inherit`, Salt's store serves until the first edit."""
    path = os.path.join(places.salts_cache(ctx.opts, ctx.opts.role), "datastore")
    if not ctx.opts.inherit or not (packed := ctx.files.read_bytes(path)):
        return {}
    import msgspec

    try:
        return {str(key): value for key, value in msgspec.msgpack.decode(packed, type=dict).items()}
    except msgspec.DecodeError as error:
        raise CommandError(f"Cannot read Salt's {path}: {error}", hint="data.clear starts an empty store") from None


@function("data.keys", read_only=True)
def keys(ctx: Context) -> list[str]:
    """The keys in the store."""
    return list(items(ctx))


@function("data.values", read_only=True)
def values(ctx: Context) -> list[Any]:
    """The values in the store."""
    ctx.secrets.learn(store := items(ctx))  # Without their keys, nothing would show which are secret.
    return list(store.values())


@function("data.has_key", read_only=True)
def has_key(ctx: Context, key: str) -> bool:
    """Whether the store has this key."""
    return key in items(ctx)


@function("data.get", read_only=True)
def get(ctx: Context, key: Any, default: Any = None) -> Any:
    """The value of a key, or for a list of keys the values of those that exist."""
    store = items(ctx)
    if isinstance(key, list):
        return [store[str(each)] for each in key if str(each) in store]
    return store.get(str(key), default)


@function("data.update")
def update(ctx: Context, key: str, value: Any) -> bool:
    """Set a key.

    Example: natron exec '*' data.update release 42
    """
    with _editing(ctx) as store:
        store[key] = value
    return True


@function("data.cas")
def cas(ctx: Context, key: str, value: Any, old_value: Any) -> bool:
    """Set a key only if it still holds `old_value`, and say whether it did."""
    with _editing(ctx) as store:
        if held := key in store and store[key] == old_value:
            store[key] = value
    return held


@function("data.pop")
def pop(ctx: Context, key: str, default: Any = None) -> Any:
    """Remove a key, and give its value."""
    with _editing(ctx) as store:
        return store.pop(key, default)


@function("data.clear")
def clear(ctx: Context) -> bool:
    """Empty the store."""
    return dump(ctx, {})


@function("data.dump")
def dump(ctx: Context, new_data: Mapping[str, Any]) -> bool:
    """Replace everything in the store."""
    with locked_folder(ctx.opts.paths.ensure(os.path.dirname(_path(ctx)))):
        ctx.files.write_atomically(_path(ctx), _STORE.encode(dict(new_data)), Access(mode=0o600))
    return True

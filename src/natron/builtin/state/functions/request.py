"""Requests: a run that one person proposes with its dry run, and another carries out later."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from natron.data.sealing import Sealer
from natron.data.stored import StoredJson
from natron.engine.lock import locked_folder
from natron.errors import ArgumentError
from natron.host.access import Access
from natron.sdk import Context, Names, function

_REQUESTS = StoredJson("requests", 1)


@contextlib.contextmanager
def _requests(ctx: Context) -> Iterator[dict[str, Any]]:
    path = ctx.state_path("requests", "requests.json")
    with locked_folder(os.path.dirname(path)):
        requests = _REQUESTS.read(path) or {}
        stored = _REQUESTS.encode(requests)
        yield requests
        updated = _REQUESTS.encode(requests, default=str)
        if updated != stored:
            ctx.files.write_atomically(path, updated, Access(mode=0o600))


@function("state.request", out="highstate")
def request(ctx: Context, mods: Names | None = None, name: str = "default", **options: Any) -> Any:
    """Dry-run `state.apply` and keep the call for `state.run_request`."""
    dry_run = ctx.call("state.apply", mods, **options | {"test": True})
    options.pop("test", None)
    with _requests(ctx) as requests:
        sealed = Sealer(ctx.opts.paths.pki).seal_values(options, ctx.secrets.redact(options))
        requests[name] = {"test_run": dry_run, "mods": mods, "kwargs": sealed}
    return dry_run


@function("state.check_request", read_only=True)
def check_request(ctx: Context, name: str | None = None) -> Any:
    """Show one request, or all of them."""
    with _requests(ctx) as requests:
        return requests.get(name, {}) if name else requests


@function("state.clear_request")
def clear_request(ctx: Context, name: str | None = None) -> bool:
    """Drop one request, or all of them. False if there is none of that name."""
    with _requests(ctx) as requests:
        if name:
            return requests.pop(name, None) is not None
        requests.clear()
        return True


@function("state.run_request", out="highstate")
def run_request(ctx: Context, name: str = "default", **options: Any) -> Any:
    """Carry out a request, and drop it once it has run."""
    if not (wanted := check_request(ctx, name)):
        raise ArgumentError(f"There is no request named '{name}'", hint="state.check_request lists them")
    requested = Sealer(ctx.opts.paths.pki).unseal_values(wanted["kwargs"], ctx.secrets)
    results = ctx.call("state.apply", wanted["mods"], **requested | options)
    if isinstance(results, dict) and not options.get("test", ctx.test):
        clear_request(ctx, name)
    return results

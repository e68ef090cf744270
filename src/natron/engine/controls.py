"""What can hold a run back: `state.disable`, switched-off modules, and a pause or soft kill from outside."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.data.stored import StoredJson
from natron.engine.chunk import Chunk
from natron.errors import ArgumentError, RefusedError
from natron.host.temporaries import discard
from natron.sdk.registry import REGISTRIES

if TYPE_CHECKING:
    from natron.sdk.context import Context

DISABLED_GRAIN = "state_runs_disabled"
ANY_STATE = "__all__"
SLS_DISABLED = 'The state file "{0}" is currently disabled, to re-enable, run state.enable {0}.'
_ORDERS = StoredJson("orders", 1)
_PAUSE_POLL = 0.2

Orders = dict[str, dict[str, Any]]
"""By state ID, or `ANY_STATE`: `{}` to pause there, `{"duration": seconds}`, or `{"kill": True}`."""


def disabled_names(ctx: Context) -> list[str]:
    names = ctx.grains.get(DISABLED_GRAIN) or []
    return [str(name) for name in (names if isinstance(names, list) else [names])]


class Controls:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.disabled = disabled_names(ctx)
        self.conditions: dict[str, Any] = ctx.opts.global_state_conditions or {}
        self._restricted = bool(ctx.opts.disable_modules or ctx.opts.whitelist_modules)
        self._orders_path = os.path.join(orders_folder(ctx), ctx.job.jid or "-")

    def why_disabled(self, chunk: Chunk) -> str | None:
        for name in self.disabled:
            if name == chunk.low.get("__sls__"):
                return SLS_DISABLED.format(name)
            if "." in name and fnmatch.fnmatchcase(chunk.function, name):
                subject = f'The state function "{chunk.function}"'
                return f'{subject} is currently disabled by "{name}", to re-enable, run state.enable {name}.'
        return None

    def may_stop_early(self) -> bool:
        """Whether a later state may be left out, so that none can have its work done ahead of its turn."""
        ctx = self._ctx
        paused = ctx.job.jid and read_orders(ctx, ctx.job.jid)
        return bool(ctx.opts.failhard or self.disabled or self.conditions or paused)

    def meets_conditions(self, chunk: Chunk) -> bool:
        """Whether this minion matches the compound targets that `global_state_conditions` sets for the state."""
        from natron.target.matchers import compile_target

        ctx = self._ctx
        for key in ("*", chunk.low["state"], chunk.function):
            targets = self.conditions.get(key) or []
            for target in targets if isinstance(targets, list) else [targets]:
                matcher = compile_target(target, "compound", nodegroups=ctx.opts.nodegroups)
                if not matcher(ctx.opts.id, ctx.grains, ctx.pillar):
                    return False
        return True

    def check_family(self, family: str) -> None:
        """Refuse the states of a switched-off module. In Salt they fail because they call it; here many do not."""
        if self._restricted and family != "test":
            functions = REGISTRIES["modules"].names(family)
            if functions and not any(self._ctx.catalog.find("modules", name) for name in functions):
                raise RefusedError(
                    f"The {family} states are switched off along with the {family} module",
                    hint="See disable_modules and whitelist_modules in the minion's config",
                )

    def may_go_on(self, chunk: Chunk) -> bool:
        """Wait out any pause before this state. False after a soft kill."""
        began = None
        while os.access(self._orders_path, os.F_OK):
            orders = read_orders(self._ctx, self._ctx.job.jid)
            key = chunk.low["__id__"] if chunk.low["__id__"] in orders else ANY_STATE
            if key not in orders:
                break
            if orders[key].get("kill"):
                return False
            began = began or time.monotonic()
            if time.monotonic() - began >= orders[key].get("duration", float("inf")):
                with editing_orders(self._ctx, self._ctx.job.jid) as current:
                    current.pop(key, None)
            else:
                time.sleep(_PAUSE_POLL)
        return True

    def forget_orders(self) -> None:
        discard(self._orders_path)


def orders_folder(ctx: Context) -> str:
    return os.path.join(ctx.opts.paths.state, "pauses")


def read_orders(ctx: Context, jid: str) -> Orders:
    if not jid.replace("_", "").isalnum():
        raise ArgumentError(f"'{jid}' is not a job id")
    return _ORDERS.read(os.path.join(orders_folder(ctx), jid)) or {}


@contextlib.contextmanager
def editing_orders(ctx: Context, jid: str) -> Iterator[Orders]:
    from natron.engine.lock import locked_folder

    with locked_folder(ctx.opts.paths.ensure(orders_folder(ctx))):
        orders = read_orders(ctx, jid)
        yield orders
        path = os.path.join(orders_folder(ctx), jid)
        if orders:
            ctx.files.write_atomically(path, _ORDERS.encode(orders))
        elif os.path.exists(path):
            os.unlink(path)

"""A minion's saved plans, by the id of the job that made them. They age out as the journal does."""

from __future__ import annotations

import base64
import contextlib
import os
import time
from typing import TYPE_CHECKING, Any, cast

from natron.data.sealing import Sealer
from natron.engine.journal.clock import Moment, certain_age, moment
from natron.engine.journal.store import encode, read_lines
from natron.errors import CommandError, RefusedError
from natron.host.access import Access
from natron.host.temporaries import discard
from natron.wire.frames import pack, unpack

if TYPE_CHECKING:
    from natron.sdk.context import Context

VERSION = 2
MOST_PLANS = 50
_AGAIN = "Plan again"
_FIELDS: dict[int, dict[str, Any]] = {
    1: {"mods": list | None, "options": dict, "states": dict},
    2: {"mods": list | None, "options": str, "states": dict, "declarations": list, "modules": str},
}


class SavedPlans:
    """A plan's options may hold a `pillar`, so they are sealed."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._folder = os.path.join(ctx.opts.paths.state, "plans")
        self._sealer = Sealer(ctx.opts.paths.pki)
        self._lifetime = float(ctx.opts.journal_keep_days) * 86400

    def save(self, plan_id: str, plan: dict[str, Any]) -> None:
        options = base64.b64encode(self._sealer.seal(pack(plan["options"]))).decode() if plan["options"] else ""
        others = [os.path.join(self._folder, name) for name in os.listdir(self._ctx.opts.paths.ensure(self._folder))]
        stamps = {}
        for other in others:
            with contextlib.suppress(FileNotFoundError):
                stamps[other] = os.stat(other).st_mtime_ns
        path = self._write(plan_id, plan | {"options": options})
        stamp = max([time.time_ns(), *(each + 1_000_000 for each in stamps.values())])
        os.utime(path, ns=(stamp, stamp))  # The newest stays so, whatever the time of day is.
        for number, other in enumerate(sorted(stamps, key=stamps.__getitem__, reverse=True), 1):
            is_old = stamp - stamps[other] > self._lifetime * 1e9 and any(map(self._has_expired, read_lines(other)))
            if other != path and (number >= MOST_PLANS or is_old):
                discard(other)

    def mark_applied(self, plan_id: str) -> None:
        """A full disk must not stop the plan that frees it, so the plan is then just removed."""
        try:
            self._write(plan_id, {"applied": self._ctx.job.jid})
        except (OSError, CommandError):
            discard(self._path(plan_id))

    def load(self, plan_id: str) -> dict[str, Any]:
        path = self._path(plan_id)
        [plan] = read_lines(path, 1) or [None]
        if not os.path.lexists(path) or self._has_expired(plan):
            raise RefusedError(f"This minion has no plan {plan_id}: it expired, or was made elsewhere", hint=_AGAIN)
        damaged = RefusedError(f"The plan that this minion kept in {path} is damaged", hint=_AGAIN)
        if not isinstance(plan, dict) or not isinstance(version := plan.get("version"), int):
            raise damaged
        if version > VERSION:
            raise RefusedError(f"{path} was written by a newer Natron", hint=_AGAIN)
        if "applied" in plan:
            raise RefusedError(f"Job {plan['applied']} has already applied plan {plan_id}", hint=_AGAIN)
        fields = _FIELDS.get(version)
        if not fields or not all(key in plan and isinstance(plan[key], kind) for key, kind in fields.items()):
            raise damaged
        if isinstance(sealed := plan["options"], str):
            try:
                plan["options"] = unpack(self._sealer.unseal(base64.b64decode(sealed))) if sealed else {}
            except ValueError:
                raise damaged from None
        return plan

    def _has_expired(self, plan: Any) -> bool:
        return isinstance(plan, dict) and certain_age(cast(Moment, plan)) > self._lifetime

    def _write(self, plan_id: str, plan: dict[str, Any]) -> str:
        path, text = self._path(plan_id), encode({"version": VERSION, **moment(), **plan})
        self._ctx.files.write_atomically(path, f"{text}\n".encode(), Access(mode=0o600))
        return path

    def _path(self, plan_id: str) -> str:
        if not (plan_id.isascii() and plan_id.isdecimal() and len(plan_id) < 40):
            raise RefusedError(f"'{plan_id}' is not the id of a plan")
        return os.path.join(self._folder, plan_id)

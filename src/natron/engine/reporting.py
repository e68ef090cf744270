"""What people and listeners are told about a run."""

from __future__ import annotations

import functools
import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from natron.data.secrets import MASK, Secrets
from natron.engine.chunk import Chunk
from natron.engine.requisites import Result, Why
from natron.errors import NatronError

if TYPE_CHECKING:
    from natron.sdk.context import Context

_SHAPE = frozenset({"result", "__sls__", "__run_num__", "start_time", "duration"})
_SHAPE_AND_TEXTS = _SHAPE | {"name", "comment", "__id__"}


class Stamp(NamedTuple):
    """A state's key, its place in the run, and when it began by the wall clock and by the performance counter."""

    tag: str
    number: int
    began: float
    counter: float

    def mark(self, result: Result) -> None:
        result["__run_num__"] = self.number
        result["start_time"] = f"{_clock(int(self.began))}.{int(self.began % 1 * 1e6):06d}"
        result.setdefault("duration", self.elapsed())

    def elapsed(self) -> float:
        return int((time.perf_counter() - self.counter) * 1e6) / 1000


@functools.lru_cache(1)
def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))


def note_secrets(ctx: Context, chunks: Sequence[Chunk]) -> None:
    """Learn the secrets among the states' arguments, and the names that their results cannot do without."""
    secrets = ctx.secrets
    if "secrets of the config" not in ctx.memo:
        ctx.memo["secrets of the config"] = secrets.learn(dict(ctx.opts))
    for chunk in chunks:
        secrets.learn(chunk.low)
    for low in (chunk.low for chunk in chunks) if secrets else ():
        names = [low.get(key) for key in ("__id__", "state", "fun", "user", "group", "runas", "owner")]
        if str(low["state"]).endswith(("user", "group", "database", "pkg", "service")):
            names.append(low["name"])
        secrets.in_view(*(name for name in names if isinstance(name, str)), *str(low.get("__sls__")).split("."))


def for_people(secrets: Secrets, results: dict[str, Result], hidden: Collection[str] = ()) -> dict[str, Result]:
    """The results without secrets, and without the details of the `hidden` states."""
    masked: dict[str, Result] = {}
    for tag, result in results.items():
        shown = secrets.search.masked(tag) if secrets else tag
        while shown in masked and MASK in shown:  # Two names that differ only in their secrets.
            shown = shown.replace(MASK, f"{MASK}*", 1)
        masked[shown] = _masked(secrets, _hide(result) if tag in hidden else result)
    return masked


def _masked(secrets: Secrets, result: Result) -> Result:
    unspoken = _SHAPE if secrets else _SHAPE_AND_TEXTS
    masked = {key: secrets.redact(value) for key, value in result.items() if value and key not in unspoken}
    if "changes" in masked and secrets.history:
        masked["changes"] = secrets.history.masked(masked["changes"])
    return result | masked if masked else result


def _hide(result: Result) -> Result:
    return result | {"comment": "Hidden by no_log", "changes": dict.fromkeys(result["changes"], MASK)}


def state_started(ctx: Context, chunk: Chunk, stamp: Stamp, total: int) -> None:
    low = chunk.low
    about = {"id": low["__id__"], "name": low["name"], "function": chunk.function, "sls": low.get("__sls__")}
    ctx.progress("state_started", tag=stamp.tag, **about, number=stamp.number, total=total)


def state_ended(ctx: Context, chunk: Chunk, tag: str, result: Result, why: Why, total: int) -> None:
    shown = _hide(result) if chunk.low.get("no_log") else _masked(ctx.secrets, result)
    causes = [cause.tag for cause in why.causes]
    ctx.progress("state_ended", tag=tag, result=shown, ran=why.ran, reason=why.reason, causes=causes)
    if not ctx.master and ctx.opts.role != "master":
        return
    minion, label = ctx.opts.id, chunk.low.get("fire_event")
    if label:
        event, data = f"salt/state_result/{minion}/{result['name'] if label is True else label}", {"ret": shown}
    elif ctx.opts.state_events:
        event, data = f"salt/job/{ctx.job.jid}/prog/{minion}/{result['__run_num__']}", {"ret": shown, "len": total}  # type: ignore[dict-item]
    else:
        return
    try:
        ctx.call("event.send", *ctx.secrets.redact([event, data]))
    except NatronError as error:
        result.setdefault("warnings", []).append(f"The state's event was not sent: {error.message}")

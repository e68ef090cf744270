"""What is watched, and how each thing should be. It is one private JSON file, beside copies named by their hash."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from natron.data.stored import StoredJson
from natron.engine.drift import baseline_folder
from natron.engine.drift.replanning import plan_again
from natron.errors import CommandError, NatronError
from natron.host.files import Access, Blob, hash_content
from natron.host.temporaries import discard

if TYPE_CHECKING:
    from natron.sdk.context import Context

_STORED = StoredJson("watches", 2, repair="Delete it, and apply the states again")
LARGEST_COPY = 16 << 20
SLOW_INTERVAL = 60
"""The seconds between the daemon's looks at what takes a plan or a call, unless its file changes first."""
_COARSEST_STAMP = 2
"""For this many seconds after a change, a second one may leave a file's status as it is."""
Key = tuple[str, str, str]
Look = dict[str, str | int | bool]
"""How a thing is, by aspect: `type`, `mode`, `content`, `running` and so on. `unknown` says why it cannot be seen."""


@dataclass
class Watch:
    kind: str
    name: str
    state: str
    sls: str | None
    highstate: bool
    content: bool = False
    """Whether a file's content matters."""
    removes: bool = False
    expected: Look = field(default_factory=dict)
    owner: str = ""
    """The key of its state, if that is planned again or has `calls`. Several states may then watch one thing."""
    arguments: str = ""
    """The sealed low data of a state that is planned again."""
    calls: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return self.kind, self.name, self.owner


class Finding(TypedDict):
    kind: str
    name: str
    state: str
    sls: str | None
    differs: dict[str, Any]
    repairable: NotRequired[bool]
    repaired: NotRequired[bool]
    reason: NotRequired[str]


def remembered_looks(ctx: Context) -> dict[str, tuple[str, Look]]:
    """What was costly to find out, by watch, with the version that it holds for. The job's baselines share them."""
    return ctx.memo.setdefault("drift.looks", {})


class Baseline:
    def __init__(self, ctx: Context, last_run: float | None = None) -> None:
        """With the time of the `last_run`, plans and calls are repeated only when they are due."""
        self._ctx = ctx
        self._last_run = last_run
        self._folder = baseline_folder(ctx.opts)
        self._path = os.path.join(self._folder, "baseline.json")
        self._remembered = remembered_looks(ctx)
        try:
            watches = [Watch(**each) for each in _STORED.read(self._path) or []]
            self.watches = {each.key: each for each in watches}
        except TypeError:
            raise CommandError(f"{self._path} is damaged", hint=_STORED.repair) from None
        for key in self._remembered.keys() - {"|".join(key) for key in self.watches}:
            del self._remembered[key]

    def save(self) -> None:
        """If it cannot be written, the old one goes: a repair from that would take back what a run has just done."""
        try:
            self._ctx.opts.paths.ensure(self._folder)
            stored = _STORED.encode([vars(each) for each in self.watches.values()])
            self._ctx.files.write_atomically(self._path, stored, Access(mode=0o600))
        except (OSError, NatronError):
            discard(self._path)
            raise
        wanted = {each.expected.get("content") for each in self.watches.values()}
        for name in set(os.listdir(self._folder)) - wanted - {"baseline.json"}:
            os.unlink(os.path.join(self._folder, name))

    def looks(self, watches: Iterable[Watch]) -> Iterator[tuple[Watch, Look]]:
        """Each watch with how its thing is now."""
        fresh = self._ctx.for_job(self._ctx.job)
        fresh.host.outside_changes += 1
        for watch in list(watches):
            with contextlib.suppress(FileNotFoundError):  # It went just now, which the next look will show.
                yield watch, self._recall_or_look(fresh, watch)

    def _recall_or_look(self, fresh: Context, watch: Watch) -> Look:
        key, version = "|".join(watch.key), self._version(watch)
        if version and (known := self._remembered.get(key)) and known[0] == version:
            return known[1]
        try:
            look = _look(fresh, watch)
        except (OSError, NatronError) as error:
            if isinstance(error, FileNotFoundError) and not watch.owner:
                raise
            look = {"unknown": fresh.secrets.redact(str(error))}
        if version and (watch.owner or "unknown" not in look):
            self._remembered[key] = version, look
        return look

    def _version(self, watch: Watch) -> str | None:
        """What must stay the same for an earlier look to hold. None if there has to be a new one."""
        if not (watch.content or (watch.owner and self._last_run is not None)):
            return None
        version = f"{self._last_run} {time.monotonic() // SLOW_INTERVAL}" if watch.owner else ""
        try:
            status = os.lstat(watch.name) if watch.kind == "file" else None
        except OSError:
            status = None
        if status and time.time() - status.st_ctime <= _COARSEST_STAMP:
            return None
        return version + (
            f" {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if status else ""
        )

    def expect(self, watch: Watch, look: Look) -> None:
        """Take how a thing is now as how it should be. Only a minion that repairs keeps a copy."""
        watch.expected = look
        needs_copy = "content" in look and self._ctx.opts.drift == "repair" and not self.copy_of(watch)
        if needs_copy and (content := Blob.of(watch.name)).size <= LARGEST_COPY:
            with contextlib.suppress(OSError, NatronError):  # With no copy, its drift is only reported.
                copy = os.path.join(self._ctx.opts.paths.ensure(self._folder), str(look["content"]))
                self._ctx.files.write_atomically(copy, content, Access(mode=0o600))

    def copy_of(self, watch: Watch) -> str | None:
        path = os.path.join(self._folder, digest := str(watch.expected["content"]))
        return path if os.path.isfile(path) and hash_content(Blob.of(path)) == digest else None

    def findings(self, watches: Iterable[Watch] | None = None) -> dict[Key, Finding]:
        """Each thing that is not as it should be, or cannot be seen."""
        return {
            watch.key: Finding(
                kind=watch.kind, name=watch.name, state=watch.state, sls=watch.sls, differs=_differences(watch, look)
            )
            for watch, look in self.looks(self.watches.values() if watches is None else watches)
            if look != watch.expected
        }


def _look(ctx: Context, watch: Watch) -> Look:
    if watch.arguments:
        pending = plan_again(ctx, watch.arguments)
        return {"plan": pending.comment} if pending else {}
    if watch.calls:
        answers = {function: ctx.call(function, watch.name, **keywords) for function, keywords in watch.calls.items()}
        return {function: hash_content(repr(answer).encode()) for function, answer in answers.items()}
    if watch.kind == "service":
        return {"running": bool(ctx.call("service.status", watch.name))}
    if (entry := ctx.files.inspect(watch.name, follow=False)) is None:
        return {"type": "absent"}
    look: Look = {"type": entry.kind, "user": entry.uid, "group": entry.gid}
    if entry.kind == "link":
        return look | {"target": entry.target}
    look["mode"] = f"{entry.mode:04o}"
    if watch.content and stat.S_ISREG(os.lstat(watch.name).st_mode):
        look["content"] = hash_content(Blob.of(watch.name))
    return look


def _differences(watch: Watch, look: Look) -> dict[str, Any]:
    """No hash is shown: it could give a secret away."""
    if watch.arguments or "unknown" in look:
        return look
    expected = watch.expected
    return {
        key: "changed" if key == "content" or watch.calls else {"expected": expected[key], "found": look[key]}
        for key in (["type"] if look.get("type") != expected.get("type") else expected)
        if expected[key] != look[key]
    }

"""What is watched, and how each thing should be. It is one private JSON file, beside copies named by their hash."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from natron.data.stored import StoredJson
from natron.errors import CommandError, NatronError
from natron.host.files import Access, Blob, hash_content

if TYPE_CHECKING:
    from natron.sdk.context import Context

_STORED = StoredJson("watches", 1, repair="Delete it, and apply the states again")
_KEYS = {"kind", "name", "state", "sls", "highstate", "content", "expected"}
LARGEST_COPY = 16 << 20
_COARSEST_STAMP = 2
"""For this many seconds after a change, a second one may leave a file's status as it is."""
Kind = Literal["file", "service"]
Watch = dict[str, Any]
"""`kind`, `name`, `state`, `sls`, `highstate`, `content` (whether a file's matters), `expected` and `removes`."""
Look = dict[str, Any]


def known_hashes(ctx: Context) -> dict[str, list[str]]:
    """By path, a file's status and the hash that it had then. The job's baselines share them."""
    return ctx.memo.setdefault("drift.hashes", {})


class Baseline:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._folder = os.path.join(ctx.opts.paths.state, "drift")
        self._path = os.path.join(self._folder, "baseline.json")
        self._hashes = known_hashes(ctx)
        watches = _STORED.read(self._path) or []
        if not isinstance(watches, list) or not all(
            isinstance(each, dict) and each.keys() >= _KEYS for each in watches
        ):
            raise CommandError(f"{self._path} is damaged", hint=_STORED.repair)
        self.watches: dict[tuple[str, str], Watch] = {(each["kind"], each["name"]): each for each in watches}
        self._unseen: list[tuple[Watch, str]] = []

    def save(self) -> None:
        """If it cannot be written, the old one goes: a repair from that would take back what a run has just done."""
        try:
            self._ctx.opts.paths.ensure(self._folder)
            stored = _STORED.encode(list(self.watches.values()))
            self._ctx.files.write_atomically(self._path, stored, Access(mode=0o600))
        except (OSError, NatronError):
            with contextlib.suppress(OSError):
                os.unlink(self._path)
            raise
        wanted = {each["expected"].get("content") for each in self.watches.values()}
        for name in set(os.listdir(self._folder)) - wanted - {"baseline.json"}:
            os.unlink(os.path.join(self._folder, name))

    def looks(self) -> Iterator[tuple[Watch, Look]]:
        """Each watch with how its thing is now. A file is hashed again only if its status has changed."""
        fresh = self._ctx.for_job(self._ctx.job)
        fresh.host.outside_changes += 1
        self._unseen = []
        for watch in list(self.watches.values()):
            try:
                if watch["kind"] == "service":
                    look = {"running": bool(fresh.call("service.status", watch["name"]))}
                else:
                    look = self._look_at_file(watch["name"], watch["content"])
            except FileNotFoundError:
                continue  # It went just now, which the next look will show.
            except (OSError, NatronError) as error:
                self._unseen.append((watch, str(error)))
            else:
                yield watch, look

    def _look_at_file(self, path: str, with_content: bool) -> Look:
        if (entry := self._ctx.files.inspect(path, follow=False)) is None:
            return {"type": "absent"}
        look: Look = {"type": entry.kind, "user": entry.uid, "group": entry.gid}
        if entry.kind == "link":
            return look | {"target": entry.target}
        look["mode"] = f"{entry.mode:04o}"
        if with_content and stat.S_ISREG((status := os.lstat(path)).st_mode):
            look["content"] = self._hash(path, status)
        return look

    def _hash(self, path: str, status: os.stat_result) -> str:
        version = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if (known := self._hashes.get(path)) and known[0] == version:
            return known[1]
        has_settled = time.time() - status.st_ctime > _COARSEST_STAMP
        digest = hash_content(Blob.of(path))
        if has_settled:
            self._hashes[path] = [version, digest]
        return digest

    def expect(self, watch: Watch, look: Look) -> None:
        """Take how a thing is now as how it should be. Only a minion that repairs keeps a copy."""
        watch["expected"] = look
        needs_copy = "content" in look and self._ctx.opts.get("drift") == "repair" and not self.copy_of(watch)
        if needs_copy and (content := Blob.of(watch["name"])).size <= LARGEST_COPY:
            with contextlib.suppress(OSError, NatronError):  # With no copy, its drift is only reported.
                copy = os.path.join(self._ctx.opts.paths.ensure(self._folder), look["content"])
                self._ctx.files.write_atomically(copy, content, Access(mode=0o600))

    def copy_of(self, watch: Watch) -> str | None:
        path = os.path.join(self._folder, watch["expected"]["content"])
        return path if os.path.isfile(path) and hash_content(Blob.of(path)) == watch["expected"]["content"] else None

    def findings(self) -> list[dict[str, Any]]:
        """Each thing that is not as it should be, or cannot be seen. No hash is shown: it could give a secret away."""
        found = []
        for watch, look in self.looks():
            if (expected := watch["expected"]) != look:
                keys = ["type"] if look.get("type") != expected.get("type") else expected
                differs: dict[str, Any] = {
                    key: {"expected": expected[key], "found": look[key]} for key in keys if expected[key] != look[key]
                }
                differs |= {"content": "changed"} if "content" in differs else {}
                found.append((watch, differs))
        found += [(watch, {"unknown": reason}) for watch, reason in self._unseen]
        about = "kind", "name", "state", "sls"
        return [{key: watch[key] for key in about} | {"differs": differs} for watch, differs in found]

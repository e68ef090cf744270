"""Changes to files, from Linux's inotify."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from natron.builtin.beacons.offering import Event, mapping, offer, only, options_of
from natron.sdk import CommandError, Context
from natron.sdk.arguments import as_names
from natron.sdk.registry import beacon

MAX_PENDING = 10_000
_LOOK_MILLISECONDS = 250
_AFTER_STATE_RUN = 1.0


class _Tree(NamedTuple):
    mask: int
    recurse: bool
    auto_add: bool
    exclude: list[Callable[[str], object]]

    def excludes(self, path: str) -> bool:
        return any(matches(path) for matches in self.exclude)


class _Settings(NamedTuple):
    trees: dict[str, _Tree]
    coalesce: bool


def _read(given: dict[str, Any]) -> _Settings:
    if sys.platform != "linux":
        raise ValueError("It needs Linux")
    only(given, "files", "coalesce")
    trees = {}
    for path, value in mapping(given, "files").items():
        if not os.path.isabs(path):
            raise ValueError(f"{path} is not an absolute path")
        options = options_of(path, value, "mask", "recurse", "auto_add", "exclude")
        exclude = options.get("exclude") or []
        trees[os.path.normpath(path)] = _Tree(
            _mask(as_names(options.get("mask") or ["create", "delete", "modify"])),
            bool(options.get("recurse")),
            bool(options.get("auto_add")),
            [_exclusion(each) for each in (exclude if isinstance(exclude, list) else [exclude])],
        )
    return _Settings(trees, bool(given.get("coalesce")))


def _mask(names: list[str]) -> int:
    from inotify_simple import flags, masks

    known = {name.lower(): int(bits) for name, bits in (flags.__members__ | masks.__members__).items()}
    only(dict.fromkeys(names), *known)
    mask = 0
    for name in names:
        mask |= known[name]
    return mask


def _exclusion(given: Any) -> Callable[[str], object]:
    text, options = next(iter(given.items()), ("", None)) if isinstance(given, dict) else (given, None)
    if options_of(str(text), options, "regex").get("regex"):
        try:
            return re.compile(str(text)).search
        except re.error as error:
            raise ValueError(f"{text} is not a regular expression: {error}") from None
    return re.compile(fnmatch.translate(str(text) if "*" in str(text) else f"{text}*")).match


@offer("inotify", _read)
def poll(ctx: Context, settings: _Settings) -> list[Event]:
    """Report what has happened to the files and folders under `files`."""
    if "inotify" not in ctx.memo:
        ctx.memo["inotify"] = _Watcher(ctx, settings.trees)
    seen = ctx.memo["inotify"].take()
    return [
        {"tag": watched, "path": path, "change": change}
        for watched, path, change in (dict.fromkeys(seen) if settings.coalesce else seen)
    ]


@beacon("inotify.close")
def close(ctx: Context, config: Any) -> None:
    """Stop watching."""
    if watcher := ctx.memo.pop("inotify", None):
        watcher.close()


class _Watcher:
    """Reads events as they come, whatever the interval: a new folder is watched at once, and a state run is noticed."""

    def __init__(self, ctx: Context, trees: dict[str, _Tree]) -> None:
        from inotify_simple import INotify, flags

        self._ctx, self._trees, self._flags = ctx, trees, flags
        self._inotify = INotify()
        self._watches: dict[int, dict[str, str]] = {}
        """For each watch, the path that it has in each tree that it belongs to."""
        self._inodes: dict[str, tuple[int, int] | None] = {}
        self._pending: list[tuple[str, str, str]] = []
        self._fault: str | None = None
        self._closing = False
        self._lock = threading.Lock()
        self._follow_roots()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def take(self) -> list[tuple[str, str, str]]:
        with self._lock:
            if self._fault:
                fault, self._fault = self._fault, None
                raise CommandError(fault)
            seen, self._pending = self._pending, []
        return seen

    def close(self) -> None:
        self._closing = True
        self._thread.join()

    def _listen(self) -> None:
        with self._inotify:
            while not self._closing:
                seen = [each for event in self._inotify.read(_LOOK_MILLISECONDS) for each in self._explain(event)]
                if (seen := seen + self._follow_roots()) and not self._is_muted():
                    with self._lock:
                        if len(self._pending) + len(seen) > MAX_PENDING:
                            self._fault = f"Over {MAX_PENDING} changes came in one interval, and the rest were dropped"
                        self._pending += seen[: MAX_PENDING - len(self._pending)]

    def _is_muted(self) -> bool:
        """A short run may be over by the time that its changes are read."""
        from natron.engine.lock import last_activity, running_states

        if not self._ctx.memo.get("disable_during_state_run"):
            return False
        return bool(running_states(self._ctx)) or 0 <= time.time() - last_activity(self._ctx) < _AFTER_STATE_RUN

    def _explain(self, event: Any) -> list[tuple[str, str, str]]:
        flags, seen = self._flags, []
        if event.mask & flags.Q_OVERFLOW:
            self._fault = "The kernel dropped changes. Raise fs.inotify.max_queued_events"
        change = "|".join(f"IN_{flag.name}" for flag in flags.from_mask(event.mask))
        for root, watched in list(self._watches.get(event.wd, {}).items()):
            tree, path = self._trees[root], os.path.join(watched, event.name) if event.name else watched
            if tree.excludes(path):
                continue
            if event.mask & tree.mask & ~flags.ISDIR:
                seen.append((watched, path, change))
            if event.mask & flags.ISDIR and event.name:
                if event.mask & flags.MOVED_FROM:
                    self._forget(root, path)
                elif event.mask & (flags.CREATE | flags.MOVED_TO) and tree.auto_add:
                    found = self._watch(root, path, recurse=True)
                    seen += found if event.mask & tree.mask & flags.CREATE else []
        if event.mask & flags.IGNORED:
            for root, watched in self._watches.pop(event.wd, {}).items():
                if root == watched and not self._trees[root].mask & flags.ONESHOT:
                    self._inodes[root] = (0, 0)  # A new file may well have the old one's number.
        return seen

    def _follow_roots(self) -> list[tuple[str, str, str]]:
        """Editors and `file.managed` replace a file, which ends its watch. That counts as modifying it."""
        flags, seen = self._flags, []
        for root, tree in self._trees.items():
            try:
                found = os.stat(root, follow_symlinks=not tree.mask & flags.DONT_FOLLOW)
                inode = found.st_dev, found.st_ino
            except OSError:
                inode = None
            is_known, before, self._inodes[root] = root in self._inodes, self._inodes.get(root), inode
            if inode == before:
                continue
            self._forget(root, root)
            if inode:
                self._watch(root, root, tree.recurse)
            kinds = (flags.DELETE,) if not inode else (flags.MODIFY, flags.CLOSE_WRITE) if before else (flags.CREATE,)
            seen += [(root, root, f"IN_{kind.name}") for kind in kinds if is_known and tree.mask & kind]
        return seen

    def _forget(self, root: str, path: str) -> None:
        for descriptor, paths in list(self._watches.items()):
            if root in paths and f"{paths[root]}/".startswith(f"{path.rstrip('/')}/"):
                del paths[root]
                if not paths:
                    del self._watches[descriptor]
                    with contextlib.suppress(OSError):
                        self._inotify.rm_watch(descriptor)

    def _watch(self, root: str, top: str, recurse: bool) -> list[tuple[str, str, str]]:
        """Give what is already below `top`, which in a new folder was made before it could be watched."""
        flags, tree, found, waiting = self._flags, self._trees[root], [], [top]
        mask = tree.mask | flags.MASK_ADD
        if tree.recurse or tree.auto_add:
            mask |= flags.CREATE | flags.MOVED_FROM | flags.MOVED_TO
        while waiting:
            path = waiting.pop()
            try:
                self._watches.setdefault(self._inotify.add_watch(path, mask), {})[root] = path
                for entry in list(os.scandir(path)) if recurse else ():
                    if not tree.excludes(entry.path):
                        is_folder = entry.is_dir(follow_symlinks=False)
                        found.append((path, entry.path, "IN_CREATE|IN_ISDIR" if is_folder else "IN_CREATE"))
                        waiting += [entry.path] if is_folder else []
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                cause = "raise fs.inotify.max_user_watches" if error.errno == errno.ENOSPC else error.strerror
                self._fault = f"Cannot watch {path}: {cause}"
        return found

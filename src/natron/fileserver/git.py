"""A local mirror of one git remote, and a folder for each commit in use. The installed git does the work."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from natron.config.settings import Paths
from natron.data.replacing import replacing
from natron.errors import CommandError, NatronError
from natron.fileserver.gitaccess import access
from natron.fileserver.urls import without_password
from natron.system.shell import Done, Shell

log = logging.getLogger(__name__)

_REFSPECS = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
_RETRY_SECONDS = 10
_LINGER_SECONDS = 3600
"""How long a superseded commit's folder stays, for the runs that began with it."""
_VERBATIM = "* -text -filter -ident -working-tree-encoding\n"
"""Files are served as committed, whatever the repository's own attributes ask for."""
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH")
"""Set when Natron is run from a git hook."""


class Refs(NamedTuple):
    """Commits by name, as of the last fetch."""

    branches: dict[str, str]
    tags: dict[str, str]


class Repository:
    """Several processes may share one: changes are made under a lock and appear atomically."""

    def __init__(self, cache: str, url: str, settings: Mapping[str, Any]) -> None:
        self.label = without_password(url)
        identity = repr((self.label, settings.get("refspecs"), settings.get("user"), settings.get("privkey")))
        self.folder = os.path.join(cache, hashlib.sha256(identity.encode()).hexdigest()[:24])
        self._url = url
        self._settings = settings

    def refs(self) -> Refs:
        """A remote that was never fetched is fetched now: taking it as empty would quietly drop its files."""
        if refs := self._saved_refs():
            return refs
        with self._locked():
            if refs := self._saved_refs():
                return refs
            failure = self._path("failure")
            with contextlib.suppress(FileNotFoundError), open(failure) as file:
                if 0 <= time.time() - os.path.getmtime(failure) < _RETRY_SECONDS:
                    raise CommandError(file.read())
            try:
                return self._fetch()
            except NatronError as error:
                with replacing(failure) as saved:
                    saved.write(str(error).encode(errors="replace"))
                raise

    def fetch(self) -> bool:
        """Bring the mirror up to date, and say whether any branch or tag changed."""
        with self._locked():
            return self._saved_refs() != self._fetch()

    def refresh(self) -> str | None:
        """Fetch, or log and give the reason why not. What was fetched before stays in use."""
        try:
            self.fetch()
        except (NatronError, OSError) as error:
            log.error("%s", error)
            return str(error)
        return None

    def freshen(self) -> None:
        """Fetch just before use, where no master does it in the background."""
        if self._saved_refs():
            self.refresh()

    def commit(self, abbreviation: str) -> str | None:
        if not re.fullmatch("[0-9a-f]{4,64}", abbreviation):
            return None
        return self._git("rev-parse", "--quiet", "--verify", f"{abbreviation}^{{commit}}").stdout.strip() or None

    def checkout(self, commit: str) -> str:
        """The folder that holds a commit's files. It never changes."""
        folder = self._path("commits", commit)
        with contextlib.suppress(FileNotFoundError):
            os.utime(folder)  # A commit that is pinned by its hash is in use, though no branch leads to it.
            return folder
        with self._locked():
            if not os.path.isdir(folder):
                scratch = self._path("scratch")
                shutil.rmtree(scratch, ignore_errors=True)
                env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": Paths.ensure(f"{scratch}/files")}
                self._git("read-tree", "--reset", "-u", commit, env=env).check(f"read {commit} of {self.label}")
                Paths.ensure(os.path.dirname(folder))
                os.rename(f"{scratch}/files", folder)
        return folder

    def clear(self) -> None:
        with self._locked():
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path("refs.json"))
            for name in ("commits", "mirror"):
                shutil.rmtree(self._path(name), ignore_errors=True)

    def _fetch(self) -> Refs:
        before = self._saved_refs()
        if before is None:
            self._git("init", "--quiet", "--bare", "--template=").check(f"mirror {self.label}")
            with open(f"{Paths.ensure(self._path('mirror', 'info'))}/attributes", "w") as file:
                file.write(_VERBATIM)
        self._drop_stale_locks()
        url, env = access(self._url, self._settings, self.folder)
        refspecs = self._settings.get("refspecs") or _REFSPECS
        done = self._git("fetch", "--quiet", "--prune", "--force", "--no-tags", "--", url, *refspecs, env=env)
        if not done.ok:
            reason = "it timed out" if done.timed_out else " ".join(without_password(done.stderr).split())
            unknown_host = "Host key verification failed" in reason
            hint = "Add the server's key to ~/.ssh/known_hosts, or to the file that the known_hosts option names"
            raise CommandError(f"Cannot fetch {self.label}: {reason}", hint=hint if unknown_host else None)
        refs = self._list_refs()
        if refs != before:
            with replacing(self._path("refs.json")) as saved:
                saved.write(json.dumps(refs).encode())
        self._drop_unused_commits(before, refs)
        return refs

    def _list_refs(self) -> Refs:
        refs = Refs({}, {})
        listing = self._git("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)")
        for line in listing.check(f"list the branches of {self.label}").stdout.splitlines():
            name, *objects = line.split()
            for prefix, kind in (("refs/remotes/origin/", refs.branches), ("refs/tags/", refs.tags)):
                if name.startswith(prefix):
                    kind[name.removeprefix(prefix)] = objects[-1]
        return refs

    def _saved_refs(self) -> Refs | None:
        try:
            with open(self._path("refs.json"), "rb") as file:
                return Refs(*json.load(file))
        except (FileNotFoundError, ValueError):
            return None

    def _drop_stale_locks(self) -> None:
        """A git that was killed leaves these behind. None is running, since this process holds the lock."""
        for folder, folders, names in os.walk(self._path("mirror")):
            folders[:] = [name for name in folders if name != "objects"]
            for name in names:
                if name.endswith(".lock"):
                    os.unlink(os.path.join(folder, name))

    def _drop_unused_commits(self, *current: Refs | None) -> None:
        in_use = {commit for refs in current for kind in refs or () for commit in kind.values()}
        for item in os.scandir(Paths.ensure(self._path("commits"))):
            if item.name in in_use:
                os.utime(item.path)
            elif time.time() - item.stat().st_mtime > _LINGER_SECONDS:
                shutil.rmtree(self._path("scratch"), ignore_errors=True)
                os.rename(item.path, self._path("scratch"))
                shutil.rmtree(self._path("scratch"))

    def _git(self, *arguments: str, env: Mapping[str, str] | None = None) -> Done:
        shell = Shell({name: value for name, value in os.environ.items() if name not in _REDIRECTING})
        options = ("-c", "gc.autoDetach=false", "-c", "core.hooksPath=/dev/null", "--git-dir", self._path("mirror"))
        timeout = self._settings.get("fetch_timeout") or 600
        return shell.run(["git", *options, *arguments], env=env, umask=0o022, timeout=timeout)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """The kernel releases this lock when its holder dies, so there is never one to clear by hand."""
        Paths.ensure(os.path.dirname(self.folder))
        with open(os.path.join(Paths.ensure(self.folder), "lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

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
from natron.host.shell import Done, Shell

log = logging.getLogger(__name__)

_REFSPECS = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
_RETRY_SECONDS = 10
_MOST_LISTINGS = 256
_LINGER_SECONDS = 3600
"""How long a superseded commit's folder stays, for the runs that began with it."""
_VERBATIM = "* -text -filter -ident -working-tree-encoding\n"
"""Files are served as committed, whatever the repository's own attributes ask for."""
REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH")
"""Set when Natron is run from a git hook."""


class Refs(NamedTuple):
    """Commits by name, as of the last fetch."""

    branches: dict[str, str]
    tags: dict[str, str]


class _Blob:
    """What a file must hold. It is read again only when its status changes."""

    def __init__(self, object_id: str) -> None:
        self._id = object_id
        self._verified: tuple[int, int] | None = None

    def is_at(self, path: str) -> bool:
        try:
            status = os.stat(path)
            if self._verified != (status.st_ino, status.st_ctime_ns):
                digest = hashlib.new("sha1" if len(self._id) == 40 else "sha256", b"blob %d\0" % status.st_size)
                with open(path, "rb") as file:
                    if hashlib.file_digest(file, lambda: digest).hexdigest() != self._id:
                        return False
                self._verified = status.st_ino, status.st_ctime_ns
        except OSError:
            return False
        return True


_listings: dict[str, dict[str, _Blob]] = {}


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
        """The folder that holds a commit's files. Each must pass `mend` before it is used."""
        folder = self._path("commits", commit)
        try:
            os.utime(folder)  # A commit that is pinned by its hash is in use, though no branch leads to it.
        except FileNotFoundError:
            with self._locked():
                if not os.path.isdir(folder):
                    Paths.ensure(os.path.dirname(folder))
                    os.rename(self._unpack(commit), folder)
        return folder

    def mend(self, commit: str, local: str) -> None:
        """Write a file of a checkout again if it is not what was committed."""
        blobs, folder = self._blobs(commit), self._path("commits", commit)
        path = local[len(folder) + 1 :]
        if path not in blobs:
            path = os.path.relpath(os.path.realpath(local), os.path.realpath(folder))
        if path in blobs and not blobs[path].is_at(f"{folder}/{path}"):
            self._restore(commit, [path])

    def _blobs(self, commit: str) -> dict[str, _Blob]:
        """A commit's plain files. Those that its checkout has lost are put back when they are first listed."""
        folder = self._path("commits", commit)
        if (blobs := _listings.get(folder)) is None:
            listing = self._read(commit, "ls-tree", "-r", "-z", commit).stdout
            entries = re.findall(r"(?:^|\0)100\d{3} blob (\w+)\t([^\0]+)", listing)
            blobs = {path: _Blob(object_id) for object_id, path in entries}
            if lost := [path for path in blobs if not os.path.lexists(f"{folder}/{path}")]:
                self._restore(commit, lost)
            if len(_listings) >= _MOST_LISTINGS:
                _listings.clear()
            _listings[folder] = blobs
        return blobs

    def _restore(self, commit: str, paths: list[str]) -> None:
        folder = self._path("commits", commit)
        log.warning("The cached file %s/%s is damaged, and is written again", folder, paths[0])
        with self._locked():
            fresh = self._unpack(commit)
            for path in paths:
                os.makedirs(os.path.dirname(f"{folder}/{path}"), exist_ok=True)
                os.replace(f"{fresh}/{path}", f"{folder}/{path}")
            shutil.rmtree(fresh)

    def _unpack(self, commit: str) -> str:
        scratch = self._path("scratch")
        shutil.rmtree(scratch, ignore_errors=True)
        env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": Paths.ensure(f"{scratch}/files")}
        self._read(commit, "read-tree", "--reset", "-u", commit, env=env)
        return f"{scratch}/files"

    def _read(self, commit: str, *arguments: str, env: Mapping[str, str] | None = None) -> Done:
        try:
            return self._git(*arguments, env=env).check(f"read {commit} of {self.label}")
        except CommandError as error:
            error.hint = f"If the mirror in {self.folder} is damaged, delete that folder: it is fetched again"
            raise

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
            with replacing(self._path("refs.json"), durable=True) as saved:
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
        except (FileNotFoundError, ValueError, TypeError):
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
        shell = Shell({name: value for name, value in os.environ.items() if name not in REDIRECTING})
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

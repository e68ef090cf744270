"""Folders on this machine served as a `salt://` tree. Every served file is found by `Tree.find`."""

from __future__ import annotations

import functools
import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from natron.config import Config
from natron.errors import ConfigError, RefusedError
from natron.fileserver.digests import Digests
from natron.fileserver.urls import confined
from natron.ports import FileEntry

ANY_ENV = "__env__"


class Mount(NamedTuple):
    """A folder, and where in the tree it appears. With a `fence`, no link may lead out of that folder."""

    folder: str
    at: str = ""
    fence: str = ""
    mend: Callable[[str], None] | None = None
    """For a folder that is a cache: called with each file's path before it is served."""


class Backend(Protocol):
    """Where an environment's folders come from."""

    def envs(self) -> list[str]: ...

    def mounts(self, saltenv: str) -> Sequence[Mount]:
        """The folders of an environment; the first that has a file serves it."""


class Found(NamedTuple):
    """A served file's place on this machine."""

    path: str
    status: os.stat_result


class Listing(NamedTuple):
    files: dict[str, Found]
    dirs: set[str]
    symlinks: dict[str, str]


class Rules(NamedTuple):
    """Which files are hidden, and what is done with links."""

    ignored: tuple[re.Pattern[str], ...] = ()
    follow_symlinks: bool = True
    ignore_symlinks: bool = False
    links_may_leave: bool = True

    @classmethod
    def from_opts(cls, opts: Config, *, serving: bool = False) -> Rules:
        """When `serving` other machines, links leave the roots only if the settings say so outright."""
        patterns = _listed(opts.file_ignore_regex)
        if globs := _listed(opts.file_ignore_glob):
            import fnmatch

            patterns += [rf"\A{fnmatch.translate(glob)}" for glob in globs]
        try:
            ignored = tuple(map(re.compile, patterns))
        except re.error as error:
            raise ConfigError(f"file_ignore_regex: {error.pattern!r} is not a regular expression: {error}") from None
        follow = opts.fileserver_followsymlinks
        may_leave = not serving if follow is None else bool(follow)
        return cls(ignored, follow is not False, opts.fileserver_ignoresymlinks, may_leave)

    def hide(self, path: str, local: str) -> bool:
        """Patterns are written against either the served path or the local one, so both are tried."""
        return any(pattern.search(path) or pattern.search(local) for pattern in self.ignored)


class Folders:
    """The backend for `file_roots` and `pillar_roots`."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self._roots = {str(saltenv): _listed(folders) for saltenv, folders in roots.items()}

    def envs(self) -> list[str]:
        return [saltenv for saltenv in self._roots if saltenv != ANY_ENV]

    def mounts(self, saltenv: str) -> list[Mount]:
        folders = self._roots.get(saltenv)
        if folders is None:
            # The name comes from a minion and becomes part of a path.
            if not re.fullmatch(r"[^*?\[]+", saltenv) or not confined(saltenv):
                return []
            folders = [folder.replace(ANY_ENV, saltenv) for folder in self._roots.get(ANY_ENV, ())]
        return [Mount(os.path.abspath(match)) for folder in folders for match in _expanded(folder)]


class Tree:
    """A `FileClient` over backends. An instance settles each environment's folders once, so it suits one run."""

    def __init__(self, backends: Sequence[Backend], rules: Rules | None = None, digests: Digests | None = None) -> None:
        self._backends = backends
        self._rules = rules or Rules()
        self._digests = digests or Digests()
        self._mounts: dict[str, list[Mount]] = {}

    def envs(self) -> list[str]:
        return list(dict.fromkeys(saltenv for backend in self._backends for saltenv in backend.envs()))

    def find(self, path: str, saltenv: str) -> Found | None:
        path = confined(path)
        for mount in self._mounts_of(saltenv):
            if not path.startswith(lead := _lead(mount)):
                continue
            local = f"{mount.folder}/{path[len(lead) :]}"
            if mount.mend:
                mount.mend(local)
            status = _status(local)
            if status and stat.S_ISREG(status.st_mode) and self._allows(mount, path, local):
                return Found(local, status)
        return None

    def describe(self, found: Found) -> FileEntry:
        return FileEntry(self._digests.of(*found), found.status.st_size, stat.S_IMODE(found.status.st_mode))

    def entry(self, path: str, saltenv: str) -> FileEntry | None:
        found = self.find(path, saltenv)
        return self.describe(found) if found else None

    def local_path(self, path: str, saltenv: str) -> str | None:
        found = self.find(path, saltenv)
        return found.path if found else None

    def prefetch(self, paths: Iterable[str], saltenv: str) -> None:
        """Local files need no fetching."""

    def list_files(self, saltenv: str, prefix: str = "") -> list[str]:
        return sorted(self.listing(saltenv, prefix).files)

    def list_dirs(self, saltenv: str, prefix: str = "") -> list[str]:
        return sorted(self.listing(saltenv, prefix).dirs)

    def list_symlinks(self, saltenv: str, prefix: str = "") -> dict[str, str]:
        return dict(sorted(self.listing(saltenv, prefix).symlinks.items()))

    def listing(self, saltenv: str, prefix: str = "") -> Listing:
        """Everything whose path starts with `prefix`. Only the folders that can hold such a path are read."""
        listing = Listing({}, set(), {})
        for mount in self._mounts_of(saltenv):
            parent = mount.at
            while parent:
                if parent.startswith(prefix):
                    listing.dirs.add(parent)
                parent = os.path.dirname(parent)
            self._walk(mount, prefix, listing)
        return listing

    def _walk(self, mount: Mount, prefix: str, listing: Listing) -> None:
        top = _status(mount.folder) if self._stays_in(mount, mount.folder) else None
        pending = [(mount.folder, _lead(mount), {(top.st_dev, top.st_ino)})] if top else []
        while pending:
            folder, lead, ancestors = pending.pop()
            for item in _entries(folder):
                path = lead + item.name
                wanted = path.startswith(prefix)
                if not wanted and not prefix.startswith(f"{path}/"):
                    continue
                hidden = bool(self._rules.ignored) and self._rules.hide(path, item.path)
                if is_link := item.is_symlink():
                    if self._rules.ignore_symlinks:
                        continue
                    inside = self._stays_in(mount, item.path)
                    if wanted and not hidden and (inside or not self._may_leave(mount)) and path not in listing.files:
                        listing.symlinks.setdefault(path, os.readlink(item.path))
                    if not inside and not self._may_leave(mount):
                        continue
                if mount.mend and wanted:
                    mount.mend(item.path)
                if (status := _status(item.path)) is None:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    if wanted and not hidden:
                        listing.dirs.add(path)
                    identity = status.st_dev, status.st_ino
                    if identity not in ancestors and (self._rules.follow_symlinks or not is_link):
                        pending.append((item.path, f"{path}/", ancestors | {identity}))
                elif wanted and not hidden and stat.S_ISREG(status.st_mode):
                    listing.files.setdefault(path, Found(item.path, status))

    def _mounts_of(self, saltenv: str) -> list[Mount]:
        if saltenv not in self._mounts:
            self._mounts[saltenv] = [mount for backend in self._backends for mount in backend.mounts(str(saltenv))]
        return self._mounts[saltenv]

    def _may_leave(self, mount: Mount) -> bool:
        return self._rules.links_may_leave and not mount.fence

    def _stays_in(self, mount: Mount, local: str) -> bool:
        """Whether a path ends up in its own folder or, where links are confined to the roots, in any of them."""
        real = os.path.join(os.path.realpath(local), "")
        if real.startswith(os.path.join(os.path.realpath(mount.fence or mount.folder), "")):
            return True
        return self._confines_to_roots(mount) and real.startswith(self._root_folders)

    def _confines_to_roots(self, mount: Mount) -> bool:
        return self._rules.follow_symlinks and not self._rules.links_may_leave and not mount.fence

    @functools.cached_property
    def _root_folders(self) -> tuple[str, ...]:
        plain = [backend for backend in self._backends if isinstance(backend, Folders)]
        mounts = [mount for backend in plain for saltenv in backend.envs() for mount in backend.mounts(saltenv)]
        return tuple(os.path.join(os.path.realpath(mount.folder), "") for mount in mounts)

    def _allows(self, mount: Mount, path: str, local: str) -> bool:
        if self._rules.ignored and self._rules.hide(path, local):
            return False
        if self._rules.ignore_symlinks:
            return os.path.realpath(local) == os.path.realpath(mount.folder) + local[len(mount.folder) :]
        if self._may_leave(mount) or self._stays_in(mount, local):
            return True
        if self._confines_to_roots(mount):
            raise RefusedError(
                f"salt://{path} is reached through a link that leads out of file_roots",
                hint="Add the link's target to file_roots, or set fileserver_followsymlinks: True on the master",
            )
        return False


class Roots(Tree):
    """A tree of plain folders, by environment."""

    def __init__(self, roots: Mapping[str, Any], rules: Rules | None = None, digests: Digests | None = None) -> None:
        super().__init__([Folders(roots)], rules, digests)


def pillar_tree(opts: Config, digests: Digests | None = None) -> Roots:
    return Roots(opts.pillar_roots, Rules.from_opts(opts), digests)


def _listed(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [str(item) for item in value or ()]


def _expanded(folder: str) -> list[str]:
    if not re.search(r"[*?\[]", folder) or os.path.isdir(folder):
        return [folder]
    import glob

    return sorted(glob.glob(folder))


def _lead(mount: Mount) -> str:
    return f"{mount.at}/" if mount.at else ""


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except PermissionError:
        import logging

        logging.getLogger(__name__).warning("The folder %s cannot be read, so it is not served", folder)
        return []

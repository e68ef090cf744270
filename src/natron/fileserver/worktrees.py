"""Reads the commits of a user's own git repository. Nothing is written to it or to its work tree."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from natron.errors import CommandError
from natron.fileserver.git import REDIRECTING
from natron.fileserver.manifest import SMALL_FILE
from natron.fileserver.urls import confined
from natron.host.shell import Done, Shell

_LINK, _SUBMODULE, _PROGRAM = "120000", "160000", "100755"
_GIT_CRYPT = b"\0GITCRYPT"
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}


class _Entry(NamedTuple):
    mode: str
    object_id: str
    path: str


def is_within(path: str, folder: str) -> bool:
    """Whether a path is a folder or lies below it. The folder "" holds every relative path."""
    return not folder or f"{path}/".startswith(f"{folder.rstrip('/')}/")


class WorkTree(NamedTuple):
    """A repository, known by the real path of its work tree."""

    top: str

    @classmethod
    def around(cls, path: str) -> WorkTree | None:
        """The one that holds a real path, which need not exist. A submodule is a part of the project that pins it."""
        found, folder = None, path
        while (parent := os.path.dirname(folder)) != folder:
            if os.path.exists(f"{folder}/.git") and (found is None or cls(folder)._pins(found.top)):
                found = cls(folder)
            folder = parent
        return found

    def commit(self, revision: str) -> str | None:
        done = self._git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if done.retcode > 1 and not self._git("rev-parse", "--git-dir").ok:
            done.check(f"read the repository {self.top}")
        return done.stdout.strip() if done.ok else None

    def size(self, commit: str) -> int:
        """The bytes in a commit's files."""
        rows = self._git("ls-tree", "-r", "-l", "-z", commit).stdout.split("\0")
        return sum(int(size) for row in rows if row and (size := row.split()[3]).isdigit())

    def export(self, commit: str, paths: Iterable[str], into: str) -> None:
        """Write out what a commit has at or below these relative paths, and whatever its links there lead to.

        A file that git is told to ignore, such as a private pillar, belongs to no commit. It is taken as it is.
        """
        listing = self._git("ls-tree", "-r", "-z", commit).check(f"read {commit} in {self.top}").stdout
        rows = (row.partition("\t") for row in listing.split("\0") if row)
        left = [_Entry(about.split()[0], about.split()[2], confined(path)) for about, _, path in rows]
        wanted = list(paths)
        links: dict[str, str] = {}
        os.makedirs(into, exist_ok=True)
        while due := [entry for entry in left if _is_needed(entry, wanted)]:
            left = [entry for entry in left if not _is_needed(entry, wanted)]
            for entry in (entry for entry in due if entry.mode == _SUBMODULE):
                self._export_submodule(entry, into)
            for entry, content in self._contents(commit, [entry for entry in due if entry.mode != _SUBMODULE]):
                if entry.mode == _LINK:
                    links[entry.path], inner = self._link_target(entry.path, os.fsdecode(content), into)
                    wanted += [] if inner is None else [inner]
                else:
                    _write(f"{into}/{entry.path}", content, 0o777 if entry.mode == _PROGRAM else 0o666)
        ignored = {path: f"{self.top}/{path}" for path in self._ignored(wanted)}
        for path, target in (*links.items(), *ignored.items()):  # Last, so that no file is written through a link.
            place = f"{into}/{path}"
            if not os.path.lexists(place) and is_within(os.path.realpath(place), os.path.realpath(into)):
                os.makedirs(os.path.dirname(place), exist_ok=True)
                # A master serves no link that leaves its roots, so a small file is copied.
                if path not in links and _is_small_file(target):
                    shutil.copy(target, place)
                else:
                    os.symlink(target, place)

    def _link_target(self, path: str, written: str, into: str) -> tuple[str, str | None]:
        """What a link must say in an export, and where it leads if that is within the repository."""
        target = os.path.normpath(os.path.join(self.top, os.path.dirname(path), written))
        if not is_within(target, self.top):
            return target, None
        inner = target[len(self.top) + 1 :]
        return f"{into}/{inner}" if os.path.isabs(written) else written, inner

    def _export_submodule(self, entry: _Entry, into: str) -> None:
        inner = WorkTree(f"{self.top}/{entry.path}")
        if not os.path.exists(f"{inner.top}/.git") or not inner.commit(entry.object_id):
            raise CommandError(
                f"The submodule {inner.top} lacks its commit {entry.object_id[:12]}",
                hint="Run 'git submodule update --init', and 'git fetch' in the submodule",
            )
        inner.export(entry.object_id, [""], f"{into}/{entry.path}")

    def _contents(self, commit: str, entries: list[_Entry]) -> Iterator[tuple[_Entry, bytes]]:
        with tempfile.TemporaryFile() as asked:
            asked.write("".join(f"{entry.object_id}\n" for entry in entries).encode())
            asked.seek(0)
            argv = ["git", "-C", self.top, "cat-file", "--batch", "--buffer"]
            with _shell().start(argv, stdin=asked, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                assert process.stdout
                for entry in entries:
                    header = process.stdout.readline().split()
                    if len(header) < 3 or len(content := process.stdout.read(int(header[2]) + 1)) <= int(header[2]):
                        raise CommandError(
                            f"The repository {self.top} lacks the content of {entry.path} at {commit[:12]}",
                            hint="If it is a partial clone, clone it again without --filter",
                        )
                    is_locked = content.startswith(_GIT_CRYPT)
                    yield entry, self._unlocked(commit, entry.path) if is_locked else content[:-1]

    def _unlocked(self, commit: str, path: str) -> bytes:
        done = self._git("cat-file", "--filters", f"{commit}:{path}").check(f"decrypt {path} with git-crypt")
        return done.stdout.encode(errors="surrogateescape")

    def _ignored(self, wanted: list[str]) -> list[str]:
        listing = self._git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").stdout
        paths = [path.rstrip("/") for path in listing.split("\0") if path]
        return [path for path in paths if any(is_within(path, each) or is_within(each, path) for each in wanted)]

    def _pins(self, folder: str) -> bool:
        has_submodules = os.path.exists(f"{self.top}/.gitmodules")
        return has_submodules and self._git("ls-files", "--stage", "--", folder).stdout.startswith(_SUBMODULE)

    def _git(self, *arguments: str) -> Done:
        return _shell().run(["git", "-c", "core.fsmonitor=false", "-C", self.top, *arguments])


def _shell() -> Shell:
    return Shell({name: value for name, value in os.environ.items() if name not in REDIRECTING} | _READ_ONLY)


def _is_needed(entry: _Entry, wanted: list[str]) -> bool:
    may_hold_them = entry.mode in (_LINK, _SUBMODULE)
    return any(is_within(entry.path, path) or (may_hold_them and is_within(path, entry.path)) for path in wanted)


def _is_small_file(path: str) -> bool:
    is_plain = os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)
    return is_plain and os.path.getsize(path) <= SMALL_FILE


def _write(path: str, content: bytes, mode: int) -> None:
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)

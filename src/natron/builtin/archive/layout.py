"""Where an archive's members land, checked in full before anything is written."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable

from natron.builtin.archive.limits import check_count, check_room
from natron.builtin.archive.reading import Member
from natron.errors import CommandError, LimitError
from natron.host.files import CHUNK, Access, FileReader, is_within, open_content, size_of
from natron.host.filesteps import Adjust, Link, MakeDir, SetAccess, Step, Write

_LONGEST_PATH, _LONGEST_NAME = 4095, 255


def _confined(path: str, member: Member) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts:
        raise CommandError(f"The archive's member '{member.name}' leads outside its folder, so nothing was extracted")
    if len(path) > _LONGEST_PATH or any(len(os.fsencode(part)) > _LONGEST_NAME for part in parts):
        raise LimitError(f"The archive's member '{member.name[:80]}...' has too long a name, so nothing was extracted")
    return "/".join(parts)


class Layout:
    """`members` are by path below `root`, parents first, with the folders that the archive only implies."""

    def __init__(self, members: Iterable[Member], root: str) -> None:
        self.root = root
        self.members: dict[str, Member] = {}
        for member in members:
            if path := _confined(member.path, member):
                self._add(path, member)
                check_count(len(self.members))

    def _add(self, path: str, member: Member) -> None:
        if member.kind == "other":
            raise CommandError(f"The archive's member '{member.name}' is a device or a FIFO, so nothing was extracted")
        parts = path.split("/")
        for depth in range(1, len(parts)):
            parent = "/".join(parts[:depth])
            if self.members.setdefault(parent, Member("", parent, "dir")).kind != "dir":
                raise CommandError(
                    f"The archive's member '{member.name}' lies beyond the link or file '{parent}', "
                    "which could lead outside its folder, so nothing was extracted"
                )
        if member.kind == "hardlink":
            original = self.members.get(_confined(member.target, member))
            if original is None or original.kind == "dir":
                raise CommandError(f"The archive's hard link '{member.name}' does not point to one of its files")
            if original.path == path:
                return
            member = member._replace(target=original.path) if original.kind == "file" else original
        if path in self.members and self.members[path].kind != member.kind:
            raise CommandError(f"The archive holds '{path}' twice, as different kinds of file")
        self.members[path] = member._replace(path=path)

    def place(self, path: str) -> str:
        return os.path.join(self.root, path)

    def top_level(self) -> list[Member]:
        return [member for path, member in self.members.items() if "/" not in path]

    def survey(self, files: FileReader) -> tuple[set[str], list[Member]]:
        """The paths that are in place, and the members in whose way something of another kind is."""
        present, blocked = {""}, []
        for path, member in self.members.items():
            if os.path.dirname(path) not in present or (kind := files.kind(self.place(path), follow=False)) is None:
                continue
            if kind == member.kind or (kind, member.kind) == ("file", "hardlink") or self._leads_within(files, member):
                present.add(path)
            else:
                blocked.append(member)
        return present - {""}, blocked

    def _leads_within(self, files: FileReader, member: Member) -> bool:
        """Whether a link stands for a folder without leaving the root, as /lib does for /usr/lib."""
        place = self.place(member.path)
        return (
            member.kind == "dir" and files.kind(place) == "dir" and is_within(files.real(place), files.real(self.root))
        )

    def finds_older_version(self, files: FileReader) -> bool:
        """Whether a file in place differs from its member and is older. A file that was edited here is newer."""
        for path, member in self.members.items():
            place = self.place(path)
            if (
                member.kind == "file"
                and member.mtime
                and os.path.isfile(place)
                and os.lstat(place).st_mtime < member.mtime
            ):
                entry = files.inspect(place, follow=False)
                if entry and entry.kind == "file" and not files.holds(place, entry, member.content):
                    return True
        return False

    def steps(self, present: set[str], access_of: Callable[[Member], Access]) -> list[Step]:
        """Write every member. The folders in `present` are left as they are."""
        steps: list[Step] = []
        closing: list[Step] = []
        links: list[Step] = []
        for path, member in self.members.items():
            place, access = self.place(path), access_of(member)
            if member.kind == "dir" and path not in present:
                # Its own mode comes last, since that may forbid writing.
                steps.append(MakeDir(place, access._replace(mode=None if access.mode is None else access.mode | 0o700)))
                closing += [SetAccess(place, access)] if access.mode is not None and ~access.mode & 0o700 else []
            elif member.kind == "link":
                links.append(Link(place, member.target, access))
            elif member.kind == "hardlink":
                links.insert(0, Link(place, self.place(member.target), hard=True))
            elif member.kind == "file":
                steps.append(Write(place, member.content, access))
                if member.mtime is not None:
                    steps.append(Adjust(place, functools.partial(os.utime, place, (member.mtime, member.mtime))))
        # Symbolic links come after the files, so that nothing is ever written through a new one.
        for step in [*links, *reversed(closing)]:
            steps += [Adjust(step.path, functools.partial(self._stay_within, step.path)), step]
        return steps

    def _stay_within(self, path: str) -> None:
        """A new link may have redirected one that was already on disk."""
        if not is_within(os.path.realpath(os.path.dirname(path)), os.path.realpath(self.root)):
            raise CommandError(f"The archive's links lead {path} outside {self.root}")

    def check_room(self) -> None:
        check_room(sum(size_of(member.content) for member in self.members.values() if member.kind == "file"), self.root)

    def verify(self) -> None:
        """Check for room and read all content once, so that a damaged archive or a wrong password changes nothing."""
        self.check_room()
        for content in (member.content for member in self.members.values() if member.kind == "file"):
            with open_content(content) as stream:
                while stream.read(CHUNK):
                    pass

"""Which archives were unpacked in a folder. A new version has the names of the old one, so the disk cannot tell."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from natron.errors import CommandError
from natron.host.files import Access, FileReader, Files, hash_content
from natron.host.filesteps import Write

VERSION = 1


class Unpacked(NamedTuple):
    """`digest` stands for an archive's content and options, and `files` for the paths of its files."""

    digest: str
    state: str
    files: list[str]


class Record:
    """The archives whose files are in one folder."""

    def __init__(self, files: FileReader, state_folder: str, root: str) -> None:
        self._files, self._state_folder, self._root = files, state_folder, root
        self._path = os.path.join(state_folder, f"archives-{_short(files.real(root))}.json")
        self._known: list[Unpacked] = []
        if (data := files.read_bytes(self._path)) is None:
            return
        try:
            stored = json.loads(data)
            if stored["version"] > VERSION:
                raise CommandError(f"{self._path} was written by a newer release of Natron")
            self._known = [Unpacked(digest, state, list(paths)) for digest, state, paths in stored["archives"]]
        except (ValueError, KeyError, TypeError):
            hint = "Delete it. What is in the folder then counts as current; overwrite: True unpacks it again"
            raise CommandError(f"{self._path}, the record of the archives in {root}, is damaged", hint=hint) from None

    def holds(self, digest: str) -> bool:
        return any(each.digest == digest for each in self._known)

    @property
    def states(self) -> set[str]:
        return {each.state for each in self._known}

    def is_outdated_by(self, new: Unpacked) -> bool:
        """Whether some of an archive's files are here as another archive had them."""
        return not self.holds(new.digest) and bool(self._sharing(new))

    def old_hash(self, url: str) -> str | None:
        """The hash that release 1.0.0 noted for a source."""
        path = os.path.join(self._state_folder, "archive-hashes-v1", _short(f"{self._root}\0{url}"))
        return (self._files.read_bytes(path) or b"").decode(errors="replace") or None

    def after_unpacking(self, new: Unpacked, beneath: Collection[str], cleaned: Collection[str] = ()) -> Write:
        """The step that notes an archive, so that an undo takes the note back too.

        The archives that it overwrites are forgotten, but for those of the states `beneath`, which it is laid over.
        So are the archives of the states `cleaned`, whose files were removed first.
        """
        gone = [each for each in self._sharing(new) if each.state == new.state or each.state not in beneath]
        kept = [
            each for each in self._known if each not in gone and each.state not in cleaned and each.digest != new.digest
        ]
        stored = {"version": VERSION, "archives": [*kept, new]}
        return Write(self._path, json.dumps(stored).encode(), Access(mode=0o600))

    def adopt(self, new: Unpacked) -> None:
        """Note an archive that was found in place. If that fails, as on a full disk, the next run does."""
        if not self.holds(new.digest) and not self._sharing(new) and not self._files.rehearsing:
            with contextlib.suppress(CommandError):
                self.after_unpacking(new, ()).run(Files())  # The minion's own note, not a change to the system.

    def _sharing(self, new: Unpacked) -> list[Unpacked]:
        files = set(new.files)
        return [each for each in self._known if not files.isdisjoint(each.files)]


def describe(digest: str, state: str, paths: Iterable[str]) -> Unpacked:
    return Unpacked(digest, state, [_short(path)[:12] for path in paths])


def _short(text: str) -> str:
    return hash_content(os.fsencode(text))[:32]

"""Tar, zip and rar archives as one list of members."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import stat
import subprocess
import tarfile
import time
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, Self

from natron.builtin.archive.limits import check_count, check_room, check_tar, check_zip
from natron.errors import ArgumentError, CommandError
from natron.host.access import UNCHANGED, Access, find_gid, find_uid
from natron.host.files import CHUNK, Blob, Content, Files
from natron.host.shell import Shell
from natron.host.temporaries import holding_place, sweep

_MANY_MEMBERS = 20_000
"""From here on, a tar is counted before it is listed any further."""
_ENDINGS = {
    "tar": (
        ".tar",
        ".tar.gz",
        ".tgz",
        ".tar.bz2",
        ".tbz2",
        ".tbz",
        ".tar.xz",
        ".txz",
        ".tar.lzma",
        ".tlz",
        ".tar.zst",
        ".tzst",
    ),
    "zip": (".zip", ".jar", ".war"),
    "rar": (".rar",),
}
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_NEEDLESS_LETTERS = set("xvfzjJap")
_NEEDLESS_WORDS = {"--gzip", "--gunzip", "--bzip2", "--xz", "--lzma", "--verbose", "--extract", "--overwrite"}
_REDIRECTING = ("--abs", "--dir", "--to-", "--file", "--one-top-level=/")
_SELECTING = ("--exclude", "--files-from", "-X", "-T", "-x")


class Member(NamedTuple):
    """`name` is as the archive spells it and `path` is where it belongs; `kind` may also be "hardlink"."""

    name: str
    path: str
    kind: str
    access: Access = UNCHANGED
    mtime: float | None = None
    target: str = ""
    content: Content = b""


def archive_format(source: str, stated: str | None) -> str:
    """The stated format, or the one that the name tells."""
    name = source.partition("?")[0].lower()
    found = (stated or "").lower() or next((kind for kind, ends in _ENDINGS.items() if name.endswith(ends)), "")
    if found not in _ENDINGS:
        problem = f"Invalid archive_format '{stated}'" if stated else "Could not guess archive_format from the source"
        raise ArgumentError(problem, hint="Set archive_format to tar, zip or rar")
    return found


@contextlib.contextmanager
def explaining_damage(shown: str) -> Iterator[None]:
    import lzma

    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, OSError) as error:
        raise CommandError(f"Cannot read the archive {shown}: {error}") from None


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a header that is damaged or cut short for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ in ("InvalidHeaderError", "TruncatedHeaderError"):
                raise tarfile.ReadError(str(error)) from None
            raise


class Archive:
    """An archive's members, whose content can be read for as long as any of them is held.

    Python reads what it can. For anything else the real program unpacks into a private folder under `scratch`.
    """

    def __init__(self, path: str, kind: str, shell: Shell, scratch: str) -> None:
        self._path = os.path.abspath(path)
        self._kind = kind
        self._shell = shell
        self._scratch = scratch
        self._resources = contextlib.ExitStack()
        weakref.finalize(self, self._resources.close)

    def members(self, options: str = "", password: str | None = None) -> list[Member]:
        try:
            words = shlex.split(options)
        except ValueError as error:
            raise ArgumentError(f"Cannot read the options '{options}': {error}") from None
        if self._kind == "rar":
            return self._unpacked_by(
                lambda folder: ["unrar", "x", "-idp", "-p-", *words, "--", self._path, f"{folder}/"]
            )
        if self._kind == "zip":
            if not words or set("".join(words)) <= set("-oq"):
                return self._zip_members(password)
            if password or any(word.startswith("-") and set(word) & set(":d") for word in words):
                raise ArgumentError("Options for unzip cannot be combined with a password, nor choose another folder")
            listed = self._zip_file().infolist()
            check_room(0 if _selects(words) else sum(info.file_size for info in listed), self._scratch)
            return self._unpacked_by(lambda folder: ["unzip", *words, self._path, "-d", folder])
        strip, others = _tar_options(words)
        with open(self._path, "rb") as file:
            foreign = file.read(4) == _ZSTD_MARK
        if others or foreign:
            self._check_tar(foreign, whole=not _selects(others))
            others += [f"--strip-components={strip}"] if strip else []
            return self._unpacked_by(lambda folder: ["tar", "-x", "-f", self._path, "-C", folder, *others])
        return strip_components(self._tar_members(slashes=bool(words)), strip)

    def is_encrypted(self) -> bool:
        return any(info.flag_bits & 1 for info in self._zip_file().infolist())

    def _zip_file(self) -> zipfile.ZipFile:
        check_zip(self._path)
        archive = self._resources.enter_context(zipfile.ZipFile(self._path))
        check_count(len(archive.infolist()))
        return archive

    def _check_tar(self, is_zstd: bool = False, whole: bool = False) -> None:
        """With `whole`, all of it must also fit in the scratch folder."""
        os.makedirs(self._scratch, mode=0o700, exist_ok=True)
        room_in = self._scratch if whole else None
        if not is_zstd:
            # A compression that only tar knows cannot be checked before it is unpacked.
            with contextlib.suppress(tarfile.ReadError), tarfile.open(self._path) as archive:
                stream: Any = archive.fileobj
                stream.seek(0)
                check_tar(stream, room_in)
        elif zstd := self._shell.which("zstd"):
            argv = [zstd, "-dcq", "--", self._path]
            with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                assert process.stdout
                check_tar(process.stdout, room_in)

    def _read(self, opener: Callable[..., Any], *args: Any) -> IO[bytes]:
        """Binding this into each member's content is what keeps the archive open."""
        return opener(*args)

    def _tar_members(self, slashes: bool) -> list[Member]:
        archive = self._resources.enter_context(tarfile.open(self._path, tarinfo=_StrictHeader))  # noqa: SIM115
        uid_of, gid_of, as_root = functools.cache(find_uid), functools.cache(find_gid), os.geteuid() == 0
        members: list[Member] = []
        for info in archive:
            check_count(len(members) + 1)
            if len(members) == _MANY_MEMBERS:
                self._check_tar()
            kinds = {"dir": info.isdir(), "link": info.issym(), "hardlink": info.islnk(), "file": info.isreg()}
            kind = next((kind for kind, found in kinds.items() if found), "other")
            uid, gid = uid_of(info.uname), gid_of(info.gname)
            owner = Access(info.uid if uid is None else uid, info.gid if gid is None else gid) if as_root else UNCHANGED
            content = Blob(info.size, functools.partial(self._read, archive.extractfile, info))
            name = f"{info.name}/" if slashes and kind == "dir" else info.name
            access, mtime = owner._replace(mode=info.mode & 0o7777), info.mtime if abs(info.mtime) < 1 << 40 else None
            members.append(Member(name, info.name, kind, access, mtime, info.linkname, content))
        _check_end(archive)
        return members

    def _zip_members(self, password: str | None) -> list[Member]:
        archive = self._zip_file()
        archive.setpassword(password.encode() if password else b"")
        members = []
        for info in archive.infolist():
            mode, name = info.external_attr >> 16, _zip_name(info)
            kind = "dir" if name.endswith("/") else "link" if stat.S_ISLNK(mode) else "file"
            target = ""
            if kind == "link":
                with archive.open(info) as link:
                    target = os.fsdecode(link.read(4096))
            content = Blob(info.file_size, functools.partial(self._read, archive.open, info))
            access, mtime = Access(mode=mode & 0o777 or None), time.mktime((*info.date_time, 0, 0, -1))
            members.append(Member(name, name, kind, access, mtime, target, content))
        return members

    def _unpacked_by(self, command: Callable[[str], list[str]]) -> list[Member]:
        os.makedirs(self._scratch, mode=0o700, exist_ok=True)
        sweep(self._scratch)
        os.mkdir(folder := self._resources.enter_context(holding_place(os.path.join(self._scratch, ""))))
        self._shell.run(command(folder), cwd=folder).check("unpack the archive")
        members: list[Member] = []
        for path, entry in Files().walk(folder):
            check_count(len(members) + 1)
            relative = os.path.relpath(path, folder)
            content = Blob(entry.size, functools.partial(self._read, open, path, "rb"))
            name, access = relative + "/" * (entry.kind == "dir"), Access(entry.uid, entry.gid, entry.mode)
            members.append(Member(name, relative, entry.kind, access, os.lstat(path).st_mtime, entry.target, content))
        return members


def strip_components(members: list[Member], count: int) -> list[Member]:
    def stripped(path: str) -> str:
        return "/".join([part for part in path.split("/") if part][count:])

    if not count:
        return members
    return [
        member._replace(path=path, target=stripped(member.target) if member.kind == "hardlink" else member.target)
        for member in members
        if (path := stripped(member.path))
    ]


def _tar_options(words: list[str]) -> tuple[int, list[str]]:
    """How many leading folders to strip, and the options that only tar itself can follow."""
    others: list[str] = []
    strip, pending = 0, iter(words)
    for word in pending:
        option, _, value = word.partition("=")
        if option.startswith("--strip"):
            value = value or next(pending, "")
            if not value.isdecimal():
                raise ArgumentError(f"{option} needs a number")
            strip = int(value)
        elif word.startswith(_REDIRECTING) and not word.startswith("--files-from"):
            raise ArgumentError(f"The tar option {option} is refused, since it could write outside the folder")
        elif word.startswith("--") or (others and not word.startswith("-")):
            others += [] if word in _NEEDLESS_WORDS else [word]
        elif word.startswith("-") or word.isalpha():
            if set(word) & set("PC"):
                raise ArgumentError(f"The tar option {word} is refused, since it could write outside the folder")
            letters = "".join(letter for letter in word.lstrip("-") if letter not in _NEEDLESS_LETTERS)
            others += [f"-{letters}"] if letters else []
        else:
            others.append(word)
    return strip, others


def _selects(words: list[str]) -> bool:
    """Whether these options of tar or unzip may leave members out."""
    return any(not word.startswith("-") or word.startswith(_SELECTING) for word in words)


def _check_end(archive: tarfile.TarFile) -> None:
    """`tarfile` stops before the checksum of a compressed stream."""
    stream: Any = archive.fileobj
    while stream.read(CHUNK):
        pass


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Most programs outside Windows write a name's bytes, and do not mark them as UTF-8. `zipfile` then garbles it."""
    name, from_unix = info.filename, info.create_system == 3
    if not info.flag_bits & 0x800 and name == info.orig_filename:
        with contextlib.suppress(UnicodeDecodeError):
            name = name.encode("cp437").decode(errors="surrogateescape" if from_unix else "strict")
    return name if from_unix or "/" in name else name.replace("\\", "/")

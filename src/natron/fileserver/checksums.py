"""`source_hash` values, and the files of checksums that they may point to."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from natron.errors import ArgumentError, CommandError
from natron.fileserver.urls import without_password

_TYPE_BY_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_HEX = r"(?P<hsum>[0-9a-fA-F]{32,128})"
_LINE_FORMS = (
    rf"(?:\w+[=:])?{_HEX}(?:\s+\*?(?P<name>.+))?",  # GNU, or a hash alone
    rf"[\w-]+ ?\((?P<name>.+)\) ?= ?{_HEX}",  # BSD and OpenSSL
    rf"(?P<name>.+?):?\s+(?:\w+=)?{_HEX}",
)


class Checksum(NamedTuple):
    """A hash with its algorithm. `_asdict()` gives Salt's form."""

    hash_type: str
    hsum: str

    def __str__(self) -> str:
        return f"{self.hash_type}={self.hsum}"

    def check(self, url: str, actual: str) -> None:
        if actual != self.hsum:
            raise CommandError(
                f"Specified {self.hash_type} checksum for {without_password(url)} ({self.hsum}) "
                f"does not match actual checksum ({actual})",
                code="wrong-hash",
            )


def parse_checksum(text: str) -> Checksum:
    """Read `sha256=HEX`, or a bare hash whose length tells its type."""
    declared, _, hsum = text.strip().lower().replace(":", "=").rpartition("=")
    declared, hsum = declared.strip(), hsum.strip()
    hash_type = _TYPE_BY_LENGTH.get(len(hsum)) if re.fullmatch(_HEX, hsum) else None
    if hash_type is None or declared not in ("", hash_type):
        raise ArgumentError(
            f"Source hash {text} format is invalid",
            hint="Give an md5, sha1 or SHA-2 hash of the right length, as in sha256=HEX, or the URL of a list of them",
        )
    return Checksum(hash_type, hsum)


def find_checksum(text: str, names: Sequence[str], *, exact: bool = False, prefer: str = "") -> Checksum | None:
    """The hash listed for the first of `names` that has one. Unless `exact`, a file's only hash also serves.

    Of several, it is the one of the type `prefer`, or else the strongest.
    """

    def merit(checksum: Checksum) -> tuple[bool, int]:
        return checksum.hash_type == prefer, len(checksum.hsum)

    listed: list[tuple[str, Checksum]] = []
    for line in map(str.strip, text.splitlines()):
        forms = () if len(line) > 4096 or line.startswith("#") else _LINE_FORMS
        found = next(filter(None, (re.fullmatch(form, line) for form in forms)), None)
        if found and len(found["hsum"]) in _TYPE_BY_LENGTH:
            listed.append(((found["name"] or "").removeprefix("./"), parse_checksum(found["hsum"])))
    for name in filter(None, names):
        matches = [checksum for path, checksum in listed if path == name.removeprefix("./")]
        matches = matches or [checksum for path, checksum in listed if os.path.basename(path) == name]
        if matches:
            return max(matches, key=merit)
    if len({path for path, _ in listed}) == 1 and not (exact and listed[0][0]):
        return max((checksum for _, checksum in listed), key=merit)
    return None

"""Requirements, given by name or in files, and whether what is installed meets them."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from typing import Annotated, Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from natron.builtin.pip.tool import Installed
from natron.host.files import Files
from natron.host.lines import TextFile
from natron.sdk import Missing, ReadContext
from natron.sdk.arguments import as_names
from natron.sdk.url_logins import hide_logins

_INCLUDE = re.compile(r"(?:-([rc])\s*|--(r|c)(?:equirement|onstraint)[=\s]+)(\S+)")
_SOURCE_OPTION = re.compile(r"(-[if]|--(index-url|extra-index-url|find-links|no-index|trusted-host))\b")


def _as_specs(value: Any) -> list[str]:
    """A comma parts two packages, except in `a>=1,<2` and `a[b,c]`."""
    if not isinstance(value, str):
        return as_names(value)
    return [spec for part in re.split(r",(?!\s*[<>=!~])(?![^\[]*\])", value) if (spec := part.strip())]


Specs = Annotated[list[str], _as_specs]


def parse(spec: str) -> Requirement | None:
    """None for a path or URL that does not give its package's name."""
    egg = re.search(r"[#&]egg=([\w.-]+)", spec)
    try:
        return (
            None
            if spec.endswith((".whl", ".tar.gz", ".zip")) and " @ " not in spec
            else Requirement(egg[1] if egg else spec)
        )
    except InvalidRequirement:
        return None


def is_met(spec: str, installed: Mapping[str, Installed]) -> bool:
    """False also where only pip can tell, as for extras."""
    wanted = parse(spec)
    if not wanted or wanted.extras or not (have := installed.get(canonicalize_name(wanted.name))):
        return False
    if (url := re.search(r"[\w+]+://[^\s#]+", spec)) and _without_login(url[0]) != _without_login(have.origin or ""):
        return False
    try:
        return not wanted.specifier or wanted.specifier.contains(have.version, prereleases=True)
    except InvalidVersion:
        return False


def _without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url)


class RequirementFiles:
    """Requirements files with all that they include. They ask for `specs`, while `constraints` only limit versions."""

    def __init__(self, ctx: ReadContext, sources: list[str], cwd: str | None, saltenv: str | None) -> None:
        self._ctx, self._saltenv = ctx, saltenv or ctx.saltenv
        self._sources = [source if "://" in source else os.path.join(cwd or "/", source) for source in sources]
        self._read: dict[str, bytes] = {}
        self.specs: list[str] = []
        self.constraints: list[str] = []
        for source in self._sources:
            self._load(source, self.specs)

    def _load(self, source: str, into: list[str]) -> None:
        from natron.fileserver.fetch import fetch_source

        if "://" in source and not source.startswith("salt://"):
            into.append(source)  # Left for pip to download.
            return
        if source in self._read:
            return
        path = fetch_source(self._ctx, source, self._saltenv) if "://" in source else source
        if not path or (data := self._ctx.files.read_bytes(path)) is None:
            raise Missing(f"The requirements file {source} does not exist")
        self._read[source] = data
        hide_logins(self._ctx, TextFile(data).text)
        for line in re.sub(r"\\\r?\n", " ", TextFile(data).text).splitlines():
            line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
            if include := _INCLUDE.fullmatch(line):
                self._load(_beside(source, include[3]), self.constraints if "c" in include.groups() else self.specs)
            elif line and not _SOURCE_OPTION.match(line):
                into.append(line)

    def staged_in(self, folder: str) -> list[str]:
        """The paths to give to pip, once served files are copied to `folder` in their own layout."""

        def local(source: str) -> str:
            served = posixpath.normpath(f"/{source.removeprefix('salt://').partition('?')[0]}")
            return folder + served if source.startswith("salt://") else source

        for source, data in self._read.items():
            if (path := local(source)) != source:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                Files().write_atomically(path, data)
        return [*map(local, self._sources)]


def _beside(source: str, reference: str) -> str:
    if "://" in reference or reference.startswith("/"):
        return reference
    scheme, mark, rest = source.rpartition("://")
    path, question, query = rest.partition("?")
    return scheme + mark + posixpath.normpath(posixpath.join(posixpath.dirname(path), reference)) + question + query

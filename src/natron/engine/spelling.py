"""Spots a slip in the name of an argument that restricts a state, which must not be dropped with a mere warning."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from natron.data.spelling import one_slip_apart
from natron.engine.keywords import GUARDS, REQUISITES
from natron.errors import NatronError

if TYPE_CHECKING:
    from natron.ports import FileClient

OF_EVERY_STATE = GUARDS | REQUISITES | {"check_cmd", "failhard", "no_log", "runas", "umask", "test"}
_OF_SOME_STATES = frozenset(
    {"mode", "file_mode", "dir_mode", "sym_mode", "user", "group", "owner", "password", "password_hash"}
    | {"source_hash", "source_hash_name", "source_hash_sig", "signature", "signed_by_any", "signed_by_all", "keyring"}
    | {"fingerprint", "show_changes", "show_diff", "replace", "create", "backup", "follow_symlinks", "if_missing"}
    | {"exclude_pat", "include_pat", "exclude", "matches", "maxdepth", "max_depth", "count", "older_than"}
    | {"cwd", "version", "fromrepo", "batch", "subset", "tgt_type", "options"}
    | {"source", "contents", "contents_pillar", "template", "merge_if_exists", "match", "age", "size"}
)
_WORDS = frozenset({"model", "move", "more", "mod", "uses", "text", "mask", "tests", "content", "site"})
"""A slip away from such an argument, yet likely names for a template's variable."""
_OTHER_WORDS = {
    "mode": ("filemode", "chmod", "perms", "permissions"),
    "source_hash": ("hash", "checksum", "sha256", "sha256sum"),
    "exclude_pat": ("exclude", "excludes", "excludepattern"),
}
"""What people and other tools call them."""
_LONG = 7
_SHARES_VARIABLES = re.compile(r"\b(?:include|extends|with\s+context)\b")


def meant_by(key: str, known: Collection[str]) -> str | None:
    """The restricting argument that `key` is a near miss of, among a state's `known` arguments and the engine's."""
    if key in known or key in OF_EVERY_STATE:
        return None
    return _closest(key, _OF_SOME_STATES.intersection(known))


@functools.lru_cache(1024)
def _closest(key: str, own: frozenset[str]) -> str | None:
    typed = re.sub(r"[-_\s]", "", key.lower())
    names = {name.replace("_", ""): name for name in sorted(OF_EVERY_STATE | own)}
    if typed in names:
        return names[typed]
    if other := [name for name in own if typed in _OTHER_WORDS.get(name, ())]:
        return other[0]
    close = [name for name in names if _is_close(typed, name)]
    return names[min(close, key=lambda name: abs(len(name) - len(typed)))] if close else None


def _is_close(typed: str, name: str) -> bool:
    if len(name) <= len("cwd"):  # Too many words are one letter from these.
        return sorted(typed) == sorted(name)
    if typed[1:] == name[1:]:  # `match` is not `watch`, nor `dest` `test`.
        return False
    if one_slip_apart(typed, name):
        return True
    if len(name) < _LONG or abs(len(typed) - len(name)) > 2:
        return False
    return any(one_slip_apart(typed[:place] + typed[place + 1 :], name) for place in range(len(typed))) or any(
        one_slip_apart(typed, name[:place] + name[place + 1 :]) for place in range(len(name))
    )


def may_read(key: str, code: str | None) -> bool:
    """Whether a template or module uses a variable. `code` is its text, or None if that cannot be had.

    It may hand its variables on to a file that is not in view. Then a real word is taken to be one, and a slip is not.
    """
    if code is not None and re.search(rf"(?<![\w-]){re.escape(key)}(?![\w-])", code):
        return True
    is_word = key in _WORDS or (key.endswith("s") and key[:-1] in _OF_SOME_STATES)
    return is_word and (code is None or bool(_SHARES_VARIABLES.search(code)))


def template_text(files: FileClient, low: Mapping[str, Any], saltenv: str) -> str | None:
    """All that a state renders, or None if some of it is not on the file server or this machine."""
    texts = [str(low.get("contents") or "")]
    sources = low.get("source") or ([low["name"].partition(" ")[0]] if low["state"] == "cmd" else [])
    for source in sources if isinstance(sources, list) else [sources]:
        with contextlib.suppress(NatronError, OSError):
            for path in _local_copies(files, str(source), saltenv):
                with open(path, encoding="utf-8", errors="replace") as file:
                    texts.append(file.read())
    return "\n".join(texts) if any(texts) else None


def _local_copies(files: FileClient, url: str, saltenv: str) -> Iterator[str]:
    import os

    from natron.fileserver.urls import SCHEME, parse_salt_url

    if url.startswith(SCHEME):
        path, saltenv = parse_salt_url(url, saltenv)
        for each in (path, *files.list_files(saltenv, f"{path.rstrip('/')}/")):
            if local := files.local_path(each, saltenv):
                yield local
    elif os.path.isfile(local := url.removeprefix("file://")):
        yield local

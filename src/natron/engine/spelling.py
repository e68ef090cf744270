"""Judges an argument that a state has no use for, for a run and for `check` alike.

A slip in the name of one that restricts the state must not be dropped with a mere warning.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.data.spelling import one_slip_apart
from natron.engine.keywords import GUARD_SETTINGS, GUARDS, OPTIONS, REQUISITES
from natron.errors import NatronError, did_you_mean
from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.sdk.arguments import is_on

if TYPE_CHECKING:
    from natron.ports import FileClient

SUGGESTED = sorted({*OPTIONS, *REQUISITES, "order", "names"})
_DELETING = ("tidied", "pruned", "retention_schedule")
_WIDENING = ("makedirs", "recurse", "force", "backup")
"""Arguments of other file states that ask for more to be done. Ignoring one deletes no more, and undo has a copy."""
OF_EVERY_STATE = GUARDS | REQUISITES | {"check_cmd", "failhard", "no_log", "runas", "umask", "test"}
_OF_SOME_STATES = frozenset(
    {"mode", "file_mode", "dir_mode", "sym_mode", "user", "group", "owner", "password", "password_hash"}
    | {"source_hash", "source_hash_name", "source_hash_sig", "signature", "signed_by_any", "signed_by_all", "keyring"}
    | {"fingerprint", "show_changes", "show_diff", "replace", "create", "backup", "follow_symlinks", "if_missing"}
    | {"exclude_pat", "include_pat", "exclude", "matches", "maxdepth", "max_depth", "count", "older_than"}
    | {"cwd", "version", "fromrepo", "batch", "subset", "tgt_type", "options", "jail", "chroot", "root"}
    | {"source", "contents", "contents_pillar", "template", "merge_if_exists", "match", "age", "size"}
)
_WORDS = frozenset({"model", "move", "more", "mod", "uses", "text", "mask", "tests", "content", "site"})
"""A slip away from such an argument, yet likely names for a template's variable."""
_NO_SLIPS = frozenset({"createdb"})
"""As close as a slip, yet real arguments of states that take further keywords."""
_OTHER_WORDS = {
    "mode": ("filemode", "chmod", "perms", "permissions"),
    "source_hash": ("hash", "checksum", "sha256", "sha256sum"),
    "exclude_pat": ("exclude", "excludes", "excludepattern"),
}
"""What people and other tools call them."""
_LONG = 7
_SHARES_VARIABLES = re.compile(r"\b(?:include|extends|with\s+context)\b")


class Verdict(NamedTuple):
    restriction: str | None
    """The restricting argument that it is a near miss of."""
    hint: str | None
    is_fatal: bool
    """Whether the state must fail before it acts. Otherwise the argument is ignored, with a warning."""


def judge(low: Mapping[str, Any], key: str, known: Collection[str]) -> Verdict | None:
    """What to make of an argument that is not among a state's `known` ones. None if the engine has a use for it."""
    if key.startswith("__") or (key in GUARD_SETTINGS and not {*GUARDS, "check_cmd"}.isdisjoint(low)):
        return None
    meant = meant_by(key, known)
    if meant == "test" and not is_on(low.get(key, True)):  # `text: some words` holds nothing back.
        meant = None
    # What a state deletes is bounded by its other arguments, so any that is lost may widen it.
    deletes = low["state"] == "file" and (low.get("clean") or low["fun"] in _DELETING)
    deletes = deletes and not (key in _WIDENING and low.get(key))
    is_fatal = deletes or (meant and (meant in OF_EVERY_STATE or meant not in low))
    return Verdict(meant, did_you_mean(meant or key, [*known, *SUGGESTED]), bool(is_fatal))


def meant_by(key: str, known: Collection[str]) -> str | None:
    """The restricting argument that `key` is a near miss of, among a state's `known` arguments and the engine's."""
    if key in known or key in OF_EVERY_STATE or key in _NO_SLIPS:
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


def is_unread_slip(
    files: FileClient, low: Mapping[str, Any], saltenv: str, key: str, known: Collection[str], code: str | None
) -> bool:
    """Whether a further keyword is a near miss that nothing reads. `code` is the text of a user's state module."""
    hands_on = code is None and not ("template" in known or low.get("template"))
    if not meant_by(key, () if hands_on else known):
        return False
    if code is None and not hands_on:
        code = template_text(files, low, saltenv) if low.get("template") else ""
    # A state that hands them on to a function or a tool reports those that nothing takes.
    return not may_read(key, code)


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
    if url.startswith(SCHEME):
        path, saltenv = parse_salt_url(url, saltenv)
        for each in (path, *files.list_files(saltenv, f"{path.rstrip('/')}/")):
            if local := files.local_path(each, saltenv):
                yield local
    elif os.path.isfile(local := url.removeprefix("file://")):
        yield local

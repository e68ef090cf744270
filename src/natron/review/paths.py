"""Which states manage which paths, and where they work against one another."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.engine.chunk import Chunk
from natron.errors import NatronError
from natron.review.review import Review, is_conditional, is_known
from natron.review.sources import served_files
from natron.sdk.arguments import as_bool, as_mode

_WANTS = {
    "file.managed": "file",
    "file.serialize": "file",
    "file.decode": "file",
    "file.copy": "copy",
    "file.hardlink": "file",
    "file.touch": "touched",
    "file.directory": "folder",
    "file.recurse": "folder",
    "archive.extracted": "folder",
    "file.symlink": "link",
    "file.absent": "absent",
}
_EDITS = ("append", "prepend", "replace", "blockreplace", "line", "comment", "uncomment", "keyvalue", "patch")
_CONTENT = ("source", "contents", "contents_pillar", "contents_grains", "dataset", "dataset_pillar", "encoded_data")
_NOUNS = {"file": "a file", "folder": "a folder", "link": "a link"}


class Claim(NamedTuple):
    """What one state wants of one path. `content` says where the whole content comes from, if the state sets it."""

    path: str
    chunk: Chunk
    wants: str
    content: Any = None


def normal_path(path: Any) -> str | None:
    return os.path.normpath(path) if isinstance(path, str) and path.startswith("/") and is_known(path) else None


def ancestors(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def claims(review: Review) -> Iterator[Claim]:
    for chunk in review.chunks:
        low = chunk.low
        if chunk.function == "pkgrepo.managed" and (path := normal_path(low.get("file"))):
            yield Claim(path, chunk, "entry")
        if chunk.function.startswith("git.") and (path := normal_path(low.get("target"))):
            yield Claim(path, chunk, "checkout")
        if not (path := normal_path(low["name"])):
            continue
        if wants := _WANTS.get(chunk.function):
            yield Claim(path, chunk, wants, low.get("target") if wants == "link" else _content(chunk, wants))
        elif low["state"] == "ini" or (low["state"] == "file" and low["fun"] in _EDITS):
            yield Claim(path, chunk, "edit")
        if chunk.function == "file.recurse":
            with contextlib.suppress(NatronError):  # The check of its source reports it.
                for relative, (served, _) in served_files(review, chunk).items():
                    content = {"source": f"salt://{served}"} if is_on(low.get("replace", True)) else None
                    yield Claim(os.path.join(path, relative), chunk, "file", content)


def _content(chunk: Chunk, wants: str) -> dict[str, Any] | None:
    low = chunk.low
    if wants != "file" or not is_on(low.get("replace", True)) or low.get("merge_if_exists"):
        return None
    content = {key: low[key] for key in _CONTENT if low.get(key) is not None}
    return (content and content | {key: low[key] for key in ("context", "defaults") if low.get(key)}) or None


def is_on(value: Any) -> bool:
    try:
        return as_bool(value)
    except ValueError:
        return False


def check_paths(review: Review) -> None:
    everything = list(claims(review))
    _check_fights(review, [claim for claim in everything if not is_conditional(claim.chunk)])
    _check_cleans(review, everything)


def _check_fights(review: Review, steady: list[Claim]) -> None:
    """Each claim is compared with the first of each kind for its path, which keeps the cost linear."""
    firsts: dict[str, dict[tuple[str, bool], Claim]] = {}
    removed = {claim.path: claim for claim in steady if claim.wants == "absent"}
    for claim in steady:
        others = firsts.setdefault(claim.path, {})
        fights = [(other, _disagreement(other, claim)) for other in others.values() if other.chunk is not claim.chunk]
        if claim.wants != "absent" and claim.path == normal_path(claim.chunk.low["name"]):
            above = (removed[path] for path in ancestors(claim.path) if path in removed)
            fights += [(other, f"one removes {other.path}, which holds it") for other in above]
        others.setdefault((claim.wants, claim.content is None), claim)
        for other, reason in [fight for fight in fights if fight[1]][:1]:
            # A requisite between the two suggests a deliberate sequence, such as unpacking and then tidying up.
            is_sequence = other.chunk in claim.chunk.waits_for() or claim.chunk in other.chunk.waits_for()
            is_mild = "edit" in (claim.wants, other.wants) or (is_sequence and "absent" in (claim.wants, other.wants))
            is_mild |= any(map(_is_teardown, (claim, other)))
            review.flag(
                "path-conflict",
                claim.chunk,
                f"The states '{claim.chunk.low['__id__']}' and '{other.chunk.low['__id__']}' "
                f"({review.position(other.chunk)}) fight over {claim.path}: {reason}",
                hint="Every run would change it twice. Keep one state, or change the first with 'extend'",
                level="warning" if is_mild else "error",
                by_value=True,
            )


def _is_teardown(claim: Claim) -> bool:
    """A formula's `clean` may include the states that it takes back, for the sake of their requisites."""
    return claim.wants == "absent" and str(claim.chunk.low.get("__sls__")).rpartition(".")[2] in ("clean", "absent")


def _disagreement(one: Claim, other: Claim) -> str | None:
    wants = {one.wants, other.wants}
    if "absent" in wants:
        return "one removes it" if not wants <= {"absent", "edit", "entry"} else None
    if wants == {"file", "folder"} or wants == {"file", "link"}:
        is_through_link = "link" in wants and None in (one.content, other.content)
        return None if is_through_link else f"one wants {_NOUNS[other.wants]} and the other {_NOUNS[one.wants]}"
    if wants == {"file", "edit"} and (one.content or other.content):
        return "one edits the content that the other replaces"
    if one.wants != other.wants or one.wants not in _NOUNS:
        return None
    if one.content and other.content and one.content != other.content and is_known([one.content, other.content]):
        return f"they give it different {'targets' if one.wants == 'link' else 'contents'}"
    for part, mine, theirs in zip(("user", "group", "mode"), _access(one), _access(other), strict=True):
        if None not in (mine, theirs) and mine != theirs:
            return f"they give it different {part}s"
    return None


def _access(claim: Claim) -> tuple[Any, Any, int | None]:
    low = claim.chunk.low
    mode = low.get("dir_mode" if claim.wants == "folder" else "file_mode") or low.get("mode")
    # A name and a number may be the same account.
    user, group = (
        each if isinstance(each, str) and is_known(each) else None for each in map(low.get, ("user", "group"))
    )
    try:
        return user, group, as_mode(mode)
    except ValueError:
        return user, group, None


def _check_cleans(review: Review, everything: list[Claim]) -> None:
    cleaners: dict[str, list[Chunk]] = {}
    for claim in everything:
        chunk = claim.chunk
        is_cleaner = chunk.function in ("file.directory", "file.recurse") and is_on(chunk.low.get("clean"))
        if is_cleaner and claim.wants == "folder":
            cleaners.setdefault(claim.path, []).append(chunk)
    if not cleaners:
        return
    from natron.builtin.file.served import matches

    own: dict[Chunk, list[str]] = {}
    for claim in everything:
        own.setdefault(claim.chunk, []).append(claim.path)
    spared = {chunk: _spared(chunk, root, own[chunk]) for root, chunks in cleaners.items() for chunk in chunks}
    reported = set()
    for claim in everything:
        above = [] if claim.wants == "absent" else list(ancestors(claim.path))
        for root, cleaner in ((path, each) for path in above for each in cleaners.get(path, ())):
            kept, whole = spared[cleaner]
            if claim.path in kept or not whole.isdisjoint(above) or (cleaner, claim.chunk) in reported:
                continue
            with contextlib.suppress(NatronError):  # A bad pattern fails the state before it deletes anything.
                if not matches(os.path.relpath(claim.path, root), cleaner.low.get("exclude_pat")):
                    reported.add((cleaner, claim.chunk))
                    _flag_clean(review, cleaner, claim)


def _spared(cleaner: Chunk, root: str, own: list[str]) -> tuple[set[str], set[str]]:
    """The paths that a clean keeps, and those below which it keeps everything."""
    required = (each for each in cleaner.waits_for() if each.low["state"] in ("file", "ini", "archive"))
    paths = (normal_path(each.low["name"]) for each in required if each.low["fun"] not in ("absent", "missing"))
    whole = {path for path in paths if path and f"{path}/".startswith(f"{root}/")}
    return {above for path in (*own, *whole) for above in (path, *ancestors(path))}, whole


def _flag_clean(review: Review, cleaner: Chunk, claim: Claim) -> None:
    low = claim.chunk.low
    can_be_required = low["state"] in ("file", "ini", "archive")
    review.flag(
        "clean-conflict",
        cleaner,
        f"This clean would delete {claim.path}, which '{low['__id__']}' ({review.position(claim.chunk)}) manages",
        "clean",
        hint=f"Add '{low['state']}: {low['__id__']}' to this state's require, or use exclude_pat"
        if can_be_required
        else "Keep it with exclude_pat",
        level="warning" if is_conditional(cleaner) else "error",
        by_value=True,
    )

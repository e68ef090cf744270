"""Which states manage which paths, and where they work against one another."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.engine.chunk import Chunk
from natron.errors import NatronError
from natron.review.review import Review, is_conditional, is_known
from natron.sdk.arguments import as_mode
from natron.sdk.plan import Resource
from natron.sdk.registry import resources_of

_NOUNS = {"file": "a file", "dir": "a folder", "link": "a link"}


class Claim(NamedTuple):
    """What one state wants of one path. A member is one of the things that the state puts in its folder."""

    resource: Resource
    chunk: Chunk
    is_member: bool = False

    @property
    def path(self) -> str:
        return self.resource.name

    @property
    def wants(self) -> str:
        """What it does to a part of the path, or else what kind of thing it wants there."""
        return self.resource.role if self.resource.role in ("removes", "edits", "shares") else self.resource.kind


def ancestors(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def claims(review: Review) -> Iterator[Claim]:
    for chunk in review.chunks:
        for each in resources_of(review.ctx, chunk.low):
            if each.is_path and each.role not in ("needs", "visits") and is_known(each.name):
                yield Claim(each, chunk)
                yield from (Claim(member, chunk, True) for member in (each.members and each.members()) or ())


def check_paths(review: Review) -> None:
    everything = list(claims(review))
    _check_fights(review, [claim for claim in everything if not is_conditional(claim.chunk)])
    _check_cleans(review, everything)


def _check_fights(review: Review, steady: list[Claim]) -> None:
    """Each claim is compared with the first of each kind for its path, which keeps the cost linear."""
    firsts: dict[str, dict[tuple[str, bool], Claim]] = {}
    removed = {claim.path: claim for claim in steady if claim.wants == "removes"}
    for claim in steady:
        others = firsts.setdefault(claim.path, {})
        fights = [(other, _disagreement(other, claim)) for other in others.values() if other.chunk is not claim.chunk]
        if claim.wants != "removes" and claim.wants != "shares" and not claim.is_member:
            above = (removed[path] for path in ancestors(claim.path) if path in removed)
            fights += [(other, f"one removes {other.path}, which holds it") for other in above]
        others.setdefault((claim.wants, claim.resource.content is None), claim)
        for other, reason in [fight for fight in fights if fight[1]][:1]:
            # A requisite between the two suggests a deliberate sequence, such as unpacking and then tidying up.
            is_sequence = other.chunk in claim.chunk.waits_for() or claim.chunk in other.chunk.waits_for()
            is_mild = "edits" in (claim.wants, other.wants) or (is_sequence and "removes" in (claim.wants, other.wants))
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
    return claim.wants == "removes" and str(claim.chunk.low.get("__sls__")).rpartition(".")[2] in ("clean", "absent")


def _disagreement(one: Claim, other: Claim) -> str | None:
    wants, contents = {one.wants, other.wants}, [one.resource.content, other.resource.content]
    if "removes" in wants:
        return "one removes it" if not wants <= {"removes", "edits", "shares"} else None
    if wants == {"file", "dir"} or wants == {"file", "link"}:
        is_through_link = "link" in wants and None in contents
        return None if is_through_link else f"one wants {_NOUNS[other.wants]} and the other {_NOUNS[one.wants]}"
    if wants == {"file", "edits"} and any(contents):
        return "one edits the content that the other replaces"
    if one.wants != other.wants or one.wants not in _NOUNS:
        return None
    if all(contents) and True not in contents and contents[0] != contents[1] and is_known(contents):
        return f"they give it different {'targets' if one.wants == 'link' else 'contents'}"
    for part, mine, theirs in zip(("user", "group", "mode"), _access(one), _access(other), strict=True):
        if None not in (mine, theirs) and mine != theirs:
            return f"they give it different {part}s"
    return None


def _access(claim: Claim) -> tuple[Any, Any, int | None]:
    low = claim.chunk.low
    mode = low.get("dir_mode" if claim.wants == "dir" else "file_mode") or low.get("mode")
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
        if claim.resource.cleans and claim.resource.role == "keeps":
            cleaners.setdefault(claim.path, []).append(claim.chunk)
    if not cleaners:
        return
    from natron.builtin.file.served import matches

    own: dict[Chunk, list[str]] = {}
    for claim in everything:
        own.setdefault(claim.chunk, []).append(claim.path)
    spared = {chunk: _spared(review, chunk, root, own[chunk]) for root, chunks in cleaners.items() for chunk in chunks}
    reported = set()
    for claim in everything:
        above = [] if claim.wants == "removes" else list(ancestors(claim.path))
        for root, cleaner in ((path, each) for path in above for each in cleaners.get(path, ())):
            kept, whole = spared[cleaner]
            if claim.path in kept or not whole.isdisjoint(above) or (cleaner, claim.chunk) in reported:
                continue
            with contextlib.suppress(NatronError):  # A bad pattern fails the state before it deletes anything.
                if not matches(os.path.relpath(claim.path, root), cleaner.low.get("exclude_pat")):
                    reported.add((cleaner, claim.chunk))
                    _flag_clean(review, cleaner, claim)


def _spared(review: Review, cleaner: Chunk, root: str, own: list[str]) -> tuple[set[str], set[str]]:
    """The paths that a clean keeps however it is applied, and those below which it keeps everything."""
    required = (each for chunk in cleaner.waits_for() for each in resources_of(review.ctx, chunk.low))
    whole = {each.name for each in required if each.role != "removes" and f"{each.name}/".startswith(f"{root}/")}
    return {above for path in (*own, *whole) for above in (path, *ancestors(path))}, whole


def _flag_clean(review: Review, cleaner: Chunk, claim: Claim) -> None:
    low = claim.chunk.low
    review.flag(
        "clean-conflict",
        cleaner,
        f"This clean would delete {claim.path}, which '{low['__id__']}' ({review.position(claim.chunk)}) manages, "
        "in any run that lacks that state",
        "clean",
        hint=f"Add '{low['state']}: {low['__id__']}' to this state's require, or use exclude_pat",
        level="warning" if is_conditional(cleaner) else "error",
        by_value=True,
    )

"""What one set of states manages and a later set does not. No run removes it, so it stays on the machine as it is."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.errors import NatronError
from natron.sdk.arguments import as_list
from natron.sdk.plan import Resource
from natron.sdk.registry import resources_of

if TYPE_CHECKING:
    from natron.sdk.context import ReadContext

OWNING = ("keeps", "edits", "fills")
_VERSION = r"\s*(?:[=!~]=|[<>]).*"


class Managed(NamedTuple):
    """A resource, and the low data of the state that manages it."""

    resource: Resource
    low: Mapping[str, Any]

    @property
    def identity(self) -> tuple[str, str]:
        """A path is one thing, whether a file, a folder or a link is there."""
        return "path" if self.resource.is_path else self.resource.kind, self.resource.name


def managed_by(ctx: ReadContext, lows: Iterable[Mapping[str, Any]]) -> list[Managed]:
    """The resources of these states, with what each puts in its folder. `ctx` must serve the tree that they are of."""
    found = []
    for low in lows:
        # A state with arguments of the wrong shape manages nothing, and says so at its turn.
        with contextlib.suppress(TypeError, ValueError, NatronError):
            for resource in resources_of(ctx, low):
                members = (resource.members and resource.members()) or ()
                found += [Managed(each, low) for each in (*_each_listed(resource, low), *members)]
    return found


def _each_listed(resource: Resource, low: Mapping[str, Any]) -> list[Resource]:
    """Where a state lists packages, its name only labels them. A package is the same one at any version."""
    if "package" not in resource.kind:
        return [resource]
    entries = as_list(low.get("pkgs") or low.get("sources")) if resource.name == low["name"] else []
    names = [name for entry in entries for name in (entry if isinstance(entry, Mapping) else [entry])]
    return [resource._replace(name=re.sub(_VERSION, "", str(name))) for name in names or [resource.name]]


def no_longer_managed(before: Iterable[Managed], after: Iterable[Managed]) -> list[Managed]:
    """Each thing once, in the order of `before`. A path that `after` deletes is not left behind."""
    return [each for each, deleter in dropped(before, after) if deleter is None]


def dropped(before: Iterable[Managed], after: Iterable[Managed]) -> Iterator[tuple[Managed, Managed | None]]:
    """What only `before` manages, each with whatever in `after` deletes it by removing or cleaning a folder above."""
    after = list(after)
    seen = {each.identity for each in after if each.resource.role in (*OWNING, "removes")}
    deleters = {each.resource.name: each for each in after if each.resource.cleans or each.resource.role == "removes"}
    for each in before:
        if each.resource.role in OWNING and each.identity not in seen:
            seen.add(each.identity)
            yield each, _deleter(each.resource.name, deleters) if each.resource.is_path else None


def _deleter(path: str, deleters: Mapping[str, Managed]) -> Managed | None:
    folder = path
    while folder != (folder := os.path.dirname(folder)):
        # What a pattern spares is the state's to work out, so such a clean is not relied on.
        if (found := deleters.get(folder)) and not found.low.get("exclude_pat"):
            return found
    return None

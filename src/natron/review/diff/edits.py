"""The files that differ between two revisions, whoever reads them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from natron.fileserver.revisions import Revision
from natron.review.findings import shown_path


class Edit(NamedTuple):
    tree: str
    """`states` or `pillar`."""
    saltenv: str
    path: str
    action: str
    shown: str
    """Its name in a report."""


def edited_files(old: Revision, new: Revision, wanted: Callable[[str, str], bool], prefix: str = "") -> Iterator[Edit]:
    """`wanted` is given the name of a tree, and a path in it that starts with `prefix`."""
    for kind, trees in (("states", (old.states(), new.states())), ("pillar", (old.pillar(), new.pillar()))):
        for saltenv in dict.fromkeys(each for tree in trees for each in tree.envs()):
            before, after = (tree.listing(saltenv, prefix).files for tree in trees)
            for path in (each for each in sorted(before | after) if wanted(kind, each)):
                was, now = before.get(path), after.get(path)
                if was and now and trees[0].describe(was).sha256 == trees[1].describe(now).sha256:
                    continue
                local = new.original(now.path) if now else old.original(before[path].path)
                is_cached = local.startswith(f"{new.opts.paths.cache}/")
                action = "change" if was and now else "add" if now else "remove"
                yield Edit(kind, saltenv, path, action, path if is_cached else shown_path(local))

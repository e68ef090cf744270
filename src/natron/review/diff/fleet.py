"""Compares two revisions for many minions, and groups those that would make the same change."""

from __future__ import annotations

import gc
import multiprocessing
import os
import re
from collections.abc import Hashable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from natron.data.secrets import Secrets
from natron.fileserver.revisions import Revision
from natron.output.phrases import some_of
from natron.review.diff.changes import KINDS, Change
from natron.review.diff.comparing import Comparer
from natron.review.diff.edits import edited_files
from natron.review.diff.sharing import Data, Gap, Results
from natron.review.diff.side import Side
from natron.review.subject import Subject

FORMAT = 1
_IS_AN_ASIDE = re.compile(r"^[._]|\.(md|rst)$")
"""Notes, the files of git and CI, and the modules, which are compared on their own."""
_LEAST_FOR_A_WORKER = 100
_MOST_WORKERS = 8


class FleetDiff(NamedTuple):
    revisions: Sequence[Revision]
    minions: list[str]
    changes: dict[Change, list[str]]
    gaps: dict[Gap, list[str]]
    unsure: list[str]
    """The minions that have a gap, and read an edit or might behind it. They may change in ways that are not shown."""

    @property
    def failing(self) -> list[str]:
        """Those with a new error."""
        found = {each for change, minions in self.changes.items() if change[:2] == ("error", "new") for each in minions}
        return sorted(found)

    @property
    def changed(self) -> list[str]:
        return sorted({minion for minions in self.changes.values() for minion in minions})

    @property
    def unchanged(self) -> list[str]:
        return sorted({*self.minions} - {*self.changed, *self.unsure})

    def as_data(self) -> dict[str, Any]:
        old, new = ({"name": each.name, "commits": dict(each.commits)} for each in self.revisions)
        return {
            "format": FORMAT,
            "old": old,
            "new": new,
            **{key: getattr(self, key) for key in ("minions", "changed", "failing", "unsure", "unchanged")},
            "changes": [change._asdict() | {"minions": minions} for change, minions in self.changes.items()],
            "gaps": [gap._asdict() | {"minions": minions} for gap, minions in self.gaps.items()],
        }


class _Found(NamedTuple):
    """For some of the minions, before any masking."""

    changes: dict[Change, list[str]]
    gaps: dict[Gap, list[str]]
    unsure: list[str]
    secrets: list[str]
    edits_read: set[tuple[str, str]]


def diff(subjects: Sequence[Subject], old: Revision, new: Revision) -> FleetDiff:
    """The subjects must differ only in their ids and grains."""
    subjects = sorted(subjects, key=lambda subject: subject.id)
    minions = [subject.id for subject in subjects]
    parts = _in_workers(subjects, old, new)
    # A secret of either revision and of any minion is masked everywhere, so this waits until all are known.
    secrets = Secrets(secret for part in parts for secret in part.secrets)
    changes: dict[Hashable, tuple[Change, set[str]]] = {each: (each, {*minions}) for each in _module_changes(old, new)}
    gaps: dict[Gap, set[str]] = {}
    for part in parts:
        for change, own in part.changes.items():
            masked = change.masked(secrets)
            changes.setdefault(masked.edit, (masked, set()))[1].update(own)
        for gap, own in part.gaps.items():
            gaps.setdefault(gap._replace(reason=secrets.search.masked(gap.reason)), set()).update(own)
    unsure = {minion for part in parts for minion in part.unsure}
    # What a gap hides, such as the includes of a Python SLS, may be the very file that was edited.
    if gaps and (unread := _unread_edits(old, new, {each for part in parts for each in part.edits_read})):
        unsure = {minion for own in gaps.values() for minion in own}
        gaps[Gap(f"No minion is seen to read these edited files, but a gap may hide that: {some_of(unread)}")] = unsure
    ordered = sorted(changes.values(), key=lambda each: KINDS.index(each[0].kind))
    return FleetDiff(
        (old, new),
        minions,
        {change: sorted(own) for change, own in ordered},
        {gap: sorted(own) for gap, own in gaps.items()},
        sorted(unsure),
    )


def _in_workers(subjects: Sequence[Subject], old: Revision, new: Revision) -> list[_Found]:
    """Each worker gets minions that are neighbours by name, since those share most."""
    workers = min(len(subjects) // _LEAST_FOR_A_WORKER, os.cpu_count() or 1, _MOST_WORKERS)
    if workers < 2:
        return [_compare(subjects, old, new)]
    size = -(-len(subjects) // workers)
    _shares[:] = [(subjects[start : start + size], old, new) for start in range(0, len(subjects), size)]
    gc.freeze()
    try:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            return list(pool.map(_compare_share, range(len(_shares))))
    finally:
        gc.unfreeze()
        _shares.clear()


_shares: list[tuple[Sequence[Subject], Revision, Revision]] = []
"""Workers inherit these, which cannot be pickled."""


def _compare_share(number: int) -> _Found:
    return _compare(*_shares[number])


def _compare(subjects: Sequence[Subject], old: Revision, new: Revision) -> _Found:
    found, results, secrets = _Found({}, {}, [], [], set()), Results(), Secrets()
    opts, override = subjects[0].opts, subjects[0].pillar
    old_side = Side("old", opts, (old, new), override, results, secrets)
    new_side = Side("new", opts, (new, old), override, results, secrets)
    comparer = Comparer(secrets)
    for subject in subjects:
        grains = Data({**subject.real_grains(), "id": subject.id})
        view = new_side.view(subject.id, grains)
        # If it read nothing that differs, the other revision would take the very same steps.
        former = old_side.view(subject.id, grains) if view.reads_the_edit else None
        for change in dict.fromkeys(comparer.changes(former, view) if former else ()):
            found.changes.setdefault(change, []).append(subject.id)
        gaps = [*([] if former else view.faults_as_gaps()), *view.gaps]
        gaps += [Gap("There are no grains of this minion")] if subject.lacks_grains else []
        placed = {gap[:2] for gap in gaps}
        gaps += [gap for gap in former.gaps if gap[:2] not in placed] if former else []
        for gap in dict.fromkeys(gaps):
            found.gaps.setdefault(gap, []).append(subject.id)
        if gaps and former:
            found.unsure.append(subject.id)
    return found._replace(secrets=list(secrets), edits_read=old_side.edits_read | new_side.edits_read)


def _module_changes(old: Revision, new: Revision) -> list[Change]:
    """Every minion syncs the tree's own modules, and what they do is not worked out."""
    edits = edited_files(old, new, lambda kind, path: kind == "states" and "/" in path and path.endswith(".py"), "_")
    return [Change("module", edit.action, edit.shown) for edit in edits]


def _unread_edits(old: Revision, new: Revision, read: set[tuple[str, str]]) -> list[str]:
    """One file may be in both trees, as when the pillar's folder lies within that of the states."""
    edits = list(edited_files(old, new, lambda kind, path: not _IS_AN_ASIDE.search(path)))
    return sorted({edit.shown for edit in edits} - {edit.shown for edit in edits if (edit.tree, edit.path) in read})

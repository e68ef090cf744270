"""Keeps the findings of one editor's trees up to date with its edits."""

from __future__ import annotations

import asyncio
import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from natron.errors import NatronError
from natron.review.findings import Finding
from natron.review.lsp.checks import Survey, preview, survey
from natron.review.lsp.child import in_child
from natron.review.lsp.cursor import Role, Spot, spot_at
from natron.review.lsp.names import Names
from natron.review.lsp.pillar import PillarKey, Steps, pillar_keys
from natron.review.lsp.trees import TreeFile, Trees

_PAUSE_SECONDS = 0.3
"""How long typing must stop before the whole tree is checked."""
Publish = Callable[[str, Sequence[Finding]], None]


class Session:
    """`publish` is given a file's findings, and `tell` those that have no file."""

    def __init__(self, trees: Trees, publish: Publish, tell: Callable[[Finding], None]) -> None:
        self.trees = trees
        self._publish = publish
        self._tell = tell
        self._texts: dict[TreeFile, str] = {}
        self._shown: dict[str, tuple[list[str], list[Finding]]] = {}
        """Each file's findings, with the lines that they were found in."""
        self._survey: Survey | None = None
        self._pillar: dict[Steps, PillarKey] | None = None
        self._checking: asyncio.Task[None] | None = None
        self._unanswered: set[str] = set()
        self._pillar_edits = 0

    def edited(self, file: TreeFile, text: str | None) -> None:
        """Take the editor's text of a file, or None when it has closed the file."""
        if text is None:
            self._texts.pop(file, None)
        else:
            self._texts[file] = text
            self._unanswered.add(file.local)
        self.trees.edit(file, text)
        self._restart(None if text is None else file, of_pillar=file.root.is_pillar)

    def disk_changed(self) -> None:
        for file, text in self._texts.items():
            self.trees.edit(file, text)
        self._restart(None, of_pillar=True)

    def stop(self) -> None:
        if self._checking:
            self._checking.cancel()

    def lines(self, path: str) -> list[str]:
        """As the protocol counts them, for which a form feed ends no line."""
        text = next((text for file, text in self._texts.items() if file.local == path), None)
        try:
            return re.split(r"\r\n?|\n", Path(path).read_text("utf-8-sig", "replace") if text is None else text)
        except OSError:
            return [""]

    async def names_at(self, file: TreeFile, lines: list[str], row: int, column: int) -> tuple[Spot, Names] | None:
        role: Role = "pillar" if file.root.is_pillar else "states"
        role = "top" if file.path == self.trees.top_file else role if file.sls else "template"
        if not (spot := spot_at(lines, row, column, role)):
            return None
        while spot.kind == "target" and not self._survey and self._checking and not self._checking.done():
            await asyncio.wait([self._checking])
        pillar = await self._pillar_keys() if spot.kind == "pillar" else {}
        return spot, Names(self.trees, file, lines, spot, self._survey, pillar)

    async def _pillar_keys(self) -> dict[Steps, PillarKey]:
        edits, keys = self._pillar_edits, self._pillar
        if keys is None:
            keys = await in_child(lambda: pillar_keys(self.trees))
            self._pillar = keys if edits == self._pillar_edits else None
        return keys

    def _restart(self, file: TreeFile | None, *, of_pillar: bool) -> None:
        if of_pillar:
            self._pillar, self._pillar_edits = None, self._pillar_edits + 1
        self.stop()
        self._checking = asyncio.create_task(self._check(file))

    async def _check(self, file: TreeFile | None) -> None:
        known = self._survey
        try:
            # What a top file or a new file means for the rest, only the whole check can say.
            if known and file and file.path != self.trees.top_file and (known.run_of(file.local) or not file.sls):
                self._show(file.local, await in_child(lambda: preview(self.trees, file, known)))
                await asyncio.sleep(_PAUSE_SECONDS)
            found = await in_child(lambda: survey(self.trees, list(self._texts)))
        except NatronError as error:
            self._tell(Finding("not-run", "error", f"The tree was not checked: {error}"))
            return
        self._survey = found
        by_file: dict[str, list[Finding]] = {path: [] for path in (*self._shown, *self._unanswered)}
        for finding in found.findings:
            if finding.file:
                by_file.setdefault(finding.file, []).append(finding)
            else:
                self._tell(finding)
        for path, findings in by_file.items():
            self._show(path, findings)

    def _show(self, path: str, findings: list[Finding]) -> None:
        lines, before = self.lines(path), self._shown.pop(path, None)
        if before and any(each.rule == "render-error" for each in findings):
            findings = list(dict.fromkeys([*findings, *_still_there(*before, lines)]))
        if findings:
            self._shown[path] = lines, findings
        if path in self._unanswered or self._shown.get(path) != before:
            self._unanswered.discard(path)
            self._publish(path, findings)


def _still_there(old: list[str], findings: list[Finding], new: list[str]) -> list[Finding]:
    """While a file does not render, its other findings stay with the lines that have not changed."""
    blocks = difflib.SequenceMatcher(None, old, new).get_matching_blocks()
    moved = {block.a + offset + 1: block.b + offset + 1 for block in blocks for offset in range(block.size)}
    kept = (each for each in findings if each.rule != "render-error")
    return [each._replace(line=moved[each.line]) for each in kept if each.line in moved]

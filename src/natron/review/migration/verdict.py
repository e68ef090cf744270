"""What the check of a Salt install comes to."""

from __future__ import annotations

from typing import Any

from natron.data.published import install_command
from natron.output.phrases import counted, some_of
from natron.output.text import printable
from natron.review.findings import Finding, Report

_ON_A_MASTER = ("runners", "pillar", "tops", "engines", "auth", "roster")


class Migration(Report):
    """An error is what stops Natron, and nothing else is. So a site with none runs unchanged."""

    def __init__(self) -> None:
        super().__init__()
        self.has_trees = True
        self.has_master = False
        self.has_sls = False
        self.other_systems: set[str] = set()
        """Those that the site has states for, and Natron does not manage."""
        self.broken: set[str] = set()
        """Files outside this machine's highstate that no data would make compile, in Salt either."""
        self.hosts: dict[str, str | None] = {}
        """What keeps each Salt minion from going native, if anything does."""
        self._needs: dict[Finding, tuple[str, bool]] = {}

    def add_need(self, finding: Finding, extension: str, kind: str) -> None:
        """Add an error that an extension puts right."""
        self.add([finding])
        self._needs[finding] = extension, self.has_master and kind in _ON_A_MASTER

    @property
    def install(self) -> str | None:
        """The command that installs every extension that the site needs."""
        needs = set(self._needs.values())
        by_place = {is_master: [name for name, place in needs if place == is_master] for is_master in (False, True)}
        return " && ".join(install_command(names, place) for place, names in by_place.items() if names) or None

    @property
    def conclusion(self) -> str:
        by_obstacle: dict[str | None, list[str]] = {}
        for name, obstacle in sorted(self.hosts.items(), key=lambda host: (host[1] or "", host[0])):
            by_obstacle.setdefault(obstacle, []).append(name)
        lines = [
            f"Not yet native, {some_of(names)}: {obstacle}" if obstacle else f"Can go native now: {some_of(names)}"
            for obstacle, names in by_obstacle.items()
        ]
        return printable("\n".join([*lines, self.verdict]))

    @property
    def verdict(self) -> str:
        stopping = sum(each.level == "error" and each not in self._needs for each, _ in self.entries())
        if stopping:
            then = f" It also needs extensions: {self.install}" if self.install else ""
            return f"This site needs changes: {counted(stopping, 'error')} must be put right.{then}"
        if self.install:
            return f"This site needs only extensions. Install them, and check again: {self.install}"
        if not self.has_trees:
            return "Nothing in this minion's settings is in the way. Check its trees on its master."
        if not self.has_sls:
            return "Nothing in these settings is in the way, but file_roots holds no SLS file to check."
        apart = [f"its {' and '.join(sorted(self.other_systems))} hosts"] * bool(self.other_systems)
        apart += [f"{counted(len(self.broken), 'file')} that Salt cannot compile either"] * bool(self.broken)
        return f"This site runs unchanged{', apart from ' if apart else ''}{' and '.join(apart)}."

    def as_data(self) -> dict[str, Any]:
        return super().as_data() | {"verdict": self.verdict, "install": self.install, "hosts": self.hosts}

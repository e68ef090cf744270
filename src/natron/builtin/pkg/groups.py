"""What a group of packages holds, and what installing it takes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from natron.builtin.pkg.providers import Options, PackageManager
from natron.builtin.pkg.providers.manager import MEMBERSHIPS, Group
from natron.sdk import ArgumentError, Missing


class Selection(NamedTuple):
    missing: list[str]
    unavailable: list[str]
    """Members that no repository offers, as for another architecture. The tools pass over them too."""


class Groups:
    def __init__(self, manager: PackageManager, options: Options) -> None:
        self._manager = manager
        self._options = options
        self._all = manager.groups(options)

    def find(self, name: str) -> Group:
        """By its id or its name, in any case. A group goes before an environment of the same name."""
        if not (found := self._named(name)):
            self._manager.refresh_if(self._manager.refresh_for_install(None), self._options)
            self._all = self._manager.groups(self._options)
        if not (found := found or self._named(name)):
            raise Missing(f"Group '{name}' not found", hint="pkg.group_list shows the groups")
        return found

    def _named(self, name: str) -> Group | None:
        wanted = name.removeprefix("@").removeprefix("^").casefold()
        fitting = (each for each in self._all if wanted in (each.id.casefold(), each.name.casefold()))
        return min(fitting, key=lambda each: each.is_environment != name.startswith("@^"), default=None)

    def packages(self, group: Group, ignored: Collection[str] = ()) -> dict[str, list[str]]:
        """By membership. The packages of an environment's optional groups are all optional."""
        if not group.is_environment:
            return {kind: sorted(group.members.get(kind, ())) for kind in MEMBERSHIPS}
        found: dict[str, set[str]] = {kind: set() for kind in MEMBERSHIPS}
        for membership, names in group.members.items():
            for part in filter(None, map(self._named, names)):
                if not part.is_environment and part.id not in ignored and part.name not in ignored:
                    for kind, members in part.members.items():
                        found["optional" if membership == "optional" else kind].update(members)
        return {kind: sorted(names) for kind, names in found.items()}

    def select(self, names: Sequence[str], skip: Sequence[str], include: Sequence[str]) -> Selection:
        """Of the mandatory and default packages without `skip`, and of `include`, those that are not installed."""
        manager, members = self._manager, set[str]()
        for held in (self.packages(self.find(name)) for name in names):
            if needed := [name for name in skip if name in held["mandatory"]]:
                raise ArgumentError(f"The following mandatory packages cannot be skipped: {', '.join(needed)}")
            members.update(held["mandatory"], held["default"])
        absent = sorted(members - {*skip, *include, *manager.installed()})
        offers = manager.available(absent, self._options)
        missing = [name for name in absent if name in offers] + [
            name for name in include if name not in manager.installed()
        ]
        unavailable = [name for name in absent if name not in offers and not manager.provider_of(name)]
        if members and members == {*unavailable}:
            raise Missing(f"No repository of {manager.tool} offers any package of {', '.join(names)}")
        return Selection(missing, unavailable)

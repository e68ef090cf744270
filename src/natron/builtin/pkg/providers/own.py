"""Packages through a user's own `pkg` module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.pkg.providers.manager import DEFAULTS, Installed, Options, PackageManager
from natron.errors import CommandError
from natron.sdk.replacing import OwnModule

_LEFT_TO_THE_SYSTEM = (
    *("sources", "downloads", "release_is_optional", "describe_file", "install_files", "files", "owner", "details"),
    *("altered_files", "unneeded", "leftovers", "unfinished", "provider_of", "dependents", "removals", "side_effects"),
    *("upgrades_all", "refresh_for_install", "groups", "group_statuses"),
)
"""What a module has no function for."""


class OwnPackages(PackageManager):
    """With its own `list_pkgs`, the module is a whole package manager. Otherwise the system's does the rest."""

    takes_any_option = True

    def __init__(self, module: OwnModule, system: PackageManager | None) -> None:
        super().__init__(module.host)
        self._module = module
        self._system = system
        self.tool = system.tool if system else "the module that replaces pkg"
        for member in _LEFT_TO_THE_SYSTEM if system else ():
            setattr(self, member, getattr(system, member))

    def _instead_of(self, member: str) -> PackageManager | None:
        """The system's package manager, if it is to do the work of this function."""
        return None if member in self._module else self._system

    def _read_installed(self) -> Installed:
        if self._system:
            return self._system.installed()
        listed = self._module.ask("list_pkgs", versions_as_list=True)
        if not isinstance(listed, Mapping):
            raise CommandError("pkg.list_pkgs must give each package's version by its name")
        return {
            str(name): [*map(str, have)] if isinstance(have, list) else [str(have)]
            for name, have in listed.items()
            if have
        }

    def compare(self, first: str, second: str) -> int:
        if "version_cmp" in self._module:
            return int(self._module.ask("version_cmp", first, second))
        return self._system.compare(first, second) if self._system else super().compare(first, second)

    def normalize(self, name: str) -> str:
        if "normalize_name" in self._module:
            return str(self._module.ask("normalize_name", name))
        return self._system.normalize(name) if self._system else name

    def available(self, names: Sequence[str], options: Options) -> Installed:
        if system := self._instead_of("latest_version"):
            return system.available(names, options)
        if "latest_version" not in self._module:
            return {}
        found = {name: self._module.ask("latest_version", name, refresh=False, **_keywords(options)) for name in names}
        return {name: [str(version)] for name, version in found.items() if version}

    def newer(self, names: Sequence[str], options: Options) -> dict[str, str]:
        if not self._system and "latest_version" not in self._module:
            raise self._cannot("find the newest version")
        return super().newer(names, options)

    def upgrades(self, options: Options) -> dict[str, str]:
        if system := self._instead_of("list_upgrades"):
            return system.upgrades(options)
        return dict(self._module.ask("list_upgrades", refresh=False, **_keywords(options)))

    def _refresh(self, options: Options) -> dict[str, bool | None] | bool:
        if system := self._instead_of("refresh_db"):
            return system.refresh(options)
        return "refresh_db" not in self._module or self._module.ask("refresh_db")

    def install(self, targets: Mapping[str, str | None], options: Options) -> None:
        if system := self._instead_of("install"):
            return system.install(targets, options)
        for name, version in targets.items():
            self._module.do(
                "install", name, refresh=False, **({"version": version} if version else {}), **_keywords(options)
            )
        return None

    def remove(self, names: Sequence[str], options: Options, purge: bool) -> None:
        member = "purge" if purge and (self._system or "purge" in self._module) else "remove"
        if system := self._instead_of(member):
            return system.remove(names, options, purge)
        for name in names:
            self._module.do(member, name, **_keywords(options))
        return None

    def upgrade(self, options: Options) -> None:
        if system := self._instead_of("upgrade"):
            return system.upgrade(options)
        return self._module.do("upgrade", refresh=False, **_keywords(options))

    def _read_held(self) -> set[str]:
        if "list_holds" in self._module:
            return set(self._module.ask("list_holds"))
        if "get_selections" in self._module:
            return set(self._module.ask("get_selections", state="hold").get("hold", ()))
        return self._system.held() if self._system else set()

    def set_held(self, names: Sequence[str], held: bool) -> None:
        member = "hold" if held else "unhold"
        if system := self._instead_of(member):
            return system.set_held(names, held)
        for name in names:
            self._module.do(member, name)
        return None


def _keywords(options: Options) -> dict[str, Any]:
    given = {key: value for key, value in options._asdict().items() if value != getattr(DEFAULTS, key)}
    return {**given.pop("more", {}), **given}

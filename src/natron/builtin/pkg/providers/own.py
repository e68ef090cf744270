"""Packages through a user's own `pkg` module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.pkg.providers import Options, PackageManager, package_manager
from natron.builtin.pkg.providers.manager import DEFAULTS, Installed
from natron.builtin.pkg.versions import compare_debian
from natron.errors import CommandError
from natron.sdk.replacing import OwnModule


class OwnPackages(PackageManager):
    """With its own `list_pkgs`, the module is a whole package manager. Otherwise the system's does the rest."""

    takes_any_option = True

    def __init__(self, module: OwnModule) -> None:
        super().__init__(module.host)
        self._module = module
        self._system = system = None if "list_pkgs" in module else module.host.provider(package_manager)
        self.tool = system.tool if system else "the module that replaces pkg"
        if system:
            self.sources, self.downloads = system.sources, system.downloads
            self.release_is_optional = system.release_is_optional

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
        return self._system.compare(first, second) if self._system else compare_debian(first, second)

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

    def describe_file(self, path: str) -> tuple[str, str]:
        return self._from_system("read package files").describe_file(path)

    def files(self, name: str) -> list[str]:
        return self._from_system("list a package's files").files(name)

    def owner(self, path: str) -> str:
        return self._from_system("find a file's package").owner(path)

    def altered_files(self, name: str) -> dict[str, bool]:
        return self._from_system("verify packages").altered_files(name)

    def unneeded(self) -> list[str]:
        return self._from_system("list unneeded packages").unneeded()

    def details(self, name: str) -> dict[str, Any]:
        return self._system.details(name) if self._system else super().details(name)

    def leftovers(self) -> Installed:
        return self._system.leftovers() if self._system else {}

    def unfinished(self) -> Installed:
        return self._system.unfinished() if self._system else {}

    def upgrades_all(self, options: Options, refreshing: bool) -> bool:
        return bool(self._system and self._system.upgrades_all(options, refreshing))

    def provider_of(self, name: str) -> str | None:
        return self._system.provider_of(name) if self._system else None

    def dependents(self, names: Sequence[str]) -> list[str]:
        return self._system.dependents(names) if self._system else []

    def removals(self, names: Sequence[str], purge: bool) -> list[str]:
        return self._system.removals(names, purge) if self._system else list(names)

    def side_effects(self, targets: Mapping[str, str | None], options: Options, refreshing: bool) -> dict[str, str]:
        return self._system.side_effects(targets, options, refreshing) if self._system else {}

    def refresh_for_install(self, wanted: bool | None) -> bool | None:
        return self._system.refresh_for_install(wanted) if self._system else wanted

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

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        self._from_system("install package files").install_files(paths, options)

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

    def _from_system(self, doing: str) -> PackageManager:
        if self._system is None:
            raise self._cannot(doing)
        return self._system


def _keywords(options: Options) -> dict[str, Any]:
    given = {key: value for key, value in options._asdict().items() if value != getattr(DEFAULTS, key)}
    return {**given.pop("more", {}), **given}

"""The change that installs packages, alone or in one transaction with the states that follow it."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from functools import cached_property

from natron.builtin.pkg.providers import Options, PackageManager
from natron.builtin.pkg.providers.manager import Changes
from natron.builtin.pkg.sharing import companions, installed_early
from natron.builtin.pkg.targets import LATEST, Wanted, fetch, resolve
from natron.builtin.pkg.versions import Constraint
from natron.engine.chunk import Chunk
from natron.sdk import (
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Missing,
    ReadContext,
    Report,
    Reversal,
)
from natron.sdk.places import Place

_SHARING_FAILED = "pkg.sharing_failed"
_MOVING = tuple(
    f"_|-{function}" for function in ("installed", "latest", "uptodate", "removed", "purged", "group_installed")
)
NO_DOWNGRADE = Irreversible("the old version may be gone from the repositories, and its data may have been migrated")


def is_met(manager: PackageManager, name: str, version: str | None, ignore_epoch: bool | None) -> bool:
    """Whether a package is installed as wanted. A name that no real package has is met by one that provides it."""
    have = manager.installed().get(name)
    if not have:
        return not version and bool(manager.provider_of(name)) and name not in manager.available([name], Options())
    if not version or version == LATEST:
        return True
    return any(manager.satisfies(each, Constraint(version), ignore_epoch) for each in have)


def with_side_effects(manager: PackageManager, would: Report, effects: Mapping[str, str]) -> Report:
    """A dry run's report, with the other packages that the transaction would upgrade or remove."""
    lines, changes = [would.comment], dict(would.changes or {})
    for verb, removed in (("upgraded", False), ("removed", True)):
        if names := [name for name, new in effects.items() if (not new) == removed]:
            lines.append(f"These packages would be {verb} too: {', '.join(names)}")
    for name, new in effects.items():
        changes[name] = {"old": ",".join(manager.installed().get(name, ())), "new": new}
    return Report("\n".join(lines), changes)


def foreseen(ctx: ReadContext, place: Place) -> dict[str, str]:
    """In a dry run, the version that earlier states would leave of each package; empty where they would remove it."""
    versions: dict[str, str] = {}
    if not (ctx.state and ctx.files.rehearsing):
        return versions
    places = {Chunk(low).tag: str(Place.of(low)) for low in ctx.state.chunks if low.get("state") == "pkg"}
    for tag, result in ctx.state.results.items():
        if result["result"] is None and places.get(tag) == str(place) and tag.endswith(_MOVING):
            news = {name: each.get("new") for name, each in result["changes"].items() if isinstance(each, dict)}
            versions |= {
                name: "" if new in ("removed", "purged") else new
                for name, new in news.items()
                if isinstance(new, str) and new not in ("hold", "install")
            }
    return versions


class Install(Change):
    """Installs `wanted`: from the repositories, or from `files` (a URL by name) if there are any."""

    def __init__(
        self,
        manager: PackageManager,
        wanted: Wanted,
        options: Options,
        *,
        refresh: bool | None,
        ignore_epoch: bool | None = None,
        files: Mapping[str, str] | None = None,
        release_holds: bool = False,
        already: Sequence[str] = (),
        upgrading: bool = False,
        early: Container[str] = (),
    ) -> None:
        self._manager = manager
        self._wanted = wanted
        self._options = options
        self._refresh = manager.refresh_for_install(refresh)
        self._ignore_epoch = ignore_epoch
        self._files = files or {}
        self._release_holds = release_holds
        self._already = already
        self._upgrading = upgrading
        self._early = early
        self._before = {name: "" if name in early else ",".join(manager.installed().get(name, ())) for name in wanted}

    @cached_property
    def _side_effects(self) -> dict[str, str]:
        targets = [name for name in self._wanted if name not in self._files and name not in self._early]
        return self._foresee(dict.fromkeys(targets)) if targets else {}

    def _foresee(self, targets: Wanted) -> dict[str, str]:
        return self._manager.side_effects(targets, self._options, self._manager.would_refresh(self._refresh))

    def _upgrades_all(self) -> bool:
        return self._manager.upgrades_all(self._options, self._manager.would_refresh(self._refresh))

    def footprint(self) -> Footprint:
        return Footprint(
            writes=[self._manager.place.thing("package", name) for name in (*self._wanted, *self._side_effects)]
        )

    def reversal(self) -> Reversal | Irreversible:
        if self._options.downloadonly:
            return Irreversible("the downloads stay in the package manager's cache")
        if any(self._before.values()) or self._upgrades_all():
            return NO_DOWNGRADE
        if self._side_effects:
            return Irreversible(f"it took the place of {', '.join(self._side_effects)}")
        names = list(self._wanted)
        how = {"pkgs": names, "alone": True, "resolve_capabilities": True}
        return self._manager.place.aimed(Reversal(f"Remove {', '.join(names)}", "pkg.remove", kwargs=how))

    def preview(self, ctx: ReadContext) -> Report:
        manager, changes = self._manager, {}
        self._held()
        offers = manager.available([name for name in self._wanted if name not in self._files], self._options)
        for name, want in self._wanted.items():
            fitting = [
                version
                for version in offers.get(name, ())
                if not want or manager.satisfies(version, Constraint(want), self._ignore_epoch)
            ]
            changes[name] = {"old": self._before[name], "new": fitting[-1] if fitting else want or "installed"}
        verb = "upgraded" if self._upgrading else "updated"
        comment = f"The following packages would be installed/{verb}: {', '.join(self._wanted)}"
        comment += "\nThe whole system would be upgraded with them" * self._upgrades_all()
        return with_side_effects(manager, Report(comment, changes), self._side_effects)

    def apply(self, ctx: Context) -> Report:
        manager, failure, early = self._manager, None, installed_early(ctx, self._manager)
        changes = {name: early.pop(name) for name in self._wanted if name in early} or self._share_transaction(ctx)
        if not changes or self._unmet():
            more, failure = manager.changes_from(lambda: self._install_alone(ctx))
            changes |= more
        if failure:
            return Report("\n".join([str(failure), *manager.fetch_problems]), changes, False)
        if self._options.downloadonly:
            return Report(f"The following packages were downloaded: {', '.join(self._wanted)}", changes)
        if self._options.reinstall:
            changes = {name: {"old": old, "new": old} for name, old in self._before.items() if old} | changes
        if unmet := self._unmet():
            return Report(
                f"{manager.tool} reported success, but did not install: {self._listed(unmet)}", changes, False
            )
        if self._upgrading:
            lines = [f"The following packages were successfully installed/upgraded: {', '.join(self._wanted)}"]
        else:
            lines = [f"The following packages were installed/updated: {self._listed(list(self._wanted))}"]
        if self._already:
            state = "up-to-date" if self._upgrading else "installed"
            lines.append(f"The following packages were already {state}: {', '.join(self._already)}")
        return Report("\n".join(lines), changes)

    def _unmet(self) -> list[str]:
        return [
            name for name, want in self._wanted.items() if not is_met(self._manager, name, want, self._ignore_epoch)
        ]

    def _share_transaction(self, ctx: Context) -> Changes:
        """Install for the following states too. If that fails, each state tries alone and reports its own reason."""
        if any(self._before.values()) or ctx.memo.get(_SHARING_FAILED):
            return {}
        if not (others := companions(ctx, self._manager, self._wanted)):
            return {}
        try:
            if self._foresee(dict.fromkeys([*self._wanted, *others])):
                return {}  # The state that displaces a package must be the one to say so.
            changes, failure = self._manager.changes_from(lambda: self._install(self._wanted | others))
        except (ArgumentError, CommandError):
            return {}
        ctx.memo[_SHARING_FAILED] = bool(failure)  # Or each state would run into the same bad package again.
        installed_early(ctx, self._manager).update((name, changes.pop(name)) for name in others if name in changes)
        return changes

    def _listed(self, names: Sequence[str]) -> str:
        versions = {name: self._wanted[name] or "" for name in names}
        return ", ".join(name + ("=" if want[:1].isalnum() else "") + want for name, want in versions.items())

    def _held(self) -> list[str]:
        """Without this check, apt would upgrade a held package that is named and quietly drop the hold."""
        held = [name for name in self._wanted if self._before[name] and name in self._manager.held()]
        if held and not self._release_holds:
            raise Missing(
                f"Cannot change held packages: {', '.join(held)}", hint="Set update_holds: True, or use pkg.unheld"
            )
        return held

    def _install_alone(self, ctx: Context) -> None:
        manager = self._manager
        if held := self._held():
            manager.set_held(held, False)
        try:
            if self._files:
                self._install_files(ctx)
            else:
                self._install(self._wanted)
        finally:
            if held:
                manager.set_held(held, True)

    def _install(self, wanted: Wanted) -> None:
        self._manager.refresh_if(self._refresh, self._options)
        self._manager.install(resolve(self._manager, wanted, self._options, self._ignore_epoch), self._options)

    def _install_files(self, ctx: Context) -> None:
        paths = {name: fetch(ctx, url) for name, url in self._files.items()}
        for name, path in paths.items():
            if (actual := self._manager.describe_file(path)[0]) != name:
                raise CommandError(
                    f"The source given for {name} holds the package {actual}", hint=f"List it as {actual}"
                )
        self._manager.refresh_if(self._refresh, self._options)
        self._manager.install_files(list(paths.values()), self._options)

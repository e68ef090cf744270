"""Keeping packages installed and up to date."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from natron.builtin.pkg.holds import hold_changes, holding
from natron.builtin.pkg.install import NO_DOWNGRADE, Install, foreseen, is_met, with_side_effects
from natron.builtin.pkg.providers import Options, PackageManager, packages
from natron.builtin.pkg.sharing import installed_early
from natron.builtin.pkg.targets import (
    KEYWORDS,
    LATEST,
    Wanted,
    check_debconf,
    fetch,
    matching,
    parse_options,
    parse_sources,
    parse_wanted,
)
from natron.builtin.pkg.versions import Constraint
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Resource,
    state,
)
from natron.sdk.places import Place


def _packages(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """A new release is no drift, so a state that wants the latest is held to the versions that it left."""
    listed = given["pkgs"] if isinstance(given.get("pkgs"), list) else [{given["name"]: given.get("version")}]
    wanted = dict(pair for each in listed for pair in (each.items() if isinstance(each, dict) else [(each, None)]))
    place = Place.of(given)
    if given["fun"] == "latest" or "latest" in wanted.values():
        yield from (place.resource("package", str(name), {"pkg.version": place.arguments}) for name in wanted)
    else:
        yield place.resource("package", str(given["name"]))


@state("pkg.installed", manages=_packages)
def installed(
    ctx: ReadContext,
    name: str,
    version: str | None = None,
    refresh: bool | None = None,
    *,
    pkgs: Any = None,
    sources: Any = None,
    allow_updates: bool = False,
    pkg_verify: Any = False,
    ignore_epoch: bool | None = None,
    hold: bool | None = None,
    update_holds: bool = False,
    debconf: str | None = None,
    batch: bool = True,  # No package manager is ever left to ask questions.
    place: Place,
    **options: Annotated[Any, KEYWORDS],
) -> Plan:
    """Keep packages installed.

    `pkgs` lists names or `name: version`; `sources` lists `name: URL` of package files. A version is exact, a glob
    (`1.2.*`), conditions (`>=1.2,<2`) or `latest`; with `allow_updates` an exact one is a minimum. Epochs count only
    where the version states one, unless `ignore_epoch` says otherwise. `hold` holds or releases the packages, and
    lets a held one move to the version asked for, as does `update_holds`. `pkg_verify` reinstalls a package whose
    files were altered. `debconf` is the URL of answers to load first.

    The package lists are refreshed before the run's first install, and after repositories change; `refresh` forces
    or prevents that. A lock held by another process is waited for, up to `pkg_lock_timeout` seconds (300).
    Consecutive states with no requisites or options share one transaction; the first reports the dependencies.

    Options: `fromrepo`, `skip_verify`, `reinstall`, `install_recommends`, `force`, `env`; on apt `force_conf_new` and
    `cache_valid_time`; on dnf `enablerepo`, `disablerepo`, `disableexcludes` and `setopt`.

    pacman refreshes only when asked to, and then upgrades the whole system, as Arch needs. `sysupgrade` forces or
    prevents that upgrade.

    `jail`, `chroot` or `root` names another system on this machine to act in, as for every `pkg` state and function.

    Example:
        web:
          pkg.installed:
            - pkgs: [nginx, {certbot: '>=2'}]
    """
    if pkgs and sources:
        raise ArgumentError("Only one of pkgs and sources is permitted")
    if not pkgs and not sources and (pkgs is not None or sources is not None):
        return Plan(settled="No packages to install provided")
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    check_debconf(manager, debconf)
    files = {manager.normalize(package): url for package, url in parse_sources(sources or []).items()}
    wanted = _file_versions(ctx, manager, files) if files else parse_wanted(manager, name, pkgs, version)
    for package, want in wanted.items():
        manager.check_name(package)
        if allow_updates and want and want != LATEST:
            wanted[package] = Constraint(want).at_least().text
    if floating := [package for package, want in wanted.items() if want == LATEST]:
        wanted |= _newest(manager, floating, how, refresh)
        refresh = False
    early, coming = installed_early(ctx, manager), foreseen(ctx, place)

    def is_pending(package: str, want: str | None) -> bool:
        if (version := coming.get(package)) is None:
            return package in early or not is_met(manager, package, want, ignore_epoch)
        return not version or bool(want and not manager.satisfies(version, Constraint(want), ignore_epoch))

    pending = {package: want for package, want in wanted.items() if is_pending(package, want)}
    met = [package for package in wanted if package not in pending]
    again = (
        met if how.reinstall else [package for package in met if pkg_verify and _altered(manager, package, pkg_verify)]
    )
    if again:
        pending |= {package: manager.installed()[package][-1] for package in again if package in manager.installed()}
        how = how._replace(reinstall=True)
    changes: list[Change] = []
    if pending and debconf:
        stays = Irreversible("debconf keeps the answers")
        changes.append(Action(lambda ctx: ctx.call("debconf.set_file", debconf), would=Report(), reversal=stays))
    if pending:
        if allow_updates:  # Install the version that was named, not merely any later one.
            asked = {} if files else parse_wanted(manager, name, pkgs, version)
            pending |= {package: want for package, want in asked.items() if package in pending and want != LATEST}
        install = Install(
            manager,
            pending,
            how,
            refresh=refresh,
            ignore_epoch=ignore_epoch,
            files={package: url for package, url in files.items() if package in pending},
            release_holds=update_holds or how.force or hold is not None,
            already=[package for package in wanted if package not in pending],
            early=early,
        )
        changes.append(install)
    if hold is not None and (moving := [package for package in wanted if (package in manager.held()) != hold]):
        changes.append(_hold(manager, moving, hold, installing=list(pending)))
    at_version = " and are at the desired version" if any(wanted.values()) else ""
    return Plan(*changes, settled=f"All specified packages are already installed{at_version}")


@state("pkg.latest", manages=_packages)
def latest(
    ctx: ReadContext,
    name: str,
    refresh: bool | None = None,
    *,
    pkgs: Any = None,
    update_holds: bool = False,
    batch: bool = True,  # No package manager is ever left to ask questions.
    place: Place,
    **options: Annotated[Any, KEYWORDS],
) -> Plan:
    """Keep packages installed at the newest version on offer. The options are those of `pkg.installed`.

    To know that version, the package lists are refreshed once per run, even a dry one, unless `refresh` is False.
    """
    if pkgs is not None and not pkgs:
        return Plan(settled="No packages to install provided")
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    names = [manager.check_name(package) for package in parse_wanted(manager, name, pkgs)]
    if how.only_upgrade:
        names = [package for package in names if package in manager.installed()]
    newest, coming = _newest(manager, names, how, refresh), foreseen(ctx, place)
    pending = {package: want for package, want in newest.items() if want and coming.get(package) != want}
    current = [package for package in names if package not in pending]
    if pending:
        return Plan(
            Install(
                manager, dict(pending), how, refresh=False, release_holds=update_holds, already=current, upgrading=True
            )
        )
    if len(names) == 1:
        return Plan(settled=f"Package {names[0]} is already up-to-date")
    return Plan(settled=f"All packages are up-to-date ({', '.join(sorted(names))}).")


@state("pkg.uptodate", manages=[])
def uptodate(
    ctx: ReadContext,
    name: str,
    refresh: bool = False,
    pkgs: Any = None,
    *,
    place: Place,
    **options: Annotated[Any, KEYWORDS],
) -> Plan:
    """Keep every package, or those in `pkgs`, at the newest version. `dist_upgrade` lets apt add and remove some."""
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    manager.refresh_if(refresh, how)
    upgrades, have = manager.upgrades(how), manager.installed()
    if pkgs:
        chosen = parse_wanted(manager, None, pkgs)
        upgrades = {package: upgrades[package] for each in chosen for package in matching(upgrades, each)}
    if not upgrades:
        return Plan(settled="System is already up-to-date")

    def upgrade(ctx: Context) -> Report:
        changes, failure = manager.changes_from(
            lambda: manager.install(dict.fromkeys(upgrades), how) if pkgs else manager.upgrade(how)
        )
        return Report(str(failure or "Upgrade ran successfully"), changes, not failure)

    expected = {package: {"old": ",".join(have.get(package, ())), "new": new} for package, new in upgrades.items()}
    effects = manager.side_effects(dict.fromkeys(upgrades) if pkgs else {}, how, refreshing=False)
    would = with_side_effects(manager, Report("System update will be performed", expected), effects)
    footprint = Footprint(writes=[place.thing("package", package) for package in (*upgrades, *effects)])
    return Plan(Action(upgrade, would=would, footprint=footprint, reversal=NO_DOWNGRADE))


def _newest(manager: PackageManager, names: Sequence[str], how: Options, refresh: bool | None) -> Wanted:
    """The version to move to for each package; None if it is there."""
    manager.refresh_if(refresh, how)
    newer = manager.newer(names, how)
    if unknown := [name for name in names if name not in newer and not is_met(manager, name, None, None)]:
        raise Missing(
            "\n".join([f"No repository of {manager.tool} offers {', '.join(unknown)}", *manager.fetch_problems])
        )
    return {name: newer.get(name) for name in names}


def _file_versions(ctx: ReadContext, manager: PackageManager, files: dict[str, str]) -> Wanted:
    """The version in each package file. A missing package needs no look, so its file is not fetched yet."""
    have = manager.installed()
    return {name: manager.describe_file(fetch(ctx, url))[1] if name in have else None for name, url in files.items()}


def _altered(manager: PackageManager, name: str, pkg_verify: Any) -> bool:
    settings = (
        {key: value for item in pkg_verify for key, value in item.items()} if isinstance(pkg_verify, list) else {}
    )
    # No reinstall restores a config file that was edited under apt, so counting those would never converge.
    counts_config = manager.tool != "apt" and "config" not in settings.get("ignore_types", ())
    return any(counts_config or not is_config for is_config in manager.altered_files(name).values())


def _hold(manager: PackageManager, names: Sequence[str], held: bool, installing: Sequence[str]) -> Change:
    # A package's entry in `changes` is taken by its versions when it is being installed too.
    changes = {name: hold_changes(held) for name in names if name not in installing}
    would = "\n".join(f"Package {name} is set {'to' if held else 'not to'} be held." for name in names)
    done = "\n".join(f"Package {name} is {'now' if held else 'no longer'} being held." for name in names)
    return holding(manager, names, held, Report(would, changes), Report(done, changes))

"""Installing, upgrading, holding and removing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.pkg.holds import set_holds
from natron.builtin.pkg.providers import Options, PackageManager, packages
from natron.builtin.pkg.providers.manager import Changes
from natron.builtin.pkg.targets import (
    check_debconf,
    fetch,
    matching,
    parse_options,
    parse_sources,
    parse_wanted,
    resolve,
)
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.sdk.places import Place


def _changes(manager: PackageManager, transaction: Callable[[], object]) -> Changes:
    changes, failure = manager.changes_from(transaction)
    if failure:
        done = f"\nChanged before the failure: {', '.join(changes)}" if changes else ""
        raise CommandError(failure.message + done, hint=failure.hint)
    return changes


@function("pkg.refresh_db", "pkg.clean_metadata")
def refresh_db(ctx: Context, cache_valid_time: int = 0, failhard: bool = False, *, place: Place, **options: Any) -> Any:
    """Fetch the repositories' indexes. On apt, `failhard` makes an unreachable repository an error."""
    manager = packages(ctx, place)
    outcome = manager.refresh(parse_options(ctx, manager, options)._replace(cache_valid_time=cache_valid_time))
    if failhard and manager.fetch_problems:
        raise CommandError("\n".join(["Cannot refresh the package lists:", *manager.fetch_problems]))
    return outcome


@function("pkg.install")
def install(
    ctx: Context,
    name: str | None = None,
    refresh: bool = False,
    *,
    pkgs: Any = None,
    sources: Any = None,
    version: str | None = None,
    ignore_epoch: bool | None = None,
    debconf: str | None = None,
    place: Place,
    **options: Any,
) -> Changes:
    """Install or upgrade packages, and give each one's old and new version.

    `pkgs`, `sources`, `version` and the options are those of the state `pkg.installed`.

    Example: natron exec 'web*' pkg.install nginx refresh=True
    """
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    check_debconf(manager, debconf)
    if pkgs and sources:
        raise ArgumentError("Only one of pkgs and sources is permitted")
    wanted = {} if sources else parse_wanted(manager, name, pkgs, version)
    paths = [fetch(ctx, url) for url in parse_sources(sources or []).values()]
    manager.refresh_if(refresh, how)
    if debconf:
        ctx.call("debconf.set_file", debconf)
    if paths:
        return _changes(manager, lambda: manager.install_files(paths, how))
    targets = resolve(manager, wanted, how, ignore_epoch)
    changes = _changes(manager, lambda: manager.install(targets, how)) if targets else {}
    if how.reinstall:
        again = {each: ",".join(manager.installed().get(each, ())) for each in targets}
        changes = {each: {"old": have, "new": have} for each, have in again.items() if have} | changes
    return changes


def _remove(
    ctx: Context, place: Place, name: str | None, pkgs: Any, options: dict[str, Any], purge: bool, alone: bool
) -> Any:
    manager = packages(ctx, place)
    present = manager.removable(purge)
    patterns = list(parse_wanted(manager, name, pkgs))
    if options.get("resolve_capabilities"):
        patterns = [each if each in present else manager.provider_of(each) or each for each in patterns]
    names = [match for pattern in patterns for match in matching(present, pattern)]
    if alone and names and (others := manager.dependents(names)):
        raise CommandError(f"Removing {', '.join(names)} would also remove {', '.join(others)}")
    changes, failure = manager.take_away(names, parse_options(ctx, manager, options), purge)
    if failure:
        raise failure
    if stuck := [each for each in names if each in manager.installed()]:
        raise CommandError(f"{manager.tool} reported success, but did not remove: {', '.join(stuck)}")
    return changes


@function("pkg.remove")
def remove(
    ctx: Context, name: str | None = None, pkgs: Any = None, alone: bool = False, *, place: Place, **options: Any
) -> Any:
    """Remove packages, and whatever depends on them. With `alone`, fail if anything does. Names may be globs.

    With `resolve_capabilities`, a name that no installed package has stands for the one that provides it.
    """
    return _remove(ctx, place, name, pkgs, options, purge=False, alone=alone)


@function("pkg.purge")
def purge(
    ctx: Context, name: str | None = None, pkgs: Any = None, alone: bool = False, *, place: Place, **options: Any
) -> Any:
    """As `pkg.remove`, and their config files go too."""
    return _remove(ctx, place, name, pkgs, options, purge=True, alone=alone)


@function("pkg.autoremove")
def autoremove(ctx: Context, list_only: bool = False, purge: bool = False, *, place: Place) -> list[str] | Changes:
    """Remove the packages that came as dependencies and that nothing needs now."""
    manager = packages(ctx, place)
    names = sorted(manager.unneeded())
    return names if list_only else _changes(manager, lambda: names and manager.remove(names, Options(), purge))


@function("pkg.upgrade")
def upgrade(
    ctx: Context,
    refresh: bool = True,
    dist_upgrade: bool = False,
    *,
    name: str | None = None,
    pkgs: Any = None,
    place: Place,
    **options: Any,
) -> Changes:
    """Upgrade every package, or only those named. With `dist_upgrade`, apt may also add and remove packages.

    Example: natron exec '*' pkg.upgrade dist_upgrade=True
    """
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)._replace(dist_upgrade=dist_upgrade)
    manager.refresh_if(refresh, how)
    if not name and pkgs is None:
        return _changes(manager, lambda: manager.upgrade(how))
    names = [match for each in parse_wanted(manager, name, pkgs) for match in matching(manager.installed(), each)]
    return _changes(manager, lambda: names and manager.install(dict.fromkeys(names), how._replace(only_upgrade=True)))


@function("pkg.hold")
def hold(
    ctx: Context, name: str | None = None, pkgs: Any = None, sources: Any = None, *, place: Place
) -> dict[str, dict[str, Any]]:
    """Keep packages at their version. dnf needs its versionlock plugin for this."""
    manager = packages(ctx, place)
    return set_holds(manager, list(parse_wanted(manager, name, sources or pkgs)), True)


@function("pkg.unhold")
def unhold(
    ctx: Context, name: str | None = None, pkgs: Any = None, sources: Any = None, *, place: Place
) -> dict[str, dict[str, Any]]:
    """Let held packages change again."""
    manager = packages(ctx, place)
    return set_holds(manager, list(parse_wanted(manager, name, sources or pkgs)), False)

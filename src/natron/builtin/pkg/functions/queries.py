"""What is installed, and what is on offer."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.pkg.providers import packages
from natron.builtin.pkg.targets import matching, parse_options
from natron.builtin.pkg.versions import without_epoch
from natron.sdk import ArgumentError, CommandError, Context, function
from natron.sdk.places import Place


def _one_or_all(asked: Sequence[str], answers: Mapping[str, Any]) -> Any:
    """Salt answers a single name with its bare value."""
    return answers[asked[0]] if len(asked) == 1 and list(answers) == [asked[0]] else answers


@function("pkg.list_pkgs", read_only=True)
def list_pkgs(
    ctx: Context, versions_as_list: bool = False, removed: bool = False, *, place: Place, **ignored: Any
) -> dict[str, Any]:
    """Every installed package with its version. With `removed`, those of which only config files remain."""
    found = packages(ctx, place).leftovers() if removed else packages(ctx, place).installed()
    return {name: list(found[name]) if versions_as_list else ",".join(found[name]) for name in sorted(found)}


@function("pkg.list_downloaded", read_only=True)
def list_downloaded(ctx: Context, place: Place) -> dict[str, dict[str, Any]]:
    """The package files in the cache of apt, dnf or zypper, by name and version."""

    def describe(path: str) -> dict[str, Any]:
        status = os.stat(path)
        return {
            "path": path,
            "size": status.st_size,
            "creation_date_time_t": int(status.st_ctime),
            "creation_date_time": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(status.st_ctime)),
        }

    cached = packages(ctx, place).downloaded()
    return {name: {version: describe(path) for version, path in files.items()} for name, files in cached.items()}


@function("pkg.version", read_only=True)
def version(ctx: Context, *names: str, versions_as_list: bool = False, place: Place, **ignored: Any) -> Any:
    """The installed version of a package, or '' if it is missing. Several names, or a glob, give a dict.

    Example: natron exec '*' pkg.version openssl
    """
    manager, asked = packages(ctx, place), [str(name) for name in names]
    installed = manager.installed()
    found: dict[str, list[str]] = {}
    for name in asked:
        if "*" in name:
            found |= {match: installed[match] for match in matching(installed, name)}
        else:
            found[name] = installed.get(manager.normalize(name), [])
    return _one_or_all(
        asked, {name: list(have) if versions_as_list else ",".join(have) for name, have in found.items()}
    )


@function("pkg.latest_version", "pkg.available_version")
def latest_version(ctx: Context, *names: str, refresh: bool | None = None, place: Place, **options: Any) -> Any:
    """The version that an install would bring, or '' if that is installed already. Several names give a dict.

    The package lists are refreshed once per job, unless `refresh` says otherwise.
    """
    manager = packages(ctx, place)
    how, asked = parse_options(ctx, manager, options), [str(name) for name in names]
    manager.refresh_if(refresh, how)
    newer = manager.newer([manager.check_name(manager.normalize(name)) for name in asked], how)
    return _one_or_all(asked, {name: newer.get(manager.normalize(name), "") for name in asked})


@function("pkg.upgrade_available")
def upgrade_available(ctx: Context, name: str, refresh: bool | None = None, *, place: Place, **options: Any) -> bool:
    """Whether a newer version of a package is on offer."""
    return bool(latest_version(ctx, name, refresh=refresh, place=place, **options))


@function("pkg.list_upgrades")
def list_upgrades(
    ctx: Context, refresh: bool = True, dist_upgrade: bool = True, *, place: Place, **options: Any
) -> dict[str, str]:
    """The packages that an upgrade would bring, with their new versions.

    Example: natron exec '*' pkg.list_upgrades
    """
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)._replace(dist_upgrade=dist_upgrade)
    manager.refresh_if(refresh, how)
    return manager.upgrades(how)


@function("pkg.list_repo_pkgs", read_only=True)
def list_repo_pkgs(ctx: Context, *names: str, place: Place, **options: Any) -> dict[str, list[str]]:
    """The versions on offer of the named packages, newest first."""
    from functools import cmp_to_key

    manager = packages(ctx, place)
    if not names:
        raise ArgumentError("pkg.list_repo_pkgs needs at least one package name")
    checked = [manager.check_name(str(name).replace("*", "x")) and str(name) for name in names]
    offers = manager.available(checked, parse_options(ctx, manager, options))
    return {name: sorted(offered, key=cmp_to_key(manager.compare), reverse=True) for name, offered in offers.items()}


@function("pkg.version_cmp", read_only=True)
def version_cmp(ctx: Context, pkg1: str, pkg2: str, ignore_epoch: bool = False, *, place: Place) -> int:
    """-1, 0 or 1 as the first version is older than, the same as or newer than the second.

    Example: natron call pkg.version_cmp 1.0~rc1 1.0
    """
    return packages(ctx, place).compare(*(map(without_epoch, (pkg1, pkg2)) if ignore_epoch else (pkg1, pkg2)))


@function("pkg.normalize_name", read_only=True)
def normalize_name(ctx: Context, name: str, *, place: Place) -> str:
    """A package's name without this machine's own architecture."""
    return packages(ctx, place).normalize(name)


@function("pkg.info_installed", read_only=True)
def info_installed(ctx: Context, *names: str, failhard: bool = True, place: Place) -> dict[str, dict[str, Any]]:
    """The details of installed packages. One that is missing is an error unless `failhard` is off."""
    manager = packages(ctx, place)
    found: dict[str, dict[str, Any]] = {}
    for name in names or ("*",):
        matches = matching(manager.installed(), manager.normalize(str(name)))
        if failhard and not matches:
            raise CommandError(f"The package {name} is not installed")
        found |= {match: manager.details(match) for match in matches}
    return found


@function("pkg.file_dict", read_only=True)
def file_dict(ctx: Context, *names: str, place: Place) -> dict[str, Any]:
    """The files of installed packages, under `packages`. Missing packages are under `errors`."""
    manager = packages(ctx, place)
    installed, asked = manager.installed(), [manager.normalize(str(name)) for name in names]
    return {
        "errors": [f"The package {name} is not installed" for name in asked if name not in installed],
        "packages": {name: manager.files(name) for name in asked or installed if name in installed},
    }


@function("pkg.file_list", read_only=True)
def file_list(ctx: Context, *names: str, place: Place) -> dict[str, list[str]]:
    """The files of installed packages in one list, under `files`."""
    listing = file_dict(ctx, *names, place=place)
    return {"errors": listing["errors"], "files": sorted(set().union(*listing["packages"].values()))}


@function("pkg.owner", read_only=True)
def owner(ctx: Context, *paths: str, place: Place) -> Any:
    """The package that a file belongs to, or ''. Several paths give a dict."""
    return _one_or_all(paths, {path: packages(ctx, place).owner(str(path)) for path in paths})


@function("pkg.list_holds", read_only=True)
def list_holds(ctx: Context, *, place: Place) -> list[str]:
    """The packages that are held at their version."""
    return sorted(packages(ctx, place).held())


@function("pkg.get_selections", read_only=True)
def get_selections(ctx: Context, pattern: str = "*", state: str | None = None, *, place: Place) -> dict[str, list[str]]:
    """Package names by what is wanted of them: `install`, `hold` or `deinstall`."""
    manager = packages(ctx, place)
    held = manager.held()
    groups = {"install": manager.installed().keys() - held, "hold": held, "deinstall": set(manager.leftovers())}
    found = {key: matching(names, pattern) for key, names in groups.items() if state in (None, key)}
    return {key: names for key, names in found.items() if names or state}

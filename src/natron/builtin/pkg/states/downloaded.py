"""Keeping packages in the package manager's cache, ready for a later install."""

from __future__ import annotations

from typing import Any

from natron.builtin.pkg.providers import PackageManager, packages
from natron.builtin.pkg.targets import LATEST, Wanted, parse_options, parse_wanted, resolve
from natron.builtin.pkg.versions import Constraint
from natron.sdk import Action, Context, Footprint, Irreversible, Plan, ReadContext, Report, state
from natron.sdk.places import Place, in_its_place


@state("pkg.downloaded", manages=in_its_place("package file", drift="never"))
def downloaded(
    ctx: ReadContext,
    name: str,
    version: str | None = None,
    pkgs: Any = None,
    fromrepo: str | None = None,
    ignore_epoch: bool | None = None,
    *,
    refresh: bool | None = None,
    place: Place,
    **options: Any,
) -> Plan:
    """Keep packages' files in the cache of apt, dnf or zypper, without installing them.

    The arguments are those of `pkg.installed`. A download also brings the dependencies that are not installed.
    """
    if pkgs is not None and not pkgs:
        return Plan(settled="No packages to download provided")
    manager = packages(ctx, place)
    # Without `reinstall`, the tools fetch nothing for a version that is installed.
    how = parse_options(ctx, manager, options | {"fromrepo": fromrepo})._replace(downloadonly=True, reinstall=True)
    wanted = {manager.check_name(each): want for each, want in parse_wanted(manager, name, pkgs, version).items()}
    if floating := [each for each, want in wanted.items() if want == LATEST]:
        manager.refresh_if(refresh, how)
        wanted |= {each: offered[-1] for each, offered in manager.available(floating, how).items()}
        refresh = False
    if not (pending := _absent(manager, wanted, ignore_epoch)):
        return Plan(settled="All specified packages are already downloaded")

    def download(ctx: Context) -> Report:
        manager.refresh_if(refresh, how)
        before, offers = manager.downloaded(), manager.available(list(pending), how)
        exact = resolve(manager, pending, how, ignore_epoch)
        manager.install({each: want or next(reversed(offers.get(each, [])), None) for each, want in exact.items()}, how)
        changes = {
            each: {"old": "", "new": ",".join(new)}
            for each, files in manager.downloaded().items()
            if (new := [one for one in files if one not in before.get(each, ())])
        }
        if missing := _absent(manager, pending, ignore_epoch):
            comment = f"{manager.tool} reported success, but its cache does not hold: {', '.join(missing)}"
            return Report(f"{comment}. Nothing is cached from a repository in a local folder", changes, False)
        return Report(f"Packages downloaded: {', '.join(pending)}", changes)

    changes = {each: {"old": "", "new": want or "downloaded"} for each, want in pending.items()}
    would = Report(f"The following packages would be downloaded: {', '.join(pending)}", changes)
    stays = Irreversible("the downloads stay in the package manager's cache")
    return Plan(Action(download, would=would, footprint=Footprint(), reversal=stays))


def _absent(manager: PackageManager, wanted: Wanted, ignore_epoch: bool | None) -> Wanted:
    cached = manager.downloaded()
    return {
        name: want
        for name, want in wanted.items()
        if want == LATEST
        or not any(not want or manager.satisfies(have, Constraint(want), ignore_epoch) for have in cached.get(name, ()))
    }

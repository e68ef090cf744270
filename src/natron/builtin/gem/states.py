"""Ruby gems. `gem_bin` is the program to use; `ruby` is a version that rvm or rbenv manages."""

from __future__ import annotations

from natron.builtin.gem import functions as gem
from natron.builtin.gem.functions import Gem
from natron.sdk import CommandError, Irreversible, Plan, ReadContext, Reversal, state
from natron.sdk.onestep import one_step
from natron.sdk.url_logins import URL_LOGIN


@state("gem.installed", manages="gem")
def installed(
    ctx: ReadContext,
    name: str,
    ruby: str | None = None,
    gem_bin: str | None = None,
    user: str | None = None,
    version: str | None = None,
    rdoc: bool = False,
    ri: bool = False,
    pre_releases: bool = False,
    proxy: str | None = None,
    source: str | None = None,
) -> Plan:
    """Keep a gem installed. `version` may be a requirement such as `~> 13.0`."""
    if Gem(ctx, ruby, user, gem_bin).has(name, version):
        return Plan(settled="Gem is already installed.")
    return one_step(
        lambda ctx: gem.install(ctx, [name], ruby, gem_bin, user, version, rdoc, ri, pre_releases, proxy, source),
        f"The gem {name} would have been installed",
        "Gem was successfully installed",
        {name: "Installed"},
        Irreversible("the gem and those that it brought stay, as others may have come to need them"),
    )


@state("gem.removed", manages="gem")
def removed(
    ctx: ReadContext, name: str, ruby: str | None = None, user: str | None = None, gem_bin: str | None = None
) -> Plan:
    """Keep every version of a gem out."""
    if not (versions := Gem(ctx, ruby, user, gem_bin).versions().get(name)):
        return Plan(settled="Gem is not installed.")
    if all(version.startswith("default") for version in versions):
        raise CommandError(f"The gem {name} is part of Ruby, and cannot be removed")
    return one_step(
        lambda ctx: gem.uninstall(ctx, [name], Gem(ctx, ruby, user, gem_bin)),
        f"The gem {name} would have been removed",
        "Gem was successfully removed.",
        {name: "Removed"},
        Irreversible("gem keeps no copy of what it removes"),
    )


@state("gem.sources_add", exclusive=True, manages="gem source")
def sources_add(ctx: ReadContext, name: str, ruby: str | None = None, user: str | None = None) -> Plan:
    """Keep a server among those that gems come from."""
    if _listed(ctx, name, ruby, user):
        return Plan(settled="Gem source is already added.")
    would, done = f"The gem source {name} would have been added.", "Gem source was successfully added."
    undo = _way_back("remove", name, ruby, user)
    return one_step(
        lambda ctx: gem.sources_add(ctx, name, Gem(ctx, ruby, user)), would, done, {name: "Installed"}, undo
    )


@state("gem.sources_remove", exclusive=True, manages="gem source")
def sources_remove(ctx: ReadContext, name: str, ruby: str | None = None, user: str | None = None) -> Plan:
    """Keep a server out of those that gems come from."""
    if not (source := _listed(ctx, name, ruby, user)):
        return Plan(settled="Gem source is already removed.")
    would, done = f"The gem source {name} would have been removed.", "Gem source was successfully removed."
    undo = _way_back("add", source, ruby, user)
    return one_step(
        lambda ctx: gem.sources_remove(ctx, source, Gem(ctx, ruby, user)), would, done, {name: "Removed"}, undo
    )


def _way_back(verb: str, url: str, ruby: str | None, user: str | None) -> Reversal | Irreversible:
    if URL_LOGIN.search(url):
        return Irreversible("the source's password is not kept")
    return Reversal(f"{verb.title()} the gem source {url}", f"gem.sources_{verb}", [url, ruby, user])


def _listed(ctx: ReadContext, url: str, ruby: str | None, user: str | None) -> str | None:
    return next(
        (each for each in gem.sources_list(ctx, Gem(ctx, ruby, user)) if each.rstrip("/") == url.rstrip("/")), None
    )

"""Ruby gems. `gem_bin` is the program to use; `ruby` is a version that rvm or rbenv manages."""

from __future__ import annotations

import os
import re
import tempfile
from typing import NamedTuple

from natron.host.listing import plain_name
from natron.host.shell import Done
from natron.sdk import CommandError, Context, Irreversible, Missing, Names, Plan, ReadContext, Reversal, function, state
from natron.sdk.groups import DEFAULTS, argument_group
from natron.sdk.onestep import one_step
from natron.sdk.url_logins import URL_LOGIN, hide_logins

_TAKE_ARGUMENTS = b'ARGV.concat(ENV.delete("NATRON_GEM_ARGUMENTS").to_s.split("\\n"))'
"""Ruby runs this first, so that an argument with a password reaches gem but not its command line."""


@argument_group
class Gem(NamedTuple):
    """The `gem` program of one Ruby."""

    ctx: ReadContext
    ruby: str | None = None
    runas: str | None = None
    gem_bin: str | None = None

    def _command(self) -> list[str]:
        if self.gem_bin:
            return [self.gem_bin]
        home = os.path.expanduser(f"~{self.runas or ''}")
        for rvm in filter(os.path.exists, (f"{home}/.rvm/bin/rvm", "/usr/local/rvm/bin/rvm")):
            return [rvm, self.ruby or "default", "do", "gem"]
        for root in (f"{home}/.rbenv", "/usr/local/rbenv"):
            if os.path.exists(rbenv := f"{root}/bin/rbenv"):
                return ["env", f"RBENV_ROOT={root}", f"RBENV_VERSION={self.ruby or ''}", rbenv, "exec", "gem"]
        if self.ruby:
            raise Missing(f"Ruby {self.ruby} needs rvm or rbenv, and neither is installed", hint="Or give 'gem_bin'")
        return ["gem"]

    def attempt(self, *arguments: str, proxy: str | None = None) -> Done:
        hide_logins(self.ctx, proxy, *arguments)
        env = {"http_proxy": proxy, "https_proxy": proxy} if proxy else {}
        private = [each for each in arguments if URL_LOGIN.search(each)]
        argv = [*self._command(), *(each for each in arguments if each not in private)]
        if not private:
            return self.ctx.query(argv, user=self.runas, env=env)
        with tempfile.NamedTemporaryFile(suffix=".rb", buffering=0) as script:
            script.write(_TAKE_ARGUMENTS)
            os.fchmod(script.fileno(), 0o644)
            env["RUBYOPT"] = f"{self.ctx.host.shell.env.get('RUBYOPT', '')} -r{script.name}"
            return self.ctx.query(argv, user=self.runas, env=env | {"NATRON_GEM_ARGUMENTS": "\n".join(private)})

    def run(self, *arguments: str, proxy: str | None = None) -> str:
        return self.attempt(*arguments, proxy=proxy).check(f"run gem {arguments[0]}").stdout.strip()

    def versions(self) -> dict[str, list[str]]:
        """Those that came with Ruby are marked `default: `."""
        lines = re.findall(r"^(\S+) \((.+)\)$", self.run("list", "--local"), re.MULTILINE)
        return {name: versions.split(", ") for name, versions in lines}

    def has(self, name: str, version: str | None) -> bool:
        done = self.attempt("list", "--installed", "--exact", *_names([name]), f"--version={version or '>= 0.a'}")
        return done.stdout.strip() != "false" and done.check(f"look for the gem {name}").ok


def _names(gems: list[str]) -> list[str]:
    return [plain_name("gem", name) for each in gems for name in each.split()]


@function("gem.install")
def install(
    ctx: Context,
    gems: Names,
    ruby: str | None = None,
    gem_bin: str | None = None,
    runas: str | None = None,
    version: str | None = None,
    rdoc: bool = False,
    ri: bool = False,
    pre_releases: bool = False,
    proxy: str | None = None,
    source: str | None = None,
) -> str:
    """Install gems.

    Example: natron call gem.install rake version='~> 13.0'
    """
    formats = ",".join(["rdoc"] * rdoc + ["ri"] * ri)
    options = [f"--document={formats}" if formats else "--no-document", *["--pre"] * pre_releases]
    options += [f"--{key}={value}" for key, value in {"version": version, "source": source}.items() if value]
    return Gem(ctx, ruby, runas, gem_bin).run("install", *_names(gems), *options, proxy=proxy)


@function("gem.uninstall")
def uninstall(ctx: Context, gems: Names, gem: Gem) -> str:
    """Remove every version of gems, with their programs."""
    return gem.run("uninstall", *_names(gems), "--all", "--executables")


@function("gem.update")
def update(ctx: Context, gems: Names, gem: Gem) -> str:
    """Update gems."""
    return gem.run("update", *_names(gems))


@function("gem.update_system")
def update_system(ctx: Context, version: str = "", gem: Gem = DEFAULTS) -> str:
    """Update RubyGems itself."""
    return gem.run("update", "--system", *_names([version]))


@function("gem.version")
def gem_version(ctx: Context, gem: Gem) -> str:
    """The version of RubyGems."""
    return gem.run("--version")


@function("gem.list")
def list_gems(ctx: Context, prefix: str = "", gem: Gem = DEFAULTS) -> dict[str, list[str]]:
    """The versions of each installed gem whose name begins with `prefix`."""
    return {name: versions for name, versions in gem.versions().items() if name.startswith(prefix)}


@function("gem.list_upgrades")
def list_upgrades(ctx: Context, gem: Gem) -> dict[str, str]:
    """The latest version of each outdated gem."""
    return dict(re.findall(r"^(\S+) \(\S+ < (\S+)\)$", gem.run("outdated"), re.MULTILINE))


@function("gem.sources_list")
def sources_list(ctx: ReadContext, gem: Gem) -> list[str]:
    """The servers that gems come from."""
    return [line for line in gem.run("sources").splitlines() if "://" in line]


@function("gem.sources_add", exclusive=True)
def sources_add(ctx: Context, source_uri: str, gem: Gem) -> str:
    """Add a server."""
    return gem.run("sources", f"--add={source_uri}")


@function("gem.sources_remove", exclusive=True)
def sources_remove(ctx: Context, source_uri: str, gem: Gem) -> str:
    """Remove a server."""
    return gem.run("sources", f"--remove={source_uri}")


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
        lambda ctx: install(ctx, [name], ruby, gem_bin, user, version, rdoc, ri, pre_releases, proxy, source),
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
        lambda ctx: uninstall(ctx, [name], Gem(ctx, ruby, user, gem_bin)),
        f"The gem {name} would have been removed",
        "Gem was successfully removed.",
        {name: "Removed"},
        Irreversible("gem keeps no copy of what it removes"),
    )


@state("gem.sources_add", exclusive=True, manages="gem source")
def source_added(ctx: ReadContext, name: str, ruby: str | None = None, user: str | None = None) -> Plan:
    """Keep a server among those that gems come from."""
    if _listed(gem := Gem(ctx, ruby, user), name):
        return Plan(settled="Gem source is already added.")
    would, done = f"The gem source {name} would have been added.", "Gem source was successfully added."
    undo = _way_back("remove", name, ruby, user)
    return one_step(lambda ctx: sources_add(ctx, name, gem), would, done, {name: "Installed"}, undo)


@state("gem.sources_remove", exclusive=True, manages="gem source")
def source_removed(ctx: ReadContext, name: str, ruby: str | None = None, user: str | None = None) -> Plan:
    """Keep a server out of those that gems come from."""
    if not (source := _listed(gem := Gem(ctx, ruby, user), name)):
        return Plan(settled="Gem source is already removed.")
    would, done = f"The gem source {name} would have been removed.", "Gem source was successfully removed."
    undo = _way_back("add", source, ruby, user)
    return one_step(lambda ctx: sources_remove(ctx, source, gem), would, done, {name: "Removed"}, undo)


def _way_back(verb: str, url: str, ruby: str | None, user: str | None) -> Reversal | Irreversible:
    if URL_LOGIN.search(url):
        return Irreversible("the source's password is not kept")
    return Reversal(f"{verb.title()} the gem source {url}", f"gem.sources_{verb}", [url, ruby, user])


def _listed(gem: Gem, url: str) -> str | None:
    return next((each for each in sources_list(gem.ctx, gem) if each.rstrip("/") == url.rstrip("/")), None)

"""Keep versions installed. Each state installs its tool first, if that is missing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.runtimes.envs import PYENV, RBENV, Installation, Tool
from natron.builtin.runtimes.functions import Variables, Word, gemset_create, rvm_install_ruby, set_default
from natron.builtin.runtimes.rvm import Rvm
from natron.sdk import Change, Context, Irreversible, Missing, Plan, ReadContext, Reversal, state
from natron.sdk.onestep import one_change, one_step

_STAYS = Irreversible("what was installed stays, as programs may have come to need it")


def _installing(label: str, key: str, do: Callable[[Context], object]) -> Change:
    return one_change(do, f"{label} is set to be installed", f"{label} was installed", {key: "Installed"}, _STAYS)


def _choosing(new: str, old: str | None, do: Callable[[Context], object], function: str, user: str | None) -> Change:
    undo = Reversal(f"Make {old or 'no version'} the default again", function, [old, user])
    would, done = f"{new} is set to become the default", f"{new} is now the default"
    return one_change(do, would, done, {"default": {"old": old, "new": new}}, undo)


def _offer(tool: Tool) -> None:
    language, kind = tool.language.title(), f"{tool.name} version"

    def fetching(have: Installation) -> list[Change]:
        return [] if have.is_whole else [_installing(tool.name.title(), tool.name, have.fetch)]

    @state(f"{tool.name}.install_{tool.name}", manages="version manager")
    def tool_installed(ctx: ReadContext, name: str, user: str | None = None) -> Plan:
        """Keep the tool in /usr/local, in the home of `user`, or at the setting `rbenv.root` or `pyenv.root`."""
        return Plan(*fetching(Installation(ctx, tool, user)), settled=f"{tool.name.title()} is already installed")

    @state(f"{tool.name}.installed", manages=kind)
    def installed(ctx: ReadContext, name: str, default: bool = False, user: str | None = None) -> Plan:
        """Keep a version built, and with `default` make it the one that is used."""
        have = Installation(ctx, tool, user)
        version, changes = have.version(name), list[Change]()
        if not (found := have.find(version)):
            changes += [
                *fetching(have),
                _installing(f"{language} {version}", version, lambda ctx: have.build(ctx, version)),
            ]
        if default and (old := have.default()) not in (version, found):
            changes.append(_choosing(version, old, lambda ctx: have.choose(version), f"{tool.name}.default", user))
        return Plan(*changes, settled=f"Requested {tool.language} exists")

    @state(f"{tool.name}.absent", manages=kind)
    def absent(ctx: ReadContext, name: str, user: str | None = None) -> Plan:
        """Keep a version out. If it is the default, the system's own takes its place."""
        have = Installation(ctx, tool, user)
        if (version := have.version(name)) not in have.versions():
            return Plan(settled=f"{language} {version} is already absent")

        def remove(ctx: Context) -> None:
            if have.default() == version:
                have.choose("system")
            have.remove(version)

        would, done = f"{language} {version} is set to be uninstalled", f"Successfully removed {tool.language}"
        return one_step(remove, would, done, {version: "Uninstalled"}, Irreversible("no copy of the version is kept"))


_offer(RBENV)
_offer(PYENV)


@state("rvm.installed", manages="rvm version")
def rvm_installed(
    ctx: ReadContext,
    name: Word,
    default: bool = False,
    user: str | None = None,
    opts: Any = None,
    env: Variables | None = None,
) -> Plan:
    """Keep a Ruby installed, and with `default` make it the one that is used. `opts` and `env` go to `rvm install`."""
    rvm = Rvm(ctx, user)
    changes = [] if rvm.exists else [_installing("RVM", "rvm", rvm.fetch)]
    if not (found := rvm.matching(name)):
        changes.append(_installing(f"Ruby {name}", name, lambda ctx: rvm_install_ruby(ctx, name, user, opts, env)))
    if default and (old := rvm.default()) not in found:
        ruby = found[-1] if found else name
        changes.append(_choosing(ruby, old, lambda ctx: set_default(ctx, ruby, user), "rvm.set_default", user))
    return Plan(*changes, settled="Requested ruby exists.")


@state("rvm.gemset_present", manages="gemset")
def gemset_present(ctx: ReadContext, name: Word, ruby: Word = "default", user: str | None = None) -> Plan:
    """Keep a gemset. `name` may also be `RUBY@GEMSET`."""
    rvm, (before, _, gemset) = Rvm(ctx, user), name.rpartition("@")
    ruby = before or ruby
    if not (found := [*filter(None, [rvm.default()])] if ruby == "default" else rvm.matching(ruby)):
        raise Missing(f"RVM has no Ruby {ruby}")
    if gemset in rvm.gemsets(found[-1]):
        return Plan(settled="Gemset already exists.")
    would, done = f"Set to install gemset {gemset}", "Gemset successfully created."
    return one_step(lambda ctx: gemset_create(ctx, found[-1], gemset, user), would, done, {gemset: "created"}, _STAYS)

"""git_pillar: pillar trees kept in git, each with its own top file."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.errors import ConfigError, NatronError
from natron.fileserver.remotes import Remote, pillar_remotes
from natron.fileserver.roots import ANY_ENV, Mount, Rules, Tree
from natron.pillar.layers import Layer
from natron.pillar.scope import PillarScope
from natron.pillar.sls import SlsCompiler, combine


class _Checkouts(NamedTuple):
    """A backend of one environment."""

    saltenv: str
    folders: list[Mount]

    def envs(self) -> list[str]:
        return [self.saltenv]

    def mounts(self, saltenv: str) -> list[Mount]:
        return self.folders if saltenv == self.saltenv else []


def git(scope: PillarScope, listed: Any, errors: list[NatronError]) -> Layer:
    """Each tree stands alone: its top file and templates do not see the pillar so far."""
    so_far = dict(scope.pillar)
    scope.pillar.clear()
    try:
        return _compile(scope, listed, errors)
    finally:
        scope.pillar.clear()
        scope.pillar.update(so_far)


def _compile(scope: PillarScope, listed: Any, errors: list[NatronError]) -> Layer:
    opts = scope.opts
    pillarenv = opts.pillarenv
    wanted = pillarenv or opts.saltenv or "base"
    mounted = []
    for remote in pillar_remotes(opts, listed or []):
        saltenv = remote.pillar_environment(wanted)
        if pillarenv in (None, saltenv):
            if opts.role != "master":
                remote.repository.freshen()
            if commit := _commit(remote, wanted):
                mounted.append((saltenv, remote.mount(commit)))
    layers = []
    for saltenv, mount in mounted:
        if mount.at:
            continue  # Its files are there for the other remotes' top files to name.
        shared = [other for env, other in mounted if env == saltenv and other is not mount]
        shared = [other for other in shared if other.at or opts.git_pillar_includes]
        top = (opts.state_top or "top.sls").removeprefix("salt://")
        if Tree([_Checkouts(saltenv, [mount])]).find(top, saltenv):
            tree = Tree([_Checkouts(saltenv, [mount, *shared])], Rules.from_opts(opts))
            layers.append(SlsCompiler(scope.over(tree), errors).compile([saltenv], saltenv))
    return combine(opts, layers)


def _commit(remote: Remote, wanted: str) -> str | None:
    """None when a remote that follows the environment has no branch for this one, other than `base`."""
    settings = remote.settings
    follows = settings["branch"] == ANY_ENV
    ref = (
        str(settings["all_saltenvs"] or (remote.base if wanted == "base" else wanted))
        if follows
        else settings["branch"]
    )
    commit = remote.resolve(ref) or (remote.resolve(str(settings["fallback"])) if settings["fallback"] else None)
    if commit is None and not follows:
        branches = ", ".join(sorted(remote.repository.refs().branches)[:10]) or "none"
        raise ConfigError(f"{remote.repository.label} has no branch or tag '{ref}'", hint=f"Its branches: {branches}")
    return commit

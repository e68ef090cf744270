"""The `gitfs` backend: branches and tags as environments."""

from __future__ import annotations

from natron.config import Config
from natron.errors import ConfigError
from natron.fileserver.patterns import permitted
from natron.fileserver.remotes import Remote, gitfs_remotes
from natron.fileserver.roots import Mount


class GitBackend:
    """With `fetch`, each remote is brought up to date when first used."""

    def __init__(self, opts: Config, *, fetch: bool) -> None:
        self._remotes = gitfs_remotes(opts)
        self._due = fetch

    def envs(self) -> list[str]:
        found = {saltenv for remote in self._fetched() for saltenv in _envs(remote) if _exposes(remote, saltenv)}
        return sorted(found, key=lambda saltenv: (saltenv != "base", saltenv))

    def mounts(self, saltenv: str) -> list[Mount]:
        commits = ((remote, _commit(remote, saltenv)) for remote in self._fetched() if _exposes(remote, saltenv))
        return [remote.mount(commit, remote.settings["saltenv"].get(saltenv)) for remote, commit in commits if commit]

    def _fetched(self) -> list[Remote]:
        if self._due:
            self._due = False
            for remote in self._remotes:
                remote.repository.freshen()
        return self._remotes


def _exposes(remote: Remote, saltenv: str) -> bool:
    return permitted(saltenv, remote.settings["saltenv_whitelist"], remote.settings["saltenv_blacklist"])


def _envs(remote: Remote) -> set[str]:
    settings, refs = remote.settings, remote.repository.refs()
    kinds = settings["ref_types"] or ("branch", "tag")
    names = {*(refs.branches if "branch" in kinds else ()), *(refs.tags if "tag" in kinds else ())}
    envs = {*settings["saltenv"], *(["base"] if remote.base in names or settings["all_saltenvs"] else [])}
    renamed = {remote.base, *(str(options.get("ref")) for options in settings["saltenv"].values())}
    return envs if settings["disable_saltenv_mapping"] else envs | (names - renamed)


def _commit(remote: Remote, saltenv: str) -> str | None:
    settings = remote.settings
    named = settings["all_saltenvs"] or settings["saltenv"].get(saltenv, {}).get("ref")
    if named:
        commit = remote.resolve(str(named))
    elif saltenv == "base":
        commit = remote.resolve(remote.base)
    elif saltenv in _envs(remote):
        commit = remote.resolve(saltenv)
    else:
        by_hash = "sha" in (settings["ref_types"] or ["sha"]) and not settings["disable_saltenv_mapping"]
        commit = remote.repository.commit(saltenv) if by_hash else None
    if not commit and settings["fallback"]:
        commit = remote.resolve(str(settings["fallback"]))
    if named and not commit:
        raise ConfigError(
            f"{remote.repository.label} has no branch, tag or commit '{named}' for the environment '{saltenv}'"
        )
    return commit

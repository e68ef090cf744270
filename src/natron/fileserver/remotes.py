"""The git remotes that `gitfs_remotes` and the `git` external pillar list."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from natron.config import Config
from natron.errors import ConfigError, RefusedError, did_you_mean
from natron.fileserver.git import Repository
from natron.fileserver.roots import ANY_ENV, Mount
from natron.fileserver.urls import SCHEME, confined, without_password

_SHARED = (
    *("base", "root", "mountpoint", "fallback", "all_saltenvs", "name", "refspecs", "update_interval", "depth"),
    *("user", "password", "insecure_auth", "ssl_verify", "ca_bundle", "proxy", "fetch_timeout"),
    *("pubkey", "privkey", "passphrase", "known_hosts"),
)
_OPTIONS = {
    "gitfs": (*_SHARED, "saltenv", "saltenv_whitelist", "saltenv_blacklist", "disable_saltenv_mapping", "ref_types"),
    "git_pillar": (*_SHARED, "branch", "env", "ref_types"),
}


class Remote(NamedTuple):
    """One listed remote. `settings` holds each option's own value, or else the global one."""

    repository: Repository
    settings: dict[str, Any]

    @property
    def base(self) -> str:
        """The branch or tag of the `base` environment."""
        return str(self.settings.get("base") or "master")

    @property
    def update_interval(self) -> float:
        return float(self.settings.get("update_interval") or 60)

    def resolve(self, ref: str) -> str | None:
        """The commit that a branch, tag or hash stands for, as far as `ref_types` allows."""
        refs, kinds = self.repository.refs(), self.settings.get("ref_types") or ("branch", "tag", "sha")
        return (
            (refs.branches.get(ref) if "branch" in kinds else None)
            or (refs.tags.get(ref) if "tag" in kinds else None)
            or (self.repository.commit(ref) if "sha" in kinds else None)
        )

    def pillar_environment(self, wanted: str) -> str:
        """The environment that a git_pillar remote serves to a run that wants this one."""
        if self.settings["env"]:
            return str(self.settings["env"])
        branch = wanted if self.settings["branch"] == ANY_ENV else self.settings["branch"]
        return "base" if branch == self.base else branch

    def mount(self, commit: str, overrides: Mapping[str, Any] | None = None) -> Mount:
        settings = {**self.settings, **(overrides or {})}
        checkout = self.repository.checkout(commit)
        folder = os.path.join(checkout, _relative(settings.get("root"))).rstrip("/")
        return Mount(folder, _relative(settings.get("mountpoint")), checkout, partial(self.repository.mend, commit))


def gitfs_remotes(opts: Config) -> list[Remote]:
    remotes = []
    for url, own in entries_of(opts.gitfs_remotes, "gitfs_remotes"):
        remote = _remote(opts, "gitfs", url, own)
        for kind in ("whitelist", "blacklist"):  # Their older names.
            remote.settings[f"saltenv_{kind}"] = remote.settings[f"saltenv_{kind}"] or opts.get(f"gitfs_env_{kind}")
        by_env: dict[str, dict[str, Any]] = {}
        for listed in (opts.gitfs_saltenv, own.get("saltenv")):
            for saltenv, options in _mapping(listed, "saltenv").items():
                options = _checked(options, ("ref", "root", "mountpoint"), f"the gitfs saltenv '{saltenv}'")
                by_env.setdefault(saltenv, {}).update(options)
        remote.settings["saltenv"] = by_env
        remotes.append(remote)
    return remotes


def pillar_remotes(opts: Config, listed: Any = None) -> list[Remote]:
    """The remotes of one `git` entry of `ext_pillar`, or of them all."""
    if listed is None:
        entries = [each["git"] for each in opts.ext_pillar if isinstance(each, dict) and each.get("git")]
        return [remote for entry in entries for remote in pillar_remotes(opts, entry)]
    remotes = []
    for text, own in entries_of(listed, "The git ext_pillar"):
        *branch, url = text.split(None, 1)
        named = branch[0] if branch else own.get("branch") or opts.git_pillar_branch or "master"
        remotes.append(_remote(opts, "git_pillar", url, {**own, "branch": str(named)}))
    return remotes


def _remote(opts: Config, role: str, url: str, own: dict[str, Any]) -> Remote:
    settings = {option: opts.get(f"{role}_{option}") for option in _OPTIONS[role]}
    settings["ca_bundle"] = settings["ca_bundle"] or opts.ca_bundle
    settings |= _checked(own, _OPTIONS[role], f"the {role} remote {without_password(url)}")
    for option in ("refspecs", "ref_types"):
        if isinstance(text := settings.get(option), str):
            settings[option] = [part.strip() for part in text.split(",")]
    for option in ("update_interval", "fetch_timeout"):
        if not isinstance(settings[option] or 0, int | float):
            raise ConfigError(f"{option} of the {role} remote {without_password(url)} must be a number of seconds")
    return Remote(Repository(os.path.join(opts.paths.cache, f"{role}-v1"), url, settings), settings)


def entries_of(listed: Any, subject: str) -> list[tuple[str, dict[str, Any]]]:
    """Each remote as it is written, with its own options."""
    entries: list[tuple[str, dict[str, Any]]] = []
    for entry in listed if isinstance(listed, list) else [listed] if listed else []:
        if isinstance(entry, str) and entry.strip():
            entries.append((entry.strip(), {}))
        elif isinstance(entry, dict) and len(entry) == 1:
            [(url, options)] = entry.items()
            entries.append((str(url), _mapping(options, without_password(str(url)))))
        else:
            raise ConfigError(
                f"{subject} has a malformed entry", hint="Write '- URL', or '- URL:' with a list of options below it"
            )
    return entries


def _checked(options: Any, known: tuple[str, ...], subject: str) -> dict[str, Any]:
    checked = _mapping(options, subject)
    for name in checked.keys() - known:
        raise ConfigError(f"There is no option '{name}' for {subject}", hint=did_you_mean(name, known))
    for name in checked.keys() & {"root", "mountpoint"}:
        _relative(checked[name])
    return checked


def _mapping(options: Any, subject: str) -> dict[str, Any]:
    """Options are written as a list of one-key dictionaries, or as one dictionary."""
    parts = options if isinstance(options, list) else [options or {}]
    if not all(isinstance(part, dict) for part in parts):
        raise ConfigError(f"The options of {subject} are malformed", hint="Write each as '- name: value'")
    return {str(key): value for part in parts for key, value in part.items()}


def _relative(path: Any) -> str:
    try:
        return confined(str(path or "").removeprefix(SCHEME).strip("/"))
    except RefusedError:
        raise ConfigError(f"A git root or mountpoint cannot contain '..', as '{path}' does") from None

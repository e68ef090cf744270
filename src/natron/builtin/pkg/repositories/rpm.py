"""The repositories of dnf and zypper."""

from __future__ import annotations

import difflib
import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from natron.builtin.pkg.providers.dnf import Dnf
from natron.builtin.pkg.providers.zypper import Zypper
from natron.builtin.pkg.repositories.editing import (
    APT_SETTINGS,
    RPM_SETTINGS,
    RepoEdit,
    Repositories,
    differing,
    switch,
    wants_enabled,
)
from natron.builtin.pkg.repositories.repofiles import RepoFile
from natron.engine.keywords import OPTIONS, REQUISITES
from natron.sdk import ArgumentError, CommandError
from natron.sdk.keywords import known_only
from natron.sdk.places import KINDS

_NOT_FOR_THE_FILE = (*APT_SETTINGS, "gpgautoimport")
_SPELLINGS = {"humanname": "name", "url": "baseurl", "cache": "keeppackages"}
_LOCATIONS = ("baseurl", "mirrorlist", "metalink")
_PACKAGED = "/usr/share/"
"""Files there belong to packages, whose next upgrade would undo an edit."""
_OWN_OVERRIDES = "99-config_manager.repo"


class RpmRepositories(Repositories):
    def listing(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        overrides = self._overrides()
        for file in self._files():
            for repo, values in _repos(file).items():
                found.setdefault(repo, {**values, **_overridden(overrides, repo), "file": file.path})
        return found

    def describe(self, name: str) -> dict[str, Any]:
        return self.listing().get(name, {})

    def configure(self, name: str, settings: Mapping[str, Any]) -> RepoEdit:
        self._hide_passwords(*settings.values())
        self.ctx.secrets.add(*(str(value) for key, value in settings.items() if key.endswith("password") and value))
        if not re.fullmatch(r"\w[\w.:+-]*", name) or name == "main":
            raise ArgumentError(f"'{name}' is not a valid repository id", hint="Put its title in humanname")
        edit, overrides = RepoEdit(), self._overrides()
        files = [file for file in self._files() if name in _repos(file)]
        old = files[0].repos()[name] | _overridden(overrides, name) if files else None
        values = self._values(settings) if files else {"name": name, "enabled": "1"} | self._values(settings)
        if any(values.get(key) for key in _LOCATIONS):
            values |= {key: "" for key in _LOCATIONS if key not in values}
        elif not files:
            raise ArgumentError(f"The new repository {name} needs a baseurl, a mirrorlist or a metalink")
        comments = settings.get("comments") or []
        lines = "\n".join(map(str, comments)) if isinstance(comments, list) else str(comments)
        files = files or [self._new_file(name, settings)]
        for file in files:
            if not file.path.startswith(_PACKAGED):
                file.set(name, values, lines.splitlines())
        new = self._override(overrides, name, files[0].repos()[name], values)
        edit.files |= {self.manager.path(file.path): file.render() for file in (*files, *overrides) if file.is_edited}
        if edit.files:
            edit.changes |= (old and differing(old, new)) or {"repo": name}
        if isinstance(self.manager, Zypper) and switch(settings, "gpgautoimport", False):
            edit.check, edit.subject = partial(self.manager.trust_keys, name), name
        return edit

    def remove(self, name: str, settings: Mapping[str, Any]) -> RepoEdit:
        known_only(self.ctx, settings, (*APT_SETTINGS, *RPM_SETTINGS, *KINDS))
        edit = RepoEdit()
        files = [file for file in self._files() if name in _repos(file)]
        if packaged := [file.path for file in files if file.path.startswith(_PACKAGED)]:
            raise CommandError(
                f"The repository {name} comes from {packaged[0]}, which belongs to a package",
                hint="Remove that package, or use pkgrepo.managed with enabled: False",
            )
        own = [file for file in self._overrides() if name in file.repos() and not file.path.startswith(_PACKAGED)]
        for file in [*files, *own] if files else ():
            file.remove(name)
            data = file.render()
            edit.files[self.manager.path(file.path, follow=bool(data.strip()))] = data if data.strip() else None
            edit.changes["repo"] = name
        return edit

    def _override(
        self, overrides: list[RepoFile], name: str, defined: dict[str, str], values: dict[str, str]
    ) -> dict[str, str]:
        """Set what a repository's own file cannot in the last override file. Gives the settings that then hold."""

        def unmet() -> dict[str, str]:
            holding = defined | _overridden(overrides, name)
            return {key: value for key, value in values.items() if holding.get(key, "") != value}

        for file in overrides:
            if not file.path.startswith(_PACKAGED) and (own := file.repos().get(name)):
                file.set(name, {key: value for key, value in unmet().items() if key in own})
        if (pending := unmet()) and self._override_folders():
            if not overrides or overrides[-1].path.startswith(_PACKAGED):
                overrides.append(self._read(f"{self._override_folders()[-1]}/{_OWN_OVERRIDES}"))
                overrides.sort(key=lambda file: os.path.basename(file.path))
            next(file for file in reversed(overrides) if not file.path.startswith(_PACKAGED)).set(name, pending)
        if stuck := unmet():
            paths = ", ".join(file.path for file in overrides if _overridden([file], name).keys() & stuck)
            raise CommandError(f"Cannot change {', '.join(stuck)} of {name}: it is set in {paths or _PACKAGED}")
        return defined | _overridden(overrides, name)

    def _values(self, settings: Mapping[str, Any]) -> dict[str, str]:
        values = {
            _SPELLINGS.get(key, key): _as_setting(key, value)
            for key, value in settings.items()
            if value is not None and key not in _NOT_FOR_THE_FILE and not key.startswith("__")
        }
        # dnf's plugins have settings of their own, so only a near miss of a known one counts as unknown.
        for key in [key for key in values if key != "name" and key not in RPM_SETTINGS and _is_near_miss(key)]:
            del values[key]
            known_only(self.ctx, {key: None}, (*APT_SETTINGS, *RPM_SETTINGS, *KINDS))
        if isinstance(self.manager, Zypper) and settings.get("refresh") is not None:
            values.setdefault("autorefresh", str(int(switch(settings, "refresh", False))))
        if settings.get("enabled") is not None or settings.get("disabled") is not None:
            values["enabled"] = str(int(wants_enabled(settings)))
        return values

    def _read(self, path: str) -> RepoFile:
        return RepoFile(path, self.ctx.files.read_bytes(self.manager.path(path)))

    def _paths(self, folders: Sequence[str]) -> list[str]:
        files, outside = self.ctx.files, self.manager.path
        paths = (
            os.path.join(folder, os.path.basename(path))
            for folder in folders
            for path, _ in files.walk(outside(folder), max_depth=0, follow=True)
        )
        return [path for path in paths if path.endswith(".repo") and files.kind(outside(path)) == "file"]

    def _folders(self) -> Sequence[str]:
        if not isinstance(self.manager, Dnf):
            return self.manager.sources[:1]
        named = self._read(self.manager.config).repos().get("main", {}).get("reposdir", "")
        return [each.rstrip("/") for each in named.replace(",", " ").split()] or self.manager.repository_folders

    def _files(self) -> list[RepoFile]:
        config = [self.manager.config] if isinstance(self.manager, Dnf) else []
        return [*map(self._read, [*config, *self._paths(self._folders())])]

    def _override_folders(self) -> Sequence[str]:
        return self.manager.override_folders if isinstance(self.manager, Dnf) else ()

    def _overrides(self) -> list[RepoFile]:
        """In the order that dnf5 applies them: by name, where a file in a later folder hides its namesake."""
        by_name = {os.path.basename(path): path for path in self._paths(self._override_folders())}
        return [self._read(by_name[name]) for name in sorted(by_name)]

    def _new_file(self, name: str, settings: Mapping[str, Any]) -> RepoFile:
        """Trees written for several systems pass apt's `file` everywhere; it counts only where the tool would look."""
        folders, asked = self._folders(), str(settings.get("file") or "")
        fits = os.path.dirname(asked) in folders and asked.endswith(".repo") and not asked.startswith(_PACKAGED)
        return self._read(asked if fits else f"{folders[0]}/{name}.repo")


def _repos(file: RepoFile) -> dict[str, dict[str, str]]:
    return {repo: values for repo, values in file.repos().items() if repo != "main"}


def _overridden(overrides: Sequence[RepoFile], name: str) -> dict[str, str]:
    sections = (pair for file in overrides for pair in file.repos().items())
    return {
        key: value
        for pattern, values in sections
        if fnmatch.fnmatchcase(name, pattern)
        for key, value in values.items()
    }


def _is_near_miss(key: str) -> bool:
    return bool(difflib.get_close_matches(key, [*APT_SETTINGS, *RPM_SETTINGS, *OPTIONS, *REQUISITES, *KINDS], 1, 0.8))


def _as_setting(key: str, value: Any) -> str:
    if not re.fullmatch(r"[\w.-]+", key):
        raise ArgumentError(f"'{key}' is not a repository setting")
    if isinstance(value, bool):
        return str(int(value))
    return " ".join((" ".join(map(str, value)) if isinstance(value, list) else str(value)).split())

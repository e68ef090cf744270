"""The repositories of dnf and zypper."""

from __future__ import annotations

import glob
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from natron.modules.pkg._repoedit import RepoEdit, Repositories, differing, switch, wants_enabled
from natron.modules.pkg.targets import packages
from natron.sdk import ArgumentError
from natron.system.packages.repofiles import RepoFile
from natron.system.packages.zypper import Zypper

_NOT_FOR_THE_FILE = (
    *("file", "comments", "disabled", "enabled", "refresh", "refresh_db", "gpgautoimport", "saltenv", "clean_file"),
    *("key_url", "key_text", "keyid", "keyserver", "aptkey", "ppa", "comps", "dist", "architectures", "signedby"),
)
_SPELLINGS = {"humanname": "name", "url": "baseurl", "cache": "keeppackages"}
_LOCATIONS = ("baseurl", "mirrorlist", "metalink")


class RpmRepositories(Repositories):
    def listing(self) -> dict[str, Any]:
        return {repo: {**values, "file": file.path} for file in self._files() for repo, values in file.repos().items()}

    def describe(self, name: str) -> dict[str, Any]:
        return self.listing().get(name, {})

    def configure(self, name: str, settings: Mapping[str, Any]) -> RepoEdit:
        self._hide_passwords(*settings.values())
        self.ctx.secrets.add(*(str(value) for key, value in settings.items() if key.endswith("password") and value))
        if not re.fullmatch(r"\w[\w.:+-]*", name):
            raise ArgumentError(f"'{name}' is not a valid repository id", hint="Put its title in humanname")
        manager, edit = packages(self.ctx), RepoEdit()
        file = next((file for file in self._files() if name in file.repos()), None) or self._new_file(name, settings)
        old, old_data = file.repos().get(name), file.render()
        values = {} if old is not None else {"name": name}
        values |= self._values(settings)
        if any(values.get(key) for key in _LOCATIONS):
            values |= {key: "" for key in _LOCATIONS if key not in values}
        elif old is None:
            raise ArgumentError(f"The new repository {name} needs a baseurl, a mirrorlist or a metalink")
        comments = settings.get("comments") or []
        lines = "\n".join(map(str, comments)) if isinstance(comments, list) else str(comments)
        file.set(name, values, lines.splitlines())
        if (data := file.render()) != old_data:
            edit.files[file.path] = data
            edit.changes |= {"repo": name} if old is None else differing(old, file.repos()[name])
            edit.changes = edit.changes or {"comments": comments}
        if isinstance(manager, Zypper) and switch(settings, "gpgautoimport", False):
            edit.check, edit.subject = partial(manager.trust_keys, name), name
        return edit

    def remove(self, name: str, settings: Mapping[str, Any]) -> RepoEdit:
        edit = RepoEdit()
        for file in self._files():
            if name in file.repos():
                file.remove(name)
                edit.files[file.path] = file.render() if file.repos() else None
                edit.changes["repo"] = name
        return edit

    def _values(self, settings: Mapping[str, Any]) -> dict[str, str]:
        values = {
            _SPELLINGS.get(key, key): _as_setting(key, value)
            for key, value in settings.items()
            if value is not None and key not in _NOT_FOR_THE_FILE and not key.startswith("__")
        }
        if packages(self.ctx).tool == "zypper" and settings.get("refresh") is not None:
            values.setdefault("autorefresh", str(int(switch(settings, "refresh", False))))
        return values | {"enabled": str(int(wants_enabled(settings)))}

    def _files(self) -> list[RepoFile]:
        paths = sorted(glob.glob(f"{packages(self.ctx).sources[0]}/*.repo"))
        return [RepoFile(path, self.ctx.files.read_bytes(path)) for path in paths]

    def _new_file(self, name: str, settings: Mapping[str, Any]) -> RepoFile:
        """Trees written for several systems pass apt's `file` everywhere; it counts only where the tool would look."""
        folder, asked = packages(self.ctx).sources[0], str(settings.get("file") or "")
        path = asked if re.fullmatch(rf"{re.escape(folder)}/[^/]+\.repo", asked) else f"{folder}/{name}.repo"
        return RepoFile(path, self.ctx.files.read_bytes(path))


def _as_setting(key: str, value: Any) -> str:
    if not re.fullmatch(r"[\w.-]+", key):
        raise ArgumentError(f"'{key}' is not a repository setting")
    if isinstance(value, bool):
        return str(int(value))
    return " ".join((" ".join(map(str, value)) if isinstance(value, list) else str(value)).split())

"""The interface of a package manager's repositories, and a pending change to them."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from natron.builtin.pkg.providers import PackageManager
from natron.host.filesteps import Remove, Step, Write, make_folders, run_steps
from natron.sdk import ArgumentError, CommandError, Context, ReadContext, Report
from natron.sdk.arguments import as_bool
from natron.sdk.edits import Access, FileChange

APT_SETTINGS = (
    *("file", "comments", "disabled", "enabled", "refresh", "refresh_db", "saltenv", "clean_file", "ppa", "comps"),
    *("dist", "architectures", "signedby", "trusted", "key_url", "key_text", "keyid", "keyserver", "aptkey"),
    "allow_insecure_key",
)
RPM_SETTINGS = (
    *("humanname", "url", "cache", "gpgautoimport", "baseurl", "mirrorlist", "metalink", "priority", "cost", "type"),
    *("gpgcheck", "gpgkey", "gpgcakey", "repo_gpgcheck", "pkg_gpgcheck", "exclude", "excludepkgs", "includepkgs"),
    *("enablegroups", "enabled_metadata", "failovermethod", "fastestmirror", "metadata_expire", "mirrorlist_expire"),
    *("module_hotfixes", "skip_if_unavailable", "countme", "deltarpm", "deltarpm_percentage", "mediaid", "protect"),
    *("username", "password", "user_agent", "proxy", "proxy_username", "proxy_password", "proxy_auth_method"),
    *("sslverify", "sslverifystatus", "sslcacert", "sslclientcert", "sslclientkey", "proxy_sslverify"),
    *("proxy_sslcacert", "proxy_sslclientcert", "proxy_sslclientkey", "bandwidth", "throttle", "minrate", "retries"),
    *("timeout", "ip_resolve", "max_parallel_downloads", "keepalive", "keepcache", "http_caching", "s3_enabled"),
    *("autorefresh", "keeppackages", "path", "service", "protected_packages", "skip_md_filelists", "ui_repoid_vars"),
)
"""Trees written for several systems pass both sets everywhere."""


class RepoEdit:
    """Files to write, then a `check` by the package manager. If it rejects `subject`, the files are put back."""

    def __init__(self) -> None:
        self.files: dict[str, bytes | None] = {}
        """New contents. None removes the file."""
        self.changes: dict[str, Any] = {}
        self.check: Callable[[], object] | None = None
        self.subject = ""

    def change(self, ctx: ReadContext, would: str = "", done: str = "") -> FileChange:
        before = {path: ctx.files.read_bytes(path) for path in self.files}

        def check(ctx: Context) -> Report | None:
            try:
                if self.check and self.files:
                    self.check()
            except CommandError as error:
                if self.subject and self.subject in error.message:
                    # One bad repository would fail every later package state.
                    run_steps(ctx.files, _steps(ctx, before))
                    raise
                return Report(f"{done}, but: {error}", self.changes, False)
            return None

        steps = _steps(ctx, self.files)
        return FileChange(ctx, steps, would=Report(would, self.changes), done=Report(done, self.changes), after=check)


def _steps(ctx: ReadContext, files: Mapping[str, bytes | None]) -> list[Step]:
    steps: list[Step] = []
    for path, data in files.items():
        if data is None:
            steps.append(Remove(path))
            continue
        path = ctx.files.resolve(path)
        # apt reads keys as an unprivileged user, whatever the minion's umask.
        steps += make_folders(ctx.files, os.path.dirname(path), Access(mode=0o755))
        steps.append(Write(path, data, Access(mode=None if ctx.files.kind(path) else 0o644)))
    return steps


class Repositories(ABC):
    def __init__(self, ctx: ReadContext, manager: PackageManager) -> None:
        self.ctx = ctx
        self.manager = manager

    @abstractmethod
    def listing(self) -> dict[str, Any]: ...

    @abstractmethod
    def describe(self, name: str) -> dict[str, Any]: ...

    @abstractmethod
    def configure(self, name: str, settings: Mapping[str, Any]) -> RepoEdit: ...

    @abstractmethod
    def remove(self, name: str, settings: Mapping[str, Any]) -> RepoEdit: ...

    def _hide_passwords(self, *values: Any) -> None:
        self.ctx.secrets.add(*re.findall(r"://[^\s/:@]*:([^\s/]+)@", " ".join(map(str, values))))


def switch(settings: Mapping[str, Any], key: str, default: bool) -> bool:
    try:
        return default if settings.get(key) in (None, "None") else as_bool(settings[key])
    except ValueError:
        raise ArgumentError(f"'{key}' must be True or False, not {settings[key]!r}") from None


def wants_enabled(settings: Mapping[str, Any], default: bool = True) -> bool:
    enabled = switch(settings, "enabled", not switch(settings, "disabled", not default))
    if switch(settings, "disabled", not enabled) == enabled:
        raise ArgumentError("'enabled' and 'disabled' contradict each other")
    return enabled


def differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {key: {"old": old.get(key), "new": new.get(key)} for key in {**old, **new} if old.get(key) != new.get(key)}

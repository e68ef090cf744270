"""What pip is asked to install or remove, and whether any of it is still to do."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from packaging.utils import canonicalize_name

from natron.builtin.pip.requirements import RequirementFiles, is_met, parse
from natron.builtin.pip.tool import Installed, Pip
from natron.host.files import Files
from natron.host.shell import Done
from natron.sdk import ArgumentError, Irreversible
from natron.sdk.arguments import as_bool, as_names
from natron.sdk.edits import Access
from natron.sdk.keywords import known_only
from natron.sdk.url_logins import URL_LOGIN, hide_logins

NOT_KEPT = Irreversible("pip keeps no copy of the packages that it replaces or removes")
_SWITCHES = {
    "upgrade": "--upgrade",
    "force_reinstall": "--force-reinstall",
    "ignore_installed": "--ignore-installed",
    "no_deps": "--no-deps",
    "no_index": "--no-index",
    "no_cache_dir": "--no-cache-dir",
    "pre_releases": "--pre",
    "no_use_wheel": "--no-binary=:all:",
}
_VALUES = {
    **{key: f"--{key.replace('_', '-')}" for key in ("log", "timeout", "target", "exists_action", "cert", "cache_dir")},
    "source": "--src",
    "trusted_host": "--trusted-host",
    "no_binary": "--no-binary",
    "global_options": "--global-option",
    "install_options": "--install-option",
    "download_cache": "--cache-dir",
}
_ADDRESSES = ("index_url", "extra_index_url", "find_links", "proxy")
"""These may hold a password, so they reach pip through its environment."""
_GONE = ("download", "no_install", "no_download", "mirrors")
_UNUSED = ("use_vt", "use_wheel", "build", "repo", "disable_version_check", "process_dependency_links")
_UNUSED_TRUST = ("allow_all_external", "allow_external", "allow_unverified")
KEYWORDS = (*_SWITCHES, *_VALUES, *_ADDRESSES, *_GONE, *_UNUSED, *_UNUSED_TRUST, "editable", "extra_args", "saltenv")


class Request:
    """One `pip install` or `pip uninstall`. `options` are Salt's names for pip's."""

    def __init__(self, pip: Pip, specs: Sequence[str], requirements: Sequence[str], options: Mapping[str, Any]) -> None:
        self.pip = pip
        self.options = known_only(pip.ctx, options, KEYWORDS)
        for key in filter(self.options.get, _GONE):
            raise ArgumentError(f"pip no longer has the option behind '{key}'")
        for spec in specs:
            if spec.startswith("-"):
                raise ArgumentError(f"{spec!r} is not a package", hint="Options go in 'extra_args'")
        self.specs = [*specs]
        self.editable = as_names(self.options.get("editable") or [])
        self.requirements = [*requirements]
        hide_logins(pip.ctx, *specs, *self.options.values())

    @cached_property
    def files(self) -> RequirementFiles:
        return RequirementFiles(self.pip.ctx, self.requirements, self.pip.cwd, self.options.get("saltenv"))

    def has(self, switch: str) -> bool:
        try:
            return as_bool(self.options.get(switch, False))
        except ValueError as error:
            raise ArgumentError(f"'{switch}' must be {error}") from None

    def installed(self) -> dict[str, Installed]:
        return self.pip.installed(self.options.get("target"))

    def unmet(self, have: dict[str, Installed]) -> list[str]:
        """What pip has to be run for. Where only pip can tell, a dry run asks it, and a real run just runs it."""
        forced = self.has("force_reinstall") or self.has("ignore_installed")
        pending = [
            spec for spec in [*self.specs, *self.files.specs] if forced or self.has("upgrade") or not is_met(spec, have)
        ]
        limited = ((spec, parse(spec)) for spec in self.files.constraints)
        pending += [
            spec for spec, each in limited if each and canonicalize_name(each.name) in have and not is_met(spec, have)
        ]
        doubtful = pending and not forced and not self.editable and all(_may_be_met(spec, have) for spec in pending)
        if doubtful and self.pip.ctx.files.rehearsing and self._has_nothing_to_install():
            return []
        return pending + self.editable

    def _has_nothing_to_install(self) -> bool:
        """By pip's own dry run. False also if pip is older than 22.2, and has none."""
        if self.options.get("target") or self.options.get("log"):
            return False
        done = self.run("install", "--dry-run", "--no-cache-dir")
        return done.ok and "Would install" not in done.stdout and bool(done.stdout)

    def run(self, *command: str) -> Done:
        arguments = [*command, *(flag for key, flag in _SWITCHES.items() if self.has(key))]
        arguments += [
            f"{flag}={each}" for key, flag in _VALUES.items() for each in as_names(self.options.get(key) or [])
        ]
        for extra in self.options.get("extra_args") or ():
            arguments += (
                [str(word) for pair in extra.items() for word in pair] if isinstance(extra, dict) else [str(extra)]
            )
        env = {
            f"PIP_{key.upper()}": " ".join(as_names(self.options[key])) for key in _ADDRESSES if self.options.get(key)
        }
        named = [*self.specs, *(f"--editable={each}" for each in self.editable)]
        with tempfile.TemporaryDirectory() as folder:
            files = self.files.staged_in(f"{folder}/served")
            if private := [each for each in named if URL_LOGIN.search(each)]:
                files.append(f"{folder}/private.txt")
                Files().write_atomically(files[-1], "\n".join(private).encode())
            owner = Access(self.pip.user or self.pip.ctx.host.shell.user).ids()
            for parent, _, names in os.walk(folder, topdown=False):
                for path in [*(os.path.join(parent, name) for name in names), parent]:
                    os.chown(path, *owner)
            arguments += [
                *(f"--requirement={path}" for path in files),
                *(each for each in named if each not in private),
            ]
            return self.pip.run(arguments, env | ({"PYTHONDONTWRITEBYTECODE": "1"} if "--dry-run" in command else {}))


def _may_be_met(spec: str, have: dict[str, Installed]) -> bool:
    """False for a local folder too, in which pip's dry run would leave files."""
    if (wanted := parse(spec)) is None:
        return spec.endswith(".whl") or spec.startswith(("http:", "https:", "git+"))
    is_folder = " file:" in spec.replace("@", " ") and not spec.endswith(".whl")
    return not is_folder and (bool(wanted.marker) or canonicalize_name(wanted.name) in have)

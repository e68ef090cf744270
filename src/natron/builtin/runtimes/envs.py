"""rbenv and pyenv, which have the same commands."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.builtin.cmd import as_env, split_words
from natron.host.listing import plain_name
from natron.sdk import Context, Missing, ReadContext
from natron.sdk.keywords import setting


class Tool(NamedTuple):
    name: str
    language: str
    sources: Mapping[str, str]
    """The repository of each folder in its root."""


RBENV = Tool(
    "rbenv",
    "ruby",
    {"": "https://github.com/rbenv/rbenv.git", "plugins/ruby-build": "https://github.com/rbenv/ruby-build.git"},
)
PYENV = Tool("pyenv", "python", {"": "https://github.com/pyenv/pyenv.git"})


def words_of(command: Any) -> list[str]:
    return list(map(str, command)) if isinstance(command, list) else split_words(str(command))


class Installation:
    """The root of one user, or of the whole machine."""

    def __init__(self, ctx: ReadContext, tool: Tool, user: str | None, root: str | None = None) -> None:
        self.ctx, self.tool, self.user = ctx, tool, user
        usual = f"/usr/local/{tool.name}" if user in (None, "root") else f"~{user}/.{tool.name}"
        self.root = os.path.expanduser(root or setting(ctx, f"{tool.name}.root") or usual)
        if self.root.startswith("~"):
            raise Missing(f"User '{user}' is not available")
        self.program = os.path.join(self.root, "bin", tool.name)

    @property
    def exists(self) -> bool:
        return os.access(self.program, os.X_OK)

    @property
    def is_whole(self) -> bool:
        return all(os.path.isdir(os.path.join(self.root, folder, "bin")) for folder in self.tool.sources)

    @property
    def env(self) -> dict[str, str]:
        path = f"{self.root}/shims:{self.root}/bin:{self.ctx.host.shell.env['PATH']}"
        return {f"{self.tool.name.upper()}_ROOT": self.root, "PATH": path}

    def run(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        done = self.ctx.query([self.program, *arguments], user=self.user, env=self.env | dict(env or {}), cwd="/")
        return done.check(f"run {self.tool.name} {arguments[0]}").stdout.strip()

    def version(self, name: str) -> str:
        """Trees write `ruby-3.3.0` for what the tool calls `3.3.0`."""
        return plain_name("version", name.removeprefix(f"{self.tool.language}-"))

    def versions(self) -> list[str]:
        return self.run("versions", "--bare").split() if self.exists else []

    def find(self, version: str) -> str | None:
        """pyenv takes `3.12` for its newest release."""
        release = r"(\.\d+)*" if self.tool is PYENV else ""
        return next(
            (each for each in reversed(self.versions()) if re.fullmatch(re.escape(version) + release, each)), None
        )

    def default(self) -> str:
        return " ".join(self.run("global").split()) if self.exists else "system"

    def fetch(self, ctx: Context) -> None:
        for folder, url in self.tool.sources.items():
            if not os.path.isdir(os.path.join(place := os.path.join(self.root, folder), "bin")):
                ctx.run(["git", "clone", "--quiet", url, place], user=self.user).check(f"clone {url}")

    def build(self, ctx: Context, version: str) -> str:
        """The setting `rbenv:build_env` holds variables, as a mapping or as they would stand before a command."""
        given = ctx.call("config.get", f"{self.tool.name}:build_env")
        env = dict(each.partition("=")[::2] for each in split_words(given)) if isinstance(given, str) else as_env(given)
        gmake = {"MAKE": "gmake"} if ctx.grains["kernel"] == "FreeBSD" else {}
        said = self.run("install", "--skip-existing", self.version(version), env=gmake | env)
        self.run("rehash")
        return said

    def choose(self, version: str) -> bool:
        self.run("global", *map(self.version, version.split()))
        return True

    def remove(self, version: str) -> bool:
        self.run("uninstall", "--force", self.version(version))
        return True

    def do(self, ctx: Context, command: Any, env: Mapping[str, str]) -> str:
        done = ctx.run(words_of(command), user=self.user, env=self.env | dict(env)).check()
        self.run("rehash")
        return done.stdout.rstrip()

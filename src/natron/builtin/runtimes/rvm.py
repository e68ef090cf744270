"""RVM, for the whole machine or for one user."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from natron.host.assignments import read_assignments
from natron.host.listing import plain_name
from natron.sdk import CommandError, Context, ReadContext

INSTALLER = "https://raw.githubusercontent.com/rvm/rvm/master/binscripts/rvm-installer"


class Rvm(NamedTuple):
    ctx: ReadContext
    user: str | None = None

    @property
    def program(self) -> str:
        return (
            "/usr/local/rvm/bin/rvm"
            if self.user in (None, "root")
            else os.path.expanduser(f"~{self.user}/.rvm/bin/rvm")
        )

    @property
    def exists(self) -> bool:
        return os.access(self.program, os.X_OK)

    def run(self, *arguments: str, env: Mapping[str, str] | None = None, cwd: str | None = None) -> str:
        done = self.ctx.query([self.program, *arguments], user=self.user, env=env, cwd=cwd or "/")
        return done.check(f"run rvm {arguments[0]}").stdout.strip()

    def _words(self, *arguments: str) -> list[str]:
        """The lines of one word. RVM prints its warnings among them."""
        lines = map(str.split, self.run(*arguments).splitlines() if self.exists else ())
        return [words[0] for words in lines if len(words) == 1]

    def rubies(self) -> list[str]:
        return self._words("list", "strings")

    def default(self) -> str | None:
        """From its file, which RVM would write if it were asked."""
        home = os.path.dirname(os.path.dirname(os.path.realpath(self.program)))
        return read_assignments(self.ctx.files.read_bytes(f"{home}/config/alias")).get("default")

    def gemsets(self, ruby: str) -> list[str]:
        listed = self._words(plain_name("Ruby", ruby), "do", "rvm", "gemset", "list", "strings")
        return [each for each in listed if each != "(default)"]

    def matching(self, name: str) -> list[str]:
        """The installed rubies that a name such as `3.3`, `ruby-3.3.0` or `jruby` stands for."""
        whole = f"ruby-{name}" if name[:1].isdigit() else name
        return [each for each in self.rubies() if each == whole or each.startswith((f"{whole}-", f"{whole}."))]

    def fetch(self, ctx: Context) -> None:
        if "error" in (answer := ctx.call("http.query", INSTALLER)):
            raise CommandError(f"Cannot download RVM's installer: {answer['error']}")
        ctx.run(["bash", "-s", "stable"], stdin=answer["body"], user=self.user, cwd="/").check("install RVM")

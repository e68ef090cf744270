"""One of git's config files. Values, and logins in the names of settings, reach no command line."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.git.repository import Repository, operands
from natron.host.access import Access
from natron.host.lines import encode
from natron.sdk import AbsPath, ArgumentError, CommandError, Missing, ReadContext
from natron.sdk.groups import argument_group
from natron.sdk.url_logins import URL_LOGIN, hide_logins

# As git's editor, these find the file that git would use, and have no more rights than its user.
_READ = 'cat "$1" 2>/dev/null | cksum; [ ! -e "$1" ] || cat "$1"'
_GLOBAL_FILES = 'printf "%s\\n" "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}" "${XDG_CONFIG_HOME:-$HOME/.config}/git/config"'
_WRITE = """
    set -C; : >"$1.lock" || exit
    trap 'rm "$1.lock"' EXIT
    [ "$(cat "$1" 2>/dev/null | cksum)" = "$NATRON_CKSUM" ] || { echo "$1 was changed meanwhile" >&2; exit 1; }
    { [ ! -e "$1" ] || cp -p "$1" "$1.lock"; } && cat >|"$1.lock" && mv "$1.lock" "$1" && trap - EXIT
"""


@argument_group
class Settings:
    """The file of the repository `cwd` or, if `how` holds `global`, that of the user."""

    def __init__(self, ctx: ReadContext, cwd: AbsPath | None = None, user: str | None = None, **how: Any) -> None:
        self.is_global = bool(how.get("global") or how.get("is_global"))
        if not self.is_global and not cwd:
            raise ArgumentError("Name a repository, or set 'global' to True")
        if not self.is_global and ctx.files.kind(str(cwd)) != "dir":
            raise Missing(f"The repository {cwd} does not exist")
        shared = {key: value for key, value in how.items() if key not in ("global", "is_global")}
        self._ctx = ctx
        self._repository = Repository(ctx, None if self.is_global else cwd, user, shared)
        self._command = ("config", "--global" if self.is_global else "--local")

    def files(self) -> list[str]:
        """Where a change may land."""
        if not self.is_global:
            return [self._repository.config_file()]
        listing = self._ctx.host.shell.run(["sh", "-c", _GLOBAL_FILES], user=self._repository.user, cwd="/")
        return [os.path.realpath(path) for path in listing.check("find git's settings").stdout.splitlines()]

    def values(self, key: str) -> list[str]:
        hide_logins(self._ctx, key)
        return self.matching(".").get(_canonical(key), [])

    def matching(self, pattern: str, value_regex: str | None = None) -> dict[str, list[str]]:
        """The values by name. A login in either expression is taken as plain text."""
        hide_logins(self._ctx, pattern, value_regex)
        name_logins, value_logins = _logins(pattern), _logins(value_regex or "")
        loose = (text and URL_LOGIN.sub("://[^/]*@", text) for text in (pattern, value_regex))
        listing = self._repository.answer(*self._command, "-z", "--get-regexp", *operands(*loose))
        found: dict[str, list[str]] = {}
        for entry in (listing or "").split("\0")[:-1]:
            key, _, value = entry.partition("\n")
            hide_logins(self._ctx, key, value)
            if name_logins <= _logins(key) and value_logins <= _logins(value):
                found.setdefault(key, []).append(value)
        return found

    def assign(self, key: str, values: Sequence[str]) -> None:
        hide_logins(self._ctx, key, *values)
        stand_ins = {_stand_in(): _quoted(value) for value in values}
        edits = [["--add" if index else "--replace-all", key, each] for index, each in enumerate(stand_ins)]
        self._edit(edits, stand_ins)

    def unset(self, key: str, value_regex: str | None) -> None:
        self._edit([["--unset-all", key, *operands(value_regex)]], {})

    def _edit(self, edits: Sequence[Sequence[str]], stand_ins: Mapping[str, str]) -> None:
        """Have git edit a private copy that holds stand-ins for what is secret, and then put the real text back."""
        operands(*(key for _, key, *_ in edits))
        hidden = {login: f"://{_stand_in()}@" for edit in edits for word in edit for login in _logins(word)}
        if self.is_global and not self.matching("."):  # Or --edit would fill a new file with a sample.
            self._repository.run(*self._command, "natron.new", "true")
            self._repository.run(*self._command, "--unset", "natron.new")
        checksum, text = self._read(self._command)
        with tempfile.TemporaryDirectory() as folder:
            with open(copy := os.path.join(folder, "config"), "wb") as file:
                file.write(encode(_swapped(text, hidden)))
            for path in (copy, folder):
                os.chown(path, *Access(self._repository.user or self._ctx.host.shell.user).ids())
            on_copy = ("config", f"--file={copy}")
            for edit in edits:
                self._repository.run(*on_copy, *(_swapped(word, hidden) for word in edit))
            _, text = self._read(on_copy)
        real = {stand_in: login for login, stand_in in hidden.items()} | dict(stand_ins)
        self._through_editor(self._command, _WRITE, _swapped(text, real), NATRON_CKSUM=checksum)

    def _read(self, command: Sequence[str]) -> tuple[str, str]:
        """A file's checksum and its text."""
        checksum, _, text = self._through_editor(command, _READ).partition("\n")
        return checksum, text

    def _through_editor(self, command: Sequence[str], script: str, stdin: str | None = None, **env: str) -> str:
        env["GIT_EDITOR"] = f"f() {{ ( {script} ) && printf +; }}; f"  # git passes over its editor's exit status.
        done = self._repository.attempt(*command, "--edit", env=env, stdin=stdin)
        if not (done.ok and done.stdout.endswith("+")):
            raise CommandError(f"Cannot change git's settings: {done.stderr.strip()}")
        return done.stdout[:-1]


def _canonical(key: str) -> str:
    """Only the middle part of a name is sensitive to case."""
    section, _, rest = key.partition(".")
    middle, dot, last = rest.rpartition(".")
    return f"{section.lower()}.{middle}{dot}{last.lower()}"


def _logins(text: str) -> set[str]:
    return {match[0] for match in URL_LOGIN.finditer(text)}


def _stand_in() -> str:
    return os.urandom(16).hex()


def _swapped(text: str, replacements: Mapping[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def _quoted(value: str) -> str:
    """A value as git-config(1) spells it in a file."""
    escaped = _swapped(value, {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})
    return f'"{escaped}"' if re.search(r"^ | \Z|[;#\r\v\f]", value) else escaped


def wanted_values(value: Any, multivar: list[str] | None) -> list[str]:
    if (value is None) == (not multivar):
        raise ArgumentError("Give either 'value' or 'multivar'")
    return multivar or [str(value).lower() if isinstance(value, bool) else str(value)]

"""Runs git in one folder, as one user, with credentials that reach no command line and no file of the repository."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from natron.host.shell import Done
from natron.sdk import AbsPath, ArgumentError, CommandError, Missing, ReadContext
from natron.sdk.edits import Access
from natron.sdk.groups import argument_group
from natron.sdk.keywords import known_only

_KEYWORDS = (
    *("identity", "https_user", "https_pass", "saltenv", "git_opts", "ignore_retcode"),
    *("password", "output_encoding"),  # For Windows and for Salt's decoding: accepted and unused.
)
_WEB_URL = re.compile(r"(?P<scheme>https?://)(?:(?P<login>[^/]*)@)?(?P<host>[^/]+)(?P<path>.*)", re.IGNORECASE)
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$NATRON_GIT_USER" "$NATRON_GIT_PASSWORD"; }; f'
# Without optional locks, looking at a repository never rewrites its index.
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


def words(options: Any) -> list[str]:
    """Options that were given as a list or as one string."""
    try:
        return [*map(str, options)] if isinstance(options, list | tuple) else shlex.split(str(options or ""))
    except ValueError as error:
        raise ArgumentError(f"Cannot split the options into words: {error}") from None


def operands(*values: str | None) -> list[str]:
    """Those that are given, none of which git can take for an option."""
    for value in filter(None, values):
        if value.startswith("-"):
            raise ArgumentError(f"{value!r} is not a valid name, revision or address for git")
    return [value for value in values if value]


def without_login(url: str, mask: str = "") -> str:
    match = _WEB_URL.fullmatch(url)
    return f"{match['scheme']}{mask}{match['host']}{match['path']}" if match and match["login"] else url


class Repository:
    """`how` holds the keywords that all git functions and states share."""

    def __init__(self, ctx: ReadContext, path: str | None, user: str | None, how: Mapping[str, Any]) -> None:
        self.path = path
        self.user = user
        self._ctx = ctx
        self._how = known_only(ctx, how, _KEYWORDS)
        self._options = words(self._how.get("git_opts"))
        self._env = dict(_ENVIRONMENT)
        self._login: tuple[str, str] | None = None

    def address(self, url: str) -> str:
        """The URL to give to git. Its login, or `https_user` and `https_pass`, will be offered to that host alone."""
        [url] = operands(url) or [""]
        match, name = _WEB_URL.fullmatch(url), self._how.get("https_user")
        if not match or not (name or match["login"]):
            return url
        if name and match["scheme"].lower() != "https://":
            raise ArgumentError("'https_user' and 'https_pass' are only sent over HTTPS")
        self._login = (str(name), str(self._how.get("https_pass", ""))) if name else _login_in(match["login"])
        self._ctx.secrets.add(self._login[1] or self._login[0], (match["login"] or "").partition(":")[2])
        self._env |= {"NATRON_GIT_USER": self._login[0], "NATRON_GIT_PASSWORD": self._login[1]}
        helper = f"credential.{match['scheme']}{match['host']}.helper"
        self._options += ["-c", f"{helper}=", "-c", f"{helper}={_HELPER}"]
        return without_login(url)

    def address_change(self, remote: str, url: str) -> dict[str, dict[str, str | None]]:
        """The changes that report a remote's new URL; none if it has that one.

        Salt writes the login into a remote's URL. That may stay for as long as it is the right one.
        """
        match = _WEB_URL.fullmatch((stored := self.remote_url(remote)) or "")
        has_our_login = match and match["login"] and _login_in(match["login"]) == self._login
        if (without_login(str(stored)) if has_our_login else stored) == url:
            return {}
        return {f"remotes/{remote}": {"old": stored and without_login(stored, "<redacted>@"), "new": url}}

    def attempt(
        self, *arguments: str, env: Mapping[str, str] | None = None, inside: bool = True, stdin: str | None = None
    ) -> Done:
        argv = ["git", *(["-C", self.path] if self.path and inside else []), *self._options, *arguments]
        return self._ctx.host.shell.run(argv, user=self.user, env={**self._env, **(env or {})}, cwd="/", stdin=stdin)

    def run(self, *arguments: str, env: Mapping[str, str] | None = None, inside: bool = True) -> str:
        done = self.attempt(*arguments, env=env, inside=inside)
        if not self._how.get("ignore_retcode"):
            done.check(f"run git {arguments[0]}{f' in {self.path}' if self.path and inside else ''}")
        return done.stdout.rstrip("\n")

    def reach(self, *arguments: str, inside: bool = True) -> str:
        """Run a subcommand that may talk to a remote."""
        with self._ssh() as env:
            return self.run(*arguments, env=env, inside=inside)

    def fetch(self, *arguments: str, if_rewritten: str) -> None:
        """`if_rewritten` is the hint for a branch that cannot be fast-forwarded."""
        try:
            self.reach("fetch", *arguments)
        except CommandError as error:
            if "non-fast-forward" in error.message:
                error.hint = if_rewritten
            raise

    def answer(self, *arguments: str) -> str | None:
        """The output of a question to which exit status 1 means no."""
        done = self.attempt(*arguments)
        return None if done.retcode == 1 else done.check(f"run git {arguments[0]} in {self.path}").stdout.rstrip("\n")

    def commit(self, rev: str) -> str | None:
        return self.answer("rev-parse", "--quiet", "--verify", *operands(f"{rev}^{{commit}}"))

    def branch(self) -> str | None:
        return self.answer("symbolic-ref", "--quiet", "--short", "HEAD")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.answer("merge-base", "--is-ancestor", older, newer) is not None

    def changed_paths(self) -> list[str]:
        """The tracked files that have uncommitted changes."""
        listing = self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules")
        return [os.path.join(os.path.realpath(str(self.path)), entry[3:]) for entry in listing.split("\0") if entry]

    def config_file(self) -> str:
        return os.path.realpath(os.path.join(str(self.path), self.run("rev-parse", "--git-path", "config")))

    def refuse_to_overwrite(self, commit: str) -> None:
        """Git replaces an ignored file in silence once a commit has its name, and with force any untracked one."""
        if not self.commit("HEAD"):
            return
        options = ("-r", "-z", "--diff-filter=AT", "--name-only", "--ignore-submodules")
        listing = self.run("diff-tree", *options, "HEAD", *operands(commit), "--")
        added = set(filter(None, listing.split("\0")))
        folders = {str(folder) for path in added for folder in PurePosixPath(path).parents}
        others = filter(None, self.run("ls-files", "--others", "-z").split("\0") if added else ())
        if lost := [
            path
            for path in others
            if path in added or path in folders or added & set(map(str, PurePosixPath(path).parents))
        ]:
            raise CommandError(
                f"{commit[:7]} would overwrite files in {self.path} that git has no copy of: {', '.join(lost[:10])}",
                hint="Move or remove them",
            )

    def refs(self) -> dict[str, str]:
        return _by_ref(self.run("for-each-ref", "--format=%(objectname) %(refname)"))

    def remote_refs(self, remote: str, *patterns: str, options: Any = (), inside: bool = False) -> dict[str, str]:
        return _by_ref(self.reach("ls-remote", *words(options), remote, *patterns, inside=inside))

    def remote_url(self, remote: str) -> str | None:
        return self.answer("config", "--get", f"remote.{remote}.url")

    def set_remote(self, remote: str, url: str) -> None:
        self.run("remote", "set-url" if self.remote_url(remote) else "add", *operands(remote, url))

    @contextlib.contextmanager
    def peeking(self, url: str, ref: str) -> Iterator[None]:
        """Inside, a remote's commits can be looked at. They are fetched into a temporary folder, not the repository."""
        import tempfile

        own, env = os.path.join(str(self.path), self.run("rev-parse", "--git-path", "objects")), self._env
        with tempfile.TemporaryDirectory(prefix="natron-") as folder:
            os.makedirs(os.path.join(folder, "info"))
            with open(os.path.join(folder, "info", "alternates"), "w") as alternates:
                print(own, file=alternates)
            for path in (folder, os.path.dirname(alternates.name), alternates.name):
                os.chown(path, *Access(self.user or self._ctx.host.shell.user).ids())
            self._env = env | {"GIT_OBJECT_DIRECTORY": folder}
            try:
                options = ("--no-write-fetch-head", "--no-tags", "--no-auto-gc", "--no-recurse-submodules")
                # With a git older than 2.29, or a short id, the commit stays unknown.
                with contextlib.suppress(CommandError):
                    self.reach("fetch", *options, *operands(url, ref))
                yield
            finally:
                self._env = env

    @contextlib.contextmanager
    def _ssh(self) -> Iterator[dict[str, str]]:
        if not (given := self._how.get("identity")):
            yield {}
            return
        with contextlib.ExitStack() as copies:
            keys = [self._key_file(str(each), copies) for each in (given if isinstance(given, list) else [given])]
            settings = ("IdentitiesOnly=yes", "BatchMode=yes", "StrictHostKeyChecking=accept-new")
            argv = ["ssh", *(f"-o{setting}" for setting in settings), *(f"-i{key}" for key in keys)]
            yield {"GIT_SSH_COMMAND": shlex.join(argv)}

    def _key_file(self, identity: str, copies: contextlib.ExitStack) -> str:
        import tempfile

        from natron.fileserver.fetch import fetch_source

        if not identity.startswith("salt://"):
            if not os.path.isfile(path := os.path.expanduser(re.sub("^~(?=/)", f"~{self.user or ''}", identity))):
                raise Missing(f"The identity {identity} does not exist")
            return path
        if not (cached := fetch_source(self._ctx, identity, self._how.get("saltenv") or self._ctx.saltenv)):
            raise Missing(f"The identity {identity} does not exist")
        copy = copies.enter_context(tempfile.NamedTemporaryFile(buffering=0))  # noqa: SIM115
        copy.write((self._ctx.files.read_bytes(cached) or b"").replace(b"\r\n", b"\n").rstrip() + b"\n")
        os.fchown(copy.fileno(), *Access(self.user or self._ctx.host.shell.user).ids())
        return copy.name


@argument_group
class NamedRepository(Repository):
    """The repository that a function's arguments name."""

    def __init__(self, ctx: ReadContext, cwd: AbsPath, *, user: str | None = None, **how: Any) -> None:
        super().__init__(ctx, cwd, user, how)
        self.cwd = cwd


def _login_in(text: str) -> tuple[str, str]:
    name, _, password = text.partition(":")
    return unquote(name), unquote(password)


def _by_ref(listing: str) -> dict[str, str]:
    return {ref: commit for commit, ref in (line.rsplit(maxsplit=1) for line in listing.splitlines())}

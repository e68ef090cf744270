"""Finds and writes a user's key files, which lie in a folder that the user controls."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from natron.builtin.ssh.keys import AuthorizedKey, authorized_keys
from natron.host.lines import TextFile
from natron.sdk import ArgumentError, CommandError, Missing, ReadContext, Report
from natron.sdk.edits import Access, Rewrite

AUTHORIZED_KEYS = ".ssh/authorized_keys"


class KeyFile:
    """`config` is absolute or under the user's home, and may hold sshd's `%u`, `%U`, `%h` and `%%`."""

    def __init__(self, ctx: ReadContext, user: str | None, config: str, mode: int = 0o600) -> None:
        self._ctx = ctx
        self._access, self._parents, self._home = Access(mode=mode), Access(mode=0o755), None
        if user:
            try:
                account = pwd.getpwnam(user)
            except KeyError:
                raise Missing(f"User {user} is not available") from None
            tokens = {"u": user, "U": str(account.pw_uid), "h": account.pw_dir, "%": "%"}
            if unknown := set(re.findall("%(.?)", config)) - set(tokens):
                raise ArgumentError(f"'config' holds the unknown token %{unknown.pop()}")
            config = os.path.join(account.pw_dir, re.sub("%(.)", lambda match: tokens[match[1]], config))
            self._access = Access(account.pw_uid, account.pw_gid, mode)
            if PurePath(config).is_relative_to(account.pw_dir):
                self._parents, self._home = self._access._replace(mode=0o700), account.pw_dir
        elif not os.path.isabs(config):
            raise ArgumentError("Without a 'user', 'config' must be an absolute path")
        self.path = config
        _refuse_foreign_links(config)
        if (
            self._home
            and os.path.isfile(config)
            and (found := os.stat(config)).st_nlink > 1
            and found.st_uid != account.pw_uid
        ):
            raise CommandError(f"{config} is a hard link to a file that does not belong to {user}")
        self.data = ctx.files.read_bytes(config)

    @classmethod
    def known_hosts(cls, ctx: ReadContext, user: str | None, config: str | None) -> KeyFile:
        mode = 0o600 if user else 0o644
        return cls(ctx, user, config or (".ssh/known_hosts" if user else "/etc/ssh/ssh_known_hosts"), mode)

    def change(self, data: bytes, would: str = "", done: str = "", changes: dict[str, object] | None = None) -> Rewrite:
        if self._home and self._ctx.files.kind(self._home) != "dir":
            raise Missing(f"The home directory {self._home} does not exist")
        access = self._access if self.data is None else Access()
        return Rewrite(
            self._ctx,
            self.path,
            data,
            would=Report(would, changes),
            done=Report(done, changes),
            access=access,
            parents=self._parents,
        )


def _refuse_foreign_links(path: str) -> None:
    """A user's link must not lead root to read or write a file that is not that user's."""
    for part in (PurePath(path), *PurePath(path).parents):
        if os.path.islink(part) and (owner := os.lstat(part).st_uid) not in (0, os.geteuid()):
            real = PurePath(os.path.realpath(path))
            nearest = next(each for each in (real, *real.parents) if os.path.exists(each))
            if os.stat(nearest).st_uid != owner:
                raise CommandError(f"The link {part} leads to {real}, which does not belong to the link's owner")


def keys_in(ctx: ReadContext, source: str, options: Any = None, saltenv: str | None = None) -> list[AuthorizedKey]:
    """The keys of a source file. `options` replace their own."""
    from natron.fileserver.fetch import fetch_source

    if not (path := fetch_source(ctx, source, saltenv or ctx.saltenv, skip_verify=True)):
        raise Missing(f"Source file {source} is missing")
    keys = []
    for number, line in enumerate(TextFile(ctx.files.read_bytes(path)).lines, 1):
        if line.strip()[:1] not in ("", "#"):
            if not (key := AuthorizedKey.parse(line)):
                raise ArgumentError(f"{source}:{number}: this line is not a public key in OpenSSH's format")
            keys.append(AuthorizedKey.given(key.key, key.enc, key.comment, options) if options else key)
    if not keys:
        raise ArgumentError(f"{source} holds no public key")
    return keys


def standing(file: KeyFile, keys: Sequence[AuthorizedKey]) -> dict[str, str]:
    """For each key, `add`, `update` or `exists`."""
    have: dict[str, list[AuthorizedKey]] = {}
    for key in authorized_keys(file.data):
        have.setdefault(key.key, []).append(key)
    return {key.key: "add" if key.key not in have else "exists" if have[key.key] == [key] else "update" for key in keys}

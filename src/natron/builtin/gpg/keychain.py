"""One user's keys, or one keyring file, through gpg's machine-readable output."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from natron.config.places import in_config_folder
from natron.host.access import Access
from natron.host.filesteps import MakeDir, Write, make_folders, run_steps
from natron.host.shell import Done
from natron.sdk import ArgumentError, CommandError, Context, Missing, ReadContext

TRUST = {"expired": "1", "unknown": "2", "not_trusted": "3", "marginally": "4", "fully": "5", "ultimately": "6"}
"""The numbers of `--import-ownertrust`."""
_LEVELS = {"e": "expired", "n": "not_trusted", "m": "marginally", "f": "fully", "u": "ultimately"}
WORDS = {
    "e": "Expired",
    "n": "Not Trusted",
    "m": "Marginally Trusted",
    "f": "Fully Trusted",
    "u": "Ultimately Trusted",
    "r": "Revoked",
}


class Key(NamedTuple):
    keyid: str
    fingerprint: str
    length: str
    created: int
    expires: int | None
    validity: str
    owner_trust: str
    uids: list[str]
    subkeys: list[Key]

    @property
    def trust(self) -> str:
        return _LEVELS.get(self.owner_trust, "unknown")

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires < time.time()

    @property
    def life(self) -> list[tuple[str, int | None]]:
        """What a newer copy of the key may change."""
        return [(each.fingerprint, each.expires) for each in (self, *self.subkeys)]

    def described(self) -> dict[str, Any]:
        dates = {"created": self.created, "expires": self.expires}
        return {
            "keyid": self.keyid,
            "fingerprint": self.fingerprint,
            "keyLength": self.length,
            "trust": WORDS.get(self.validity, "Unknown"),
            **{key: time.strftime("%Y-%m-%d", time.gmtime(value)) for key, value in dates.items() if value},
            **({"expired": self.is_expired} if self.expires else {}),
            **({"uids": self.uids, "ownerTrust": WORDS.get(self.owner_trust, "Unknown")} if self.uids else {}),
            **({"subkeys": [each.described() for each in self.subkeys]} if self.subkeys else {}),
        }


def parse_keys(listing: str) -> list[Key]:
    keys: list[Key] = []
    rows = [line.split(":") for line in listing.split("\n")]
    for at, row in enumerate(rows):
        if row[0] in ("pub", "sec", "sub", "ssb"):
            fingerprint = next(each[9] for each in rows[at : at + 9] if each[0] == "fpr")
            key = Key(row[4], fingerprint, row[2], int(row[5]), int(row[6]) if row[6] else None, row[1], row[8], [], [])
            (keys if row[0] in ("pub", "sec") else keys[-1].subkeys).append(key)
        elif row[0] == "uid":
            keys[-1].uids.append(re.sub(r"\\x([0-7][0-9a-f])", lambda found: chr(int(found[1], 16)), row[9]))
    return keys


def key_id(text: str) -> str:
    digits = text.replace(" ", "").upper().removeprefix("0X")
    if not re.fullmatch(r"[0-9A-F]+", digits) or len(digits) not in (8, 16, 40, 64):
        raise ArgumentError(f"{text!r} is not a key's ID or fingerprint", hint="Quote one that has only digits")
    return digits


def find_key(keys: Sequence[Key], wanted: str) -> Key | None:
    digits = key_id(wanted)
    found = [each for each in keys if digits in (each.fingerprint, each.keyid, each.keyid[-8:])]
    if len(found) > 1:
        raise CommandError(f"Several keys have the ID {wanted}", hint="Give the whole fingerprint")
    return found[0] if found else None


class Keychain(NamedTuple):
    ctx: ReadContext
    user: str | None
    home: str
    keyring: str | None

    @classmethod
    def of(cls, ctx: ReadContext, user: str | None, gnupghome: str | None, keyring: str | None = None) -> Keychain:
        """The user `salt` stands for the keys that decrypt the pillar."""
        if user == "salt":
            user, gnupghome = None, gnupghome or ctx.opts.gpg_keydir or in_config_folder(ctx.opts, "gpgkeys")
        try:
            account = pwd.getpwnam(user) if user else pwd.getpwuid(os.geteuid())
        except KeyError:
            raise Missing(f"User '{user}' is not available") from None
        usual = (not user and ctx.host.shell.env.get("GNUPGHOME")) or os.path.join(account.pw_dir, ".gnupg")
        home = os.path.abspath(os.path.expanduser(gnupghome or usual))
        return cls(ctx, user, home, keyring and os.path.join(home, os.path.expanduser(keyring)))

    @classmethod
    @contextlib.contextmanager
    def scratch(cls, ctx: ReadContext) -> Iterator[Keychain]:
        with tempfile.TemporaryDirectory(prefix="natron-") as home:
            yield cls(ctx, None, home, None)

    def _has(self, *names: str) -> bool:
        return any(os.path.exists(os.path.join(self.home, name)) for name in names)

    def _uses_keyboxd(self) -> bool:
        return bool(re.search(rb"^\s*use-keyboxd", self.ctx.files.read_bytes(f"{self.home}/common.conf") or b"", re.M))

    def run(self, *arguments: str, stdin: str | bytes | None = None) -> Done:
        options = [
            "--batch",
            "--yes",
            "--no-tty",
            "--no-auto-key-retrieve",
            "--utf8-strings",
            "--display-charset=utf-8",
        ]
        with contextlib.ExitStack() as stack:
            home = self.home
            if self.keyring:
                options += ["--no-default-keyring", "--keyring", self.keyring]
                # With `use-keyboxd`, gpg ignores --keyring and would work on the home's own keys.
                if not self._has(".") or self._uses_keyboxd():
                    home = stack.enter_context(tempfile.TemporaryDirectory(prefix="natron-"))
                    os.chown(home, *Access(self.user).ids())
                    options += ["--trustdb-name", f"{self.home}/trustdb.gpg"] * self._has(".")
            return self.ctx.query(["gpg", "--homedir", home, *options, *arguments], stdin=stdin, user=self.user)

    def look(self, *arguments: str, stdin: str | bytes | None = None) -> Done:
        """Left to itself, gpg would make or update its database of trust."""
        calm = "--no-auto-check-trustdb" if self._has("trustdb.gpg") else "--trust-model=always"
        return self.run(calm, *arguments, stdin=stdin)

    def prepared(self, ctx: Context) -> Keychain:
        """Make the home and the keyring. An empty file becomes a keyring in the format that apt reads too."""
        owner = Access(self.user).with_login_group()
        steps = (
            []
            if self._has(".")
            else [*make_folders(ctx.files, os.path.dirname(self.home)), MakeDir(self.home, owner._replace(mode=0o700))]
        )
        steps += [Write(self.keyring, b"", owner)] if self.keyring and not self._has(self.keyring) else []
        try:
            run_steps(ctx.files, steps)
        except OSError as error:
            raise CommandError(f"Cannot make {error.filename}: {error.strerror}") from None
        return self

    def list_keys(self, secret: bool = False) -> list[Key]:
        if not self._has(*([self.keyring] if self.keyring else ["pubring.kbx", "pubring.gpg", "public-keys.d"])):
            return []
        listing = self.look("--with-colons", "--list-secret-keys" if secret else "--list-keys")
        return parse_keys(listing.check("list the keys").stdout)

    def export(self, *wanted: str) -> str:
        return self.look("--armor", "--export-options=export-local-sigs", "--export", "--", *wanted).check().stdout

    def add(self, data: str | bytes, *options: str) -> dict[str, bool]:
        """Import keys. Gives whether each was new or changed, by its fingerprint."""
        return self._imported(self.run("--status-fd=1", *options, "--import", stdin=data), "import the keys")

    def receive(self, keyserver: str | None, wanted: Sequence[str]) -> dict[str, bool]:
        server = ["--keyserver", keyserver or "keys.openpgp.org"]
        return self._imported(
            self.run("--status-fd=1", *server, "--recv-keys", *map(key_id, wanted)), "receive the keys"
        )

    @staticmethod
    def _imported(done: Done, doing: str) -> dict[str, bool]:
        if not (found := re.findall(r"^\[GNUPG:] IMPORT_OK (\d+) (\w+)", done.check(doing).stdout, re.M)):
            raise CommandError(f"Cannot {doing}: {done.stderr.strip() or 'there are none'}")
        changed = {fingerprint for flags, fingerprint in found if int(flags) & 15}
        return {fingerprint: fingerprint in changed for _, fingerprint in found}

    def set_trust(self, fingerprint: str, level: str) -> None:
        self.run("--import-ownertrust", stdin=f"{fingerprint}:{TRUST[level]}:\n").check("set the trust")

    def delete(self, fingerprint: str, *options: str) -> None:
        self.run(*options, "--delete-keys", fingerprint).check(f"delete the key {fingerprint}")

"""A minion's key, its certificate, and the authority that it has pinned."""

from __future__ import annotations

import fcntl
import os
import re
import ssl
from collections.abc import Sequence
from typing import Any

from natron.config import Config
from natron.data.replacing import replacing
from natron.errors import ConfigError, RefusedError
from natron.wire.tls import client_context, fingerprint

FORMAT = "1"
_KEY, _PUBLIC_KEY, _CERTIFICATE, _AUTHORITIES = "minion.pem", "minion.pub", "minion.crt", "authority.crt"
_WAITING = {
    "pending": ("has not accepted this minion's key yet", "On the master, run natron key -a {id}"),
    "rejected": ("has rejected this minion's key", "On the master, run natron key -a {id} --include-rejected"),
    "denied": (
        "knows another key for this minion's id",
        "Give this minion an id of its own or, if it replaces the other, run natron key -d {id} on the master",
    ),
}


class NotAccepted(RefusedError):
    """The master has this minion's key, and has not accepted it."""


def _finger_in(join_token: str | None) -> str:
    """A token names its master's authority, so it is never shown to an impostor."""
    if not join_token:
        return ""
    if not (parts := re.fullmatch(r"natron1\.[0-9a-f]{32}\.([0-9a-f]{64})", join_token)):
        raise ConfigError("The setting join_token is not a whole join token", hint="Make one: natron key --join-token")
    return bytes.fromhex(parts[1]).hex(":")


class Credentials:
    """The PEM files in a minion's private `pki` folder."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._folder = opts.paths.pki
        self._tls: tuple[object, ssl.SSLContext] | None = None
        self._finger = str(opts.get("master_finger") or _finger_in(opts.get("join_token"))).lower()
        if (found := self._read("format")) and found.strip() != FORMAT:
            raise ConfigError(f"The keys in {self._folder} were written by a later Natron", hint="Upgrade Natron")

    @property
    def authorities(self) -> str | None:
        return self._read(_AUTHORITIES)

    @property
    def has_certificate(self) -> bool:
        return bool(self._read(_CERTIFICATE) and self.authorities)

    def public_key(self) -> str:
        """The key is made on first use."""
        create_keys([self])
        return self._read(_PUBLIC_KEY) or ""

    def tls(self, *, certified: bool) -> ssl.SSLContext:
        files = (self._path(_CERTIFICATE), self._path(_KEY)) if certified else ()
        if authorities := self.authorities:
            self._check_finger(authorities)
        made_from = (authorities, certified and self._read(_CERTIFICATE))
        try:
            if not self._tls or self._tls[0] != made_from:  # Loading keys costs more than a failed attempt does.
                self._tls = made_from, client_context(authorities, *files)
        except ssl.SSLError as error:
            hint = f"Delete {_CERTIFICATE} there, and the minion asks for a new one"
            raise ConfigError(f"Cannot use the keys in {self._folder}: {error.reason}", hint=hint) from None
        return self._tls[1]

    def pin(self, authorities: str) -> None:
        """Trust the authority of a master that has not proved itself: on `master_finger`, or else on first use."""
        first = authorities.partition("-----END CERTIFICATE-----")[0] + "-----END CERTIFICATE-----\n"
        self._check_finger(first)
        # With a fingerprint, only the certificate that it covers may be believed.
        self._write(_AUTHORITIES, first if self._finger else authorities)

    def enrolment(self) -> dict[str, Any]:
        """The parameters of an `enrol` request."""
        return {"id": self._opts["id"], "public_key": self.public_key(), "token": self._opts.get("join_token")}

    def take(self, answer: dict[str, Any]) -> None:
        """Keep what a verified master's answer to `enrol` grants, or raise why it grants nothing."""
        if answer["status"] != "accepted":
            reason, hint = _WAITING[answer["status"]]
            remark = f": {answer['remark']}" if answer.get("remark") else ""
            raise NotAccepted(f"The master {reason}{remark}", hint=hint.format(id=self._opts["id"]))
        if self._finger:
            self._write("verified", self._finger)
        self._write(_AUTHORITIES, answer["authorities"])
        self._write(_CERTIFICATE, answer["certificate"])

    def distrust(self, master: str) -> RefusedError:
        return RefusedError(
            f"The master at {master} does not belong to the authority that this minion pinned",
            hint=f"If the master was replaced on purpose, delete {self._path(_AUTHORITIES)}",
        )

    def _check_finger(self, authorities: str) -> None:
        """`verified` remembers a match, since the authority that matched may be rotated out."""
        wanted, setting = self._finger, "master_finger" if self._opts.get("master_finger") else "the one in join_token"
        try:
            found = fingerprint(authorities)
        except ValueError:
            raise RefusedError("The master's authority is not a PEM certificate") from None
        if wanted and wanted != found and not (self.authorities and wanted == self._read("verified")):
            raise RefusedError(
                f"The master's fingerprint is {found}, but {setting} is {wanted}",
                hint="Compare with natron key -F on the master. A Salt master's fingerprint does not carry over",
            )

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _read(self, name: str) -> str | None:
        try:
            with open(self._path(name), encoding="ascii", errors="replace") as file:
                return file.read()
        except FileNotFoundError:
            return None

    def _write(self, name: str, text: str) -> None:
        if self._read(name) == text:
            return
        self._opts.paths.ensure(self._folder)
        with replacing(self._path(name)) as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())

    def _adopt(self, private_key: str, public_key: str) -> None:
        """Keep a new key, unless another process was quicker."""
        lock = os.open(self._opts.paths.ensure(self._folder), os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._read(_PUBLIC_KEY):
                self._write("format", FORMAT)
                self._write(_KEY, private_key)
                self._write(_PUBLIC_KEY, public_key)
        finally:
            os.close(lock)


def create_keys(minions: Sequence[Credentials]) -> None:
    """Give a key to each minion that has none, all from one child process."""
    if keyless := [minion for minion in minions if not minion._read(_PUBLIC_KEY)]:
        from natron.wire.child import in_child

        for minion, pair in zip(
            keyless, in_child("natron.wire.certificates:new_key", [()] * len(keyless)), strict=True
        ):
            minion._adopt(*pair)

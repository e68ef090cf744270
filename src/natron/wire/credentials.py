"""A minion's key, its certificate, and the authority that it has pinned."""

from __future__ import annotations

import base64
import contextlib
import fcntl
import functools
import os
import re
import ssl
from collections.abc import Sequence
from typing import Any, TypedDict

from natron.config import Config
from natron.data.replacing import replacing
from natron.errors import ConfigError, RefusedError
from natron.ports import Operation
from natron.wire.tls import client_context, fingerprint

FORMAT = "1"
_KEY, _PUBLIC_KEY, _CERTIFICATE, _AUTHORITIES = "minion.pem", "minion.pub", "minion.crt", "authority.crt"
_PUBLIC_SIZE, _POINT_SIZE = 91, 65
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


def _der(pem: str) -> bytes:
    """The first block of a PEM file, or nothing if there is none."""
    block = re.search(r"-----BEGIN [A-Z ]+-----([A-Za-z0-9+/=\s]+)-----END", pem)
    try:
        return base64.b64decode(block[1]) if block and pem.isascii() else b""
    except ValueError:
        return b""


@functools.lru_cache(64)
def _examine(function: str, *pems: str) -> Any:
    """Only a failure leads here, and a daemon that retries asks the same again."""
    from natron.wire.child import in_child

    return in_child(f"natron.wire.certificates:{function}", [pems])[0]


class GetAuthority(Operation[str], op="enrol.authority"): ...


class Enrolled(TypedDict):
    status: str
    certificate: str | None
    authorities: str
    remark: str | None


class Enrol(Operation[Enrolled], op="enrol"):
    id: str
    public_key: str
    token: str | None = None
    wait: float | None = None
    """Only a daemon gives this, and only a daemon logs in next."""


class RenewCertificate(Operation[None], op="certificate.renew"):
    """A master's notice that its authority has changed."""


class Credentials:
    """The PEM files in a minion's private `pki` folder."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._folder = opts.paths.pki
        self._tls: tuple[object, ssl.SSLContext] | None = None
        self._finger = str(opts.master_finger or _finger_in(opts.join_token)).lower()
        self._damaged_authorities: str | None = None
        if (found := self._read("format")) is not None and found.strip() != FORMAT:
            if re.fullmatch("[1-9][0-9]{0,2}", found.strip()):
                raise ConfigError(f"The keys in {self._folder} were written by a later Natron", hint="Upgrade Natron")
            self._warn("format", "written again")
            with contextlib.suppress(OSError):
                self._write("format", FORMAT)

    @property
    def authorities(self) -> str | None:
        """None if none is pinned, or if the file is known to be damaged."""
        text = self._read(_AUTHORITIES)
        return text if text and _der(text) and text != self._damaged_authorities else None

    @property
    def has_certificate(self) -> bool:
        return self._read(_CERTIFICATE) is not None and bool(self.authorities)

    def public_key(self) -> str:
        """The key is made on first use."""
        create_keys([self])
        public = _der(self._read(_PUBLIC_KEY) or "")
        # A private key ends with its public point, so no child is needed to see that the two belong together.
        if len(public) != _PUBLIC_SIZE or not _der(self._read(_KEY) or "").endswith(public[-_POINT_SIZE:]):
            self.check_key()
        return self._read(_PUBLIC_KEY) or ""

    def check_key(self) -> None:
        """Raise if the private key is damaged, and mend the public one. A new key would need accepting."""
        if not (public := _examine("public_key_of", self._read(_KEY) or "")):
            raise ConfigError(
                f"This minion's private key, {self._path(_KEY)}, is damaged",
                hint="Restore it. Or delete it, and the minion makes a new one: then run "
                f"natron key -d {self._opts.id} on the master, and accept the new key",
            )
        if _der(public) != _der(self._read(_PUBLIC_KEY) or ""):
            self._warn(_PUBLIC_KEY, "made again from the private key")
            self._write(_PUBLIC_KEY, public)

    def tls(self, *, certified: bool) -> ssl.SSLContext:
        files = (self._path(_CERTIFICATE), self._path(_KEY)) if certified else ()
        if authorities := self.authorities:
            self._check_finger(authorities)
        made_from = (authorities, certified and self._read(_CERTIFICATE))
        try:
            if not self._tls or self._tls[0] != made_from:  # Loading keys costs more than a failed attempt does.
                self._tls = made_from, client_context(authorities, *files)
        except (ssl.SSLError, FileNotFoundError):
            if damage := self._damage_to_authorities():
                raise damage from None
            create_keys([self])
            self.check_key()
            if self.has_certificate:
                self._warn(_CERTIFICATE, "fetched again")
            self._remove(_CERTIFICATE)
            raise RefusedError(
                f"{self._path(_CERTIFICATE)} is damaged, or does not belong to this minion's key"
            ) from None
        return self._tls[1]

    def pin(self, authorities: str) -> None:
        """Trust the authority of a master that has not proved itself: on `master_finger`, or else on first use."""
        first = authorities.partition("-----END CERTIFICATE-----")[0] + "-----END CERTIFICATE-----\n"
        if self._read(_AUTHORITIES) is None:
            self._check_finger(first)
        elif self._read(_AUTHORITIES) != authorities:
            self._check_replacement(first)
        self._write(_AUTHORITIES, first)

    def pin_vouched(self, authorities: str) -> None:
        """Trust an authority that Salt's pinned key has signed. A `master_finger` that names that key then holds."""
        self._write(_AUTHORITIES, authorities)
        if self._finger:
            self._write("verified", self._finger)

    def enrolment(self) -> Enrol:
        return Enrol(self._opts.id, self.public_key(), self._opts.join_token)

    def take(self, answer: Enrolled) -> None:
        """Keep what a verified master's answer to `enrol` grants, or raise why it grants nothing."""
        if answer["status"] != "accepted":
            reason, hint = _WAITING[answer["status"]]
            remark = f": {answer['remark']}" if answer.get("remark") else ""
            raise NotAccepted(f"The master {reason}{remark}", hint=hint.format(id=self._opts.id))
        if self._finger:
            self._write("verified", self._finger)
        self._write(_AUTHORITIES, answer["authorities"])
        self._write(_CERTIFICATE, answer["certificate"] or "")

    def distrust(self, master: str) -> RefusedError:
        return self._damage_to_authorities() or RefusedError(
            f"The master at {master} does not belong to the authority that this minion pinned",
            hint=f"If the master was replaced on purpose, delete {self._path(_AUTHORITIES)}",
        )

    def _damage_to_authorities(self) -> RefusedError | None:
        """If the pinned authority is damaged, it is not used again."""
        if (text := self.authorities) and not _examine("is_issued_by", text, text):
            self._damaged_authorities = text
            return RefusedError(f"{self._path(_AUTHORITIES)} is damaged")
        return None

    def _check_replacement(self, authority: str) -> None:
        """Damage must not reopen trust on first use. The authority that signed this minion's certificate is safe."""
        is_named = self._finger and _der(authority) and fingerprint(authority) == self._finger
        if not is_named and not _examine("is_issued_by", self._read(_CERTIFICATE) or "", authority):
            raise ConfigError(
                f"{self._path(_AUTHORITIES)} is damaged, so this minion cannot tell its own master from another",
                hint="Restore it, set master_finger, or delete it to trust the master that answers next",
            )
        self._warn(_AUTHORITIES, "fetched again")

    def _warn(self, name: str, remedy: str) -> None:
        import logging

        logging.getLogger(__name__).warning("%s is damaged, and is %s", self._path(name), remedy)

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(name))

    def _check_finger(self, authorities: str) -> None:
        """`verified` remembers a match, since the authority that matched may be rotated out."""
        wanted, setting = self._finger, "master_finger" if self._opts.master_finger else "the one in join_token"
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
        with replacing(self._path(name), durable=True) as file:
            file.write(text.encode())

    def _adopt(self, private_key: str, public_key: str) -> None:
        """Keep a new key, unless another process was quicker."""
        lock = os.open(self._opts.paths.ensure(self._folder), os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._read(_KEY) is None:
                self._remove(_CERTIFICATE)
                self._write("format", FORMAT)
                self._write(_PUBLIC_KEY, public_key)
                self._write(_KEY, private_key)
        finally:
            os.close(lock)


def create_keys(minions: Sequence[Credentials]) -> None:
    """Give a key to each minion that has none, all from one child process."""
    if keyless := [minion for minion in minions if minion._read(_KEY) is None]:
        from natron.wire.child import in_child

        for minion, pair in zip(
            keyless, in_child("natron.wire.certificates:new_key", [()] * len(keyless)), strict=True
        ):
            minion._adopt(*pair)

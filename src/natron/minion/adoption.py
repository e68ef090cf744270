"""Makes the Salt minion of this host a native one, and takes that back."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from natron.config import Config
from natron.config.places import salts_pki
from natron.data.replacing import replacing
from natron.errors import CommandError, ConfigError, LinkError, RefusedError
from natron.node.node import Node
from natron.sdk.context import Job
from natron.wire import salt_keys
from natron.wire.adoption import (
    Adopt,
    AwaitLogin,
    GetVouchedAuthority,
    ReturnToSalt,
    authority_statement,
    key_statement,
)
from natron.wire.credentials import Credentials, NotAccepted
from natron.wire.direct import DirectLink

_DASH = "_" if sys.platform.startswith("freebsd") else "-"
SALT, NATRON = f"salt{_DASH}minion", f"natron{_DASH}minion"


class Adoption:
    """Each direction starts the new daemon before it stops the old, and undoes its steps if one fails."""

    def __init__(self, opts: Config, has_services: bool) -> None:
        self._opts, self._has_services = opts, has_services
        self._settings = Path(opts.paths.config, "minion.d", "adopted.conf")
        self._folder = Path(salts_pki(opts, "minion"))
        if not (key := salt_keys.private_key(self._read("minion.pem"))):
            raise ConfigError(f"Salt's key {self._folder / 'minion.pem'} is damaged")
        self._key = key
        local = opts.copy()
        local["file_client"], local["use_master_when_local"], local["pillar_roots"] = "local", False, {}
        self._node = Node(local)

    def go_native(self, test: bool) -> None:
        self._check_services()
        opts, credentials, link = self._opts, Credentials(self._opts), DirectLink(self._opts)
        authority, signature = link.ask_as_stranger(GetVouchedAuthority(), verified=False)
        pinned = salt_keys.public_key(self._read("minion_master.pub"))
        if not (pinned and salt_keys.has_vouched(pinned, authority_statement(authority), signature)):
            raise RefusedError(f"The master does not hold the key that {self._folder / 'minion_master.pub'} names")
        credentials.pin_vouched(authority)
        own = credentials.public_key()
        proof = salt_keys.vouch(self._key, key_statement(authority, opts.id, own))
        try:
            link.ask_as_stranger(trade := Adopt(opts.id, own, proof, test), verified=True)
        except LinkError:  # If only the answer was lost, stopping here would leave the host with no minion that works.
            link.ask_as_stranger(trade, verified=True)
        if test:
            return
        with contextlib.ExitStack() as undo:
            undo.callback(self._trade_back, link)
            self._write_settings(undo)
            self._start(NATRON, undo)
            if self._has_services and not link.ask(AwaitLogin()):
                hint = f"See its log, {opts.paths.log}. This host is still a Salt minion"
                raise CommandError("Natron's minion was started, but did not log in", hint=hint)
            undo.pop_all()
        self._retire(SALT)

    def go_back(self, test: bool) -> None:
        self._check_services()
        link = DirectLink(self._opts)
        link.ask(ReturnToSalt(self._public_key, test=True))
        if test:
            return
        with contextlib.ExitStack() as undo:
            self._start(SALT, undo)
            self._trade_back(link)
            undo.pop_all()
        self._settings.unlink(missing_ok=True)
        self._retire(NATRON)

    def _trade_back(self, link: DirectLink) -> None:
        with contextlib.suppress(LinkError, NotAccepted):
            link.ask(ReturnToSalt(self._public_key))
        if link.ask_as_stranger(Credentials(self._opts).enrolment(), verified=True)["status"] == "accepted":
            raise CommandError("The master still knows this host as a native minion", hint="Run natron adopt --back")

    @property
    def _public_key(self) -> str:
        return salt_keys.as_pem(self._key.public_key())

    def _read(self, name: str) -> bytes:
        try:
            return (self._folder / name).read_bytes()
        except OSError as error:
            hint = "Run this as root, on a host whose Salt minion has been accepted. --salt-config names its config"
            raise ConfigError(f"Cannot read Salt's key {self._folder / name}: {error.strerror}", hint=hint) from None

    def _write_settings(self, undo: contextlib.ExitStack) -> None:
        if inherited := self._opts.get("inherit"):
            os.makedirs(self._settings.parent, 0o755, exist_ok=True)
            with replacing(str(self._settings), 0o644, durable=True) as file:
                file.write(f"{json.dumps({'inherit': inherited, 'handover': True})}\n".encode())
            undo.callback(self._settings.unlink)

    def _check_services(self) -> None:
        for name in (NATRON, SALT) if self._has_services else ():
            if not self._service("available", name):
                hint = "Install its package. Or pass --keys-only, and then stop one minion and start the other yourself"
                raise CommandError(f"This host has no service {name}, so nothing was changed", hint=hint)

    def _start(self, name: str, undo: contextlib.ExitStack) -> None:
        if self._has_services:
            undo.callback(self._retire, name)
            self._service("restart", name)
            self._service("enable", name)
            if not self._service("status", name):
                raise CommandError(f"The service {name} did not stay up, so nothing was changed")

    def _retire(self, name: str) -> None:
        """Stopping comes last, since this command may be a job of that very service."""
        if self._has_services:
            self._service("disable", name)
            self._service("stop", name)

    def _service(self, verb: str, name: str) -> Any:
        outcome = self._node.run(Job(f"service.{verb}", [name]))
        if outcome.error:
            raise CommandError(str(outcome.value))
        if outcome.value is False and verb not in ("available", "status"):
            raise CommandError(f"Cannot {verb} the service {name}")
        return outcome.value

"""The RSA key by which Salt minions know their master, and the second key that may vouch for it."""

from __future__ import annotations

import asyncio
import base64
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from natron.config import Config
from natron.config.places import salts_pki
from natron.errors import ConfigError
from natron.master.salt_gateway.crypto import PrivateKey, new_private_key
from natron.store import tokens
from natron.store.database import Store
from natron.wire import salt_keys

T = TypeVar("T")

MASTER = "master"
_KIND = "salt key 1"


class Identity:
    def __init__(self, opts: Config, key: PrivateKey, signing_key: PrivateKey | None, signature: str | None) -> None:
        self.key = key
        self.backlog = 0
        """How many calls of `work` have yet to end."""
        self._opts, self._signing_key, self._signature = opts, signing_key, signature
        self._signatures: dict[str, bytes] = {}
        self._thread = ThreadPoolExecutor(1, "rsa")

    @classmethod
    async def load(cls, opts: Config, store: Store) -> Identity:
        key, signing_key, signature = await private_key(opts, store, MASTER), None, None
        if opts.master_sign_pubkey and opts.master_use_pubkey_signature:
            path = Path(salts_pki(opts), opts.master_pubkey_signature)
            try:
                signature = path.read_text()
            except (OSError, ValueError) as error:
                raise ConfigError(f"Cannot read the master_pubkey_signature {path}: {error}") from None
        elif opts.master_sign_pubkey:
            signing_key = await private_key(opts, store, opts.master_sign_key_name)
        return cls(opts, key, signing_key, signature)

    def introduction(self, signing: str) -> dict[str, Any]:
        """The fields of a sign-in's reply that name this master. Some minions compare the text, so it is trimmed."""
        pem = self.key.public_pem.strip()
        if self._signing_key and signing not in self._signatures:
            self._signatures[signing] = base64.b64encode(self._signing_key.sign(pem.encode(), signing))
        signature = self._signature or self._signatures.get(signing)
        return {"pub_key": pem} | ({"pub_sig": signature} if signature else {})

    def work(self, task: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        """Do something with the private key, off the event loop and in the order of asking."""
        self.backlog += 1
        done = asyncio.get_running_loop().run_in_executor(self._thread, task, *args)
        done.add_done_callback(self._worked)
        return done

    def _worked(self, done: object) -> None:
        self.backlog -= 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def key_names(opts: Config) -> list[str]:
    is_signing = opts.master_sign_pubkey and not opts.master_use_pubkey_signature
    return [MASTER, opts.master_sign_key_name] if is_signing else [MASTER]


async def private_key(opts: Config, store: Store, name: str) -> PrivateKey:
    pem = await private_pem(opts, store, name)
    setting = _password_setting(name)
    if not (key := await asyncio.to_thread(salt_keys.private_key, pem, opts.get(setting))):
        where = os.path.join(salts_pki(opts), f"{name}.pem")
        raise ConfigError(f"Cannot open the key {where}", hint=f"It is damaged, or {setting} is wrong")
    return PrivateKey(key)


async def private_pem(opts: Config, store: Store, name: str) -> bytes:
    """Salt's own key if it is on this machine, or else the one in the store, which is made if need be.

    The store keeps a copy of Salt's, so that other masters have it, and so that Salt's folders can be deleted.
    """
    if pem := _salts_own(opts, name):
        await store.change(tokens.save, _row(name, pem))
        return pem
    if kept := await store.read(tokens.find, _KIND, _row(name, b"").digest):
        return kept.data
    made = await asyncio.to_thread(new_private_key, max(opts.keysize, 2048), opts.get(_password_setting(name)))
    return (await store.change(tokens.save_if_new, _row(name, made))).data


def _password_setting(name: str) -> str:
    return "key_pass" if name == MASTER else "signing_key_pass"


def _salts_own(opts: Config, name: str) -> bytes | None:
    path = Path(salts_pki(opts), f"{name}.pem")
    try:
        if path.is_symlink() and not path.exists():  # Salt 3008's link is absolute, so a moved folder breaks it.
            return path.with_name(path.readlink().name).read_bytes()
        return path.read_bytes() if path.exists() else None
    except OSError as error:
        hint = "Salt minions trust only that key. Run the master as a user who can read it"
        raise ConfigError(f"Cannot read Salt's key {path}: {error.strerror}", hint=hint) from None


def _row(name: str, pem: bytes) -> tokens.TokenRow:
    return tokens.TokenRow(tokens.digest_of(f"{_KIND} {name}"), _KIND, tokens.NEVER, pem)

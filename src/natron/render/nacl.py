"""NaCl's boxes, and the `nacl` renderer, which decrypts every value that is written as `NACL[...]`."""

from __future__ import annotations

import base64
import binascii
import os
import re
from collections.abc import Mapping
from typing import Any

from natron.config.places import in_config_folder
from natron.errors import ArgumentError, CommandError, MissingExtraError, NatronError, RenderError, did_you_mean
from natron.ports import RenderScope
from natron.render.document import Document
from natron.render.impurity import note_impurity

try:
    from nacl.exceptions import CryptoError
    from nacl.public import PrivateKey, PublicKey, SealedBox
    from nacl.secret import SecretBox
except ImportError:
    raise MissingExtraError("PyNaCl", "nacl") from None

_CIPHER = re.compile(r"\s*NACL\[(.*)\]\s*", re.S)
_SETTINGS = ("box_type", "sk", "sk_file", "pk", "pk_file")
_OLD_NAMES = {"key": "sk", "keyfile": "sk_file", "key_file": "sk_file"}


def new_secret_key() -> str:
    return base64.b64encode(bytes(PrivateKey.generate())).decode()


class Boxes:
    """Encrypts and decrypts with the keys of `layers`, of which the last wins. Keys and ciphers are in base64."""

    def __init__(self, scope: RenderScope, *layers: Any) -> None:
        self._scope = scope
        self._settings = {"box_type": "sealedbox"}
        for layer in filter(None, layers):
            if not isinstance(layer, Mapping):
                raise ArgumentError("nacl.config must be a mapping")
            given = {
                str(_OLD_NAMES.get(key, key)): str(value) for key, value in layer.items() if value not in (None, "None")
            }
            for name in given.keys() - _SETTINGS:
                raise ArgumentError(f"nacl has no setting '{name}'", hint=did_you_mean(name, _SETTINGS))
            for kind in ("sk", "pk"):
                if f"{kind}_file" in given:  # A key that an earlier layer holds would hide this file.
                    self._settings.pop(kind, None)
            self._settings |= given
        if self._settings["box_type"] not in ("sealedbox", "secretbox"):
            raise ArgumentError(f"box_type must be sealedbox or secretbox, not {self._settings['box_type']!r}")
        self._is_sealed = self._settings["box_type"] == "sealedbox"

    def public_key(self) -> str:
        """That of the secret key."""
        return base64.b64encode(bytes(PrivateKey(self._key("sk")).public_key)).decode()

    def encrypt(self, plain: bytes) -> str:
        box = SealedBox(PublicKey(self._key("pk"))) if self._is_sealed else SecretBox(self._key("sk"))
        return base64.b64encode(box.encrypt(plain)).decode()

    def decrypt(self, cipher: str | bytes) -> str | bytes:
        """The plain text, which is remembered as a secret, or bytes if it is not UTF-8."""
        box = SealedBox(PrivateKey(self._key("sk"))) if self._is_sealed else SecretBox(self._key("sk"))
        try:
            plain = box.decrypt(base64.b64decode(cipher))
        except (CryptoError, ValueError):
            raise CommandError(
                f"Cannot decrypt a {self._settings['box_type']}: it is damaged, or was made for another key"
            ) from None
        self._scope.secrets.guard(text := plain.decode(errors="replace"))
        return text if text.encode() == plain else plain

    def _key(self, kind: str) -> bytes:
        text, source = self._settings.get(kind), kind
        if not text:
            usual = in_config_folder(self._scope.opts, "pki/master/nacl") + (".pub" if kind == "pk" else "")
            source = os.path.expanduser(self._settings.get(f"{kind}_file") or usual)
            try:
                with open(source, encoding="utf-8-sig", errors="replace") as file:
                    text = file.read(1024)
            except OSError as error:
                hint = f"Set {kind}_file or {kind} in nacl.config. nacl.keygen makes a pair of keys"
                raise CommandError(f"Cannot read the key {source}: {error.strerror}", hint=hint) from None
        if kind == "sk":
            self._scope.secrets.guard(text)
        try:
            key = base64.b64decode(text.encode())
        except binascii.Error:
            key = b""
        if len(key) != SecretBox.KEY_SIZE:
            raise CommandError(f"{source} does not hold a key: one is 32 bytes, in base64")
        return key


def decrypt_all(data: Any, document: Document) -> Any:
    """A copy with the plain texts."""
    note_impurity(document.scope, "the renderer nacl")
    boxes = Boxes(document.scope, document.scope.opts.get("nacl.config"))

    def walk(value: Any, keys: tuple[Any, ...]) -> Any:
        if isinstance(value, dict):
            return type(value)((key, walk(each, (*keys, key))) for key, each in value.items())
        if isinstance(value, list):
            return type(value)(walk(each, (*keys, index)) for index, each in enumerate(value))
        if not (found := isinstance(value, str) and _CIPHER.fullmatch(value)):
            return value
        try:
            return boxes.decrypt(found[1])
        except NatronError as error:
            raise RenderError(error.message, hint=error.hint, position=document.position_of(keys)) from None

    decrypted = walk(data, ())
    if isinstance(data, str) and decrypted != data:
        document.lines_are_known = False
    return decrypted

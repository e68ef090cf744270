"""The `gpg` renderer: decrypts every armoured message in a text or in nested data."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from natron.config.places import in_config_folder
from natron.errors import NatronError, RenderError
from natron.host.shell import Shell
from natron.render.document import Document

_BEGIN, _END = "-----BEGIN PGP MESSAGE-----", "-----END PGP MESSAGE-----"
_TIMEOUT_SECONDS = 30


def decrypt_all(data: Any, document: Document) -> Any:
    """A copy with the plain texts, each of which is remembered as a secret."""
    decrypted = _walk(data, (), document)
    if isinstance(data, str) and decrypted != data:
        document.lines_are_known = False
    return decrypted


def _walk(data: Any, keys: tuple[Any, ...], document: Document) -> Any:
    if isinstance(data, dict):
        pairs = ((key, value, (*keys, key)) for key, value in data.items())
        return type(data)((_walk(key, at, document), _walk(value, at, document)) for key, value, at in pairs)
    if isinstance(data, list):
        return type(data)(_walk(item, (*keys, index), document) for index, item in enumerate(data))
    if not isinstance(data, str) or _BEGIN not in data:
        return data
    try:
        return _decrypt_text(data, document)
    except NatronError as error:
        if document.scope.opts.gpg_decrypt_must_succeed is not False:
            position = (
                document.position_of(keys) if keys else document.position(data.count("\n", 0, data.find(_BEGIN)) + 1)
            )
            raise RenderError(error.message, hint=error.hint, position=position) from None
        import logging

        logging.getLogger(__name__).warning("%s: %s", document.position_of(keys), error.message)
        return data


def _decrypt_text(text: str, document: Document) -> str | bytes:
    opts = document.scope.opts
    keydir = opts.gpg_keydir or in_config_folder(opts, "gpgkeys")
    before, *messages = text.split(_BEGIN)
    parts = [before.encode()]
    for message in messages:
        armour, end, after = message.partition(_END)
        if not end:
            raise RenderError("A PGP message has no END line", hint="Paste the whole message, indented under 'key: |'")
        plain = _decrypt(_tidy(armour), keydir, _keyring_version(keydir))
        document.scope.secrets.guard(plain.decode(errors="replace"))
        parts += [plain, after.encode()]
    try:
        return b"".join(parts).decode().rstrip("\n")
    except UnicodeDecodeError:
        # Binary data, which the line break that ends a YAML block would corrupt.
        return b"".join(parts[:-1] if parts[-1] == b"\n" else parts)


def _tidy(armour: str) -> str:
    """Undo indentation, and the `\\n` spelling of line breaks that a command line needs."""
    lines = (line.strip() for line in re.split(r"\n|\\n", armour))
    return _BEGIN + "\n".join(lines) + _END + "\n"


def _keyring_version(keydir: str) -> int:
    """Changes when a secret key is added or removed."""
    try:
        return os.stat(os.path.join(keydir, "private-keys-v1.d")).st_mtime_ns
    except OSError:
        if os.path.isdir(keydir):
            return 0
        raise RenderError(
            f"Cannot decrypt: the keyring {keydir} does not exist", hint="Create it, or set gpg_keydir"
        ) from None


@functools.lru_cache(maxsize=4096)
def _decrypt(message: str, keydir: str, keyring_version: int) -> bytes:
    """Cached, since a master meets the same messages for every minion."""
    argv = ["gpg", "--homedir", keydir, "--batch", "--no-tty", "--quiet", "--no-permission-warning", "--decrypt"]
    done = Shell().run(argv, stdin=message, timeout=_TIMEOUT_SECONDS)
    if not done.ok:
        reasons = [
            line.removeprefix("gpg: ") for line in done.stderr.splitlines() if "invalid armor header" not in line
        ]
        reason = "gpg timed out" if done.timed_out else "; ".join(reasons[-2:]) or "the message is damaged"
        hint = f"Import the secret key into {keydir}" if "No secret key" in reason else "Keep its lines under 'key: |'"
        raise RenderError(f"Cannot decrypt a PGP message: {reason}", hint=hint)
    return done.stdout.encode(errors="surrogateescape")

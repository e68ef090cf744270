"""The keyring files that apt trusts. They are written directly, since apt-key is gone from current releases."""

from __future__ import annotations

import base64
import binascii
import contextlib
import glob
import re
from collections.abc import Callable, Iterator, Sequence

from natron.errors import ArgumentError, CommandError
from natron.host.shell import Done, Shell

TRUSTED = "/etc/apt/trusted.gpg.d"
KEYRINGS = "/etc/apt/keyrings"
_BEGIN, _END = (b"-----%s PGP PUBLIC KEY BLOCK-----" % word for word in (b"BEGIN", b"END"))
_PUBLIC_KEY_PACKETS = (b"\x98", b"\x99", b"\x9a", b"\xc6")


def keyring_files() -> list[str]:
    patterns = (
        "/etc/apt/trusted.gpg",
        *(f"{folder}/*.{end}" for folder in (TRUSTED, KEYRINGS) for end in ("gpg", "asc")),
    )
    return sorted(path for pattern in patterns for path in glob.glob(pattern))


def key_id(text: str) -> str:
    bare = text.replace(" ", "").upper().removeprefix("0X")
    if not re.fullmatch(r"[0-9A-F]{8,64}", bare):
        raise ArgumentError(f"'{text}' is not a key id", hint="Give the key's fingerprint, in quotes")
    return bare


def unarmored(data: bytes) -> bytes:
    """The binary form of armored or binary public keys; empty if that is not what `data` holds."""
    if data.startswith(_PUBLIC_KEY_PACKETS):
        return data
    blocks = [part.partition(_END)[0] for part in data.split(_BEGIN)[1:]]
    bodies = ([line.strip() for line in block.splitlines() if b":" not in line] for block in blocks)
    try:
        return b"".join(base64.b64decode(b"".join(line for line in body if line[:1] != b"=")) for body in bodies)
    except binascii.Error:
        return b""


def keyring_content(path: str, keys: bytes) -> bytes:
    """Binary keys in the form that apt expects of a file with this name."""
    if not path.endswith(".asc"):
        return keys
    checksum = 0xB704CE  # The CRC-24 of RFC 4880, section 6.1. apt needs it in order to find the end.
    for byte in keys:
        checksum ^= byte << 16
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x1864CFB if checksum & 0x800000 else 0)
    return b"%s\n\n%s=%s\n%s\n" % (_BEGIN, base64.encodebytes(keys), base64.b64encode(checksum.to_bytes(3)), _END)


def describe_keys(shell: Shell, keys: bytes) -> dict[str, str]:
    """The first user id of each key, by fingerprint."""
    with _gpg(shell) as gpg:
        listing = gpg("--with-colons", "--show-keys", stdin=keys).stdout
    found = {}
    for block in re.split(r"^pub:", listing, flags=re.MULTILINE)[1:]:
        fields = {row[0]: row[9] for row in (line.split(":") for line in reversed(block.splitlines())) if len(row) > 9}
        found[fields["fpr"]] = fields.get("uid", "")
    return found


def select_keys(shell: Shell, keys: bytes, ids: Sequence[str]) -> bytes:
    """Exactly the keys with these ids, so that a key server cannot slip in another."""
    selected = b""
    with _gpg(shell) as gpg:
        gpg("--import", stdin=keys)
        for each in ids:
            if not (key := unarmored(gpg("--armor", "--export", each).stdout.encode())):
                raise CommandError(f"What was fetched does not hold the key {each}")
            selected += key
    return selected


def lookup_url(keyserver: str, key: str) -> str:
    """Where an HKP server offers a key."""
    scheme, _, host = keyserver.rstrip("/").rpartition("://")
    if scheme in ("", "hkp"):
        scheme, host = "http", host if ":" in host else f"{host}:11371"
    return f"{'https' if scheme == 'hkps' else scheme}://{host}/pks/lookup?op=get&options=mr&search=0x{key}"


@contextlib.contextmanager
def _gpg(shell: Shell) -> Iterator[Callable[..., Done]]:
    import tempfile

    with tempfile.TemporaryDirectory() as home:
        yield lambda *words, **how: shell.run(["gpg", "--batch", "--no-autostart", "--homedir", home, *words], **how)

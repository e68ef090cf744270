"""From a call's paths and texts to keys and certificates, and back."""

from __future__ import annotations

import base64
import binascii
import contextlib
from datetime import UTC, datetime
from typing import Any

from cryptography import x509

from natron.builtin.x509 import material
from natron.host.access import UNCHANGED, Access
from natron.sdk import ArgumentError, CommandError, Context, Missing, ReadContext
from natron.sdk.arguments import as_list

NOT_MADE_YET = b"What an earlier state of this dry run would make"


def source(ctx: ReadContext, value: Any) -> tuple[bytes, str]:
    """The bytes that an argument stands for, and a name for them that gives away no key."""
    if isinstance(value, bytes):
        return value, "the given bytes"
    if not isinstance(value, str):
        raise ArgumentError(f"A key or certificate is a path or a text, not a {type(value).__name__}")
    if "-----BEGIN" in value:
        return "".join(text for _, text in material.tidy_pem(value)).encode(), "the given text"
    if not value.startswith("/"):
        with contextlib.suppress(binascii.Error, ValueError):
            return base64.b64decode("".join(value.removeprefix("b64:").split()), validate=True), "the given text"
        raise ArgumentError("A key or certificate must be an absolute path, or text in PEM or base64")
    if (data := read(ctx, value)) is None:
        raise Missing(f"There is no file {value}")
    return data.removeprefix(b"\xef\xbb\xbf"), value


def read(ctx: ReadContext, path: str) -> bytes | None:
    if (data := ctx.files.read_bytes(path)) == NOT_MADE_YET:
        raise Missing(f"An earlier state is to make {path}")
    return data


def other_blocks(old: bytes | None, path: str, is_key: bool, is_pem: bool) -> bytes:
    """What must stay in a file that holds a key with its certificates, when only one of the two is written."""
    blocks = material.tidy_pem((old or b"").decode("latin-1"))
    kept = "".join(block for kind, block in blocks if ("PRIVATE KEY" in kind) != is_key).encode()
    is_dropped = not is_pem and (b"CERTIFICATE-----" in kept if is_key else bool(kept))
    if is_dropped or (old and not is_key and material.is_der_key(old)):
        what = "certificate" if is_key else "private key"
        raise CommandError(f"{path} holds a {what}, which would be lost", hint=f"Move the {what}, or use another path")
    return kept * is_pem


def private_key(ctx: ReadContext, value: Any, passphrase: Any = None) -> Any:
    data, name = source(ctx, value)
    ctx.secrets.add(passphrase := str(passphrase or ""))
    return material.load_key(data, passphrase, name).key


def public_key(ctx: ReadContext, value: Any, passphrase: str | None = None) -> Any:
    data, name = source(ctx, value)
    return material.load_public_key(data, passphrase, name)


def certificate(ctx: ReadContext, value: Any) -> x509.Certificate:
    return material.load_certificate(*source(ctx, value)).certificate


def request(ctx: ReadContext, value: Any) -> x509.CertificateSigningRequest:
    return material.load_request(*source(ctx, value))


def chain(ctx: ReadContext, values: Any) -> list[x509.Certificate]:
    stored = (material.load_certificate(*source(ctx, value)) for value in as_list(values or None))
    return [each for one in stored for each in (one.certificate, *one.chain)]


def moment(value: Any) -> datetime:
    """A time such as `2030-01-31 12:00:00`, in UTC unless it says otherwise."""
    parsed = datetime.fromisoformat(str(value))
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def serial_number(value: Any) -> int:
    return value if isinstance(value, int) else int(str(value).replace(":", ""), 16)


def deliver(ctx: Context, data: bytes, path: str | None, raw: bool = False, private: bool = False) -> str | bytes:
    """Write to `path`, or else give the bytes themselves, PEM text or base64. Only what is `private` replaces a key."""
    is_pem = data.startswith(b"-----BEGIN")
    if path:
        if not private and ctx.files.kind(path) == "file":
            data += other_blocks(ctx.files.read_bytes(path), path, False, is_pem)
        ctx.files.write_atomically(path, data, Access(mode=0o600) if private else UNCHANGED)
        return f"{'PEM' if is_pem else 'File'} written to {path}"
    return data if raw else (data if is_pem else base64.b64encode(data)).decode()

"""Keys and certificates in OpenSSH's formats."""

from __future__ import annotations

from typing import Any, Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat, SSHCertificate

from natron.builtin import x509
from natron.sdk import ArgumentError, CommandError, Missing, ReadContext

Algorithm = Literal["rsa", "ec", "ed25519"]
_NO_BCRYPT = "An OpenSSH key with a passphrase needs the Python package bcrypt"


def source(ctx: ReadContext, value: Any) -> tuple[bytes, str]:
    """The bytes of a path or a text, and a name for them that gives away no key."""
    if not isinstance(value, str):
        raise ArgumentError(f"A key or certificate is a path or a text, not a {type(value).__name__}")
    if not value.startswith("/"):
        return value.strip().encode(), "the given text"
    if (data := x509.read(ctx, value)) is None:
        raise Missing(f"There is no file {value}")
    return data.removeprefix(b"\xef\xbb\xbf").strip(), value


def load_private(data: bytes, name: str, passphrase: str | None) -> tuple[Any, bool]:
    """The key, and whether it is encrypted. `ssh-keygen` wrote PEM until OpenSSH 7.8."""
    load = serialization.load_ssh_private_key if b"BEGIN OPENSSH" in data else serialization.load_pem_private_key
    for secret in (None, *([passphrase.encode()] if passphrase else ())):
        try:
            return load(data, secret), bool(secret)
        except UnsupportedAlgorithm as error:
            raise ArgumentError(_NO_BCRYPT if "bcrypt" in str(error) else f"Cannot use {name}: {error}") from None
        except (ValueError, TypeError):
            continue
    reason = "the passphrase is wrong" if passphrase else "it needs a passphrase"
    raise CommandError(f"Cannot read {name}: it is not a private key, or {reason}")


def private_key(ctx: ReadContext, value: Any, passphrase: Any) -> Any:
    ctx.secrets.add(passphrase := str(passphrase or ""))
    return load_private(*source(ctx, value), passphrase)[0]


def dump_private(key: Any, passphrase: str | None) -> bytes:
    lock = serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()
    try:
        return key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, lock)
    except UnsupportedAlgorithm:
        raise ArgumentError(_NO_BCRYPT) from None


def load_public(data: bytes, name: str) -> Any:
    """A public key or a certificate."""
    try:
        return serialization.load_ssh_public_identity(data.strip())
    except (ValueError, UnsupportedAlgorithm):
        raise CommandError(f"Cannot read {name}: it is not an OpenSSH public key or certificate") from None


def public_key(ctx: ReadContext, value: Any, passphrase: str | None = None) -> Any:
    """From a public key, a certificate or a private key."""
    data, name = source(ctx, value)
    if b"PRIVATE KEY" in data:
        return private_key(ctx, value, passphrase).public_key()
    return found.public_key() if isinstance(found := load_public(data, name), SSHCertificate) else found


def load_certificate(data: bytes, name: str) -> SSHCertificate:
    if not isinstance(found := load_public(data, name), SSHCertificate):
        raise CommandError(f"{name} is a public key, and not a certificate")
    return found


def public_line(key: Any) -> str:
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def refuse_to_replace_key(data: bytes | None, path: str) -> None:
    if b"PRIVATE KEY" in (data or b""):
        raise CommandError(f"{path} holds a private key, which would be lost", hint="Use another path")

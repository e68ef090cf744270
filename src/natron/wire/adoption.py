"""How a Salt minion's host trades its old key for a native one, and back, with nobody accepting a key."""

from __future__ import annotations

from natron.ports import Operation


class GetVouchedAuthority(Operation[tuple[str, bytes]], op="adopt.authority"):
    """The master's authority, and `authority_statement` signed with the RSA key that Salt minions have pinned."""


class Adopt(Operation[None], op="adopt"):
    id: str
    public_key: str
    signature: bytes
    """`key_statement`, signed with the minion's accepted RSA key."""
    test: bool = False


class AwaitLogin(Operation[bool], op="adopt.await"):
    """Whether the minion's daemon has logged in, or does so shortly."""


class ReturnToSalt(Operation[None], op="adopt.back"):
    """Unless it is a test, the answer is that the connection closes."""

    public_key: str
    """The RSA key that the minion was adopted with."""
    test: bool = False


def authority_statement(authority: str) -> bytes:
    return f"natron authority 1\0{authority}".encode()


def key_statement(authority: str, minion_id: str, public_key: str) -> bytes:
    return f"natron adoption 1\0{authority}\0{minion_id}\0{public_key}".encode(errors="surrogatepass")

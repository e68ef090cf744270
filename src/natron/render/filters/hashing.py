"""Filters that hash, encode or draw at random."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from natron.errors import ArgumentError
from natron.render.filters import FILTERS, jinja_filter
from natron.render.filters.text import text_of, to_bytes

_UUID_NAMESPACE = "91633EBF-1C86-5E33-935A-28061F4B480E"
"""Salt's, so that a name keeps its UUID."""


def new_hash(algorithm: str) -> Any:
    import hashlib

    try:
        return hashlib.new(algorithm, usedforsecurity=False)
    except (ValueError, TypeError):
        raise ArgumentError(f"Unknown hash algorithm '{algorithm}'", hint="Use md5, sha1, sha256 or sha512") from None


def hexdigest(algorithm: str, instr: Any) -> str:
    """The checksum of a text, in hexadecimal."""
    state = new_hash(algorithm)
    state.update(to_bytes(instr))
    return state.hexdigest()


FILTERS.update({name: functools.partial(hexdigest, name) for name in ("md5", "sha1", "sha256", "sha512")})


@jinja_filter("file_hashsum")
def file_hashsum(path: str, form: str = "sha256", chunk_size: int | None = None) -> str:
    """The checksum of a file on this machine."""
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, lambda: new_hash(form)).hexdigest()


@jinja_filter("base64_encode")
def base64_encode(instr: Any) -> str:
    """Base64 on one line."""
    import base64

    return base64.b64encode(to_bytes(instr)).decode()


@jinja_filter("base64_decode")
def base64_decode(instr: Any) -> str | bytes:
    """The text that base64 stands for, or bytes if it is not UTF-8."""
    import base64

    try:
        decoded = base64.b64decode(to_bytes(instr))
    except ValueError as error:
        raise ArgumentError(f"Invalid base64: {error}") from None
    try:
        return decoded.decode()
    except UnicodeDecodeError:
        return decoded


@jinja_filter("hmac_compute")
def hmac_compute(string: Any, shared_secret: Any, algorithm: str = "sha256") -> str:
    """An HMAC, in hexadecimal."""
    import hmac

    return hmac.digest(to_bytes(shared_secret), to_bytes(string), new_hash(algorithm).name).hex()


@jinja_filter("hmac")
def hmac_matches(string: Any, shared_secret: Any, challenge_hmac: Any) -> bool:
    """Whether a base64 HMAC-SHA256 is the right one."""
    import hmac

    expected = base64_encode(bytes.fromhex(hmac_compute(string, shared_secret)))
    return hmac.compare_digest(expected.encode(), to_bytes(challenge_hmac))


@jinja_filter("uuid")
def named_uuid(val: Any) -> str:
    """A UUID that is always the same for the same value."""
    import uuid

    return str(uuid.uuid5(uuid.UUID(_UUID_NAMESPACE), text_of(val)))


@jinja_filter("random_hash", "rand_str")
def random_hash(size: int = 9999999999, hash_type: str | None = None) -> str:
    """The checksum of a random number up to `size`."""
    import secrets

    return hexdigest(hash_type or "md5", secrets.randbelow(int(size) + 1))


@jinja_filter("random_str")
def random_str(size: int = 32) -> str:
    """Random letters, digits, `-` and `_`."""
    import secrets

    return secrets.token_urlsafe(int(size))[: int(size)]


@jinja_filter("random_sample")
def random_sample(value: Iterable[Any], size: int, seed: Any = None) -> list[Any]:
    """Some of the items. The same seed picks the same ones."""
    import random

    items = list(value)
    if not 0 <= size <= len(items):
        raise ArgumentError(f"Cannot pick {size} of {len(items)} items")
    return random.Random(None if seed is None else hexdigest("sha512", seed)).sample(items, size)


@jinja_filter("random_shuffle")
def random_shuffle(value: Iterable[Any], seed: Any = None) -> list[Any]:
    """The items in a random order. The same seed gives the same order."""
    items = list(value)
    return random_sample(items, len(items), seed)

"""Random values. A seed gives the same value as it does in Salt, so that splayed schedules do not move."""

from __future__ import annotations

import random
import secrets
import string
from collections.abc import Hashable, Iterable
from typing import Any, cast

from natron.render.filters import hashing
from natron.render.filters.text import to_bytes
from natron.sdk import ArgumentError, Context, function


@function("random.hash", read_only=True)
def hash_value(ctx: Context, value: Iterable[Any], algorithm: str = "sha512") -> str:
    """The checksum of a value."""
    return hashing.hexdigest(algorithm, value)


@function("random.str_encode", read_only=True)
def str_encode(ctx: Context, value: Iterable[Any], encoder: str = "base64") -> str | bytes:
    """A value in base64, in hex or in a text encoding."""
    if encoder in ("base64", "hex"):
        return hashing.base64_encode(value) if encoder == "base64" else to_bytes(value).hex()
    try:
        return str(value).encode(encoder)
    except (LookupError, UnicodeError) as error:
        raise ArgumentError(f"Cannot encode as {encoder}: {error}") from None


@function("random.get_str", read_only=True)
def get_str(
    ctx: Context,
    length: int = 20,
    chars: str | None = None,
    lowercase: bool = True,
    uppercase: bool = True,
    digits: bool = True,
    punctuation: bool = True,
    whitespace: bool = False,
    printable: bool = False,
) -> str:
    """A random text fit for a password, from `chars` or else from the chosen kinds of character.

    Example: natron call random.get_str 32 punctuation=False
    """
    kinds = {
        string.ascii_lowercase: lowercase,
        string.ascii_uppercase: uppercase,
        string.digits: digits,
        string.punctuation: punctuation,
        string.whitespace: whitespace,
    }
    if not (alphabet := chars or "".join(kind for kind, is_chosen in kinds.items() if is_chosen or printable)):
        raise ArgumentError("random.get_str has no characters to choose from")
    return "".join(secrets.choice(alphabet) for _ in range(length))


@function("random.shadow_hash", read_only=True)
def shadow_hash(
    ctx: Context, crypt_salt: str | None = None, password: str | None = None, algorithm: str = "sha512"
) -> str:
    """A hash for /etc/shadow, of a random password if none is given."""
    password = get_str(ctx) if password is None else password
    return ctx.call("shadow.gen_password", password, crypt_salt=crypt_salt, algorithm=algorithm)


@function("random.rand_int", read_only=True)
def rand_int(ctx: Context, start: int = 1, end: int = 10, seed: Hashable = None) -> int:
    """A whole number from `start` to `end`, both included."""
    if start > end:
        raise ArgumentError(f"There is no number from {start} to {end}")
    return random.Random(cast(Any, seed)).randint(start, end)


@function("random.seed", read_only=True)
def seeded(ctx: Context, range: int = 10, hash: Hashable = None) -> int:
    """A number below `range` that is always the same for one `hash`, by default the minion's id.

    Example: minute: {{ salt['random.seed'](60) }}
    """
    return rand_int(ctx, 0, range - 1, ctx.grains["id"] if hash is None else hash)


@function("random.sample", read_only=True)
def sample(ctx: Context, value: Iterable[Any], size: int, seed: Hashable = None) -> list[Any]:
    """Some items of a list."""
    return hashing.random_sample(value, size, seed)


@function("random.shuffle", read_only=True)
def shuffle(ctx: Context, value: Iterable[Any], seed: Hashable = None) -> list[Any]:
    """A list in a random order."""
    return hashing.random_shuffle(value, seed)

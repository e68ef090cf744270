"""Checksums, base64 and HMAC signatures."""

from __future__ import annotations

import base64
import hmac
from typing import Any

from natron.render.filters import hashing
from natron.render.filters.text import to_bytes
from natron.sdk import Context, function


@function("hashutil.digest", read_only=True)
def digest(ctx: Context, instr: Any, checksum: str = "md5") -> str:
    """The checksum of a text.

    Example: natron call hashutil.digest hello checksum=sha256
    """
    return hashing.hexdigest(checksum, instr)


@function("hashutil.digest_file", read_only=True)
def digest_file(ctx: Context, infile: str, checksum: str = "md5") -> str:
    """The checksum of a file."""
    return hashing.file_hashsum(infile, checksum)


@function("hashutil.md5_digest", read_only=True)
def md5_digest(ctx: Context, instr: Any) -> str:
    """The MD5 of a text."""
    return hashing.hexdigest("md5", instr)


@function("hashutil.sha256_digest", read_only=True)
def sha256_digest(ctx: Context, instr: Any) -> str:
    """The SHA-256 of a text."""
    return hashing.hexdigest("sha256", instr)


@function("hashutil.sha512_digest", read_only=True)
def sha512_digest(ctx: Context, instr: Any) -> str:
    """The SHA-512 of a text."""
    return hashing.hexdigest("sha512", instr)


@function("hashutil.base64_b64encode", read_only=True)
def base64_b64encode(ctx: Context, instr: Any) -> str:
    """Base64 on one line."""
    return hashing.base64_encode(instr)


@function("hashutil.base64_b64decode", "hashutil.base64_decodestring", read_only=True)
def base64_b64decode(ctx: Context, instr: Any) -> str | bytes:
    """The text that base64 stands for, or bytes if it is not UTF-8."""
    return hashing.base64_decode(instr)


@function("hashutil.base64_encodestring", read_only=True)
def base64_encodestring(ctx: Context, instr: Any) -> str:
    """Base64 in lines of 76 characters."""
    return base64.encodebytes(to_bytes(instr)).decode()


@function("hashutil.base64_encodefile", read_only=True)
def base64_encodefile(ctx: Context, fname: str) -> str:
    """A file as base64, in lines of 76 characters."""
    with open(fname, "rb") as file:
        return base64_encodestring(ctx, file.read())


@function("hashutil.base64_decodefile")
def base64_decodefile(ctx: Context, instr: Any, outfile: str) -> bool:
    """Write what base64 stands for to a file."""
    content = to_bytes(hashing.base64_decode(instr))
    with open(outfile, "wb") as file:
        file.write(content)
    return True


@function("hashutil.hmac_compute", read_only=True)
def hmac_compute(ctx: Context, string: Any, shared_secret: Any) -> str:
    """The HMAC-SHA256 of a text, in hexadecimal."""
    return hashing.hmac_compute(string, shared_secret)


@function("hashutil.hmac_signature", read_only=True)
def hmac_signature(ctx: Context, string: Any, shared_secret: Any, challenge_hmac: Any) -> bool:
    """Whether a base64 HMAC-SHA256 is the right one for a text."""
    return hashing.hmac_matches(string, shared_secret, challenge_hmac)


@function("hashutil.github_signature", read_only=True)
def github_signature(ctx: Context, string: Any, shared_secret: Any, challenge_hmac: str) -> bool:
    """Whether a webhook's signature, such as `sha256=9f86...`, is the right one for its body."""
    algorithm, _, signature = challenge_hmac.partition("=")
    return hmac.compare_digest(hashing.hmac_compute(string, shared_secret, algorithm).encode(), signature.encode())

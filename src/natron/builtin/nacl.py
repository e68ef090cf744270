"""Encrypt and decrypt secrets with NaCl. Each function is a runner too.

Each takes `sk`, `sk_file`, `pk`, `pk_file` and `box_type`, whose defaults are in the setting `nacl.config`.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from natron.render.filters.text import to_bytes
from natron.sdk import Access, CommandError, Context, function, runner
from natron.sdk.arguments import Path

if TYPE_CHECKING:
    from natron.render.nacl import Boxes

F = TypeVar("F", bound=Callable[..., Any])


def _offer(name: str) -> Callable[[F], F]:
    return lambda implementation: runner(f"nacl.{name}")(function(f"nacl.{name}")(implementation))


def _boxes(ctx: Context, keys: dict[str, Any]) -> Boxes:
    """Grains are not read, since a minion could then choose the key with which its pillar is rendered."""
    from natron.render.nacl import Boxes

    in_pillar = None if ctx.opts.role == "master" else ctx.pillar.get("nacl.config")
    return Boxes(ctx, in_pillar, ctx.opts.get("nacl.config"), keys)


def _read(ctx: Context, name: str) -> bytes:
    from natron.fileserver.fetch import fetch_source

    url = name if "://" in name else os.path.abspath(os.path.expanduser(name))
    if (path := fetch_source(ctx, url, ctx.saltenv, skip_verify=True)) is None:
        raise CommandError(f"There is no file {name}")
    with open(path, "rb") as file:
        return file.read()


def _create(ctx: Context, path: str, data: str | bytes, mode: int) -> str:
    if os.path.lexists(path):
        raise CommandError(f"{path} exists already, and is left as it is")
    ctx.files.write_atomically(os.path.abspath(path), to_bytes(data), Access(mode=mode))
    return f"Wrote: {path}"


@_offer("keygen")
def keygen(ctx: Context, sk_file: Path | None = None, pk_file: Path | None = None) -> str | dict[str, str]:
    """Make a pair of keys, and give them or, with `sk_file`, save them. A secret key that is there already is kept.

    Example: natron run nacl.keygen sk_file=/etc/natron/nacl
    """
    from natron.render.nacl import Boxes, new_secret_key

    if sk_file is None:
        secret = new_secret_key()
        return {"sk": secret, "pk": Boxes(ctx, {"sk": secret}).public_key()}
    pk_file = pk_file or f"{sk_file}.pub"
    if os.path.lexists(pk_file):
        raise CommandError(f"{pk_file} exists already, and is left as it is")
    if is_new := not os.path.lexists(sk_file):
        _create(ctx, sk_file, new_secret_key(), 0o600)
    _create(ctx, pk_file, Boxes(ctx, {"sk_file": sk_file}).public_key(), 0o644)
    return f"saved sk_file:{sk_file}  pk_file: {pk_file}" if is_new else f"saved pk_file: {pk_file}"


@_offer("enc")
def enc(ctx: Context, data: Any, **keys: Any) -> str:
    """Encrypt a text. Written as `NACL[...]`, the result can stand in a file that has the `nacl` renderer.

    Example: natron run nacl.enc hunter2
    """
    if not isinstance(data, str | bytes):
        raise CommandError("Only text can be encrypted", hint="""Quote it twice, as in '"0123"'""")
    return _boxes(ctx, keys).encrypt(to_bytes(data))


@_offer("dec")
def dec(ctx: Context, data: Any, **keys: Any) -> str | bytes | None:
    """Decrypt a text. The result is a secret, and is masked wherever it is stored."""
    return None if data is None else _boxes(ctx, keys).decrypt(to_bytes(data))


@_offer("enc_file")
def enc_file(ctx: Context, name: str, out: Path | None = None, **keys: Any) -> str:
    """Encrypt a file or a URL. Give the result, or write it to the new file `out`."""
    cipher = _boxes(ctx, keys).encrypt(_read(ctx, name))
    return _create(ctx, out, cipher, 0o644) if out else cipher


@_offer("dec_file")
def dec_file(ctx: Context, name: str, out: Path | None = None, **keys: Any) -> str | bytes:
    """Decrypt a file or a URL. Give the result, or write it to the new file `out`, which only its owner can read."""
    plain = _boxes(ctx, keys).decrypt(_read(ctx, name))
    return _create(ctx, out, plain, 0o600) if out else plain


@_offer("sealedbox_encrypt")
def sealedbox_encrypt(ctx: Context, data: Any, **keys: Any) -> str:
    """Encrypt a text with the public key."""
    return enc(ctx, data, **keys | {"box_type": "sealedbox"})


@_offer("sealedbox_decrypt")
def sealedbox_decrypt(ctx: Context, data: Any, **keys: Any) -> str | bytes | None:
    """Decrypt what was encrypted with the public key."""
    return dec(ctx, data, **keys | {"box_type": "sealedbox"})


@_offer("secretbox_encrypt")
def secretbox_encrypt(ctx: Context, data: Any, **keys: Any) -> str:
    """Encrypt a text with the secret key."""
    return enc(ctx, data, **keys | {"box_type": "secretbox"})


@_offer("secretbox_decrypt")
def secretbox_decrypt(ctx: Context, data: Any, **keys: Any) -> str | bytes | None:
    """Decrypt what was encrypted with the secret key."""
    return dec(ctx, data, **keys | {"box_type": "secretbox"})

"""Private keys, and other PEM text."""

from __future__ import annotations

from typing import Any

from natron.builtin.x509 import material
from natron.builtin.x509.functions.making import pem_blocks
from natron.builtin.x509.inputs import NOT_MADE_YET
from natron.builtin.x509.material import Algorithm, KeyEncoding
from natron.builtin.x509.output import Output
from natron.sdk import AbsPath, CommandError, Plan, ReadContext, Resource, state


@state("x509.private_key_managed", exclusive=True, manages=Resource("file", content=True, drift="snapshot"))
def private_key_managed(
    ctx: ReadContext,
    name: AbsPath,
    algo: Algorithm | None = None,
    keysize: int | None = None,
    passphrase: str | None = None,
    encoding: KeyEncoding = "pem",
    new: bool = False,
    overwrite: bool = False,
    pkcs12_encryption_compat: bool = False,
    *,
    bits: int | None = None,
    **file: Any,
) -> Plan:
    """Keep a private key: by default RSA of 2048 bits, with the mode 0400.

    A key is replaced if it has another `algo` or `keysize` than one that is given, or on every run with `new`. A file
    that cannot be read as a key is only replaced with `overwrite`. `bits` is the older name of `keysize`.

    Example:
        /etc/pki/www.key:
          x509.private_key_managed:
            - algo: ec
    """
    ctx.secrets.add(passphrase or "")
    output = Output(ctx, name, file, private=True)
    key, keysize = None, keysize or bits
    drift: dict[str, Any] = {"replaced": name}
    if output.data and not new:
        try:
            have = material.load_key(output.data, passphrase, name)
        except CommandError as error:
            if not overwrite:
                raise CommandError(error.message, hint="Set overwrite: True to replace it with a new key") from None
        else:
            own_algo, own_size = material.key_type(have.key.public_key()), getattr(have.key, "key_size", keysize)
            sought = (("algo", algo, own_algo), ("keysize", keysize, own_size))
            drift = {what: wanted for what, wanted, own in sought if wanted and wanted != own}
            key, algo = None if drift else have.key, algo or ("ec" if own_algo == "ec" else None)
            drift |= {"encoding": encoding} if have.encoding != encoding else {}
            drift |= {"passphrase": True} if have.encrypted != bool(passphrase) else {}

    def make(ctx: object) -> bytes:
        kept = key or material.new_key(algo or "rsa", keysize)
        return material.dump_key(kept, encoding, passphrase, pkcs12_encryption_compat)

    return output.plan("private key", drift, make, encoding, make(ctx) if key and drift else NOT_MADE_YET)


@state("x509.pem_managed", manages=Resource("file", content=True, drift="snapshot"))
def pem_managed(ctx: ReadContext, name: AbsPath, text: str, **file: Any) -> Plan:
    """Keep PEM text in a file, with its line breaks mended. A private key gets the mode 0400 by default."""
    data = "".join(pem_blocks(text, None)).encode()
    output = Output(ctx, name, file, private=b"PRIVATE KEY" in data)
    return output.plan("PEM file", {} if output.data == data else {"replaced": name}, lambda ctx: data, None, data)

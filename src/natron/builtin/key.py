"""This minion's key, and the master that it trusts."""

from __future__ import annotations

from typing import Literal

from natron.sdk import CommandError, Context, function
from natron.wire.credentials import Credentials
from natron.wire.tls import fingerprint


@function("key.finger")
def finger(
    ctx: Context,
    hash_type: Literal["sha256"] = "sha256",  # Fingerprints have no other form.
) -> str:
    """The fingerprint of this minion's key, as `natron key -f` shows it on the master.

    Example: natron call --local key.finger
    """
    return fingerprint(Credentials(ctx.opts).public_key())


@function("key.finger_master", read_only=True)
def finger_master(
    ctx: Context,
    hash_type: Literal["sha256"] = "sha256",  # Fingerprints have no other form.
) -> str:
    """The fingerprint of the master's authority that this minion has pinned."""
    if not (authorities := Credentials(ctx.opts).authorities):
        raise CommandError("This minion has not met a master yet")
    return fingerprint(authorities)

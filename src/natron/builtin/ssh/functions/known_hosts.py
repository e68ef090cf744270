"""The host keys that a user, or with no user the whole machine, trusts."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

from natron.builtin.ssh.keyfile import KeyFile
from natron.builtin.ssh.keys import (
    AuthorizedKey,
    HostKey,
    fingerprint_of,
    full_type,
    has_fingerprint,
    hashed,
    host_keys,
    host_label,
    with_host_keys,
)
from natron.engine.changes import apply_change
from natron.host.listing import plain_name
from natron.sdk import CommandError, Context, Missing, ReadContext, function
from natron.sdk.groups import DEFAULTS, argument_group

Records = list[dict[str, str]] | None


def scan(ctx: ReadContext, hostname: str, port: int | None, enc: str | None, timeout: int) -> list[HostKey]:
    types = ["-t", full_type(enc)] if enc else []
    done = ctx.query(["ssh-keyscan", "-p", str(port or 22), "-T", str(timeout), *types, plain_name("host", hostname)])
    return sorted(key for line in done.stdout.splitlines() if (key := HostKey.parse(line)))


@argument_group
class Wanted(NamedTuple):
    """Which of a host's keys to trust, and how to ask for and record them."""

    fingerprint: str | None = None
    key: str | None = None
    port: int | None = None
    enc: str | None = None
    config: str | None = None
    hash_known_hosts: bool = True
    timeout: int = 5
    fingerprint_hash_type: str | None = None


class Trusting(NamedTuple):
    """The records of a host's keys on file and of those to add, and the file's data with them."""

    old: Records
    new: Records
    data: bytes


def trusting(ctx: ReadContext, file: KeyFile, hostname: str, wanted: Wanted) -> Trusting:
    """The host is asked only if no `key` is given and the file has none that fits."""
    fingerprint, key, port, enc, _, hash_name, timeout, hash_type = wanted
    host = host_label(plain_name("host", hostname), port)
    have = host_keys(file.data, host)
    if key:
        given = AuthorizedKey.given(key, enc or "ssh-rsa")
        if fingerprint and not has_fingerprint(given.key, fingerprint, hash_type):
            raise CommandError(f"The key that is given for {host} does not have the fingerprint {fingerprint}")
        found = [] if given.key in [each.key for each in have] else [HostKey(host, given.enc, given.key)]
    elif any(
        has_fingerprint(each.key, fingerprint, hash_type) if fingerprint else not enc or each.enc == full_type(enc)
        for each in have
    ):
        found = []
    else:
        if not (offered := scan(ctx, hostname, port, enc, timeout)):
            raise Missing(f"Unable to receive a host key{f' of type {enc}' if enc else ''} from {host}")
        # A fingerprint vouches for one key, and not for the others that come with it.
        found = [each for each in offered if not fingerprint or has_fingerprint(each.key, fingerprint, hash_type)]
        if not found:
            shown = ", ".join(f"{each.enc} {fingerprint_of(each.key, hash_type)}" for each in offered)
            raise CommandError(f"No key of {host} has the fingerprint {fingerprint}. It offers: {shown}")
    # Each key gives its own salt, so that a saved plan writes the very line that it showed.
    salts = {each.key: hashlib.sha256(each.key.encode()).digest()[:20] for each in found}
    new = [each._replace(hostname=hashed(host, salts[each.key]) if hash_name else host) for each in found]
    return Trusting(records(have, hash_type), records(new, hash_type), with_host_keys(file.data, host, new))


def records(keys: list[HostKey], hash_type: str | None = None) -> Records:
    return [key.record(hash_type) for key in keys] or None


@function("ssh.get_known_host_entries", read_only=True)
def get_known_host_entries(
    ctx: Context,
    user: str | None = None,
    hostname: str = "",
    config: str | None = None,
    port: int | None = None,
    fingerprint_hash_type: str | None = None,
) -> Records:
    """The keys on file for a host, or None."""
    return records(
        host_keys(KeyFile.known_hosts(ctx, user, config).data, host_label(hostname, port)), fingerprint_hash_type
    )


@function("ssh.recv_known_host_entries", read_only=True)
def recv_known_host_entries(
    ctx: Context,
    hostname: str,
    enc: str | None = None,
    port: int | None = None,
    hash_known_hosts: bool = True,
    timeout: int = 5,
    fingerprint_hash_type: str | None = None,
) -> Records:
    """The keys that a host offers, or None."""
    keys = scan(ctx, hostname, port, enc, timeout)
    if hash_known_hosts:
        keys = [key._replace(hostname=hashed(key.hostname)) for key in keys]
    return records(keys, fingerprint_hash_type)


@function("ssh.check_known_host", read_only=True)
def check_known_host(
    ctx: Context,
    user: str | None = None,
    hostname: str = "",
    key: str | None = None,
    fingerprint: str | None = None,
    config: str | None = None,
    port: int | None = None,
    fingerprint_hash_type: str | None = None,
) -> str:
    """What trusting a host would take: `add`, `update` or `exists`."""
    have = [each.key for each in host_keys(KeyFile.known_hosts(ctx, user, config).data, host_label(hostname, port))]
    if not have:
        return "add"
    fits = (
        key in have
        if key
        else not fingerprint or any(has_fingerprint(each, fingerprint, fingerprint_hash_type) for each in have)
    )
    return "exists" if fits else "update"


@function("ssh.set_known_host", exclusive=True)
def set_known_host(
    ctx: Context, user: str | None = None, hostname: str = "", wanted: Wanted = DEFAULTS
) -> dict[str, Any]:
    """Trust a host's `key`, the key that has `fingerprint`, or else whatever keys it offers now."""
    file = KeyFile.known_hosts(ctx, user, wanted.config)
    old, new, data = trusting(ctx, file, hostname, wanted)
    if not new:
        return {"status": "exists", "keys": old}
    apply_change(ctx, file.change(data))
    return {"status": "updated", "old": old, "new": new}


@function("ssh.rm_known_host", exclusive=True)
def rm_known_host(
    ctx: Context, user: str | None = None, hostname: str = "", config: str | None = None, port: int | None = None
) -> dict[str, str]:
    """Forget a host's keys."""
    file, host = KeyFile.known_hosts(ctx, user, config), host_label(plain_name("host", hostname), port)
    if found := host_keys(file.data, host):
        apply_change(ctx, file.change(with_host_keys(file.data, host, [])))
    return {"status": "removed", "comment": f"Removed {len(found)} keys of {host} from {file.path}"}


@function("ssh.hash_known_hosts", exclusive=True)
def hash_known_hosts(ctx: Context, user: str | None = None, config: str | None = None) -> dict[str, str]:
    """Hash the host names of a known_hosts file. ssh-keygen keeps the original beside it."""
    path = KeyFile.known_hosts(ctx, user, config).path
    done = ctx.run(["ssh-keygen", "-H", "-f", path], user=user, merge_stderr=True).check(f"hash {path}")
    return {"status": "updated", "comment": done.stdout.strip()}

"""The host keys that a user, or with no user the whole machine, trusts."""

from __future__ import annotations

from typing import Any

from natron.builtin.ssh.hostkeys import Records, Wanted, records, scan, trusting
from natron.builtin.ssh.keyfile import KeyFile
from natron.builtin.ssh.keys import (
    has_fingerprint,
    hashed,
    host_keys,
    host_label,
    with_host_keys,
)
from natron.engine.changes import apply_change
from natron.host.listing import plain_name
from natron.sdk import Context, function
from natron.sdk.groups import DEFAULTS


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

"""The host keys that a user, or with no user the whole machine, trusts."""

from __future__ import annotations

from natron.builtin.ssh.functions.known_hosts import Wanted, records, trusting
from natron.builtin.ssh.keyfile import KeyFile
from natron.builtin.ssh.keys import host_keys, host_label, with_host_keys
from natron.host.access import find_uid
from natron.sdk import Plan, ReadContext, state
from natron.sdk.groups import DEFAULTS


@state("ssh_known_hosts.present", manages="known host")
def present(ctx: ReadContext, name: str, user: str | None = None, wanted: Wanted = DEFAULTS) -> Plan:
    """Keep a host's `key` trusted, or the key that has `fingerprint`, or else the keys that it first offered.

    A fingerprint is hex digits or ssh-keygen's `SHA256:...`.
    """
    file = KeyFile.known_hosts(ctx, user, wanted.config)
    old, new, data = trusting(ctx, file, name, wanted)
    if not new:
        return Plan(settled=f"{name} already exists in {file.path}")
    would = f"Key for {name} is set to be {'updated in' if old else 'added to'} {file.path}"
    return Plan(file.change(data, would, f"{name}'s key saved to {file.path}", {"old": old, "new": new}))


@state("ssh_known_hosts.absent", manages="known host")
def absent(
    ctx: ReadContext, name: str, user: str | None = None, config: str | None = None, port: int | None = None
) -> Plan:
    """Keep a host's keys out. Other names on the same line stay."""
    if user and find_uid(user) is None:
        return Plan(settled="Host is already absent")
    file, host = KeyFile.known_hosts(ctx, user, config), host_label(name, port)
    if not (old := records(host_keys(file.data, host))):
        return Plan(settled="Host is already absent")
    would, done = f"Key for {name} is set to be removed from {file.path}", f"Removed {name} from {file.path}"
    return Plan(file.change(with_host_keys(file.data, host, []), would, done, {"old": old, "new": None}))

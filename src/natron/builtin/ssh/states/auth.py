"""The keys that may log in as a user. Comments, order and other keys stay as they are."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.builtin.ssh.keyfile import AUTHORIZED_KEYS, KeyFile, keys_in, standing
from natron.builtin.ssh.keys import AuthorizedKey, authorized_keys, stated_type, with_authorized
from natron.host.access import find_uid
from natron.sdk import ArgumentError, Plan, ReadContext, Resource, state
from natron.sdk.groups import argument_group

_OUTCOMES = {"add": "New", "update": "Updated"}


@argument_group
class _Keys(NamedTuple):
    """Whose keys they are, and what a bare key is completed with."""

    user: str
    enc: str = "ssh-rsa"
    comment: str = ""
    source: str = ""
    options: Any = None
    config: str = AUTHORIZED_KEYS
    fingerprint_hash_type: str | None = None  # Whole keys are compared.

    def key(self, text: str) -> AuthorizedKey:
        return AuthorizedKey.given(text, self.enc, self.comment, self.options)


@state("ssh_auth.present", manages=Resource("authorized key", "{name} of {user}"))
def present(ctx: ReadContext, name: str, given: _Keys) -> Plan:
    """Keep a key authorised: `name`, a bare key or a whole line, or else each key of the file `source`.

    Example:
        deploy keys:
          ssh_auth.present:
            - user: deploy
            - source: salt://keys/deploy.pub
            - options: [no-pty]
    """
    keys = keys_in(ctx, given.source, given.options) if given.source else [given.key(name)]
    name = name if given.source else keys[0].key  # Salt reports the bare key of a whole line.
    if ctx.state and not all(stated_type(key.key) for key in keys):
        ctx.state.warn("This is not a whole public key, so sshd will let nobody in with it.")
    file = KeyFile(ctx, given.user, given.config)
    if (found := set(standing(file, keys).values())) == {"exists"}:
        return Plan(settled=f"The authorized host key {name} is already present for user {given.user}")
    outcome, verb = ("Updated", "updated") if "update" in found else ("New", "added")
    would = f"Key {name} for user {given.user} is set to be {verb}"
    done = f"The authorized host key {name} for user {given.user} was {verb}"
    return Plan(file.change(with_authorized(file.data, keys), would, done, {name: outcome}))


@state("ssh_auth.absent", manages=Resource("authorized key", "{name} of {user}"))
def absent(ctx: ReadContext, name: str, given: _Keys) -> Plan:
    """Keep a key, or each key of the file `source`, from being authorised, whatever its options and comment."""
    if find_uid(given.user) is None:
        return Plan(settled=f"Key not present: there is no user {given.user}")
    file = KeyFile(ctx, given.user, given.config)
    found = standing(file, keys_in(ctx, given.source) if given.source else [AuthorizedKey.given(name, given.enc)])
    if set(found.values()) == {"add"}:
        return Plan(settled="Key not present", settled_in_test="Key is already absent")
    name = name if given.source else next(iter(found))
    data = with_authorized(file.data, [], found.__contains__)
    return Plan(
        file.change(data, f"Key {name} for user {given.user} is set for removal", "Key removed", {name: "Removed"})
    )


@state("ssh_auth.manage", manages=Resource("authorized key", "{name} of {user}"))
def manage(ctx: ReadContext, name: str, ssh_keys: Any, given: _Keys) -> Plan:
    """Keep exactly `ssh_keys`, and those of `source`, authorised. All others are removed."""
    if not isinstance(ssh_keys, list):
        raise ArgumentError("'ssh_keys' must be a list", hint="To remove every key, give []")
    keys = [given.key(str(text)) for text in ssh_keys]
    keys += keys_in(ctx, given.source, given.options) if given.source else []
    file = KeyFile(ctx, given.user, given.config)
    found = standing(file, keys)
    changes: dict[str, object] = {key: _OUTCOMES[need] for key, need in found.items() if need != "exists"}
    changes |= {key.key: "Key removed" for key in authorized_keys(file.data) if key.key not in found}
    if not changes:
        return Plan(settled=f"The authorized keys of user {given.user} are in the correct state")
    subject = f"The authorized keys of user {given.user}"
    data = with_authorized(file.data, keys, lambda key: True)
    return Plan(file.change(data, f"{subject} are set to be updated", f"{subject} were updated", changes))

"""The keys that may log in as a user."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from natron.builtin.ssh.keyfile import AUTHORIZED_KEYS, KeyFile, keys_in, standing
from natron.builtin.ssh.keys import AuthorizedKey, authorized_keys, fingerprint_of, with_authorized
from natron.engine.changes import apply_change
from natron.host.access import find_uid
from natron.sdk import Context, function
from natron.sdk.groups import argument_group


@argument_group
class _FromFile(NamedTuple):
    """A user's key file, and a source of keys for it."""

    user: str
    source: str
    config: str = AUTHORIZED_KEYS
    saltenv: str | None = None
    fingerprint_hash_type: str | None = None  # Whole keys are compared.

    def read(self, ctx: Context, options: Any = None) -> tuple[KeyFile, list[AuthorizedKey]]:
        return KeyFile(ctx, self.user, self.config), keys_in(ctx, self.source, options, self.saltenv)


def _set(ctx: Context, file: KeyFile, keys: Sequence[AuthorizedKey]) -> str:
    if (found := set(standing(file, keys).values())) == {"exists"}:
        return "no change"
    apply_change(ctx, file.change(with_authorized(file.data, keys)))
    return "replace" if "update" in found else "new"


def _remove(ctx: Context, file: KeyFile, keys: Sequence[AuthorizedKey]) -> str:
    if set((found := standing(file, keys)).values()) == {"add"}:
        return "Key not present"
    apply_change(ctx, file.change(with_authorized(file.data, [], found.__contains__)))
    return "Key removed"


@function("ssh.auth_keys", read_only=True)
def auth_keys(
    ctx: Context, user: Any = None, config: str = AUTHORIZED_KEYS, fingerprint_hash_type: str | None = None
) -> dict[str, Any]:
    """A user's authorised keys. For a list of users, or none for all, they are grouped by user."""
    if isinstance(user, str) and find_uid(user) is None:  # A template may ask before a state adds the user.
        return {}
    if user is None or isinstance(user, list | tuple):
        import pwd

        names = user or [account.pw_name for account in pwd.getpwall()]
        return {name: keys for name in names if (keys := auth_keys(ctx, str(name), config, fingerprint_hash_type))}
    return {
        key: {
            "enc": enc,
            "comment": comment,
            "options": list(options),
            "fingerprint": fingerprint_of(key, fingerprint_hash_type),
        }
        for key, enc, comment, options in authorized_keys(KeyFile(ctx, str(user), config).data)
    }


@function("ssh.check_key", read_only=True)
def check_key(
    ctx: Context,
    user: str,
    key: str,
    enc: str = "ssh-rsa",
    comment: str = "",
    options: Any = None,
    config: str = AUTHORIZED_KEYS,
    *,
    fingerprint_hash_type: str | None = None,  # Whole keys are compared.
) -> str:
    """What setting a key would take: `add`, `update` or `exists`."""
    wanted = AuthorizedKey.given(key, enc, comment, options)
    return standing(KeyFile(ctx, user, config), [wanted])[wanted.key]


@function("ssh.check_key_file", read_only=True)
def check_key_file(ctx: Context, given: _FromFile) -> dict[str, str]:
    """As `ssh.check_key`, for each key of a source file."""
    return standing(*given.read(ctx))


@function("ssh.set_auth_key", exclusive=True)
def set_auth_key(
    ctx: Context,
    user: str,
    key: str,
    enc: str = "ssh-rsa",
    comment: str = "",
    options: Any = None,
    config: str = AUTHORIZED_KEYS,
    *,
    fingerprint_hash_type: str | None = None,  # Whole keys are compared.
) -> str:
    """Authorise a key. Gives `new`, `replace` or `no change`."""
    return _set(ctx, KeyFile(ctx, user, config), [AuthorizedKey.given(key, enc, comment, options)])


@function("ssh.set_auth_key_from_file", exclusive=True)
def set_auth_key_from_file(ctx: Context, given: _FromFile, options: Any = None) -> str:
    """Authorise each key of a source file."""
    return _set(ctx, *given.read(ctx, options))


@function("ssh.rm_auth_key", exclusive=True)
def rm_auth_key(
    ctx: Context,
    user: str,
    key: str,
    config: str = AUTHORIZED_KEYS,
    fingerprint_hash_type: str | None = None,  # Whole keys are compared.
) -> str:
    """Withdraw a key."""
    return _remove(ctx, KeyFile(ctx, user, config), [AuthorizedKey.given(key)])


@function("ssh.rm_auth_key_from_file", exclusive=True)
def rm_auth_key_from_file(ctx: Context, given: _FromFile) -> str:
    """Withdraw each key of a source file."""
    return _remove(ctx, *given.read(ctx))

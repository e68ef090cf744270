"""Passwords and their ageing. A hash reaches the system's tools on standard input, never on a command line."""

from __future__ import annotations

from typing import Any

from natron.builtin.accounts.credentials import Day
from natron.builtin.accounts.providers import accounts
from natron.builtin.accounts.providers.manager import AGEING
from natron.builtin.accounts.providers.passwords import hash_password
from natron.sdk import Context, Missing, function
from natron.sdk.groups import DEFAULTS
from natron.sdk.keywords import known_only
from natron.sdk.places import Place


def _hash_of(ctx: Context, place: Place, name: str) -> str:
    if record := accounts(ctx, place).password(name):
        return record["passwd"]
    raise Missing(f"User '{name}' does not exist")


@function("shadow.info", read_only=True)
def info(ctx: Context, name: str, place: Place) -> dict[str, Any]:
    """A user's password hash and ageing. Every value is '' if there is no such user."""
    return dict(accounts(ctx, place).password(name) or dict.fromkeys(("name", "passwd", *AGEING), ""))


@function("shadow.list_users", read_only=True)
def list_users(ctx: Context, place: Place) -> list[str]:
    """The users that have a password entry."""
    return sorted(accounts(ctx, place).passwords())


@function("shadow.default_hash", read_only=True)
def default_hash(ctx: Context) -> str:
    """What a new account has in place of a password hash."""
    return "*" if ctx.grains.get("kernel") == "FreeBSD" else "!"


@function("shadow.gen_password", read_only=True)
def gen_password(ctx: Context, password: str, crypt_salt: str | None = None, algorithm: str = "sha512") -> str:
    """Hash a password with sha512, sha256, blowfish, md5 or crypt. The salt is random unless one is given."""
    ctx.secrets.add(password)
    return hash_password(password, crypt_salt, algorithm)


@function("shadow.set_password", exclusive=True)
def set_password(
    ctx: Context,
    name: str,
    password: str,
    use_usermod: bool = False,  # That would put the hash on a command line.
    place: Place = DEFAULTS,
) -> bool:
    """Set a user's password hash, as made by `shadow.gen_password`."""
    ctx.secrets.add(password)
    _hash_of(ctx, place, name)
    accounts(ctx, place).set_password(name, password)
    return True


@function("shadow.del_password", exclusive=True)
def del_password(ctx: Context, name: str, place: Place) -> bool:
    """Let a user log in with no password."""
    return set_password(ctx, name, "", place=place)


@function("shadow.lock_password", exclusive=True)
def lock_password(ctx: Context, name: str, place: Place) -> bool:
    """Keep a user from logging in by password. Keys still work."""
    accounts(ctx, place).set_locked(name, _hash_of(ctx, place, name), True)
    return True


@function("shadow.unlock_password", exclusive=True)
def unlock_password(ctx: Context, name: str, place: Place) -> bool:
    """Make a locked password usable again."""
    accounts(ctx, place).set_locked(name, _hash_of(ctx, place, name), False)
    return True


@function("shadow.modify", exclusive=True)
def modify(ctx: Context, name: str, locked: bool | None = None, *, place: Place, **days: int) -> bool:
    """Lock or unlock a password, and set fields of its ageing by their names in `shadow.info`, in one step."""
    days = known_only(ctx, days, AGEING)
    if locked is not None:
        accounts(ctx, place).set_locked(name, _hash_of(ctx, place, name), locked)
    return not days or _age(ctx, place, name, **days)


def _age(ctx: Context, place: Place, name: str, **days: int) -> bool:
    accounts(ctx, place).set_ageing(name, days)
    return True


@function("shadow.set_date", exclusive=True)
def set_date(ctx: Context, name: str, date: Day, place: Place) -> bool:
    """Set the day on which a password was last changed. 0 forces a change at the next login."""
    return _age(ctx, place, name, lstchg=date)


@function("shadow.set_expire", exclusive=True)
def set_expire(ctx: Context, name: str, expire: Day, place: Place) -> bool:
    """Set the day on which an account expires; -1 means never."""
    return _age(ctx, place, name, expire=expire)


@function("shadow.set_mindays", exclusive=True)
def set_mindays(ctx: Context, name: str, mindays: int, place: Place) -> bool:
    """Set the fewest days between changes of a password."""
    return _age(ctx, place, name, min=mindays)


@function("shadow.set_maxdays", exclusive=True)
def set_maxdays(ctx: Context, name: str, maxdays: int, place: Place) -> bool:
    """Set how many days a password lasts."""
    return _age(ctx, place, name, max=maxdays)


@function("shadow.set_warndays", exclusive=True)
def set_warndays(ctx: Context, name: str, warndays: int, place: Place) -> bool:
    """Set how many days ahead a user is warned that a password expires."""
    return _age(ctx, place, name, warn=warndays)


@function("shadow.set_inactdays", exclusive=True)
def set_inactdays(ctx: Context, name: str, inactdays: int, place: Place) -> bool:
    """Set for how many days an expired password can still be changed at login."""
    return _age(ctx, place, name, inact=inactdays)

"""What a state wants of a user's password and its ageing."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

from natron.builtin.accounts.providers import AccountManager
from natron.builtin.accounts.providers.passwords import hash_password, password_matches
from natron.sdk import Missing
from natron.sdk.arguments import as_int

REDACTED = "XXX-REDACTED-XXX"
_NEVER_SET = ("!", "!!", "*", "!*")


def _as_day(value: Any) -> int:
    from datetime import date

    try:
        return (date.fromisoformat(str(value)) - date(1970, 1, 1)).days if "-" in str(value)[1:] else as_int(value)
    except ValueError:
        raise ValueError("a date such as 2030-12-31, or a number of days since 1970") from None


Day = Annotated[int, _as_day]


class Credentials(NamedTuple):
    password: str | None
    is_plain: bool
    enforce: bool
    empty: bool
    lock: bool | None
    ageing: dict[str, int]

    def drift(self, manager: AccountManager, name: str) -> dict[str, Any]:
        """What differs, by its field in `shadow.info`, in a form that is safe to show."""
        if self.password is None and not self.empty and self.lock is None and not self.ageing:
            return {}
        if not (have := manager.password(name)):
            raise Missing(f"User {name} has no entry in {manager.password_file}, so its password cannot be managed")
        drift: dict[str, Any] = {field: days for field, days in self.ageing.items() if have[field] != days}
        if self._needs_password(manager, have["passwd"]):
            drift["passwd"] = "" if self.empty else REDACTED
        if self.lock is not None and manager.is_locked(have["passwd"]) != self.lock:
            drift["password_lock"] = self.lock
        return drift

    def _needs_password(self, manager: AccountManager, hashed: str) -> bool:
        bare = hashed if self.lock is None else hashed.removeprefix(manager.lock_prefix)
        if self.empty:
            return bool(bare)
        if self.password is None or not (self.enforce or hashed in _NEVER_SET):
            return False
        return not password_matches(self.password, bare) if self.is_plain else self.password not in (hashed, bare)

    def apply(self, manager: AccountManager, name: str) -> dict[str, Any]:
        drift = self.drift(manager, name)
        if "passwd" in drift:
            wanted = "" if self.empty else self.password or ""
            hashed = hash_password(wanted) if wanted and self.is_plain else wanted
            manager.set_password(name, manager.with_lock(hashed, True) if self.lock else hashed)
        elif "password_lock" in drift:
            manager.set_locked(name, manager.password(name)["passwd"], bool(self.lock))
        if drift and self.ageing:  # All of it, since a new password also moves the date.
            manager.set_ageing(name, self.ageing)
        return drift

"""The setting `external_auth`: the systems that check passwords, and what each gives its users."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from natron.config import Config
from natron.errors import ConfigError, NatronError
from natron.master.permissions import Policy, name_matches

CHECKERS = {
    "pam": "natron.master.logins.pam",
    "ldap": "natron.master.logins.ldap",
    "file": "natron.master.logins.files",
}
"""Each runs in a worker. Its `groups_if_valid` gives the user's groups, or None for a wrong name or password.

Its `standing` looks a user up with no password, and gives None for one that it cannot find.
"""
SHARED_SECRET = "sharedsecret"


class Admission(NamedTuple):
    """What a system says of a user who has given the right password."""

    groups: list[str]
    access_list: list[Any] | None = None
    """The user's permissions, if the system gives them and not `external_auth`."""


class Standing(NamedTuple):
    """What a system says of a user now."""

    credential: str
    """Changes when the password does, or the account is locked."""
    groups: list[str]


def own_systems(opts: Config) -> set[str]:
    """Those that a module of `_auth` checks. A site's replaces a built-in one, since it may well be stricter."""
    if not opts.external_auth:
        return set()
    from natron.compat.loader import UserModules

    modules, built_in = UserModules(opts), (*CHECKERS, SHARED_SECRET)
    return {
        system
        for system in opts.external_auth
        for file in modules.files_of("auth", system)
        if not (file.folder.package and system in built_in)
    }


class Systems:
    def __init__(self, opts: Mapping[str, Any], policy: Policy, own: Collection[str] = ()) -> None:
        self._opts = opts
        self._lists: dict[str, dict[str, list[Any]]] = {}
        self.own = own
        for system, section in (opts.get("external_auth") or {}).items():
            try:
                self._lists[system] = self._checked(system, section, policy)
            except NatronError as error:
                raise ConfigError(f"external_auth:{system} is wrong: {error.message}", hint=error.hint) from None

    def _checked(self, system: str, section: Any, policy: Policy) -> dict[str, list[Any]]:
        if system not in (*CHECKERS, SHARED_SECRET, *self.own):
            hint = (
                "Use pam, ldap, file or sharedsecret. For a module of _auth, first run: natron run saltutil.sync_auth"
            )
            raise ConfigError("there is no such system", hint=hint)
        if not isinstance(section, dict):
            raise ConfigError("it must map users and groups to access lists")
        if system == SHARED_SECRET and system not in self.own and not self._opts.get(SHARED_SECRET):
            raise ConfigError("the setting sharedsecret is empty")
        if system == "file" and system not in self.own and not section.get("^filename"):
            raise ConfigError("it needs ^filename, the file of users and passwords")
        lists = {
            str(name): entries if isinstance(entries, list) else [entries]
            for name, entries in section.items()
            if entries and not str(name).startswith("^")
        }
        for entries in lists.values():
            if any(str(key).startswith("ldap(") for entry in entries if isinstance(entry, dict) for key in entry):
                raise ConfigError("ldap(...) targets are not supported", hint="Name the minions with a nodegroup")
            policy.grants(entries)
        return lists

    def __contains__(self, system: str) -> bool:
        return system in self._lists

    def access_list(self, system: str, user: str, groups: Collection[str]) -> list[Any]:
        """The entry `*` is for those whom no other names or, with `permissive_acl`, for everybody."""
        lists = self._lists.get(system, {})
        own = [
            entry
            for name, entries in lists.items()
            if name != "*" and (name[:-1] in groups if name.endswith("%") else name_matches(name, user))
            for entry in entries
        ]
        return own + lists.get("*", []) if self._opts.get("permissive_acl") or not own else own

    def lifetime(self, system: str, user: str, wanted: float | None) -> float:
        """Anybody may shorten a token's life, but only those in `token_expire_user_override` lengthen it."""
        usual, override = self._opts["token_expire"], self._opts.get("token_expire_user_override")
        may_lengthen = user in (override.get(system) or ()) if isinstance(override, dict) else override
        return usual if wanted is None else wanted if may_lengthen else min(wanted, usual)

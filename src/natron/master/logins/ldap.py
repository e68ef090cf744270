"""Checks a password by binding to a directory as the user, and finds that user's groups."""

from __future__ import annotations

import contextlib
import re
import ssl
from collections.abc import Iterator
from typing import Any

from natron.config import Config
from natron.errors import CommandError, ConfigError, MissingExtraError
from natron.master.logins.systems import Standing

try:
    import ldap3
    from ldap3.core.exceptions import (
        LDAPException,
        LDAPInvalidCredentialsResult,
        LDAPNoSuchObjectResult,
        LDAPOperationResult,
    )
    from ldap3.utils.conv import escape_filter_chars
    from ldap3.utils.dn import escape_rdn
except ImportError:
    raise MissingExtraError("ldap3", "api") from None

_USERNAME = re.compile(r"\{\{\s*username\s*\}\}")
_SECONDS = 10
_ANY = "(objectClass=*)"
_PASSWORD_MARKS = ("userPassword", "pwdChangedTime", "pwdLastSet", "krbLastPwdChange")
_MARKS = (*_PASSWORD_MARKS, "userAccountControl", "nsAccountLock", "pwdAccountLockedTime", "modifyTimestamp")
"""The attributes in which directories show a new password or a locked account."""


class _Tls(ldap3.Tls):  # type: ignore[misc]
    """Has OpenSSL check the server's name. From Python 3.12, ldap3's own check knows no IP addresses."""

    def __init__(self, ca_file: str | None, verify: bool) -> None:
        super().__init__(ca_certs_file=ca_file)
        self._verify = verify

    def wrap_socket(self, connection: Any, do_handshake: bool = False) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self._verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif self.ca_certs_file:
            context.load_verify_locations(self.ca_certs_file)
        else:
            context.load_default_certs()
        connection.socket = context.wrap_socket(connection.socket, server_hostname=connection.server.host)


def groups_if_valid(opts: Config, user: str, password: str) -> list[str] | None:
    if not password:  # It would make the bind anonymous, which succeeds.
        return None
    with _directory(opts) as directory:
        return directory.groups_if_valid(user, password)


def standing(opts: Config, user: str) -> Standing | None:
    with _directory(opts) as directory:
        return directory.standing(user)


@contextlib.contextmanager
def _directory(opts: Config) -> Iterator[_Directory]:
    settings = {key.removeprefix("auth.ldap."): value for key, value in opts.items() if key.startswith("auth.ldap.")}
    try:
        with contextlib.ExitStack() as connections:
            yield _Directory(settings, connections)
    except LDAPException as error:
        raise CommandError(f"The LDAP server cannot be used: {error}", hint="Check the auth.ldap settings") from None


def _first_value(dn: str) -> str:
    """The `C# Devs` of `cn=C# Devs,ou=Groups`. ldap3's parser refuses some valid names, and leaves escapes in."""
    found = re.match(rb"[^=]*=((?:\\.|[^,+\\])*)", dn.encode(), re.S)
    escaped = found[1] if found else b""
    value = re.sub(rb"\\(?:([0-9A-Fa-f]{2})|(.))", lambda m: bytes.fromhex(m[1].decode()) if m[1] else m[2], escaped)
    return value.decode(errors="replace")


def _filled(template: str, value: str) -> str:
    return _USERNAME.sub(lambda _: value, template)


def _filter(template: str, user: str) -> str:
    text = _filled(template, escape_filter_chars(user))
    return text if text.startswith("(") else f"({text})"


class _Directory:
    def __init__(self, settings: dict[str, Any], connections: contextlib.ExitStack) -> None:
        self._get, self._connections = settings.get, connections
        self._base = settings.get("basedn") or ""

    def groups_if_valid(self, user: str, password: str) -> list[str] | None:
        dn, reader = self._locate(user)
        own = dn and self._bind(dn, password)
        return sorted(self._groups(reader or own, user, dn)) if own else None

    def standing(self, user: str) -> Standing | None:
        dn, reader = self._locate(user)
        if "=" not in dn:
            return None
        with contextlib.nullcontext() if reader else contextlib.suppress(LDAPOperationResult):
            reader = reader or self._bind("", None)  # With no account to search as, it may be shown to anyone.
            marks = {name: self._search(reader, dn, _ANY, name, ldap3.BASE) for name in _MARKS} if reader else {}
            if any(marks.values()):
                values = {name: [*found.values()] for name, found in marks.items() if any(found.values())}
                if values.keys() & _PASSWORD_MARKS:  # The last resort also moves with any other edit.
                    values.pop("modifyTimestamp", None)
                return Standing(ascii(values), sorted(self._groups(reader, user, dn)))
        return None

    def _locate(self, user: str) -> tuple[str, Any]:
        """The name to bind as, which is empty if there is none, and the connection that found it."""
        bind_dn, search = self._get("binddn") or "", self._get("filter") or ""
        if _USERNAME.search(bind_dn):
            return _filled(bind_dn, escape_rdn(user) if "=" in bind_dn else user), None
        if not _USERNAME.search(search):
            raise ConfigError("auth.ldap.filter or auth.ldap.binddn must hold {{ username }}")
        if not (reader := self._bind(bind_dn, self._get("bindpw"))):
            raise ConfigError("The LDAP server refuses auth.ldap.binddn and auth.ldap.bindpw")
        scope = (ldap3.BASE, ldap3.LEVEL, ldap3.SUBTREE)[self._get("scope", 2)]
        found = self._search(reader, self._base, _filter(search, user), scope=scope)
        return next(iter(found)) if len(found) == 1 else "", reader

    def _bind(self, dn: str, password: str | None) -> Any:
        """A connection, or None if the password is wrong."""
        tls = _Tls(self._get("ca_file"), verify=not self._get("no_verify"))
        scheme, port = ("ldaps", 636) if self._get("tls") else ("ldap", 389)
        uri = self._get("uri") or f"{scheme}://{self._get('server') or 'localhost'}:{self._get('port') or port}"
        server = ldap3.Server(uri, tls=tls, get_info=ldap3.NONE, connect_timeout=_SECONDS)
        login = {"user": dn, "password": password.encode(errors="surrogatepass")} if dn and password else {}
        connection = ldap3.Connection(
            server, **login, auto_referrals=False, raise_exceptions=True, read_only=True, receive_timeout=_SECONDS
        )
        connection.open()
        self._connections.callback(_hang_up, connection)
        if self._get("starttls") and not server.ssl and not connection.start_tls():
            raise CommandError("The LDAP server would not start TLS")
        try:
            return connection if connection.bind() else None
        except LDAPInvalidCredentialsResult:
            return None

    def _search(
        self, connection: Any, base: str, query: str, attribute: str = "cn", scope: str = ldap3.SUBTREE
    ) -> dict[str, list[str]]:
        """The attribute's values, by the name of each entry found."""
        try:
            connection.search(base, query, scope, attributes=[attribute])
        except LDAPNoSuchObjectResult:
            return {}
        return {
            entry["dn"]: [value.decode(errors="replace") for value in entry["raw_attributes"].get(attribute) or ()]
            for entry in connection.response
            if entry["type"] == "searchResEntry"
        }

    def _groups(self, connection: Any, user: str, dn: str) -> set[str]:
        account, kind = self._get("accountattributename") or "memberUid", self._get("groupclass") or "posixGroup"
        if self._get("activedirectory"):
            person = f"(&({account}={{{{ username }}}})(objectClass={self._get('persontype') or 'person'}))"
            entries = list(self._search(connection, self._base, _filter(person, user)))
            dn = entries[0] if len(entries) == 1 else dn
            base, query = self._base, f"(&(member={escape_filter_chars(dn)})(objectClass={kind}))"
        elif self._get("group_filter"):
            base, query = self._get("group_basedn") or self._base, _filter(self._get("group_filter", ""), user)
        else:
            unit = self._get("groupou", "Groups")
            base = f"ou={unit},{self._base}" if unit else self._base
            members = "".join(f"({account}={escape_filter_chars(name)})" for name in (user, dn))
            query = f"(&(|{members})(objectClass={kind}))"
        groups = {name for names in self._search(connection, base, query).values() for name in names}
        if "=" in dn and not self._get("group_filter"):
            attribute = self._get("groupattribute") or "memberOf"
            listed = self._search(connection, dn, _ANY, attribute, ldap3.BASE)
            groups.update(_first_value(each) for names in listed.values() for each in names if "=" in each)
        return groups


def _hang_up(connection: Any) -> None:
    with contextlib.suppress(LDAPException):
        connection.unbind()

"""An account's privileges."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from natron.builtin.mysql.client import MySQL, account, literal
from natron.builtin.mysql.functions.users import find_user
from natron.builtin.mysql.grants import (
    ALL,
    GRANT_OPTION,
    USAGE,
    Privilege,
    Target,
    covered,
    held_on,
    parse_privileges,
    parse_target,
)
from natron.builtin.mysql.login import connect
from natron.sdk import ArgumentError, Context, Missing, Names, ReadContext, function

_TLS_COLUMNS = {"SUBJECT": "x509_subject", "ISSUER": "x509_issuer", "CIPHER": "ssl_cipher"}
_EVERYTHING = Target("*", "*")


def _tls_demands(ssl_option: Any) -> dict[str, Any]:
    listed = ssl_option if isinstance(ssl_option, list) else [ssl_option or {}]
    if all(isinstance(each, Mapping) for each in listed):
        demands = {str(key).upper(): value for each in listed for key, value in each.items() if value}
        if demands.keys() <= {"SSL", "X509", *_TLS_COLUMNS}:
            return demands
    raise ArgumentError("'ssl_option' must be a list of SSL, X509, SUBJECT, ISSUER or CIPHER, each with a value")


class Grant:
    """Some privileges of one account on one target, beside what the account holds there now."""

    def __init__(
        self, server: MySQL, grant: list[str], database: str, user: str, host: str, grant_option: bool, escape: bool
    ) -> None:
        self.server = server
        self.wanted = parse_privileges(",".join(grant)) | ({Privilege(GRANT_OPTION)} if grant_option else set())
        self.target = parse_target(
            database if escape else database.replace("%%", "%"), escape
        )  # Salt needs it doubled.
        self.holder = f"{user}@{host}"
        self._account = account(user, host)
        self._row = find_user(server, user, host)
        self._held = held_on(self.target, server.column(f"SHOW GRANTS FOR {self._account}") if self._row else ())
        # MySQL 8 spells out a global ALL.
        lacks_all = self.target == _EVERYTHING and Privilege(ALL) in self.wanted - self._held
        if lacks_all and self._held and self._held >= self._every_privilege():
            self._held = {Privilege(ALL)} | self._held & {Privilege(GRANT_OPTION)}

    def _every_privilege(self) -> set[Privilege]:
        names = parse_privileges(",".join(self.server.column("SHOW PRIVILEGES")))
        return {each for each in names if each.name not in (USAGE, GRANT_OPTION, "PROXY")}

    def _statements(self, verb: str, privileges: Collection[Privilege]) -> str:
        # ALL cannot share a statement with any other privilege.
        groups = ([each for each in privileges if (each.name == ALL) == alone] for alone in (True, False))
        holder = f"{'TO' if verb == 'GRANT' else 'FROM'} {self._account}"
        return "".join(
            f"{verb} {', '.join(sorted(map(str, each)))} ON {self.target} {holder};" for each in groups if each
        )

    def _differences(self, exactly: bool) -> tuple[set[Privilege], set[Privilege]]:
        """The privileges that the account lacks, and with `exactly` those that it has besides."""
        extra = {each for each in self._held if exactly and not covered(each, self.wanted)}
        return {each for each in self.wanted if extra or not covered(each, self._held)}, extra

    def granting(self, exactly: bool = False, ssl_option: Any = None) -> str:
        """What gives the account the privileges that it lacks, and with `exactly` takes the rest. Empty if nothing."""
        if self._row is None:
            raise Missing(f"The user {self.holder} does not exist")
        lacking, extra = self._differences(exactly)
        grant = self._statements("GRANT", lacking)
        # Granted first too, so that a privilege which the server refuses fails before any is taken away.
        return grant + (self._statements("REVOKE", extra) + grant) * bool(extra) + self._requiring(ssl_option)

    def ungranting(self, exactly: bool = False, ssl_option: Any = None) -> str:
        """What takes `granting` back. A REVOKE also takes the narrower privileges that were there before."""
        lacking, extra = self._differences(exactly)
        gained = {each for each in lacking if not covered(each, self._held)}
        lost = extra | {each for each in self._held if extra or covered(each, gained)}
        sql, row = self._statements("REVOKE", gained) + self._statements("GRANT", lost), self._row or {}
        if self._requiring(ssl_option):
            named = [f"{key} {literal(row[column])}" for key, column in _TLS_COLUMNS.items() if row[column]]
            former = " AND ".join(named) or {"ANY": "SSL", "X509": "X509"}.get(row["ssl_type"] or "", "NONE")
            sql += f"ALTER USER {self._account} REQUIRE {former};"
        return sql

    def _requiring(self, ssl_option: Any) -> str:
        demands, row = _tls_demands(ssl_option), self._row or {}
        if specific := {key: str(value) for key, value in demands.items() if key in _TLS_COLUMNS}:
            holds = all((row[column] or "") == specific.get(key, "") for key, column in _TLS_COLUMNS.items())
            clause = " AND ".join(f"{key} {literal(value)}" for key, value in specific.items())
        else:
            clause, stored = ("X509", "X509") if "X509" in demands else ("SSL", "ANY")
            holds = not demands or row["ssl_type"] == stored
        return "" if holds else f"ALTER USER {self._account} REQUIRE {clause};"

    def revoking(self, verb: str = "REVOKE") -> str:
        """What takes away those of the privileges that the account has, or with GRANT gives them back."""
        held = {each for each in self._held if covered(each, self.wanted)}
        held |= {each for each in self.wanted if each.name != USAGE and covered(each, self._held)}
        return self._statements(verb, held)


@function("mysql.user_grants", read_only=True)
def user_grants(ctx: ReadContext, user: str, host: str = "localhost", **login: Any) -> list[str] | bool:
    """List an account's grants without its password hash, or give False if there is no such account."""
    if (row := find_user(server := connect(ctx, login), user, host)) is None:
        return False
    lines = server.column(f"SHOW GRANTS FOR {account(user, host)}")
    return [
        line.partition(" IDENTIFIED ")[0] + " WITH GRANT OPTION" * (" IDENTIFIED " in line and row["Grant_priv"] == "Y")
        for line in lines
    ]


@function("mysql.grant_exists", read_only=True)
def grant_exists(
    ctx: ReadContext,
    grant: Names,
    database: str,
    user: str,
    host: str = "localhost",
    grant_option: bool = False,
    escape: bool = True,
    **login: Any,
) -> bool:
    """Tell whether an account has all of some privileges on `DATABASE.TABLE`."""
    server = connect(ctx, login)
    exists = find_user(server, user, host) is not None
    return exists and not Grant(server, grant, database, user, host, grant_option, escape).granting()


@function("mysql.grant_add")
def grant_add(
    ctx: Context,
    grant: Names,
    database: str,
    user: str,
    host: str = "localhost",
    grant_option: bool = False,
    escape: bool = True,
    ssl_option: Any = None,
    **login: Any,
) -> bool:
    """Give an account privileges on `DATABASE.TABLE`.

    Example: natron exec db1 mysql.grant_add select,insert 'shop.*' clerk
    """
    wanted = Grant(connect(ctx, login), grant, database, user, host, grant_option, escape)
    wanted.server.execute(wanted.granting(ssl_option=ssl_option), f"grant privileges to {wanted.holder}")
    return True


@function("mysql.grant_revoke")
def grant_revoke(
    ctx: Context,
    grant: Names,
    database: str,
    user: str,
    host: str = "localhost",
    grant_option: bool = False,
    escape: bool = True,
    **login: Any,
) -> bool:
    """Take privileges on `DATABASE.TABLE` from an account."""
    unwanted = Grant(connect(ctx, login), grant, database, user, host, grant_option, escape)
    unwanted.server.execute(unwanted.revoking(), f"revoke privileges from {unwanted.holder}")
    return True

"""The privileges of MySQL and MariaDB accounts."""

from __future__ import annotations

from typing import Any

from natron.builtin.mysql.functions.grants import Grant
from natron.builtin.mysql.login import connect, way_back
from natron.sdk import Names, Plan, ReadContext, state
from natron.sdk.onestep import one_step


@state("mysql_grants.present", manages="database grant")
def present(
    ctx: ReadContext,
    name: str,
    grant: Names,
    database: str,
    user: str,
    host: str = "localhost",
    grant_option: bool = False,
    escape: bool = True,
    revoke_first: bool = False,
    ssl_option: Any = None,
    **login: Any,
) -> Plan:
    """Keep privileges on `DATABASE.TABLE` granted to an account. With `revoke_first` it has no others there.

    With `escape=False`, an underscore in the database's name is a wildcard. `ssl_option` lists what the account's
    connections need: `SSL`, `X509`, `SUBJECT`, `ISSUER` or `CIPHER`.

    Example:
        clerk on shop:
          mysql_grants.present:
            - grant: select,insert
            - database: shop.*
            - user: clerk
    """
    wanted = Grant(connect(ctx, login), grant, database, user, host, grant_option, escape)
    subject = f"Grant {','.join(grant)} on {database} to {wanted.holder}"
    if not (sql := wanted.granting(revoke_first, ssl_option)):
        return Plan(settled=f"{subject} is already present")
    undo = wanted.ungranting(revoke_first, ssl_option)
    return one_step(
        lambda ctx: wanted.server.execute(sql, f"grant privileges to {wanted.holder}"),
        f"MySQL grant {name} is set to be created" + f": {sql}" * ("REVOKE " in sql),
        f"{subject} has been added",
        {name: "Present"},
        way_back(login, f"Put the privileges of {wanted.holder} back", "mysql.query", "", undo),
    )


@state("mysql_grants.absent", manages="database grant")
def absent(
    ctx: ReadContext,
    name: str,
    grant: Names,
    database: str,
    user: str,
    host: str = "localhost",
    grant_option: bool = False,
    escape: bool = True,
    **login: Any,
) -> Plan:
    """Keep each of some privileges on `DATABASE.TABLE` from an account."""
    unwanted = Grant(connect(ctx, login), grant, database, user, host, grant_option, escape)
    subject = f"Grant {','.join(grant)} on {database} to {unwanted.holder}"
    if not (sql := unwanted.revoking()):
        return Plan(settled=f"{subject} is not present, so it cannot be revoked")
    return one_step(
        lambda ctx: unwanted.server.execute(sql, f"revoke privileges from {unwanted.holder}"),
        f"MySQL grant {name} is set to be revoked",
        f"{subject} has been revoked",
        {name: "Absent"},
        way_back(login, f"Put the privileges of {unwanted.holder} back", "mysql.query", "", unwanted.revoking("GRANT")),
    )

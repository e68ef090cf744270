"""Membership of groups. From PostgreSQL 16 a role may hold several grants of one group, each with its own options."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from natron.builtin.postgres.client import Postgres, Script, identifier, literal

_GRANTS = """
SELECT pg_get_userbyid(roleid) AS "group", pg_get_userbyid(member) AS member, pg_get_userbyid(grantor) AS grantor,
  admin_option AS admin, (to_jsonb(m) ->> 'inherit_option')::bool AS inherit,
  (to_jsonb(m) ->> 'set_option')::bool AS set,
  grantor = (SELECT CASE WHEN rolsuper THEN 10 ELSE oid END FROM pg_roles WHERE rolname = current_user) AS is_ours
FROM pg_auth_members m
"""


class Membership(NamedTuple):
    """One grant. `inherit` and `set` are None before PostgreSQL 16."""

    group: str
    member: str
    grantor: str
    admin: bool
    inherit: bool | None
    set: bool | None
    is_ours: bool
    """Whether a GRANT by this login would change it. Those of all superusers count as the first one's."""

    @property
    def gives_rights(self) -> bool:
        """Whoever creates a role gets a grant of it that only lets them administer it."""
        return self.set is not False or bool(self.inherit)

    def granting(self) -> str:
        subject = f"GRANT {identifier(self.group)} TO {identifier(self.member)}"
        if self.set is None:
            return f"{subject}{' WITH ADMIN OPTION' * self.admin};"
        options = f"ADMIN {self.admin}, INHERIT {self.inherit}, SET {self.set}"
        return f"{subject} WITH {options} GRANTED BY {identifier(self.grantor)};"

    def revoking(self) -> str:
        by = "" if self.set is None else f" GRANTED BY {identifier(self.grantor)}"
        return f"REVOKE {identifier(self.group)} FROM {identifier(self.member)}{by};"


def memberships(server: Postgres, column: str, role: str) -> list[Membership]:
    """The grants whose `member` or `roleid` is a role."""
    return [Membership(**row) for row in server.rows(f"{_GRANTS} WHERE pg_get_userbyid({column}) = {literal(role)}")]


def _is_whole(grants: Collection[Membership], inherits: bool) -> bool:
    may_become = any(each.set is not False for each in grants)
    return may_become and (not inherits or any(each.inherit is not False for each in grants))


def joining(
    server: Postgres, member: str, groups: Iterable[str], inherit: bool | None = None, admin: bool = False
) -> dict[str, Script]:
    """By group, what makes a role a whole member. With `inherit`, the groups that it is in already follow that too."""
    held = memberships(server, "member", member)
    has_options, inherited = server.value(f"""json_build_array(current_setting('server_version_num')::int >= 160000,
        (SELECT rolinherit FROM pg_roles WHERE rolname = {literal(member)}))""")
    inherits = inherited is not False if inherit is None else inherit
    scripts: dict[str, Script] = {}
    for group in dict.fromkeys([*groups, *(each.group for each in held)]):
        grants, script = [each for each in held if each.group == group], Script()
        if inherit is not None and has_options and inherit != any(each.inherit for each in grants):
            for place, each in enumerate(grants):
                if each.gives_rights and each.inherit != inherit:
                    grants[place] = each._replace(inherit=inherit)
                    script = script.then(Script(grants[place].granting(), each.granting()))
        if group in groups and not (_is_whole(grants, inherits) and any(each.admin >= admin for each in grants)):
            script = script.then(_granting(group, member, grants, inherits if has_options else None, admin))
        if script.sql:
            scripts[group] = script
    return scripts


def _granting(group: str, member: str, grants: list[Membership], inherit: bool | None, admin: bool) -> Script:
    options = ["ADMIN OPTION"] * admin + [f"INHERIT {inherit}, SET TRUE"] * (inherit is not None)
    sql = f"GRANT {identifier(group)} TO {identifier(member)}{' WITH ' * bool(options)}{', '.join(options)};"
    ours = next((each for each in grants if each.is_ours or each.set is None), None)
    revoke = f"{identifier(group)} FROM {identifier(member)};"
    if ours is None:
        return Script(sql, f"REVOKE {revoke}")
    return Script(sql, f"REVOKE ADMIN OPTION FOR {revoke}" if ours.set is None else ours.granting())


def leaving(server: Postgres, member: str, group: str) -> Script:
    grants = [each for each in memberships(server, "member", member) if each.group == group]
    return Script.of(Script(each.revoking(), each.granting()) for each in grants)

"""A database, for functions and states alike."""

from __future__ import annotations

from typing import NamedTuple

from natron.builtin.mysql.client import MySQL, Row, identifier, literal
from natron.errors import ArgumentError

_SYSTEM = ("mysql", "information_schema", "performance_schema", "sys")


class Database(NamedTuple):
    server: MySQL
    name: str

    def describe(self) -> Row | None:
        rows = self.server.rows(f"""
            SELECT default_character_set_name AS character_set, default_collation_name AS `collate`
            FROM information_schema.schemata WHERE schema_name = {literal(self.name)}""")
        return rows[0] if rows else None

    def tables(self) -> list[str]:
        return self.server.column(f"SHOW TABLES IN {identifier(self.name)}")

    def define(self, verb: str, character_set: str | None, collate: str | None) -> None:
        """`verb` is CREATE or ALTER."""
        clauses = {"CHARACTER SET": character_set, "COLLATE": collate}
        defaults = "".join(f" {keyword} {literal(value)}" for keyword, value in clauses.items() if value)
        doing = f"{'create' if verb == 'CREATE' else 'change'} the database {self.name}"
        self.server.execute(f"{verb} DATABASE {identifier(self.name)}{defaults}", doing)

    def removal_sql(self) -> str:
        if self.name.lower() in _SYSTEM:
            raise ArgumentError(f"The database {self.name} is the server's own, and cannot be removed")
        return f"DROP DATABASE {identifier(self.name)}"

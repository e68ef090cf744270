"""PostgreSQL's procedural languages."""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.functions.contents import language_create, language_exists, language_remove
from natron.builtin.postgres.login import state_login, way_back
from natron.sdk import Plan, ReadContext, state
from natron.sdk.onestep import one_step, removal


@state("postgres_language.present", manages="database language")
def present(ctx: ReadContext, name: str, maintenance_db: str, **login: Any) -> Plan:
    """Keep a language in a database."""
    login = state_login(ctx, login)
    if language_exists(ctx, name, maintenance_db, **login):
        return Plan(settled=f"Language {name} is already installed")
    return one_step(
        lambda ctx: language_create(ctx, name, maintenance_db, **login),
        f"Language {name} is set to be installed",
        f"Language {name} has been installed",
        {name: "Present"},
        way_back(login, f"Remove the language {name}", "postgres.language_remove", name, maintenance_db),
    )


@state("postgres_language.absent", manages="database language")
def absent(ctx: ReadContext, name: str, maintenance_db: str, **login: Any) -> Plan:
    """Keep a language out of a database."""
    login = state_login(ctx, login)
    exists = language_exists(ctx, name, maintenance_db, **login)
    reversal = way_back(login, f"Install the language {name} again", "postgres.language_create", name, maintenance_db)
    return removal("Language", name, exists, lambda ctx: language_remove(ctx, name, maintenance_db, **login), reversal)

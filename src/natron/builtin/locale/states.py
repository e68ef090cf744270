"""The locales that a machine has, and its default one."""

from __future__ import annotations

from natron.builtin.locale.functions import avail, default_change, definition, gen_locale, is_default
from natron.sdk import Action, Irreversible, Plan, ReadContext, Report, state


@state("locale.present", exclusive=True, manages="locale")
def present(ctx: ReadContext, name: str) -> Plan:
    """Keep a locale, such as `de_DE.UTF-8`, generated."""
    if avail(ctx, name):
        return Plan(settled=f"Locale {name} is already present")
    definition(ctx, name)
    would, done = Report(f"Locale {name} needs to be generated"), Report(f"Generated locale {name}", {"locale": name})
    stays = Irreversible("a generated locale stays, as programs may have come to use it")
    return Plan(Action(lambda ctx: gen_locale(ctx, name), would=would, done=done, reversal=stays))


@state("locale.system", manages="locale")
def system(ctx: ReadContext, name: str) -> Plan:
    """Keep a locale the default. It must be present."""
    if is_default(ctx, name):
        return Plan(settled=f"System locale {name} already set")
    return Plan(default_change(ctx, name))

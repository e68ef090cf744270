"""Changes that a NAPALM driver words for its own platform."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.loading import load
from natron.builtin.net.session import Answer, napalm_driver
from natron.builtin.net.text import single_lines
from natron.sdk import ArgumentError, CommandError, Context
from natron.sdk.context import with_full_context

Step = tuple[str, dict[str, Any]]
"""The name of a driver's template, and its variables."""


@with_full_context
def commands_for(ctx: Context, *steps: Step) -> str:
    single_lines(*steps)
    driver, text = napalm_driver(ctx), ""
    for template, variables in steps:
        if not any(variables.values()):
            raise ArgumentError("Nothing was given to set or remove")
        if not (commands := driver.render(template, variables)):
            raise CommandError(f"The template {template} of the NAPALM driver {driver.name} gives no command for this")
        text += commands
    return text


def load_step(ctx: Context, template: str, test: bool, commit: bool, /, **variables: Any) -> Answer:
    return load(ctx, commands_for(ctx, (template, variables)), test=test, commit=commit)

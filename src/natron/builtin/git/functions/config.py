"""Git's settings: those of the repository `cwd` or, with `global`, those of the user."""

from __future__ import annotations

from typing import Any

from natron.builtin.git.settings import Settings, wanted_values
from natron.sdk import CommandError, Context, Names, function
from natron.sdk.groups import DEFAULTS


@function("git.config_get")
def config_get(ctx: Context, key: str, settings: Settings, *, all_: bool = False) -> str | list[str] | None:
    """A setting's last value, or with `all` every one. None if it is not set."""
    values = settings.values(key)
    return None if not values else values if all_ else values[-1]


@function("git.config_get_regexp", "git.config_get_regex")
def config_get_regexp(
    ctx: Context, key: str, value_regex: str | None = None, settings: Settings = DEFAULTS
) -> dict[str, list[str]]:
    """The values of each setting whose name matches."""
    return settings.matching(key, value_regex)


@function("git.config_set", exclusive=True)
def config_set(
    ctx: Context,
    key: str,
    value: Any = None,
    multivar: Names | None = None,
    settings: Settings = DEFAULTS,
    *,
    add: bool = False,
) -> list[str]:
    """Give a setting one value or several, or `add` to those that it has. Gives all its values."""
    settings.assign(key, [*(settings.values(key) if add else []), *wanted_values(value, multivar)])
    return settings.values(key)


@function("git.config_unset", exclusive=True)
def config_unset(
    ctx: Context, key: str, value_regex: str | None = None, settings: Settings = DEFAULTS, *, all_: bool = False
) -> bool:
    """Remove a setting's value, or with `all` each of several."""
    if not (values := settings.values(key)):
        raise CommandError(f"Key '{key}' does not exist")
    if len(values) > 1 and not (all_ or value_regex):
        raise CommandError(f"Multiple values exist for key '{key}'", hint="Give 'value_regex', or set 'all' to True")
    settings.unset(key, value_regex)
    return True

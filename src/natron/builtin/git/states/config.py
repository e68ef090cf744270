"""Git's settings: those of the repository `repo` or, with `global`, those of the user."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.git.cloning import touching
from natron.builtin.git.settings import Settings, wanted_values
from natron.sdk import AbsPath, CommandError, Context, Names, Plan, ReadContext, state
from natron.sdk.groups import DEFAULTS, argument_group
from natron.sdk.onestep import one_step
from natron.sdk.url_logins import hide_logins

_SECRET_KEY = re.compile(r"\.(?:extraheader|\w*(?:pass|password|token|secret))$", re.IGNORECASE)


@argument_group
class _Settings(Settings):
    def __init__(self, ctx: ReadContext, repo: AbsPath | None = None, user: str | None = None, **how: Any) -> None:
        super().__init__(ctx, repo, user, **how)


def _hide(ctx: ReadContext, key: str, values: list[str]) -> None:
    if _SECRET_KEY.search(key):
        ctx.secrets.add(*values)


@state("git.config_set", "git.config", exclusive=True, manages="git setting")
def config_set(
    ctx: ReadContext, name: str, value: Any = None, multivar: Names | None = None, settings: _Settings = DEFAULTS
) -> Plan:
    """Keep a setting at `value`, or at exactly the values of `multivar`.

    Example:
        user.email:
          git.config_set:
            - value: deploy@example.com
            - user: deploy
            - global: True
    """
    new = wanted_values(value, multivar)
    subject, shown = f"{'Global key' if settings.is_global else 'Key'} '{name}'", ",".join(new)
    hide_logins(ctx, *new)
    old = settings.values(name)
    _hide(ctx, name, [*old, *new])
    if old == new or (isinstance(value, bool) and old == [str(value)]):  # Salt writes `True`.
        return Plan(settled=f"{subject} is already set to '{shown}'")
    verb = "changed to" if old else "added as"
    return one_step(
        lambda ctx: settings.assign(name, new),
        f"{subject} would be {verb} '{shown}'",
        f"{subject} was {verb} '{shown}'",
        {name: {"old": old or None, "new": new}},
        footprint=touching(*settings.files()),
    )


@state("git.config_unset", exclusive=True, manages="git setting")
def config_unset(
    ctx: ReadContext, name: str, value_regex: str | None = None, settings: _Settings = DEFAULTS, *, all_: bool = False
) -> Plan:
    """Keep out the settings that the expression `name` matches. Removing several values of one needs `all`."""
    whole = re.sub(r"^\^|\$$", "", name)
    if not (found := settings.matching(f"^{whole}$", value_regex)):
        return Plan(settled="No matching keys are set")
    if not all_ and (several := [key for key, values in found.items() if len(values) > 1]):
        raise CommandError(f"Multiple values are matched for {', '.join(several)}", hint="Set 'all' to True")

    for key, values in found.items():
        _hide(ctx, key, values)

    def unset(ctx: Context) -> None:
        for key in found:
            settings.unset(key, value_regex)

    changes = {key: {"unset": values} for key, values in found.items()}
    would, done = (f"{len(found)} key(s) {verb} value(s) unset" for verb in ("would have", "had"))
    return one_step(unset, would, done, changes, footprint=touching(*settings.files()))

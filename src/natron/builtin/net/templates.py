"""Changes that a NAPALM driver words for its own platform."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.builtin.net.loading import load
from natron.builtin.net.session import Answer, napalm_driver
from natron.builtin.net.text import single_lines
from natron.devices.settings import passwords_in
from natron.sdk import ArgumentError, CommandError, Context, ReadContext
from natron.sdk.arguments import as_list
from natron.sdk.context import with_full_context

_MODES = {"ro": "ro", "read-only": "ro", "rw": "rw", "read-write": "rw", "write": "rw"}


class Step(NamedTuple):
    """One use of a driver's template."""

    template: str
    variables: Mapping[str, Any]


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
    return load(ctx, commands_for(ctx, Step(template, variables)), test=test, commit=commit)


def as_communities(given: Any) -> dict[str, dict[str, Any]]:
    """From a name, a mapping of names to their `mode` and `acl`, or a list of either."""
    communities = {}
    for item in as_list(given or None):
        for name, details in item.items() if isinstance(item, dict) else [(item, None)]:
            details = details or {}
            if not isinstance(details, dict) or not (mode := _MODES.get(str(details.get("mode", "ro")).lower())):
                raise ArgumentError("A community's settings must be a mapping whose mode is ro or rw")
            communities[str(name)] = {"mode": mode} | ({"acl": str(details["acl"])} if details.get("acl") else {})
    return communities


def as_accounts(ctx: ReadContext, given: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(given, dict) or not all(isinstance(each or {}, dict) for each in given.values()):
        raise ArgumentError("'users' must map each name to its level, password and sshkeys")
    accounts = {str(name): dict(details or {}) for name, details in given.items()}
    for details in accounts.values():
        if details.get("password"):
            details["password"] = str(details["password"])
        if isinstance(details.get("sshkeys"), str):
            details["sshkeys"] = [details["sshkeys"]]
    ctx.secrets.add(*passwords_in(accounts))
    return accounts


def removal_steps(ctx: ReadContext, accounts: dict[str, dict[str, Any]]) -> list[Step]:
    """One for each account, as the NX-OS template would run several together on one line."""
    driver = napalm_driver(ctx).name
    for name, details in accounts.items():
        if details.keys() == {"sshkeys"} and driver not in ("ios", "eos", "nxos", "nxos_ssh"):
            raise CommandError(f"The {driver} driver cannot remove SSH keys of {name} and keep the account")
    return [Step("delete_users", {"users": {name: details or None}}) for name, details in accounts.items()]

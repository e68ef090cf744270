"""Checks a password with a module of `_auth`. Whatever is not a plain yes refuses the login."""

from __future__ import annotations

import logging
from typing import Any

from natron.config import Config
from natron.errors import ConfigError, NatronError
from natron.master.logins.systems import Admission
from natron.node.node import Node
from natron.sdk.context import Context, Job

log = logging.getLogger(__name__)


def admit(opts: Config, system: str, user: str, password: str) -> Admission | None:
    ctx = Node(opts).context(Job(f"{system}.auth"))
    ctx.secrets.add(password)
    try:
        takes = ctx.catalog.get("auth", f"{system}.auth").signature.parameters
    except NatronError as error:
        raise ConfigError(f"The login system {system} cannot be used: {error.message}") from None
    if ctx.catalog.find("auth", f"{system}.process_acl"):
        raise ConfigError(f"The login system {system} cannot be used: its process_acl would not be called")
    secret = "token" if "token" in takes and "password" not in takes else "password"
    given = {"username": user, secret: password, "eauth": system}
    try:
        verdict = _ask(ctx, f"{system}.auth", given, bool, list)
        if not verdict:
            return None
        groups = _ask(ctx, f"{system}.groups", given, list, tuple, set) or ()
        granted = _ask(ctx, f"{system}.acl", given, list)
    except NatronError as error:
        # Some modules raise for a wrong password, so this must count as a guess.
        log.error("The %s login of %s is refused: %s", system, user, ctx.secrets.redact(str(error)))
        return None
    return Admission([str(each) for each in groups], verdict if granted is None and verdict is not True else granted)


def _ask(ctx: Context, name: str, given: dict[str, str], *kinds: type) -> Any:
    if not (function := ctx.catalog.find("auth", name)):
        return None
    takes = function.signature
    answer = function(
        ctx, **{key: each for key, each in given.items() if takes.takes_more_kwargs or key in takes.parameters}
    )
    if answer is not None and not isinstance(answer, kinds):
        raise ConfigError(f"{name} gave a {type(answer).__name__}, not a {kinds[0].__name__}")
    return answer

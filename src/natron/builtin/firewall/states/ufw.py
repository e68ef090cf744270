"""Ubuntu's Uncomplicated Firewall. The names are those of the community's ufw formula."""

from __future__ import annotations

import re
import shlex
import socket
from typing import Annotated, Any, Literal

from natron.builtin.firewall.functions import ufw
from natron.builtin.firewall.tools.rules import require_value
from natron.errors import did_you_mean
from natron.host.lines import TextFile
from natron.sdk import ArgumentError, CommandError, Footprint, Missing, Plan, ReadContext, Reversal, Thing, state
from natron.sdk.keywords import known_only
from natron.sdk.onestep import one_step

Policy = Literal["allow", "deny", "reject"]
_KEYWORDS = ("app", "interface", "protocol", "from_addr", "from_port", "to_addr", "to_port", "comment")
_WOULD_CHANGE = re.compile(r"^Rules? (added|updated|inserted)", re.MULTILINE)
_SAVED_RULE = re.compile(r"^### tuple ###", re.MULTILINE)
_RULE_FILES = ("/etc/ufw/user.rules", "/etc/ufw/user6.rules")
_RELOAD = Reversal("Reload ufw", "ufw.reload", last=True)
_FOOTPRINT = Footprint(writes=[Thing("file", path) for path in (ufw.DEFAULTS, *_RULE_FILES)])


def _address(host: str) -> str:
    if host == "any" or re.fullmatch(r"[\d./]+|.*:.*", host):
        return host
    try:
        return socket.gethostbyname(host)
    except (OSError, UnicodeError) as error:
        raise CommandError(f"Cannot look up {host}: {error}") from None


def _words(ctx: ReadContext, action: str, keywords: dict[str, Any]) -> list[str]:
    for key in keywords:
        # A warning would not do: without a misspelt port or address, the rule is wider.
        if key not in _KEYWORDS and not key.startswith("__"):
            raise ArgumentError(f"A ufw rule has no keyword '{key}'", hint=did_you_mean(key, _KEYWORDS))
    # The formula quotes its values for a shell, and writes * for any port.
    given = {key: re.sub(r'^"(.*)"$', r"\1", str(value)) for key, value in known_only(ctx, keywords, _KEYWORDS).items()}
    rule = {key: value for key, value in given.items() if value not in ("", "*")}
    if not rule.keys() - {"comment"}:
        raise ArgumentError("This rule would match all traffic", hint="If that is meant, write from_addr: any")
    for key, value in keywords.items():
        if key in _KEYWORDS and key != "comment":
            require_value(key, value)
    parts = (
        ("in on", rule.get("interface")),
        ("proto", "app" not in rule and rule.get("protocol")),
        ("from", _address(rule.get("from_addr", "any"))),
        ("port", rule.get("from_port")),
        ("to", _address(rule.get("to_addr", "any"))),
        ("app", rule["app"]) if "app" in rule else ("port", rule.get("to_port")),
        ("comment", rule.get("comment")),
    )
    return [action, *(word for keyword, value in parts if value for word in (*keyword.split(), value))]


def _drops_a_rule(ctx: ReadContext, printed: str) -> bool:
    """A dry run claims to delete even a rule that is not there, but it also prints the files that it would write."""
    for text in printed.split("*filter")[1:]:
        saved = TextFile(ctx.files.read_bytes(_RULE_FILES[":ufw6-" in text])).text
        if len(_SAVED_RULE.findall(text)) < len(_SAVED_RULE.findall(saved)):
            return True
    return False


def _running(words: list[str], doing: str, would: str, done: str) -> Plan:
    changes = {"rule": shlex.join(words)}
    return one_step(lambda ctx: ctx.run(["ufw", *words]).check(doing), would, done, changes, _RELOAD, _FOOTPRINT)


def _keep(ctx: ReadContext, name: str, words: list[str]) -> Plan:
    rule = shlex.join(words)
    rehearsal = ctx.query(["ufw", "--dry-run", *words])
    if "Could not find a profile" in rehearsal.stderr:
        raise Missing(rehearsal.stderr.strip().removeprefix("ERROR: "))
    printed = rehearsal.check(f"check the rule {rule}").stdout
    if not (_drops_a_rule(ctx, printed) if words[0] == "delete" else _WOULD_CHANGE.search(printed)):
        return Plan(settled=f"{name} is already configured")
    return _running(words, f"apply the rule {rule}", f"{name} would have been configured", f"{name} configured")


@state("ufw.allow", "ufw.allowed", exclusive=True, manages="firewall rule")
def allow(ctx: ReadContext, name: str, **rule: Annotated[Any, _KEYWORDS]) -> Plan:
    """Keep a rule that lets traffic in.

    It matches by `app` or by `protocol` and `to_port`, and by `interface`, `from_addr`, `from_port` and `to_addr`.

    Example:
        https:
          ufw.allow:
            - protocol: tcp
            - to_port: 443
            - comment: The shop
    """
    return _keep(ctx, name, _words(ctx, "allow", rule))


@state("ufw.deny", exclusive=True, manages="firewall rule")
def deny(ctx: ReadContext, name: str, **rule: Annotated[Any, _KEYWORDS]) -> Plan:
    """As `ufw.allow`, dropping the traffic."""
    return _keep(ctx, name, _words(ctx, "deny", rule))


@state("ufw.limit", exclusive=True, manages="firewall rule")
def limit(ctx: ReadContext, name: str, **rule: Annotated[Any, _KEYWORDS]) -> Plan:
    """As `ufw.allow`, but refusing an address that connects six times in thirty seconds."""
    return _keep(ctx, name, _words(ctx, "limit", rule))


@state("ufw.absent", exclusive=True, manages="firewall rule")
def absent(
    ctx: ReadContext,
    name: str,
    action: Literal["allow", "deny", "limit", "reject"] = "allow",
    **rule: Annotated[Any, _KEYWORDS],
) -> Plan:
    """Keep out the rule that `ufw.allow`, or the state named by `action`, makes of the same keywords."""
    return _keep(ctx, name, ["delete", *_words(ctx, action, rule | {"comment": None})])


def _switch(ctx: ReadContext, name: str, on: bool) -> Plan:
    word = "enabled" if on else "disabled"
    if ufw.is_enabled(ctx) == on:
        return Plan(settled=f"UFW is already {word}")
    undo = Reversal(f"Turn ufw {'off' if on else 'on'} again", "ufw.set_enabled", [not on])
    return one_step(
        lambda ctx: ufw.set_enabled(ctx, on), f"UFW will be {word}", f"UFW is {word}", {"enabled": on}, undo
    )


@state("ufw.enabled", exclusive=True, manages="firewall")
def enabled(ctx: ReadContext, name: str) -> Plan:
    """Keep the firewall on."""
    return _switch(ctx, name, True)


@state("ufw.disabled", exclusive=True, manages="firewall")
def disabled(ctx: ReadContext, name: str) -> Plan:
    """Keep the firewall off."""
    return _switch(ctx, name, False)


def _default(ctx: ReadContext, name: str, policy: str, direction: str, old: str) -> Plan:
    if old == policy:
        return Plan(settled=f"{name} was already set to {policy}")
    would, done = f"{name} would be set to {policy}", f"{name} set to {policy}"
    return _running(["default", policy, direction], f"set the default for {direction} traffic", would, done)


@state("ufw.default_incoming", exclusive=True, manages="firewall policy")
def default_incoming(ctx: ReadContext, name: str, default: Policy) -> Plan:
    """Keep what happens to incoming traffic that no rule matches."""
    return _default(ctx, name, default, "incoming", ufw.get_default_incoming(ctx))


@state("ufw.default_outgoing", exclusive=True, manages="firewall policy")
def default_outgoing(ctx: ReadContext, name: str, default: Policy) -> Plan:
    """Keep what happens to outgoing traffic that no rule matches."""
    return _default(ctx, name, default, "outgoing", ufw.get_default_outgoing(ctx))

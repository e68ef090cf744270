"""Ubuntu's Uncomplicated Firewall. The names are those of the community's ufw formula."""

from __future__ import annotations

from natron.builtin.firewall.tools.rules import split_rule
from natron.host.lines import TextFile
from natron.sdk import Context, Missing, ReadContext, function

DEFAULTS = "/etc/default/ufw"
_POLICIES = {"ACCEPT": "allow", "DROP": "deny", "REJECT": "reject"}


@function("ufw.is_enabled", read_only=True)
def is_enabled(ctx: ReadContext) -> bool:
    """Tell whether the firewall is active."""
    return "Status: active" in ctx.query(["ufw", "status"]).check("read ufw's status").stdout


@function("ufw.set_enabled", exclusive=True)
def set_enabled(ctx: Context, enabled: bool) -> None:
    """Turn the firewall on or off, now and at boot."""
    ctx.run(["ufw", "--force", verb := "enable" if enabled else "disable"]).check(f"{verb} ufw")


@function("ufw.reload", exclusive=True)
def reload(ctx: Context) -> bool:
    """Load the saved rules and defaults, if the firewall is on."""
    return ctx.run(["ufw", "reload"]).check("reload ufw").ok


def _default_policy(ctx: ReadContext, chain: str) -> str:
    for line in reversed(TextFile(ctx.files.read_bytes(DEFAULTS)).lines):
        key, _, value = line.partition("#")[0].partition("=")
        if key.strip() == f"DEFAULT_{chain}_POLICY":
            return _POLICIES.get(value.strip("\"' ").upper(), value)
    raise Missing(f"{DEFAULTS} sets no DEFAULT_{chain}_POLICY", hint="Install ufw")


@function("ufw.get_default_incoming", read_only=True)
def get_default_incoming(ctx: ReadContext) -> str:
    """Give what happens to incoming traffic that no rule matches: allow, deny or reject."""
    return _default_policy(ctx, "INPUT")


@function("ufw.get_default_outgoing", read_only=True)
def get_default_outgoing(ctx: ReadContext) -> str:
    """Give what happens to outgoing traffic that no rule matches."""
    return _default_policy(ctx, "OUTPUT")


@function("ufw.add_rule", exclusive=True)
def add_rule(ctx: Context, rule: str) -> str:
    """Add a rule in ufw's own words.

    Example: natron exec 'web*' ufw.add_rule 'allow 443/tcp'
    """
    dry_run = ["--dry-run"] * ctx.test
    return ctx.run(["ufw", *dry_run, *split_rule(rule)]).check(f"add the rule {rule}").stdout.strip()

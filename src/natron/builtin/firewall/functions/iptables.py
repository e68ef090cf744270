"""Linux's iptables and ip6tables. `family` is `ipv4` or `ipv6`."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any

from natron.builtin.firewall.tools.iptables import Family, Table, parse_saved, program, rule_words
from natron.builtin.firewall.tools.rules import gaps, split_rule
from natron.host.lines import TextFile, encode
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, ReadContext, function
from natron.sdk.keywords import setting

_SAVED_FILES = {
    "Debian": ("/etc/iptables/rules.v4", "/etc/iptables/rules.v6"),
    "RedHat": ("/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"),
    "Arch": ("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"),
    "Void": ("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"),
    "Alpine": ("/etc/iptables/rules-save", "/etc/iptables/rules6-save"),
    "Gentoo": ("/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"),
}


def saved_file(ctx: ReadContext, family: str) -> str:
    """Where this system's boot scripts look for rules."""
    if not (paths := _SAVED_FILES.get(ctx.grains["os_family"])):
        raise CommandError(f"{ctx.grains['os']} has no usual file for iptables rules", hint="Name the file")
    return paths[family == "ipv6"]


def _dump(ctx: ReadContext, family: str) -> str:
    return ctx.query([f"{program(family)}-save"]).check("read the rules").stdout


def rules_to_save(ctx: ReadContext, family: str) -> str:
    """The running rules, less the lines that match a pattern in the setting `iptables.save_filters`."""
    try:
        filters = [re.compile(pattern) for pattern in setting(ctx, "iptables.save_filters") or ()]
    except re.error as error:
        raise ArgumentError(f"iptables.save_filters: {error.pattern!r} is not a valid pattern: {error}") from None
    lines = _dump(ctx, family).splitlines(keepends=True)
    return "".join(line for line in lines if not any(each.search(line) for each in filters))


@function("iptables.version", read_only=True)
def version(ctx: ReadContext, family: Family = "ipv4") -> str:
    """Give the version of iptables."""
    return ctx.query([program(family), "--version"]).check().stdout.split()[1]


@function("iptables.build_rule", read_only=True)
def build_rule(
    ctx: ReadContext,
    table: str = "filter",
    chain: str | None = None,
    command: str | None = None,
    position: str = "",
    full: bool = False,
    family: Family = "ipv4",
    **rule: Any,
) -> str:
    """Write a rule from keywords, as `iptables.append` takes it. With `full`, write the whole command.

    Example: natron call iptables.build_rule protocol=tcp dport=22 connstate=NEW jump=ACCEPT
    """
    if not full:
        return shlex.join(rule_words(rule))
    if not chain or not command:
        raise ArgumentError("A full rule needs a 'chain' and a 'command'")
    flag = "-" * min(len(name := command.lstrip("-")), 2) + name
    return shlex.join(Table(ctx.host.shell, table, family).argv(flag, chain, *position.split(), *rule_words(rule)))


@function("iptables.get_rules", read_only=True)
def get_rules(ctx: ReadContext, family: Family = "ipv4") -> dict[str, Any]:
    """Describe the running rules, by table and chain."""
    return parse_saved(_dump(ctx, family))


@function("iptables.get_saved_rules", read_only=True)
def get_saved_rules(ctx: ReadContext, conf_file: AbsPath | None = None, family: Family = "ipv4") -> dict[str, Any]:
    """Describe the saved rules, by table and chain."""
    return parse_saved(TextFile(ctx.files.read_bytes(conf_file or saved_file(ctx, family))).text)


@function("iptables.get_policy", read_only=True)
def get_policy(ctx: ReadContext, table: str = "filter", chain: str = "", family: Family = "ipv4") -> str | None:
    """Give a built-in chain's policy."""
    return Table(ctx.host.shell, table, family).policy(_named(chain))


@function("iptables.get_saved_policy", read_only=True)
def get_saved_policy(
    ctx: ReadContext, table: str = "filter", chain: str = "", conf_file: AbsPath | None = None, family: Family = "ipv4"
) -> str | None:
    """Give a built-in chain's saved policy."""
    return get_saved_rules(ctx, conf_file, family).get(table, {}).get(_named(chain), {}).get("policy")


def _named(chain: str) -> str:
    if not chain:
        raise ArgumentError("Name the 'chain'")
    return chain


def _words(rule: str) -> list[str]:
    if not (words := split_rule(rule)):
        raise ArgumentError("Give the 'rule'")
    return words


@function("iptables.set_policy")
def set_policy(ctx: Context, table: str = "filter", chain: str = "", policy: str = "", family: Family = "ipv4") -> str:
    """Set a built-in chain's policy to ACCEPT or DROP."""
    Table(ctx.host.shell, table, family).change("-P", _named(chain), policy)
    return ""


@function("iptables.save", exclusive=True)
def save(ctx: Context, filename: AbsPath | None = None, family: Family = "ipv4") -> str:
    """Save the running rules where the system loads them at boot, or in `filename`."""
    path, rules = filename or saved_file(ctx, family), rules_to_save(ctx, family)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    ctx.files.write_atomically(path, encode(rules))
    return f'Wrote 1 lines to "{path}"'


@function("iptables.check", read_only=True)
def check(ctx: ReadContext, table: str = "filter", chain: str = "", rule: str = "", family: Family = "ipv4") -> bool:
    """Tell whether a chain holds a rule."""
    return Table(ctx.host.shell, table, family).holds(_named(chain), _words(rule))


@function("iptables.check_chain", read_only=True)
def check_chain(ctx: ReadContext, table: str = "filter", chain: str = "", family: Family = "ipv4") -> bool:
    """Tell whether a chain exists."""
    return Table(ctx.host.shell, table, family).listing(_named(chain)) is not None


@function("iptables.new_chain")
def new_chain(ctx: Context, table: str = "filter", chain: str = "", family: Family = "ipv4") -> bool:
    """Create a chain."""
    Table(ctx.host.shell, table, family).change("-N", _named(chain))
    return True


@function("iptables.delete_chain")
def delete_chain(ctx: Context, table: str = "filter", chain: str = "", family: Family = "ipv4") -> bool:
    """Delete an empty chain that no rule jumps to."""
    Table(ctx.host.shell, table, family).change("-X", _named(chain))
    return True


@function("iptables.append", exclusive=True)
def append(ctx: Context, table: str = "filter", chain: str = "", rule: str = "", family: Family = "ipv4") -> bool:
    """Add a rule at the end of a chain. Give False if the chain already holds it.

    Example: natron exec 'web*' iptables.append filter INPUT rule='-p tcp --dport 443 -j ACCEPT'
    """
    if check(ctx, table, chain, rule, family):
        return False
    Table(ctx.host.shell, table, family).change("-A", chain, *_words(rule))
    return True


@function("iptables.insert", exclusive=True)
def insert(
    ctx: Context, table: str = "filter", chain: str = "", position: int = 1, rule: str = "", family: Family = "ipv4"
) -> str | bool:
    """Add a rule at a position, counted from 1. Give False if the chain already holds it."""
    if check(ctx, table, chain, rule, family):
        return False
    Table(ctx.host.shell, table, family).insert(chain, position, _words(rule))
    return ""


@function("iptables.delete")
def delete(
    ctx: Context, table: str, chain: str = "", position: int | None = None, rule: str = "", family: Family = "ipv4"
) -> str:
    """Delete a rule, given either its text or its position."""
    if position and rule:
        raise ArgumentError("Give a 'position' or a 'rule', not both")
    Table(ctx.host.shell, table, family).change("-D", _named(chain), *([str(position)] if position else _words(rule)))
    return ""


@function("iptables.flush")
def flush(ctx: Context, table: str = "filter", chain: str = "", family: Family = "ipv4") -> str:
    """Delete every rule of a chain, or of a whole table."""
    Table(ctx.host.shell, table, family).change("-F", chain)
    return ""


@function("iptables.put_back", exclusive=True)
def put_back(ctx: Context, table: str, listing: list[str], family: Family = "ipv4", most: int | None = None) -> bool:
    """Bring back the chains and rules that are in an earlier output of `iptables -S`, and are gone now.

    Rules that came since stay. With `most`, nothing is done if more than that many different rules are gone.
    """
    rules, script = Table(ctx.host.shell, table, family), []
    now = rules.listing() or []
    script += [line for line in listing if line.startswith("-N ") and line not in now]
    for chain in dict.fromkeys(line.split()[1] for line in listing if line.startswith("-A ")):
        old, new = ([line for line in lines if line.split()[:2] == ["-A", chain]] for lines in (listing, now))
        for count, (place, line) in enumerate(gaps(old, new, most), 1):
            script.append(f"-I {chain} {place + count}{line.removeprefix(f'-A {chain}')}")
    rules.restore(script, "put the rules back")
    return True

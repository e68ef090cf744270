"""Linux's nftables. `family` is `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from natron.builtin.firewall.tools.nftables import ChainType, Family, Table, name_of, nft, rule_text
from natron.builtin.firewall.tools.rules import gaps
from natron.host.lines import TextFile, encode
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, ReadContext, function

Answer = dict[str, Any]
_SAVED_FILES = {"RedHat": "/etc/sysconfig/nftables.conf", "Alpine": "/etc/nftables.nft"}


def saved_file(ctx: ReadContext) -> str:
    return _SAVED_FILES.get(ctx.grains["os_family"], "/etc/nftables.conf")


def rules_to_save(ctx: ReadContext) -> bytes:
    """Every family's rules, since the one file replaces them all at boot."""
    rules = nft(ctx.host.shell, "list ruleset", "read the rules", "--stateless")
    return encode(f"#!{ctx.host.shell.which('nft')} -f\nflush ruleset\n\n{rules}")


def _answer(result: bool, comment: str, **more: Any) -> Answer:
    return {"result": result, "comment": comment, **more}


def _one_line(rule: str) -> str:
    if not rule.strip() or "\n" in rule or ";" in "".join(rule.split('"')[::2]):
        raise ArgumentError("Give exactly one 'rule'")
    return rule.strip()


@function("nftables.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """Give the version of nft."""
    return ctx.query(["nft", "--version"]).check().stdout.split()[1]


@function("nftables.build_rule", read_only=True)
def build_rule(
    ctx: ReadContext,
    table: str = "filter",
    chain: str = "",
    command: str = "add",
    position: int | None = None,
    full: bool = False,
    family: Family = "ip",
    **rule: Any,
) -> Answer:
    """Write a rule from the keywords of the state `nftables.append`. With `full`, write the whole command."""
    text = rule_text(rule, family)
    if full:
        place = Table(ctx.host.shell, table, family).chain(chain) + (f" position {position}" if position else "")
        text = f"nft {'add' if command == 'append' else command} rule {place} {text}"
    return _answer(True, "Successfully built rule", rule=text)


@function("nftables.get_rules_json", read_only=True)
def get_rules_json(ctx: ReadContext, family: Family = "ip") -> list[dict[str, Any]]:
    """Describe a family's tables, chains and rules in nft's JSON form."""
    listing = ctx.query(["nft", "--json", "list", "ruleset", family]).check("read the rules").stdout
    return json.loads(listing)["nftables"]


@function("nftables.list_tables", read_only=True)
def list_tables(ctx: ReadContext, family: Family = "ip") -> list[dict[str, Any]]:
    """Describe a family's tables."""
    return [each["table"] for each in get_rules_json(ctx, family) if "table" in each]


@function("nftables.get_rules", read_only=True)
def get_rules(ctx: ReadContext, family: Family = "ip") -> list[str]:
    """Give the text of each of a family's tables."""
    tables = (Table(ctx.host.shell, each["name"], family) for each in list_tables(ctx, family))
    return [table.run(f"list table {table}", "read the rules", "--numeric").rstrip() for table in tables]


@function("nftables.get_saved_rules", read_only=True)
def get_saved_rules(ctx: ReadContext, conf_file: AbsPath | None = None) -> list[str]:
    """Give the lines of the saved rules, without comments."""
    lines = map(str.strip, TextFile(ctx.files.read_bytes(conf_file or saved_file(ctx))).lines)
    return [line for line in lines if line and not line.startswith("#")]


@function("nftables.save", exclusive=True)
def save(
    ctx: Context,
    filename: AbsPath | None = None,
    family: Family = "ip",  # The file is loaded whole, so it must hold every family.
) -> str:
    """Save the running rules of every family where the system loads them at boot, or in `filename`."""
    path, rules = filename or saved_file(ctx), rules_to_save(ctx)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    ctx.files.write_atomically(path, rules)
    return rules.decode(errors="replace")


@function("nftables.check_table", read_only=True)
def check_table(ctx: ReadContext, table: str, family: Family = "ip") -> Answer:
    """Tell whether a table exists."""
    exists = Table(ctx.host.shell, table, family).exists()
    return _answer(exists, f"Table {table} in family {family} {'exists' if exists else 'does not exist'}")


@function("nftables.new_table")
def new_table(ctx: Context, table: str, family: Family = "ip") -> Answer:
    """Create a table."""
    nft(ctx.host.shell, f"add table {Table(ctx.host.shell, table, family)}", f"create the table {table}")
    return _answer(True, f"Table {table} in family {family} created")


@function("nftables.delete_table")
def delete_table(ctx: Context, table: str, family: Family = "ip", *, if_empty: bool = False) -> Answer:
    """Delete a table and all that it holds, or with `if_empty` only one that holds nothing."""
    rules = Table(ctx.host.shell, table, family)
    if if_empty and "\t" in rules.definition():
        raise CommandError(f"The table {table} is not empty, and is left as it is")
    rules.run(f"delete table {rules}", f"delete the table {table}")
    return _answer(True, f"Table {table} in family {family} deleted")


@function("nftables.check_chain", read_only=True)
def check_chain(ctx: ReadContext, table: str = "filter", chain: str = "", family: Family = "ip") -> Answer:
    """Tell whether a chain exists."""
    exists = chain in Table(ctx.host.shell, table, family).chains()
    return _answer(exists, f"Chain {chain} in table {table} {'exists' if exists else 'does not exist'}")


@function("nftables.new_chain")
def new_chain(
    ctx: Context,
    table: str = "filter",
    chain: str = "",
    table_type: ChainType | None = None,
    hook: str | None = None,
    priority: str | None = None,
    family: Family = "ip",
) -> Answer:
    """Create a chain. One that sees traffic of its own needs a `table_type`, a `hook` and a `priority`."""
    rules, base = Table(ctx.host.shell, table, family), ""
    if table_type or hook or priority is not None:
        if not table_type or not hook or priority is None:
            raise ArgumentError("A base chain needs all of 'table_type', 'hook' and 'priority'")
        order = priority if priority.removeprefix("-").isdecimal() else name_of("priority", priority)
        base = f" {{ type {table_type} hook {name_of('hook', hook)} priority {order}; }}"
    rules.run(f"add chain {rules.chain(chain)}{base}", f"create the chain {chain}")
    return _answer(True, f"Chain {chain} in table {table} in family {family} created")


@function("nftables.delete_chain")
def delete_chain(
    ctx: Context, table: str = "filter", chain: str = "", family: Family = "ip", *, if_empty: bool = False
) -> Answer:
    """Delete a chain with its rules, unless another rule jumps to it. With `if_empty`, one that has rules stays."""
    rules = Table(ctx.host.shell, table, family)
    if if_empty and rules.rules(chain):
        raise CommandError(f"The chain {chain} is not empty, and is left as it is")
    rules.run(f"flush chain {rules.chain(chain)}\ndelete chain {rules.chain(chain)}", f"delete the chain {chain}")
    return _answer(True, f"Chain {chain} in table {table} in family {family} deleted")


@function("nftables.get_rule_handle", read_only=True)
def get_rule_handle(
    ctx: ReadContext, table: str = "filter", chain: str = "", rule: str = "", family: Family = "ip"
) -> Answer:
    """Give the handle of a rule."""
    if handles := Table(ctx.host.shell, table, family).find(name_of("chain", chain), _one_line(rule)):
        return {"result": True, "handle": str(handles[0])}
    return _answer(False, f"Could not find rule {rule}")


@function("nftables.check", read_only=True)
def check(ctx: ReadContext, table: str = "filter", chain: str = "", rule: str = "", family: Family = "ip") -> Answer:
    """Tell whether a chain holds a rule, however it is spelled."""
    exists = get_rule_handle(ctx, table, chain, rule, family)["result"]
    return _answer(exists, f"Rule {rule} in chain {chain} {'exists' if exists else 'does not exist'}")


@function("nftables.append", exclusive=True)
def append(ctx: Context, table: str = "filter", chain: str = "", rule: str = "", family: Family = "ip") -> Answer:
    """Add a rule at the end of a chain, unless the chain holds it.

    Example: natron exec 'web*' nftables.append filter input rule='tcp dport 443 accept' family=inet
    """
    return _add(ctx, table, chain, rule, family, None)


@function("nftables.insert", exclusive=True)
def insert(
    ctx: Context, table: str = "filter", chain: str = "", position: int = 1, rule: str = "", family: Family = "ip"
) -> Answer:
    """Add a rule at the top, or before the rule whose handle is `position`, unless the chain holds it."""
    return _add(ctx, table, chain, rule, family, position)


def _add(ctx: Context, table: str, chain: str, rule: str, family: str, position: int | None) -> Answer:
    if (found := check(ctx, table, chain, rule, family))["result"]:
        return _answer(False, found["comment"])
    Table(ctx.host.shell, table, family).add(chain, _one_line(rule), position)
    return _answer(True, f'Added rule "{rule}" chain {chain} in table {table} in family {family}.')


@function("nftables.delete", exclusive=True)
def delete(
    ctx: Context, table: str, chain: str = "", position: int | None = None, rule: str = "", family: Family = "ip"
) -> Answer:
    """Delete a rule, given either its text or, as `position`, its handle."""
    if position and rule:
        raise ArgumentError("Give a 'position' or a 'rule', not both")
    rules = Table(ctx.host.shell, table, family)
    if not (handles := [position] if position else rules.find(name_of("chain", chain), _one_line(rule))):
        return _answer(False, f"Rule {rule} in chain {chain} does not exist")
    rules.delete(chain, handles)
    return _answer(True, f"Deleted the rule from chain {chain} in table {table} in family {family}.")


@function("nftables.flush")
def flush(ctx: Context, table: str = "filter", chain: str = "", family: Family = "ip") -> Answer:
    """Delete every rule of a chain, or of a whole table."""
    subject = Table(ctx.host.shell, table, family).subject(chain)
    nft(ctx.host.shell, f"flush {subject}", f"flush the {subject}")
    return _answer(True, f"Flushed the {subject}.")


@function("nftables.get_policy", read_only=True)
def get_policy(ctx: ReadContext, table: str = "filter", chain: str = "", family: Family = "ip") -> str | None:
    """Give a base chain's policy."""
    return Table(ctx.host.shell, table, family).chains().get(chain, {}).get("policy")


@function("nftables.set_policy")
def set_policy(ctx: Context, table: str = "filter", chain: str = "", policy: str = "", family: Family = "ip") -> bool:
    """Set a base chain's policy to accept or drop."""
    if policy.lower() not in ("accept", "drop"):
        raise ArgumentError(f"'policy' must be accept or drop, not {policy!r}")
    if get_policy(ctx, table, chain, family) is None:
        raise ArgumentError(f"The table {table} has no base chain {chain}, and only those have a policy")
    script = f"add chain {Table(ctx.host.shell, table, family).chain(chain)} {{ policy {policy.lower()}; }}"
    nft(ctx.host.shell, script, f"set the policy of {chain}")
    return True


@function("nftables.put_back", exclusive=True)
def put_back(
    ctx: Context, table: str, chains: Mapping[Any, Any], family: Family = "ip", most: int | None = None
) -> bool:
    """Bring back those of each chain's earlier rules that are gone now, in their places.

    Rules that came since stay. With `most`, nothing is done if more than that many different rules are gone.
    """
    rules, script = Table(ctx.host.shell, table, family), []
    for chain, before in chains.items():
        now = rules.rules(chain)
        for place, rule in gaps(before, list(now.values()), most):
            verb, position = ("insert", f" position {list(now)[place]}") if place < len(now) else ("add", "")
            script.append(f"{verb} rule {rules.chain(chain)}{position} {_one_line(rule)}")
    rules.run("\n".join(script), "put the rules back")
    return True


@function("nftables.recreate")
def recreate(ctx: Context, table: str, definition: str, chain: str = "", family: Family = "ip") -> bool:
    """Make a table or chain again from what `nft list` printed for it, unless one of that name has been made since."""
    if Table(ctx.host.shell, table, family).exists(chain):
        raise CommandError(f"There is a new {f'chain {chain}' if chain else f'table {table}'}, which is left as it is")
    nft(ctx.host.shell, definition, f"make {chain or table} again")
    return True

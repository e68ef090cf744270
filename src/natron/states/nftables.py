"""nftables tables, chains and rules. With `save`, which is True or a file, the rules also outlast a reboot."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.modules import nftables
from natron.modules.nftables import ChainType, Family
from natron.sdk import Action, ArgumentError, Change, CommandError, Context, Missing, Plan, ReadContext, Report, state
from natron.states._saving import saving, saving_to
from natron.system.firewalls.nftables import Table, rule_text


def _plan(
    ctx: ReadContext, name: str, subject: str, outcome: str, needed: bool, do: Callable[[Context], object], save: Any
) -> Plan:
    would, done = (
        Report(f"nftables {subject} {verb} {outcome}", {"locale": name}) for verb in ("needs to be", "is now")
    )
    steps: list[Change] = [Action(do, would=would, done=done)] if needed else []
    path = saving_to(save, lambda: nftables.saved_file(ctx))
    # Sets that fill at run time would make a comparison of the whole file differ on every run.
    if path and (
        needed or _without_elements(ctx.files.read_bytes(path)) != _without_elements(nftables.rules_to_save(ctx))
    ):
        steps.append(saving(path, lambda ctx: nftables.save(ctx, path)))
    return Plan(*steps, settled=f"nftables {subject} is already {outcome}")


def _without_elements(rules: bytes | None) -> list[bytes]:
    first, *rest = (rules or b"").split(b"\t\telements = {")
    return b"".join([first, *(part.partition(b"}")[2] for part in rest)]).split()


@state("nftables.table_present")
def table_present(ctx: ReadContext, name: str, family: Family = "ip", save: Any = False) -> Plan:
    """Keep a table."""
    needed = not Table(ctx.host.shell, name, family).exists()
    return _plan(ctx, name, f"table {name}", "present", needed, lambda ctx: nftables.new_table(ctx, name, family), save)


@state("nftables.table_absent")
def table_absent(ctx: ReadContext, name: str, family: Family = "ip", save: Any = False) -> Plan:
    """Keep a table from existing."""
    needed = Table(ctx.host.shell, name, family).exists()
    return _plan(
        ctx, name, f"table {name}", "absent", needed, lambda ctx: nftables.delete_table(ctx, name, family), save
    )


@state("nftables.chain_present")
def chain_present(
    ctx: ReadContext,
    name: str,
    table: str = "filter",
    table_type: ChainType | None = None,
    hook: str | None = None,
    priority: str | None = None,
    family: Family = "ip",
    save: Any = False,
) -> Plan:
    """Keep a chain. One that sees traffic of its own needs a `table_type`, a `hook` and a `priority`."""
    have = Table(ctx.host.shell, table, family).chains().get(name)
    number = priority if priority and priority.removeprefix("-").isdecimal() else None
    for key, value in (("type", table_type), ("hook", hook), ("prio", number)):
        if have and value and str(have.get(key)) != value:
            raise CommandError(f"The chain {name} has the {key} {have.get(key)}, which cannot be changed to {value}")

    def create(ctx: Context) -> None:
        nftables.new_chain(ctx, table, name, table_type, hook, priority, family)

    return _plan(ctx, name, f"chain {name} in table {table}", "present", have is None, create, save)


@state("nftables.chain_absent")
def chain_absent(ctx: ReadContext, name: str, table: str = "filter", family: Family = "ip", save: Any = False) -> Plan:
    """Keep a chain from existing. One that another chain jumps to is left whole, and the state fails."""
    needed, subject = name in Table(ctx.host.shell, table, family).chains(), f"chain {name} in table {table}"
    return _plan(
        ctx, name, subject, "absent", needed, lambda ctx: nftables.delete_chain(ctx, table, name, family), save
    )


def _keep_rule(
    ctx: ReadContext, name: str, rules: Table, chain: str, position: int | None, save: Any, keywords: dict[str, Any]
) -> Plan:
    if not (rule := rule_text(keywords, rules.family)):
        raise ArgumentError(f"The state {name} describes no rule")
    needed = not rules.find(chain, rule)
    return _plan(ctx, name, f"rule ({rule})", "set", needed, lambda ctx: rules.add(chain, rule, position), save)


@state("nftables.append")
def append(
    ctx: ReadContext,
    name: str,
    *,
    chain: str,
    table: str = "filter",
    family: Family = "ip",
    save: Any = False,
    **rule: Any,
) -> Plan:
    """Keep a rule in a chain, adding it at the end.

    It matches by `if`, `of`, `connstate`, `source`, `destination`, `proto`, `dport`, `sport`, `icmp-type` and
    `pkttype`, each a value or a list that `!` negates. `jump` is a verdict or a chain; `counter`, `log-prefix`,
    `to-port`, `to-source`, `to-destination` and `comment` complete it.

    Example:
        https:
          nftables.append:
            - family: inet
            - chain: input
            - proto: tcp
            - dport: 443
            - jump: accept
    """
    return _keep_rule(ctx, name, Table(ctx.host.shell, table, family), chain, None, save, rule)


@state("nftables.insert")
def insert(
    ctx: ReadContext,
    name: str,
    *,
    chain: str,
    table: str = "filter",
    family: Family = "ip",
    position: int = 1,
    save: Any = False,
    **rule: Any,
) -> Plan:
    """As `nftables.append`, adding the rule at the top, or before the rule whose handle is `position`."""
    return _keep_rule(ctx, name, Table(ctx.host.shell, table, family), chain, position, save, rule)


@state("nftables.delete")
def delete(
    ctx: ReadContext,
    name: str,
    *,
    chain: str,
    table: str = "filter",
    family: Family = "ip",
    position: int | None = None,
    save: Any = False,
    **rule: Any,
) -> Plan:
    """Keep a rule out of a chain. Given only a `position`, delete the rule with that handle."""
    rules, text = Table(ctx.host.shell, table, family), rule_text(rule, family)
    if not text and not position:
        raise ArgumentError(f"The state {name} describes no rule")
    handles = rules.find(chain, text) if text else [handle for handle in rules.rules(chain) if handle == position]
    subject = f"rule ({text or position})"
    return _plan(ctx, name, subject, "absent", bool(handles), lambda ctx: rules.delete(chain, handles), save)


@state("nftables.flush")
def flush(
    ctx: ReadContext,
    name: str,
    *,
    table: str = "filter",
    chain: str = "",
    family: Family = "ip",
    ignore_absence: bool = False,
    save: Any = False,
) -> Plan:
    """Keep a chain, or a whole table, empty. One that does not exist is an error, unless `ignore_absence` is set."""
    rules, subject = Table(ctx.host.shell, table, family), f"chain {chain}" if chain else f"table {table}"
    if not ignore_absence and not (chain in rules.chains() if chain else rules.exists()):
        raise Missing(f"There is no {subject} in the family {family}")
    needed = bool(rules.rules(chain))
    return _plan(ctx, name, subject, "empty", needed, lambda ctx: nftables.flush(ctx, table, chain, family), save)


@state("nftables.set_policy")
def set_policy(
    ctx: ReadContext,
    name: str,
    *,
    chain: str,
    policy: str,
    table: str = "filter",
    family: Family = "ip",
    save: Any = False,
) -> Plan:
    """Keep a base chain's policy at accept or drop."""

    def change(ctx: Context) -> None:
        nftables.set_policy(ctx, table, chain, policy, family)

    needed = nftables.get_policy(ctx, table, chain, family) != policy.lower()
    return _plan(ctx, name, f"policy of chain {chain}", policy.lower(), needed, change, save)

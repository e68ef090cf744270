"""nftables tables, chains and rules. With `save`, which is True or a file, the rules also outlast a reboot."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from natron.builtin.firewall.functions import nftables
from natron.builtin.firewall.steps import Emptying, is_emptied, saving, saving_to
from natron.builtin.firewall.tools.nftables import KEYWORDS, ChainType, Family, Table, rule_text
from natron.sdk import (
    ArgumentError,
    Change,
    CommandError,
    Context,
    Missing,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    state,
)
from natron.sdk.groups import argument_group
from natron.sdk.onestep import one_change

_Keyword = Annotated[Any, KEYWORDS]
_IF_EMPTY = {"if_empty": True}


class _Step(NamedTuple):
    do: Callable[[Context], object]
    reversal: Reversal
    empties: tuple[Table, str] | None = None
    """The table, and the one chain of it if not all, whose rules go."""


def _texts(rules: Table, chain: str) -> dict[str, list[str]]:
    return {each: list(rules.rules(each).values()) for each in ([chain] if chain else rules.chains())}


def _plan(ctx: ReadContext, name: str, subject: str, outcome: str, needed: _Step | None, save: Any) -> Plan:
    would, done = (f"nftables {subject} {verb} {outcome}" for verb in ("needs to be", "is now"))
    steps: list[Change] = [one_change(needed.do, would, done, {"locale": name}, needed.reversal)] if needed else []
    if needed and needed.empties:
        table, texts = needed.empties[0], _texts(*needed.empties)
        chains = [("nftables", table.family, table.name, chain) for chain in texts]
        steps = [Emptying(steps[0], chains, (f"{chain}: {rule}" for chain in texts for rule in texts[chain]))]
    path = saving_to(save, lambda: nftables.saved_file(ctx))
    if path and (needed or _essence(ctx.files.read_bytes(path)) != _essence(nftables.rules_to_save(ctx))):
        steps.append(saving(path, lambda ctx: nftables.save(ctx, path)))
    return Plan(*steps, settled=f"nftables {subject} is already {outcome}")


def _essence(rules: bytes | None) -> list[bytes]:
    """Without the elements of sets, which fill at run time and so would differ on every run."""
    first, *rest = (rules or b"").split(b"\t\telements = {")
    return b"".join([first, *(part.partition(b"}")[2] for part in rest)]).split()


@state("nftables.table_present", exclusive=True, manages="firewall table")
def table_present(ctx: ReadContext, name: str, family: Family = "ip", save: Any = False) -> Plan:
    """Keep a table."""
    undo = Reversal(f"Delete the table {name}, if it is empty", "nftables.delete_table", [name, family], _IF_EMPTY)
    step = _Step(lambda ctx: nftables.new_table(ctx, name, family), undo)
    exists = Table(ctx.host.shell, name, family).exists()
    return _plan(ctx, name, f"table {name}", "present", None if exists else step, save)


@state("nftables.table_absent", exclusive=True, manages="firewall table")
def table_absent(ctx: ReadContext, name: str, family: Family = "ip", save: Any = False) -> Plan:
    """Keep a table from existing."""
    rules, step = Table(ctx.host.shell, name, family), None
    if rules.exists():
        undo = Reversal(f"Make the table {name} again", "nftables.recreate", [name, rules.definition(), "", family])
        step = _Step(lambda ctx: nftables.delete_table(ctx, name, family), undo, (rules, ""))
    return _plan(ctx, name, f"table {name}", "absent", step, save)


@state("nftables.chain_present", exclusive=True, manages="firewall chain")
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

    undo = Reversal(
        f"Delete the chain {name}, if it is empty", "nftables.delete_chain", [table, name, family], _IF_EMPTY
    )
    return _plan(ctx, name, f"chain {name} in table {table}", "present", None if have else _Step(create, undo), save)


@state("nftables.chain_absent", exclusive=True, manages="firewall chain")
def chain_absent(ctx: ReadContext, name: str, table: str = "filter", family: Family = "ip", save: Any = False) -> Plan:
    """Keep a chain from existing. One that another chain jumps to is left whole, and the state fails."""
    rules, step = Table(ctx.host.shell, table, family), None
    if name in rules.chains():
        undo = Reversal(
            f"Make the chain {name} again", "nftables.recreate", [table, rules.definition(name), name, family]
        )
        step = _Step(lambda ctx: nftables.delete_chain(ctx, table, name, family), undo, (rules, name))
    return _plan(ctx, name, f"chain {name} in table {table}", "absent", step, save)


@argument_group
class _Place(NamedTuple):
    chain: str
    table: str = "filter"
    family: Family = "ip"


def _keep_rule(
    ctx: ReadContext, name: str, place: _Place, position: int | None, save: Any, keywords: dict[str, Any]
) -> Plan:
    rules, chain = Table(ctx.host.shell, place.table, place.family), place.chain
    if not (rule := rule_text(keywords, rules.family)):
        raise ArgumentError(f"The state {name} describes no rule")
    needed = is_emptied(ctx, ("nftables", rules.family, rules.name, chain)) or not rules.find(chain, rule)
    undo = Reversal(f"Delete the rule {rule}", "nftables.delete", [rules.name, chain, None, rule, rules.family])
    step = _Step(lambda ctx: rules.add(chain, rule, position), undo)
    return _plan(ctx, name, f"rule ({rule})", "set", step if needed else None, save)


@state("nftables.append", exclusive=True, manages="firewall rule")
def append(ctx: ReadContext, name: str, *, place: _Place, save: Any = False, **rule: _Keyword) -> Plan:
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
    return _keep_rule(ctx, name, place, None, save, rule)


@state("nftables.insert", exclusive=True, manages="firewall rule")
def insert(
    ctx: ReadContext, name: str, *, place: _Place, position: int = 1, save: Any = False, **rule: _Keyword
) -> Plan:
    """As `nftables.append`, adding the rule at the top, or before the rule whose handle is `position`."""
    return _keep_rule(ctx, name, place, position, save, rule)


@state("nftables.delete", exclusive=True, manages="firewall rule")
def delete(
    ctx: ReadContext, name: str, *, place: _Place, position: int | None = None, save: Any = False, **rule: _Keyword
) -> Plan:
    """Keep a rule out of a chain. Given only a `position`, delete the rule with that handle."""
    chain, table, family = place
    rules, text = Table(ctx.host.shell, table, family), rule_text(rule, family)
    if not text and not position:
        raise ArgumentError(f"The state {name} describes no rule")
    handles = rules.find(chain, text) if text else [handle for handle in rules.rules(chain) if handle == position]
    step = None
    if handles and not is_emptied(ctx, ("nftables", family, table, chain)):
        before = rules.rules(chain)
        text, former = text or before[handles[0]], [table, {chain: list(before.values())}, family, len(handles)]
        undo = Reversal(f"Put the rule {text} back", "nftables.put_back", former)
        step = _Step(lambda ctx: rules.delete(chain, handles), undo)
    return _plan(ctx, name, f"rule ({text or position})", "absent", step, save)


@state("nftables.flush", exclusive=True, manages=Resource("firewall table", "{table}", drift="never"))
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
    if not ignore_absence and not rules.exists(chain):
        raise Missing(f"There is no {subject} in the family {family}")
    texts = _texts(rules, chain)
    undo = Reversal(f"Put the rules of the {subject} back", "nftables.put_back", [table, texts, family])
    step = _Step(lambda ctx: nftables.flush(ctx, table, chain, family), undo, (rules, chain))
    return _plan(ctx, name, subject, "empty", step if any(texts.values()) else None, save)


@state("nftables.set_policy", exclusive=True, manages=Resource("firewall chain", "{chain}"))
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
    if (policy := policy.lower()) not in ("accept", "drop"):
        raise ArgumentError(f"'policy' must be accept or drop, not {policy!r}")
    old = nftables.get_policy(ctx, table, chain, family)
    undo = Reversal(f"Set the policy of {chain} back to {old}", "nftables.set_policy", [table, chain, old, family])
    step = _Step(lambda ctx: nftables.set_policy(ctx, table, chain, policy, family), undo)
    return _plan(ctx, name, f"policy of chain {chain}", policy, None if old == policy else step, save)

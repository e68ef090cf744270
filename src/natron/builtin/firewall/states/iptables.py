"""iptables chains, rules and policies. With `save`, which is True or a file, the rules also outlast a reboot."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from natron.builtin.firewall.functions import iptables
from natron.builtin.firewall.steps import Emptying, is_emptied, saving, saving_to
from natron.builtin.firewall.tools.iptables import Family, Table, parse_saved, rule_words
from natron.host.lines import TextFile
from natron.sdk import ArgumentError, Change, Context, Plan, ReadContext, Resource, Reversal, state
from natron.sdk.arguments import as_int, converting
from natron.sdk.onestep import one_change

_FURTHER = ("chain", "rules", "position", "connstate", "name_")
"""Natron's own keywords for a rule. Any other is an option of iptables."""
_PLACE = ("name", "table", "family", "chain", "position", "save")


def _step(name: str, do: Callable[[Context], object], would: str, done: str, reversal: Reversal) -> Change:
    return one_change(do, would, done, {"locale": name}, reversal)


def _putting_back(table: Table, chain: str, most: int | None = None) -> Reversal:
    arguments = [table.name, table.listing(chain) or [], table.family, most]
    return Reversal(f"Put the rules of {chain or table.name} back", "iptables.put_back", arguments)


def _emptying(step: Change, table: Table, chain: str) -> Change:
    lines = table.rules(chain)
    return Emptying(step, (("iptables", table.family, table.name, line.split()[1]) for line in lines), lines)


def _is_saved(ctx: ReadContext, path: str, table: Table, chain: str) -> bool:
    def essence(text: str) -> dict[str, Any]:
        chains = parse_saved(text).get(table.name, {})
        return {name: (each.get("policy"), each["rules"]) for name, each in chains.items() if chain in ("", name)}

    return essence(TextFile(ctx.files.read_bytes(path)).text) == essence(iptables.rules_to_save(ctx, table.family))


def _plan(ctx: ReadContext, steps: list[Change], settled: str, table: Table, chain: str, save: Any) -> Plan:
    path = saving_to(save, lambda: iptables.saved_file(ctx, table.family))
    if path and (steps or not _is_saved(ctx, path, table, chain)):
        steps = [*steps, saving(path, lambda ctx: ctx.call("iptables.save", path, table.family))]
    return Plan(*steps, settled=settled)


@state("iptables.chain_present", exclusive=True, manages="firewall chain")
def chain_present(
    ctx: ReadContext, name: str, table: str = "filter", family: Family = "ipv4", save: Any = False
) -> Plan:
    """Keep a chain."""
    rules, where = Table(ctx.host.shell, table, family), f"in {table} table for {family}"
    would, done = f"iptables {name} chain needs to be created {where}", f"iptables {name} chain was created {where}"
    undo = Reversal(f"Delete the chain {name}, if it is empty", "iptables.delete_chain", [table, name, family])
    steps = [_step(name, lambda ctx: rules.change("-N", name), would, done, undo)] * (rules.listing(name) is None)
    return _plan(ctx, steps, f"iptables {name} chain already exists {where}", rules, name, save)


@state("iptables.chain_absent", exclusive=True, manages="firewall chain")
def chain_absent(
    ctx: ReadContext, name: str, table: str = "filter", family: Family = "ipv4", save: Any = False
) -> Plan:
    """Keep a chain from existing. One that another chain jumps to is left whole, and the state fails."""
    rules, where = Table(ctx.host.shell, table, family), f"in {table} table for {family}"

    def remove(ctx: Context) -> None:
        rules.restore([f"-F {name}", f"-X {name}"], f"delete the chain {name}")

    would, done = f"iptables {name} chain needs to be deleted {where}", f"iptables {name} chain was deleted {where}"
    steps = []
    if rules.listing(name) is not None:
        steps.append(_emptying(_step(name, remove, would, done, _putting_back(rules, name)), rules, name))
    return _plan(ctx, steps, f"iptables {name} chain is already absent {where}", rules, name, save)


def _rule_step(
    ctx: ReadContext, verb: str, name: str, table: Table, chain: str, position: int | None, words: list[str], count: int
) -> list[Change]:
    """`count` is how many rules the state has."""
    if is_emptied(ctx, ("iptables", table.family, table.name, chain)):
        needed = verb != "delete"
    elif verb == "delete" and not words:
        needed = position is not None and len(table.rules(chain)) >= position
        words = [str(position)]
    else:
        needed = table.holds(chain, words) == (verb == "delete")

    if not needed:
        return []

    def change(ctx: Context) -> None:
        if verb == "delete":
            table.change("-D", chain, *words)
            while words != [str(position)] and table.holds(chain, words):  # A duplicate would keep the rule in force.
                table.change("-D", chain, *words)
        elif verb == "insert":
            table.insert(chain, position or 1, words)
        else:
            table.change("-A", chain, *words)

    rule, past = f"{chain} {shlex.join(words)}", "deleted" if verb == "delete" else "set"
    would = f"iptables rule for {name} needs to be {past} for {table.family} ({rule})"
    done = f"{'Deleted' if verb == 'delete' else 'Set'} iptables rule for {name} for {table.family} ({rule})"
    if verb != "delete":
        place = {"table": table.name, "chain": chain, "rule": shlex.join(words), "family": table.family}
        return [_step(name, change, would, done, Reversal(f"Delete the rule {rule}", "iptables.delete", (), place))]
    if words == [str(position)]:
        would += f"\n{table.rules(chain)[int(words[0]) - 1]}"
    return [_step(name, change, would, done, _putting_back(table, chain, count))]


def _keep(ctx: ReadContext, verb: str, name: str, given: dict[str, Any]) -> Plan:
    listed: Sequence[Any] = given.pop("rules", None) or [{}]
    if not isinstance(listed, list) or not all(isinstance(each, Mapping) for each in listed):
        raise ArgumentError("'rules' must be a list of mappings, one for each rule")
    changes: list[Change] = []
    seen = set()
    for rule in ({**given, **each} for each in listed):
        words = rule_words({key: value for key, value in rule.items() if key not in _PLACE})
        with converting("'position'"):
            position = as_int(rule["position"]) if rule.get("position") else None
        if not rule.get("chain") or not (words or (verb == "delete" and position and position > 0)):
            raise ArgumentError(f"iptables.{verb} needs a 'chain' and a rule")
        if rule["family"] not in ("ipv4", "ipv6"):
            raise ArgumentError(f"'family' must be ipv4 or ipv6, not {rule['family']!r}")
        table, chain = Table(ctx.host.shell, rule["table"], rule["family"]), str(rule["chain"])
        if (identity := (table.name, table.family, chain, *(words or [str(position)]))) in seen:
            continue
        seen.add(identity)
        steps = _rule_step(ctx, verb, rule.get("name", name), table, chain, position, words, len(listed))
        changes += _plan(ctx, steps, "", table, chain, rule.get("save")).changes
    outcome = "absent" if verb == "delete" else "set"
    return Plan(*changes, settled=f"iptables rule for {name} already {outcome} for {given['family']}")


@state("iptables.append", exclusive=True, manages="firewall rule")
def append(
    ctx: ReadContext, name: str, table: str = "filter", family: Family = "ipv4", **rule: Annotated[Any, _FURTHER]
) -> Plan:
    """Keep a rule in a `chain`, adding it at the end. `rules` lists several.

    Its keywords are iptables' long options, with `connstate` for `--state` and `name_` for `--name`. A value that
    starts with `!` or `not ` is negated, and an empty one is a bare switch.

    Example:
        https:
          iptables.append:
            - chain: INPUT
            - protocol: tcp
            - dport: 443
            - jump: ACCEPT
            - save: True
    """
    return _keep(ctx, "append", name, rule | {"table": table, "family": family})


@state("iptables.insert", exclusive=True, manages="firewall rule")
def insert(
    ctx: ReadContext, name: str, table: str = "filter", family: Family = "ipv4", **rule: Annotated[Any, _FURTHER]
) -> Plan:
    """As `iptables.append`, adding the rule at `position`. A rule that is elsewhere in the chain is not moved."""
    return _keep(ctx, "insert", name, rule | {"table": table, "family": family})


@state("iptables.delete", exclusive=True, manages="firewall rule")
def delete(
    ctx: ReadContext, name: str, table: str = "filter", family: Family = "ipv4", **rule: Annotated[Any, _FURTHER]
) -> Plan:
    """Keep a rule out of a chain. Given only a `position`, delete whatever is there, on every run."""
    return _keep(ctx, "delete", name, rule | {"table": table, "family": family})


@state("iptables.set_policy", exclusive=True, manages=Resource("firewall chain", "{chain}"))
def set_policy(
    ctx: ReadContext,
    name: str,
    *,
    chain: str,
    policy: str,
    table: str = "filter",
    family: Family = "ipv4",
    save: Any = False,
) -> Plan:
    """Keep a built-in chain's policy at ACCEPT or DROP."""
    rules, policy = Table(ctx.host.shell, table, family), policy.upper()
    subject = f"default policy for chain {chain} on table {table} for {family}"
    would, done = f"iptables {subject} needs to be set to {policy}", f"Set {subject} to {policy}"
    if policy not in ("ACCEPT", "DROP"):
        raise ArgumentError(f"'policy' must be ACCEPT or DROP, not {policy!r}")
    if (old := rules.policy(chain)) is None:
        raise ArgumentError(f"{chain} is not a built-in chain, and only those have a policy")
    undo = Reversal(f"Set the policy of {chain} back to {old}", "iptables.set_policy", [table, chain, old, family])
    steps = [_step(name, lambda ctx: rules.change("-P", chain, policy), would, done, undo)] * (old != policy)
    return _plan(ctx, steps, f"iptables {subject} already set to {policy}", rules, chain, save)


@state("iptables.flush", exclusive=True, manages=Resource("firewall table", "{table}", drift="never"))
def flush(
    ctx: ReadContext, name: str, table: str = "filter", family: Family = "ipv4", chain: str = "", save: Any = False
) -> Plan:
    """Keep a chain, or a whole table, empty."""
    rules = Table(ctx.host.shell, table, family)
    subject = f"iptables rules in {table} table {f'{chain} chain ' if chain else ''}for {family}"
    would, done = f"{subject} need to be flushed", f"Flushed {subject}"
    step = _step(name, lambda ctx: rules.change("-F", chain), would, done, _putting_back(rules, chain))
    steps = [_emptying(step, rules, chain)] if rules.rules(chain) else []
    return _plan(ctx, steps, f"There are no {subject}", rules, chain, save)

"""The kernel's IP sets. They last until the next boot. `family` matters only to a new set."""

from __future__ import annotations

import contextlib
import ipaddress
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from natron.grains.probe import pairs
from natron.host.assignments import one_line
from natron.host.listing import plain_name
from natron.sdk import (
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Missing,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    function,
    state,
)
from natron.sdk.arguments import as_list
from natron.sdk.keywords import known_only
from natron.sdk.onestep import one_step

Family = Literal["ipv4", "ipv6", "ip4", "ip6"]
_SET_OPTIONS = ("range", "netmask", "hashsize", "maxelem", "size", "timeout", "markmask", "bucketsize")
_SET_SWITCHES = ("comment", "counters", "skbinfo", "forceadd")
_SET_KEYWORDS = (*_SET_OPTIONS, *_SET_SWITCHES)
_ENTRY_KEYWORDS = ("timeout", "packets", "bytes", "skbmark", "skbprio", "skbqueue", "comment", "nomatch")
_MOST_EXPANDED = 1 << 16
_ENTRIES = Resource("IP set entry", "{name} in {set_name}")


def _as_word(value: Any) -> str:
    if not re.fullmatch(r"""[^\s"'-][^\s"']*""", str(value)):
        raise ValueError("one word")
    return str(value)


Word = Annotated[str, _as_word]


class IpSet(NamedTuple):
    name: str
    header: list[str]
    """The words of the command that would make it, after its name."""
    members: dict[str, str]
    """The command that would add each."""

    def spelt_out(self, entry: str) -> list[str] | None:
        """The members that an address, a network or a range stands for. None if only ipset can tell."""
        with contextlib.suppress(ValueError, TypeError):
            first, is_range, last = entry.partition("-")
            if is_range:
                networks = [*ipaddress.summarize_address_range(*map(ipaddress.ip_address, (first, last)))]
            else:
                networks = [ipaddress.ip_network(entry, strict=False)]
            if self.header[0] == "hash:net":
                return [str(each[0] if each.num_addresses == 1 else each) for each in networks]
            is_small = sum(each.num_addresses for each in networks) <= _MOST_EXPANDED
            if self.header[0] in ("hash:ip", "bitmap:ip") and "netmask" not in self.header and is_small:
                return [str(address) for each in networks for address in each]
        return None


def _find(ctx: ReadContext, name: str) -> IpSet | None:
    if name not in ctx.query(["ipset", "list", "-name"]).check("list the IP sets").stdout.split():
        return None
    header, *lines = ctx.query(["ipset", "save", name]).check(f"read the IP set {name}").stdout.splitlines()
    return IpSet(name, header.split()[2:], {line.split()[2]: line for line in lines})


def _get(ctx: ReadContext, name: str) -> IpSet:
    if not (found := _find(ctx, name)):
        raise Missing(f"The IP set {name} does not exist")
    return found


def _held(ctx: ReadContext, found: IpSet, entry: str) -> dict[str, bool]:
    """Whether the set has each member of an entry. `ipset test` would try a range's first address only."""
    if not (words := one_line("An entry", entry).split()):
        raise ArgumentError("An entry cannot be empty")
    if (members := found.spelt_out(words[0])) is not None:
        return {member: member in found.members for member in members}
    return {words[0]: words[0] in found.members or test(ctx, found.name, plain_name("entry", words[0]))}


def _words(options: Mapping[str, Any], switches: Sequence[str]) -> list[str]:
    words = []
    for key, value in options.items():
        if key in switches:
            words += [key] * bool(value)
        elif '"' in one_line(f"'{key}'", str(value)):
            raise ArgumentError(f"'{key}' cannot hold a double quote")
        else:
            words += [key, f'"{value}"']
    return words


def _creation(ctx: ReadContext, name: str, set_type: str, family: str, given: Mapping[str, Any]) -> str:
    words = _words(known_only(ctx, given, _SET_KEYWORDS), _SET_SWITCHES)
    if set_type.startswith("hash:") and set_type != "hash:mac":
        words += ["family", "inet6" if family.endswith("6") else "inet"]
    return " ".join(["create", name, set_type, *words])


def _additions(ctx: ReadContext, found: IpSet, entries: Sequence[str], options: Mapping[str, Any]) -> dict[str, str]:
    """The command for each member that is missing. An entry may have options of its own after it."""
    words = _words(options, ["nomatch"])
    return {
        member: " ".join(["add", found.name, member, *entry.split(maxsplit=1)[1:], *words])
        for entry in entries
        for member, is_held in _held(ctx, found, entry).items()
        if not is_held
    }


@function("ipset.restore")
def restore(ctx: Context, commands: list[str]) -> bool:
    """Run a list of commands in the form that `ipset save` prints. What is already so is no error."""
    return ctx.run(["ipset", "-exist", "restore"], stdin="\n".join([*as_list(commands), ""])).check("change the set").ok


@function("ipset.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """The version of ipset."""
    return ctx.query(["ipset", "--version"]).check().stdout.split()[1].rstrip(",")


@function("ipset.list_sets", read_only=True)
def list_sets(ctx: ReadContext, family: Family = "ipv4") -> list[dict[str, str]]:
    """The name, type and header of every set. `family` is not needed."""
    listing = ctx.query(["ipset", "list", "-terse"]).check("list the IP sets").stdout
    return [pairs(block, ":") for block in listing.split("\n\n") if block.strip()]


@function("ipset.check_set", read_only=True)
def check_set(ctx: ReadContext, name: Word, family: Family = "ipv4") -> bool:
    """Whether a set exists. `family` is not needed."""
    return _find(ctx, name) is not None


@function("ipset.new_set")
def new_set(
    ctx: Context,
    name: Word,
    set_type: Word,
    family: Family = "ipv4",
    comment: bool = False,
    **kwargs: Annotated[Any, _SET_KEYWORDS],
) -> bool:
    """Make a set. With `comment`, its entries can have comments.

    Example: natron exec '*' ipset.new_set blocked hash:net
    """
    return restore(ctx, [_creation(ctx, name, set_type, family, {"comment": comment, **kwargs})])


@function("ipset.delete_set")
def delete_set(ctx: Context, name: Word, family: Family = "ipv4") -> bool:
    """Remove a set that no firewall rule uses. `family` is not needed."""
    return ctx.run(["ipset", "destroy", name]).check(f"remove the IP set {name}").ok


@function("ipset.rename_set")
def rename_set(ctx: Context, name: Word, new_set: Word, family: Family = "ipv4") -> bool:
    """Rename a set. `family` is not needed."""
    return ctx.run(["ipset", "rename", name, new_set]).check(f"rename the IP set {name}").ok


@function("ipset.add")
def add(
    ctx: Context, name: Word, entry: str, family: Family = "ipv4", **kwargs: Annotated[Any, _ENTRY_KEYWORDS]
) -> str:
    """Add an entry to a set. `family` is not needed."""
    restore(ctx, [*_additions(ctx, _get(ctx, name), [entry], known_only(ctx, kwargs, _ENTRY_KEYWORDS)).values()])
    return "Success"


@function("ipset.delete")
def delete(ctx: Context, name: Word, entry: Word, family: Family = "ipv4") -> str:
    """Take an entry out of a set. `family` is not needed."""
    restore(ctx, [f"del {name} {entry}"])
    return "Success"


@function("ipset.check", read_only=True)
def check(ctx: ReadContext, name: Word, entry: str, family: Family = "ipv4") -> bool:
    """Whether a set has an entry, or all of a range. `family` is not needed."""
    return all(_held(ctx, _get(ctx, name), entry).values())


@function("ipset.test", read_only=True)
def test(ctx: ReadContext, name: Word, entry: Word, family: Family = "ipv4") -> bool:
    """Whether a set has an address, or a network that holds it. `family` is not needed."""
    done = ctx.query(["ipset", "test", name, entry])
    return "is NOT in set" not in done.stderr and done.check(f"look for {entry} in {name}").ok


@function("ipset.flush")
def flush(ctx: Context, name: Word | None = None, family: Family = "ipv4") -> bool:
    """Empty a set, or all of them. `family` is not needed."""
    return ctx.run(["ipset", "flush", *([name] if name else [])]).check("empty the IP sets").ok


def _plan(name: str, what: str, commands: list[str], back: list[str], changes: Mapping[str, Any]) -> Plan:
    undo = Reversal(f"Put the IP set {name} back as it was", "ipset.restore", [back])
    would, done = f"ipset set {name} will be {what}", f"ipset set {name} was {what}"
    return one_step(lambda ctx: restore(ctx, commands), would, done, changes, undo, Footprint())


@state("ipset.set_present", manages="IP set")
def set_present(
    ctx: ReadContext, name: Word, set_type: Word, family: Family = "ipv4", **kwargs: Annotated[Any, _SET_KEYWORDS]
) -> Plan:
    """Keep a set in being. The options, such as `range` or `comment`, apply only when it is made."""
    command = _creation(ctx, name, set_type, family, kwargs)
    if not (found := _find(ctx, name)):
        return _plan(name, "created", [command], [f"destroy {name}"], {"locale": name})
    # Old names of types, such as nethash, have no colon.
    is_other_type = ":" in set_type and found.header[0] != set_type
    if is_other_type or ("inet6" in found.header) != ("inet6" in command.split()[3:]):
        raise CommandError(f"The IP set {name} exists, but as {' '.join(found.header[:3])}", hint="Remove it first")
    return Plan(settled=f"ipset set {name} already exists for {family}")


@state("ipset.set_absent", manages="IP set")
def set_absent(
    ctx: ReadContext,
    name: Word,
    family: Family = "ipv4",
    set_type: str | None = None,
    **kwargs: Annotated[Any, _SET_KEYWORDS],
) -> Plan:
    """Keep a set from existing, whatever its `set_type` and options."""
    known_only(ctx, kwargs, _SET_KEYWORDS)
    if not (found := _find(ctx, name)):
        return Plan(settled=f"ipset set {name} for {family} is already absent")
    back = [" ".join(["create", name, *found.header]), *found.members.values()]
    return _plan(name, "removed", [f"destroy {name}"], back, {"locale": name})


def _entries(*given: Any) -> list[str]:
    if not (entries := [str(entry) for each in given for entry in as_list(each)]):
        raise ArgumentError("The state needs an 'entry'")
    return entries


@state("ipset.present", manages=_ENTRIES)
def present(
    ctx: ReadContext,
    name: str,
    entry: Any = None,
    family: Family = "ipv4",
    *,
    set_name: Word,
    **kwargs: Annotated[Any, _ENTRY_KEYWORDS],
) -> Plan:
    """Keep an `entry`, or a list of them, in the set `set_name`. The options apply only when one is added."""
    options = known_only(ctx, kwargs, _ENTRY_KEYWORDS)
    if not (new := _additions(ctx, _get(ctx, set_name), _entries(entry), options)):
        return Plan(settled=f"The entries are already in set {set_name} for {family}")
    back = [f"del {set_name} {member}" for member in new]
    return _plan(set_name, "added to", [*new.values()], back, {"locale": name, "added": [*new]})


@state("ipset.absent", manages=_ENTRIES)
def absent(
    ctx: ReadContext,
    name: str,
    entry: Any = None,
    entries: Any = None,
    family: Family = "ipv4",
    *,
    set_name: Word,
    **kwargs: Annotated[Any, _ENTRY_KEYWORDS],
) -> Plan:
    """Keep an `entry`, or a list of them, out of the set `set_name`, whatever their options."""
    known_only(ctx, kwargs, _ENTRY_KEYWORDS)
    unwanted, found = _entries(entry, entries), _find(ctx, set_name)
    old = [member for each in unwanted if found for member, is_held in _held(ctx, found, each).items() if is_held]
    if not found or not old:
        return Plan(settled=f"The entries are already absent from set {set_name} for {family}")
    back = [found.members.get(member, f"add {set_name} {member}") for member in old]
    commands = [f"del {set_name} {member}" for member in old]
    return _plan(set_name, "reduced", commands, back, {"locale": name, "removed": old})


@state("ipset.flush", manages=Resource("IP set", drift="never"))
def flushed(ctx: ReadContext, name: Word, family: Family = "ipv4") -> Plan:
    """Empty a set. `family` is not needed."""
    if not (members := _get(ctx, name).members):
        return Plan(settled=f"ipset set {name} is already empty")
    return _plan(name, "emptied", [f"flush {name}"], [*members.values()], {"locale": name})

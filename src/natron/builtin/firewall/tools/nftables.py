"""nftables: rules from keywords, and the tables behind them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from natron.builtin.firewall.tools.rules import require_value
from natron.errors import ArgumentError, CommandError, did_you_mean
from natron.host.shell import Shell

FAMILIES = {"ipv4": "ip", "ip4": "ip", "ipv6": "ip6"} | {x: x for x in ("ip", "ip6", "inet", "arp", "bridge", "netdev")}
_WORD = re.compile(r"[\w.:/@*-]+")
_NAME = re.compile(r"[A-Za-z_.][\w./-]*")
_RULE = re.compile(r"^\t\t(.*) # handle (\d+)\n", re.MULTILINE)
_DEVICES = re.compile(r"^\t\t(devices = |type \w+ hook .* device).*\n", re.MULTILINE)
_INCIDENTAL = re.compile(r' comment "[^"]*"$|(?<![^ ])counter (?!name )')
_SPELLINGS = {"source": "saddr", "destination": "daddr", "protocol": "proto", "dports": "dport", "sports": "sport"}
_SPELLINGS |= {"in-interface": "if", "out-interface": "of", "ctstate": "connstate", "to-ports": "to-port"}
_PLAIN = ("if", "of", "connstate", "icmp-type", "pkttype", "counter", "saddr", "daddr", "proto", "dport", "sport")
KEYWORDS = (*_PLAIN, *_SPELLINGS, "match", "jump", "comment", "log-prefix", "to-port", "to-source", "to-destination")
_VERDICTS = ("accept", "drop", "reject", "return", "continue", "queue", "log", "masquerade", "redirect", "snat", "dnat")


def as_family(value: Any) -> str:
    if not isinstance(value, str) or value not in FAMILIES:
        raise ValueError(f"one of {', '.join(FAMILIES)}")
    return FAMILIES[value]


Family = Annotated[str, as_family]
ChainType = Literal["filter", "nat", "route"]


def name_of(kind: str, name: object) -> str:
    if not _NAME.fullmatch(str(name)):
        raise ArgumentError(f"{name!r} is not a valid {kind} name")
    return str(name)


def _operand(key: str, value: Any) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    plain = re.sub(r"^(!=?|not\s)", "", text)
    items = [item.strip() for item in plain.strip("{} ").split(",")]
    if not all(map(_WORD.fullmatch, items)):
        raise ArgumentError(f"{value!r} is not a valid value of '{key}'")
    if key in ("dport", "sport", "to-port"):
        items = [item.replace(":", "-") for item in items]
    elif key in ("if", "of"):
        items = [f'"{item}"' for item in items]
    elif key in ("connstate", "proto"):
        items = [item.lower() for item in items]
    is_set = len(items) > 1 or key == "connstate"
    return "!= " * (plain != text) + (f"{{ {', '.join(items)} }}" if is_set else items[0])


def _quoted(key: str, value: Any) -> str:
    if '"' in (text := str(value)) or not text.isprintable():
        raise ArgumentError(f"nftables cannot hold a double quote or a line break in '{key}'")
    return f'"{text}"'


def rule_text(keywords: Mapping[str, Any], family: str) -> str:
    """A rule in nft's syntax. An unknown keyword is refused, since leaving it out would widen the rule."""
    for key in keywords:
        if key not in KEYWORDS and not key.startswith("__"):
            raise ArgumentError(f"An nftables rule has no keyword '{key}'", hint=did_you_mean(key, KEYWORDS))
        if _SPELLINGS.get(key, key) in _PLAIN and key != "counter":
            require_value(key, keywords[key])
    given = {_SPELLINGS.get(key, key): each for key, each in keywords.items() if each is not None and each is not False}
    values = {key: _operand(key, given[key]) for key in given if key in _PLAIN and key != "counter"}
    is_v6 = family == "ip6" or ":" in values.get("saddr", "") + values.get("daddr", "")
    network, has_ports = "ip6" if is_v6 else "ip", "dport" in values or "sport" in values
    if has_ports and "proto" not in values:
        raise ArgumentError("A rule with a port needs a 'proto'")
    selectors = {
        "if": "iifname",
        "of": "oifname",
        "connstate": "ct state",
        "icmp-type": "icmpv6 type" if is_v6 or values.get("proto") == "icmpv6" else "icmp type",
        "pkttype": "meta pkttype",
        "saddr": f"{network} saddr",
        "daddr": f"{network} daddr",
        "proto": "" if has_ports or "icmp-type" in values else "meta l4proto",
        "dport": f"{values.get('proto')} dport",
        "sport": f"{values.get('proto')} sport",
    }
    words = [f"{selector} {values[key]}" for key, selector in selectors.items() if key in values and selector]
    words += ["counter"] * ("counter" in given) + _action(given)
    return " ".join(words + ([f"comment {_quoted('comment', given['comment'])}"] if "comment" in given else []))


def _action(given: Mapping[str, Any]) -> list[str]:
    jump = str(given.get("jump", ""))
    words = [f"log prefix {_quoted('log-prefix', given['log-prefix'])}"] if "log-prefix" in given else []
    if jump and not (words and jump.lower() == "log"):
        words.append(
            jump.lower() if jump.lower() in _VERDICTS else f"jump {name_of('chain', jump.removeprefix('jump '))}"
        )
    address = next((_operand(key, given[key]) for key in ("to-source", "to-destination") if key in given), "")
    port = f":{_operand('to-port', given['to-port'])}" if "to-port" in given else ""
    return [*words, f"to {address}{port}"] if address or port else words


def nft(shell: Shell, script: str, doing: str, *options: str) -> str:
    """Run commands as one transaction."""
    return shell.run(["nft", *options, "--file", "-"], stdin=f"{script}\n").check(doing).stdout


class Table(NamedTuple):
    """One table of one family, in the running kernel."""

    shell: Shell
    name: str
    family: str

    def __str__(self) -> str:
        return f"{self.family} {name_of('table', self.name)}"

    def chain(self, name: str) -> str:
        return f"{self} {name_of('chain', name)}"

    def subject(self, chain: str = "") -> str:
        """How a command names the table, or one of its chains."""
        return f"chain {self.chain(chain)}" if chain else f"table {self}"

    def run(self, script: str, doing: str, *options: str) -> str:
        return nft(self.shell, script, doing, *options)

    def _listed(self, kind: str) -> list[dict[str, Any]]:
        done = self.shell.run(["nft", "--json", "list", f"{kind}s", self.family]).check(f"list the {kind}s")
        return [each[kind] for each in json.loads(done.stdout)["nftables"] if kind in each]

    def exists(self, chain: str = "") -> bool:
        return chain in self.chains() if chain else any(each["name"] == self.name for each in self._listed("table"))

    def chains(self) -> dict[str, dict[str, Any]]:
        return {each["name"]: each for each in self._listed("chain") if each["table"] == self.name}

    def definition(self, chain: str = "", *options: str) -> str:
        """What would make the table, or one of its chains, again."""
        return self.run(f"list {self.subject(chain)}", f"read the {self.subject(chain)}", "--stateless", *options)

    def rules(self, chain: str = "") -> dict[int, str]:
        """A chain's rules, or the table's, in order and by handle."""
        listing = self.definition(chain, "--handle", "--terse") if self.exists(chain) else ""
        return {int(handle): text for text, handle in _RULE.findall(listing)}

    def find(self, chain: str, rule: str) -> list[int]:
        """The handles of a rule, whatever its comment and counter."""
        rules = {handle: _INCIDENTAL.sub("", text) for handle, text in self.rules(chain).items()}
        if not rules:
            return []
        rule = _INCIDENTAL.sub("", rule)
        printed = rule if rule in rules.values() else self._as_printed(chain, rule)
        return [handle for handle, text in rules.items() if text == printed]

    def _as_printed(self, chain: str, rule: str) -> str | None:
        """nft respells rules and cannot look one up, so ask it in an empty network namespace that it has to itself."""
        skeleton = _DEVICES.sub("", self.definition("", "--handle", "--terse"))
        script = f"{_RULE.sub('', skeleton)}\nadd rule {self.chain(chain)} {rule}\n"
        commands = "nft --file - && nft --handle --stateless list ruleset"
        done = self.shell.run(["unshare", "--net", "sh", "-c", commands], stdin=script)
        if "No such file or directory" in done.stderr:  # It names a chain or set that is not there yet.
            return None
        if not (found := _RULE.search(done.check(f"check the rule {rule}").stdout)):
            raise CommandError(f"nft made no rule of {rule}")
        return found[1]

    def add(self, chain: str, rule: str, position: int | None = None) -> None:
        """Add a rule at the end, or before the rule whose handle is `position`. No rule has 1, which is the top."""
        command = f"{'add' if position is None else 'insert'} rule {self.chain(chain)}"
        if position not in (None, 1):
            if position not in self.rules(chain):
                hint = "'position' is 1 for the top, or a handle from nft --handle list ruleset"
                raise CommandError(f"The chain {chain} has no rule with the handle {position}", hint=hint)
            command += f" position {position}"
        self.run(f"{command} {rule}", f"add a rule to the chain {chain}")

    def delete(self, chain: str, handles: list[int]) -> None:
        script = "\n".join(f"delete rule {self.chain(chain)} handle {handle}" for handle in handles)
        self.run(script, f"delete a rule from the chain {chain}")

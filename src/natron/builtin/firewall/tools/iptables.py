"""iptables: rules from keywords, and the tables behind them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from natron.builtin.firewall.tools.rules import require_value, split_rule
from natron.errors import Missing
from natron.host.listing import plain_name
from natron.host.shell import Done, Shell

Family = Literal["ipv4", "ipv6"]

_NEGATION = re.compile(r"(?:!\s*|not\s+)(.*)", re.DOTALL)
_FREE_TEXT = ("comment", "log-prefix", "nflog-prefix", "ulog-prefix", "string", "hex-string")
_SPELLINGS = {"if": "i", "of": "o", "protocol": "p", "connstate": "state", "name_": "name"}
_IMPLIED = {"match-set": "set", "connstate": "state", "dports": "multiport", "sports": "multiport"}
_IMPLIED |= {"comment": "comment", "ctstate": "conntrack"}
_PORTS = ("dport", "sport", "dports", "sports")
# `iptables --check` is sensitive to the order in which matches load. This one recognises the rules that Salt made.
_EARLY = ("if", "of", "protocol", "p", "match", "match-set", "connstate", *_PORTS, "comment")
_SELECTORS = (
    *("source", "src", "s", "destination", "dst", "d", "protocol", "p", "connstate", "ctstate", "match-set"),
    *("if", "i", "in-interface", "of", "o", "out-interface", *_PORTS),
    *("destination-port", "source-port", "destination-ports", "source-ports", "src-range", "dst-range"),
)
"""Options that narrow a rule by a value. False turns a switch off, but to drop one of these would widen the rule."""
_TARGETS = ("jump", "j", "goto", "g")
_NO_SUCH_CHAIN = re.compile("does not exist|No chain/target/match|Couldn't load target|is incompatible")


def _option(key: str, value: Any) -> list[str]:
    name = _SPELLINGS.get(key, key)
    flag = f"-{name}" if len(name) == 1 else f"--{name}"
    if key in _SELECTORS:
        require_value(key, value)
    if value is False:
        return []
    if value is None or value is True or value == "":
        return [flag]
    items = [str(item).strip() for item in value] if isinstance(value, list | tuple) else [str(value)]
    if key in _FREE_TEXT:
        text = ",".join(items)
        return [flag, text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text]
    negations = [_NEGATION.fullmatch(item) for item in items]
    plain = ",".join(found[1] if found else item for item, found in zip(items, negations, strict=True))
    return [*["!"] * any(negations), flag, *split_rule(re.sub(r",\s+", ",", plain))]


def rule_words(keywords: Mapping[str, Any]) -> list[str]:
    """The arguments for a rule whose keywords are iptables' long options."""
    given = {key: value for key, value in keywords.items() if key != "state" and not key.startswith("__")}
    listed = given.get("match") or []
    matches = [str(match).strip() for match in (listed.split(",") if isinstance(listed, str) else listed)]
    if "proto" in given and "protocol" not in given and "policy" not in matches:
        given["protocol"] = given.pop("proto")
    if "target" in given:
        given["jump"] = given.pop("target")
    words: list[str] = []
    # With the target loaded before the remaining options, they may be its own or a match's.
    for key in dict.fromkeys(key for key in (*_EARLY, *_TARGETS, *given) if key in given):
        if key == "match":
            words += [word for match in matches for word in ("-m", match)]
            continue
        if key in _IMPLIED and _IMPLIED[key] not in matches:
            matches.append(_IMPLIED[key])
            words += ["-m", _IMPLIED[key]]
        for value in given[key] if key == "match-set" and given[key] and isinstance(given[key], list) else [given[key]]:
            if key == "match-set" and "--match-set" in words:
                words += ["-m", "set"]
            words += _option(key, value)
    return words


def program(family: str) -> str:
    return "ip6tables" if family == "ipv6" else "iptables"


class Table(NamedTuple):
    """One table of one family, in the running kernel."""

    shell: Shell
    name: str
    family: str

    def argv(self, *words: str) -> list[str]:
        return [program(self.family), "--wait", "-t", plain_name("table", self.name), *words]

    def run(self, *words: str) -> Done:
        return self.shell.run(self.argv(*words))

    def change(self, command: str, chain: str, *words: str) -> None:
        done = self.run(command, *([plain_name("chain", chain)] if chain else []), *words)
        done.check(f"change the chain {chain}" if chain else f"change the table {self.name}")

    def insert(self, chain: str, position: int, rule: Sequence[str]) -> None:
        """A negative position counts back from the end, which is -1."""
        number = position if position > 0 else max(len(self.rules(chain)) + position + 2, 1)
        self.change("-I", chain, str(number), *rule)

    def restore(self, lines: Sequence[str], doing: str) -> None:
        """Run commands as one transaction."""
        script = "\n".join([f"*{plain_name('table', self.name)}", *lines, "COMMIT\n"])
        self.shell.run([f"{program(self.family)}-restore", "--wait", "--noflush"], stdin=script).check(doing)

    def listing(self, chain: str = "") -> list[str] | None:
        """What `--list-rules` prints, or None if there is no such chain."""
        done = self.run("-S", *([plain_name("chain", chain)] if chain else []))
        if chain and done.retcode == 1 and _NO_SUCH_CHAIN.search(done.stderr):
            return None
        return done.check(f"read the table {self.name}").stdout.splitlines()

    def rules(self, chain: str = "") -> list[str]:
        return [line for line in self.listing(chain) or () if line.startswith("-A ")]

    def policy(self, chain: str) -> str | None:
        if (lines := self.listing(chain)) is None:
            raise Missing(f"There is no chain {chain} in the table {self.name}")
        return next((line.split()[2] for line in lines if line.startswith("-P ")), None)

    def holds(self, chain: str, rule: Sequence[str]) -> bool:
        done = self.run("-C", plain_name("chain", chain), *rule)
        if done.retcode == 1 or _NO_SUCH_CHAIN.search(done.stderr):
            return False
        return done.check(f"check the rule {shlex.join(rule)}").ok


def parse_saved(text: str) -> dict[str, dict[str, dict[str, Any]]]:
    """The output of `iptables-save`, by table and chain."""
    tables: dict[str, dict[str, dict[str, Any]]] = {}
    chains: dict[str, dict[str, Any]] = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("*"):
            chains = tables.setdefault(line[1:], {})
        elif found := re.fullmatch(r":(\S+)\s+(\S+)(?:\s+\[(\d+):(\d+)\])?", line):
            counts = {"packet count": found[3] or "0", "byte count": found[4] or "0"}
            chains[found[1]] = {"policy": found[2], **counts, "rules": [], "rules_comment": {}}
        elif found := re.fullmatch(r"(?:\[\d+:\d+\]\s+)?-A\s+(\S+)(.*)", line):
            chain = chains.setdefault(found[1], {"rules": [], "rules_comment": {}})
            chain["rules"].append(rule := _parse_rule(split_rule(found[2])))
            if "comment" in rule:
                chain["rules_comment"][rule["comment"][0]] = rule
    return tables


_LONG_NAMES = {"-p": "protocol", "-s": "source", "-d": "destination", "-j": "jump", "-g": "goto", "-m": "match"}
_LONG_NAMES |= {"-i": "in_interface", "-o": "out_interface", "-f": "fragment", "--dport": "destination_port"}
_LONG_NAMES |= {"--sport": "source_port", "--dports": "destination_ports", "--sports": "source_ports"}


def _parse_rule(words: list[str]) -> dict[str, list[str]]:
    rule: dict[str, list[str]] = {}
    values: list[str] = []
    negation = previous = ""
    for word in words:
        is_text = previous.removeprefix("--") in _FREE_TEXT and previous.startswith("--")
        if word == "!" and not is_text:
            negation = "!"
        elif word.startswith("-") and not is_text:
            values = rule.setdefault(_LONG_NAMES.get(word) or word.lstrip("-").replace("-", "_"), [])
        else:
            values.append(negation + word)
            negation = ""
        previous = "" if is_text else word
    return rule

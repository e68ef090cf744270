"""Reads an Ansible inventory: INI, YAML, JSON, or a program that prints one for `--list`."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.config.files import read_text
from natron.data.yamlio import load_yaml
from natron.errors import ConfigError, LimitError, Position
from natron.sdk.arguments import as_bool

if TYPE_CHECKING:
    from natron.ssh.roster import Entries

MAX_HOSTS = 100_000
_FIELDS = {
    **dict.fromkeys(("ssh_host", "host"), "host"),
    **dict.fromkeys(("ssh_user", "user"), "user"),
    **dict.fromkeys(("ssh_port", "port"), "port"),
    **dict.fromkeys(("ssh_pass", "ssh_password", "password"), "passwd"),
    **dict.fromkeys(("ssh_private_key_file", "private_key_file"), "priv"),
    **dict.fromkeys(("sudo", "become"), "sudo"),
    **dict.fromkeys(("sudo_user", "become_user"), "sudo_user"),
    **dict.fromkeys(("sudo_pass", "become_pass", "become_password"), "sudo_passwd"),
    "python_interpreter": "python",
}
_RANGE = re.compile(r"\[(?:(\d+):(\d+)|([a-z]):([a-z]))(?::([1-9]\d*))?\]", re.IGNORECASE)


class _Inventory:
    def __init__(self, path: str) -> None:
        self.path = path
        self.hosts: dict[str, tuple[dict[str, Any], Position]] = {}
        self.groups_of: dict[str, set[str]] = defaultdict(set)
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.variables: dict[str, dict[str, Any]] = defaultdict(dict)

    def add_hosts(self, pattern: str, group: str, variables: dict[str, Any], line: int | None = None) -> None:
        if with_port := re.fullmatch(r"((?:\[[^]]*\]|[^:[])+):(\d+)", pattern):
            pattern, variables = with_port[1], {"ansible_port": with_port[2]} | variables
        for name in _expanded(pattern):
            self.hosts.setdefault(name, ({}, Position(self.path, line)))[0].update(variables)
            self.groups_of[name].add(group)
            if len(self.hosts) > MAX_HOSTS:
                raise LimitError(f"An inventory may hold {MAX_HOSTS} hosts", position=Position(self.path, line))

    def read_ini(self, text: str) -> None:
        group, section = "ungrouped", ""
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if heading := re.fullmatch(r"\[([^\s:\]]+)(?::(vars|children))?\]\s*(#.*)?", line):
                group, section = heading[1], heading[2]
            elif line and line[0] not in "#;":
                try:
                    self._read_ini_line(line, group, section, number)
                except ValueError:
                    message = "This line is not a [group], a host with key=value pairs, or a variable"
                    raise ConfigError(message, position=Position(self.path, number)) from None

    def _read_ini_line(self, line: str, group: str, section: str, number: int) -> None:
        if section == "vars":
            key, value = map(str.strip, line.split("=", 1))
            self.variables[group][key] = value[1:-1] if re.fullmatch(r"(['\"]).*\1", value) else value
            return
        name, *pairs = shlex.split(line, comments=True)
        if section == "children":
            self.parents[name].add(group)
        else:
            self.add_hosts(name, group, dict(pair.split("=", 1) for pair in pairs), number)

    def read_group(self, name: str, group: Any) -> None:
        """A group of a YAML inventory has mappings where that of a program has lists."""
        group = {"hosts": group} if isinstance(group, list) else group or {}
        hosts, children = (_as_mapping(group.get(key)) for key in ("hosts", "children"))
        self.variables[name] |= group.get("vars") or {}
        for pattern, variables in hosts.items():
            self.add_hosts(str(pattern), name, variables or {})
        for child, body in children.items():
            self.parents[str(child)].add(name)
            self.read_group(str(child), body)

    def lineage(self, host: str) -> list[str]:
        """A host's groups, in the order in which their variables apply: from the outermost in, and then by name."""
        depths: dict[str, int] = {}

        def depth(group: str, chain: tuple[str, ...]) -> int:
            if group in chain:
                raise ConfigError(f"The group {group} contains itself", position=Position(self.path))
            if group not in depths:
                above = self.parents[group] or ({"all"} - {group})
                depths[group] = 1 + max((depth(parent, (*chain, group)) for parent in above), default=0)
            return depths[group]

        for group in self.groups_of[host]:
            depth(group, ())
        return sorted(depths, key=lambda group: (depths[group], group))

    def variables_beside(self, folder: str, name: str) -> dict[str, Any]:
        """What `group_vars` or `host_vars` holds for a name."""
        base = os.path.join(os.path.dirname(self.path), folder, name)
        found: dict[str, Any] = {}
        inside = sorted(entry.path for entry in os.scandir(base)) if os.path.isdir(base) else []
        for path in filter(os.path.isfile, [base, f"{base}.yml", f"{base}.yaml", f"{base}.json", *inside]):
            text = read_text(path) or ""
            if not text.startswith("$ANSIBLE_VAULT") and isinstance(data := load_yaml(text, path, tags=_TAGS), dict):
                found |= data
        return found


_TAGS: Any = {"!vault": lambda value: "{{ vault }}", "!unsafe": lambda value: value}


def read_inventory(path: str) -> Entries:
    inventory, text = _Inventory(path), read_text(path) or ""
    is_program = text.startswith("#!") and os.access(path, os.X_OK)
    if is_program or path.endswith((".yml", ".yaml", ".json")) or re.match(r"(\s*(#.*|---)\n)*\s*(\{|\w+:\s)", text):
        groups = load_yaml(_output_of(path) if is_program else text, path, tags=_TAGS) or {}
        try:
            host_variables = groups.pop("_meta", {}).get("hostvars", {})
            for name, group in groups.items():
                inventory.read_group(str(name), group)
            for name in host_variables.keys() & inventory.hosts.keys():
                inventory.hosts[name][0].update(host_variables[name])
        except (AttributeError, TypeError, ValueError):
            message = "An inventory must map groups to their hosts, vars and children"
            raise ConfigError(message, position=Position(path)) from None
    else:
        inventory.read_ini(text)
    entries, of_groups = {}, {}
    for name, (own, position) in inventory.hosts.items():
        variables: dict[str, Any] = {}
        lineage = inventory.lineage(name)
        for group in lineage:
            variables |= inventory.variables[group]
        for group in lineage:
            if group not in of_groups:
                of_groups[group] = inventory.variables_beside("group_vars", group)
            variables |= of_groups[group]
        variables |= own | inventory.variables_beside("host_vars", name)
        entries[name] = (_as_entry(name, variables, position) | {"groups": lineage}, position)
    return entries


def _as_entry(name: str, variables: dict[str, Any], position: Position) -> dict[str, Any]:
    """Other variables become the host's own settings, as in Salt, where `config.get` finds them."""
    ours = {key[8:]: value for key, value in variables.items() if str(key).startswith("ansible_")}
    for key, value in ours.items():
        if (key in _FIELDS or key.endswith("_args")) and "{{" in str(value):
            message = f"ansible_{key} of the host {name} is a template or in a vault, which Natron does not open"
            raise ConfigError(message, position=position, hint="Give the value itself, or its flag")
    entry = {field: ours[key] for key, field in _FIELDS.items() if key in ours}
    if str(entry.get("python")).startswith("auto"):
        del entry["python"]
    try:
        if "sudo" in entry:
            entry["sudo"] = as_bool(entry["sudo"])
        words = shlex.split(" ".join(ours.get(key) or "" for key in ("ssh_common_args", "ssh_extra_args")))
        if words:
            entry["ssh_options"] = list(_as_options(iter(words)))
    except ValueError as error:
        raise ConfigError(f"The host {name} has a bad ansible_ variable: {error}", position=position) from None
    return entry | {"minion_opts": {str(key): value for key, value in variables.items() if str(key)[:8] != "ansible_"}}


def _as_options(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if (prefix := {"-o": "", "-J": "ProxyJump=", "-i": "IdentityFile="}.get(word[:2])) is None:
            raise ValueError(f"write the ssh flag {word} as an option, with -o")
        yield prefix + (word[2:] or next(words, ""))


def _output_of(program: str) -> str:
    done = subprocess.run([os.path.abspath(program), "--list"], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ConfigError(f"{program} --list ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def _as_mapping(members: Any) -> dict[Any, Any]:
    return (
        dict.fromkeys([members] if isinstance(members, str) else members)
        if isinstance(members, list | str)
        else members or {}
    )


def _expanded(pattern: str) -> Iterator[str]:
    """`web[01:03]` and `db-[a:c]`, with an optional step."""
    if not (found := _RANGE.search(pattern)):
        yield pattern
        return
    first, last, first_letter, last_letter, step = found.groups()
    if first:
        middles = (str(number).zfill(len(first)) for number in range(int(first), int(last) + 1, int(step or 1)))
    else:
        middles = (chr(code) for code in range(ord(first_letter), ord(last_letter) + 1, int(step or 1)))
    for middle in middles:
        for rest in _expanded(pattern[found.end() :]):
            yield pattern[: found.start()] + middle + rest

"""Reads the roster, and picks the hosts that a target names."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable
from typing import Any

from natron.config import Config
from natron.config.files import read_text
from natron.errors import ConfigError, Position, UsageError
from natron.node.node import Node
from natron.sdk.context import Job
from natron.ssh.hosts import Host, as_host, settings_for_all
from natron.target.matchers import compile_target

Entries = dict[str, tuple[Any, Position]]
"""Each host's settings as they are written, and where."""


class Roster:
    def __init__(self, opts: Config, overrides: dict[str, Any]) -> None:
        self._opts = opts
        self._defaults = settings_for_all(opts) | overrides
        kind = opts.roster or "flat"
        readers = {"flat": self._flat, "ansible": _ansible, "sshconfig": _ssh_config}
        if kind not in readers:
            raise ConfigError(f"There is no roster of the kind '{kind}'", hint=f"Use {', '.join(readers)}")
        named = opts.ssh_config_file or "~/.ssh/config" if kind == "sshconfig" else opts.roster_file
        self.path = os.path.expanduser(named or os.path.join(opts.inherit or opts.paths.config, "roster"))
        if not named and os.path.isfile(own := os.path.join(opts.paths.config, "roster")):
            self.path = own
        if named and not os.path.isfile(self.path):
            raise ConfigError(f"The roster {self.path} is not a file")
        entries = readers[kind](self.path) if os.path.isfile(self.path) else {}
        self.hosts = [as_host(name, entry, self._defaults, where) for name, (entry, where) in entries.items()]

    def matcher(self, tgt: Any, tgt_type: str, delimiter: str = ":") -> Callable[[Host], bool]:
        """Grains are those in the roster. A glob also matches Ansible's groups."""
        nodegroups = self._opts.nodegroups | {
            name: f"L@{members if isinstance(members, str) else ','.join(map(str, members))}"
            for name, members in self._opts.ssh_list_nodegroups.items()
        }
        matches = compile_target(tgt, tgt_type, nodegroups=nodegroups, delimiter=delimiter)
        if matches.needs_pillar:
            raise UsageError("Hosts of a roster cannot be chosen by pillar", hint="Use ids, or grains in the roster")
        is_glob = tgt_type == "glob"
        return lambda host: matches(host.id, host.grains, {}) or bool(is_glob and fnmatch.filter(host.groups, str(tgt)))

    def listed(self, tgt: Any, tgt_type: str, delimiter: str = ":") -> list[Host]:
        return list(filter(self.matcher(tgt, tgt_type, delimiter), self.hosts))

    def match(self, tgt: Any, tgt_type: str, delimiter: str) -> list[Host]:
        """A command's targets. `user@address`, or an address with a dot, needs no roster."""
        found = self.listed(tgt, tgt_type, delimiter)
        if tgt_type == "list" and (missing := set(tgt) - {host.id for host in found}):
            raise ConfigError(f"The roster {self.path} does not list {', '.join(sorted(missing))}")
        if not found and tgt_type == "glob" and (direct := re.fullmatch(r"(?:([\w.-]+)@)?(\w[\w.:-]*)", tgt)):
            user, address = direct.groups()
            if user or "." in address or not self.hosts:
                return [as_host(address, {"user": user} if user else {}, self._defaults, Position("the target"))]
        return found

    def _flat(self, path: str) -> Entries:
        renderer = Node(self._opts).context(Job("roster")).renderer
        rendered = renderer.render_text(read_text(path), source=path, local_path=path)
        if not isinstance(rendered.data or {}, dict):
            raise ConfigError("A roster must map each host's id to its settings", position=Position(path))
        return {str(name): (entry, rendered.position(name)) for name, entry in (rendered.data or {}).items()}


def _ansible(path: str) -> Entries:
    from natron.ssh.ansible import read_inventory

    return read_inventory(path)


def _ssh_config(path: str) -> Entries:
    """Only the names are taken, since `ssh` reads the rest itself."""
    entries: Entries = {}
    for number, line in enumerate((read_text(path) or "").splitlines(), 1):
        if hosts := re.match(r"\s*host[\s=]+([^#]*)", line, re.IGNORECASE):
            names = (name.strip('"') for name in hosts[1].split() if not set(name) & set("*?!"))
            entries |= {name: ({}, Position(path, number)) for name in names}
    return entries

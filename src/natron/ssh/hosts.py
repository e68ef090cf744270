"""One host of a roster, and the `ssh` options that reach it."""

from __future__ import annotations

import os
from typing import Any

import msgspec

from natron.config import Config
from natron.errors import ConfigError, Position, did_you_mean

_HARMLESS = ("ssh_pre_flight_args", "identities")
_REFUSED = {
    "tty": "Natron needs a plain channel; turn off sudo's requiretty",
    "winrm": "Windows hosts are not supported",
    "ssh_pre_flight": "run the script first, with --raw",
    "remote_port_forwards": "put RemoteForward in ssh_options",
}


class Host(msgspec.Struct, kw_only=True):
    """Salt's roster fields. What is left unset is up to `~/.ssh/config`."""

    id: str
    host: str
    user: str | None = None
    port: int | None = None
    passwd: str | None = None
    priv: str | None = None
    priv_passwd: str | None = None
    identities_only: bool = False
    timeout: float = 60
    ssh_options: list[str] = []
    sudo: bool = False
    sudo_user: str | None = None
    sudo_passwd: str | None = None
    python: str | None = None
    set_path: str | None = None
    thin_dir: str | None = None
    cmd_umask: int | None = None
    grains: dict[str, Any] = {}
    minion_opts: dict[str, Any] = {}
    mine_functions: dict[str, Any] = {}
    groups: list[str] = []

    def ssh_arguments(self) -> list[str]:
        """`ssh` keeps the first value that it is given for an option."""
        options = [*self.ssh_options, f"ConnectTimeout={max(round(self.timeout), 1)}"]
        if self.identities_only:
            options.append("IdentitiesOnly=yes")
        options.append("NumberOfPasswordPrompts=1" if self.passwd or self.priv_passwd else "BatchMode=yes")
        key = None if self.priv in (None, "agent-forwarding") else os.path.expanduser(self.priv or "")
        flags = [("-l", self.user), ("-p", self.port), ("-i", key), *(("-o", option) for option in options)]
        return [word for flag, value in flags if value for word in (flag, str(value))]


def settings_for_all(opts: Config) -> dict[str, Any]:
    """The `ssh_*` settings and their flags, under `roster_defaults`. Hosts may know only the key that salt-ssh made."""
    keys = ("user", "port", "passwd", "priv", "priv_passwd", "identities_only", "timeout", "sudo", "sudo_user")
    given = {key: opts[f"ssh_{key}"] for key in keys if opts.get(f"ssh_{key}")}
    deployed = os.path.join(opts.inherit or opts.paths.config, "pki/master/ssh/salt-ssh.rsa")
    usual = {"priv": deployed} if os.access(deployed, os.R_OK) else {}
    return usual | given | (opts.roster_defaults or {})


def as_host(name: str, entry: Any, defaults: dict[str, Any], position: Position) -> Host:
    entry = {"host": entry} if isinstance(entry, str) else entry or {}
    if not isinstance(entry, dict):
        raise ConfigError(f"The host {name} must be an address or a mapping of settings", position=position)
    fields = {key: value for key, value in (defaults | entry).items() if key not in _HARMLESS and value is not None}
    for key in fields.keys() - set(Host.__struct_fields__):
        if key not in _REFUSED:
            hint = did_you_mean(str(key), Host.__struct_fields__)
            raise ConfigError(f"The host {name} has the unknown setting '{key}'", position=position, hint=hint)
        if fields.pop(key):
            raise ConfigError(f"'{key}' of the host {name} is not supported: {_REFUSED[key]}", position=position)
    for key in ("host", "user", "passwd", "priv_passwd", "sudo_passwd"):
        if type(fields.get(key)) is int:
            fields[key] = str(fields[key])
    try:
        return msgspec.convert({"host": name} | fields | {"id": name}, Host, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"The host {name} has a bad setting: {error}", position=position) from None

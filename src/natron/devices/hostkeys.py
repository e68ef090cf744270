"""Keeps the SSH host key that a device first showed, so that no impostor is sent its password later."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote

from natron.config import Config, Paths
from natron.devices.driver import library
from natron.devices.faults import DeviceError, has_other_key

_OWN_POLICY = ("ssh_strict", "system_host_keys", "alt_host_keys")
_known_in: ContextVar[str | None] = ContextVar("natron.devices.known_in", default=None)
"""The file of the device that this thread is logging in to."""


@contextlib.contextmanager
def remembering_key(opts: Config, host: str, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """netmiko's options for a login. paramiko adds a new key to the file that they name, and refuses a changed one."""
    Paths.ensure(folder := os.path.join(opts.paths.state, "host_keys"))
    path = os.path.join(folder, f"{quote(host, safe='')}-{options.get('port') or 22}")
    os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    if "ncclient" in sys.modules:
        _guard_netconf()
    has_own_policy = any(key in options for key in _OWN_POLICY)
    token = _known_in.set(None if options.get("alt_host_keys") is False else path)
    try:
        yield dict(options) if has_own_policy else {**options, "alt_host_keys": True, "alt_key_file": path}
    except Exception as error:
        if has_other_key(error) and (not has_own_policy or os.path.getsize(path)):
            hint = f"If the device has been given a new key, delete {path}"
            raise DeviceError(f"{host} has another host key than before", hint=hint) from error
        raise
    finally:
        _known_in.reset(token)


@functools.cache
def _guard_netconf() -> None:
    """NAPALM's NETCONF drivers check no key and take no option to, so a check is put before ncclient's login."""
    session, paramiko = library("ncclient.transport.ssh").SSHSession, library("paramiko")
    log_in = session._auth

    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if path := _known_in.get():
            known, key = paramiko.HostKeys(path), self.transport.get_remote_server_key()
            if not (earlier := known.lookup(self.host)):
                known.add(self.host, key.get_name(), key)
                known.save(path)
            elif not known.check(self.host, key):
                raise paramiko.BadHostKeyException(self.host, key, next(iter(earlier.values())))
        return log_in(self, *args, **kwargs)

    session._auth = checked

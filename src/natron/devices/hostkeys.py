"""Keeps the SSH host key that a device first showed, so that no impostor is sent its password later."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from natron.config import Config, Paths
from natron.devices.faults import DeviceError, has_other_key

_OWN_POLICY = ("ssh_strict", "system_host_keys", "alt_host_keys")


@contextlib.contextmanager
def remembering_key(opts: Config, host: str, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """netmiko's options for a login. paramiko adds a new key to the file that they name, and refuses a changed one."""
    if any(key in options for key in _OWN_POLICY):
        yield dict(options)
        return
    Paths.ensure(folder := os.path.join(opts.paths.state, "host_keys"))
    path = os.path.join(folder, f"{quote(host, safe='')}-{options.get('port') or 22}")
    os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    try:
        yield {**options, "alt_host_keys": True, "alt_key_file": path}
    except Exception as error:
        if has_other_key(error):
            hint = f"If the device has been given a new key, delete {path}"
            raise DeviceError(f"{host} has another host key than before", hint=hint) from error
        raise

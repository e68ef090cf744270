"""A device's grains. What a login taught is kept on disk, so a device that is down can still be targeted."""

from __future__ import annotations

import contextlib
import logging
import os
from typing import Any

from natron.config import Config
from natron.devices.records import read_record, write_record
from natron.devices.settings import Settings
from natron.errors import ConfigError

log = logging.getLogger(__name__)

_PROXY = "kernel kernelrelease kernelversion os os_family osfullname osrelease osfinger"
MARK = "natron_device"
"""The grain by which the master tells devices from servers."""
_ADDRESS_KEYS = ("proxytype", "driver", "device_type", "host", "hostname", "ip", "fqdn", "port")


def proxy_grains() -> dict[str, Any]:
    """What every proxy minion has, so that no template mistakes the proxy's host for the device."""
    machine = os.uname()
    grains: dict[str, Any] = dict.fromkeys(_PROXY.split(), "proxy")
    return grains | {"osrelease_info": ["proxy"], "nodename": machine.nodename, "cpuarch": machine.machine}


def recall(opts: Config, settings: Settings) -> dict[str, Any] | None:
    with contextlib.suppress(ConfigError, OSError):
        if (record := read_record(_path(opts))) and record.get("of") == _address(settings):
            return record.get("facts")
    return None


def remember(opts: Config, settings: Settings, facts: dict[str, Any]) -> None:
    try:
        write_record(_path(opts), {"of": _address(settings), "facts": facts})
    except (OSError, TypeError) as error:
        log.warning("Cannot keep the facts of %s: %s", opts.id, error)


def _path(opts: Config) -> str:
    return os.path.join(opts.paths.cache, "facts.json")


def _address(settings: Settings) -> list[str]:
    options = settings.values.get("optional_args")
    port = options.get("port") if isinstance(options, dict) else None
    return [*(str(settings.values.get(key, "")) for key in _ADDRESS_KEYS), str(port)]

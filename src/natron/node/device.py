"""Gives a proxy minion its device."""

from __future__ import annotations

import atexit
import contextlib

from natron.config import Config
from natron.config.places import PLACE_KEYS
from natron.data.merge import merge
from natron.devices.device import Device
from natron.devices.faults import DeviceError
from natron.devices.settings import passwords_in
from natron.node.node import Node
from natron.ports import CompiledPillar, Link
from natron.sdk.context import Job

_NEVER_FROM_PILLAR = (*PLACE_KEYS, "id", "root_dir", "master", "master_port", "master_finger", "file_client")


def follow_pillar(device: Device, opts: Config, configured: Config, pillar: CompiledPillar) -> None:
    """Bring `opts` and the device into line with a pillar. `configured` is `opts` as the config files gave it."""
    values = {**configured, "proxy": configured.proxy or pillar.data.get("proxy")}
    if configured.proxy_merge_pillar_in_opts:
        offered = {key: value for key, value in pillar.data.items() if key not in _NEVER_FROM_PILLAR}
        strategy = configured.proxy_merge_pillar_in_opts_strategy
        values = merge(dict(configured), offered, strategy, configured.proxy_deep_merge_pillar_in_opts)
    opts.update(values)
    for key in opts.keys() - values.keys():
        del opts[key]
    pillar.secrets.extend(passwords_in(opts.proxy))
    device.configure(opts.proxy, pillar.errors)


def open_device_node(opts: Config, master: Link | None, control: Link | None) -> Node:
    """For `natron call --proxyid`, which has a session of its own. It logs in at once only if it lacks the facts."""
    device, configured = Device(opts), opts.copy()
    first = Node(opts, master=master, device=device).context(Job("proxy"))
    follow_pillar(device, opts, configured, first.compile_pillar())
    atexit.register(device.retire, first)
    with contextlib.suppress(DeviceError):
        device.driver(first)
        if device.facts is None:
            device.refresh_facts(first)
    pillar = Node(opts, master=master, device=device).context(Job("proxy")).compile_pillar()
    follow_pillar(device, opts, configured, pillar)
    if pillar.errors:
        pillar.data["_errors"] = pillar.errors
    return Node(opts, master=master, control=control, pillar=pillar, device=device)

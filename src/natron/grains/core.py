"""Which group provides each core grain, so that a lookup computes only that group and an unknown key none."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from natron.config import Config

_AGENT_GROUPS = {
    "agent.versions": "id master saltversion saltversioninfo natronversion saltpath pythonversion pythonexecutable "
    "pythonpath package ca_truststore append_domain",
    "agent.process": "pid cwd path systempath shell uid gid username groupname",
    "agent.server_id": "server_id",
    "agent.locale": "locale_info",
}
_HOST_GROUPS = {
    "kernel.identity": "kernel kernelrelease kernelversion nodename localhost cpuarch",
    "kernel.boot": "kernelparams machine_id init ps efi efi-secure-boot transactional",
    "kernel.systemd": "systemd",
    "kernel.selinux": "selinux",
    "distribution.release": "os os_family osfullname osrelease osrelease_info osmajorrelease oscodename osfinger "
    "osarch lsb_distrib_id lsb_distrib_release lsb_distrib_codename lsb_distrib_description",
    "hardware.cpu": "num_cpus cpu_model cpu_flags",
    "hardware.memory": "mem_total swap_total",
    "hardware.firmware": "biosvendor biosversion biosreleasedate boardname manufacturer productname serialnumber uuid",
    "hardware.graphics": "gpus num_gpus",
    "storage.disks": "disks ssds",
    "storage.fabrics": "fibre_channel_host fc_wwn iscsi_iqn nvme_nqn mdadm",
    "storage.lvm": "lvm",
    "storage.zfs": "zfs_support zfs_feature_flags zpool",
    "virtual.platform": "virtual virtual_subtype virtual_hv_version virtual_hv_version_info",
    "network.addresses": "ipv4 ipv6 ip_interfaces ip4_interfaces ip6_interfaces hwaddr_interfaces",
    "network.gateways": "ip_gw ip4_gw ip6_gw",
    "network.resolver": "dns",
    "names.host": "fqdn host domain",
    "names.addresses": "fqdn_ip4 fqdn_ip6",
    "names.reverse": "fqdns",
}


class CoreGrains:
    """The grains that Natron itself collects. A group is the function `natron.grains.MODULE.NAME(opts)`.

    `device` gives a proxy minion's facts, which stand in for those of the machine that the proxy runs on.
    """

    def __init__(self, opts: Config, device: Callable[[], Mapping[str, Any]] | None = None) -> None:
        self._opts = opts
        self._device = device
        self._groups = _AGENT_GROUPS if device else _AGENT_GROUPS | _HOST_GROUPS
        self._group_by_key = {key: group for group, keys in self._groups.items() for key in keys.split()}
        self._values: dict[str, Mapping[str, Any]] = {}

    def group_of(self, key: str) -> str | None:
        """The group that would provide `key`."""
        if self._device and key in self.collect("device"):
            return "device"
        return self._group_by_key.get(key, "device" if self._device else None)

    def groups(self) -> list[str]:
        return [*self._groups, "device"] if self._device else list(self._groups)

    def collect(self, group: str) -> Mapping[str, Any]:
        if group not in self._values:
            if group == "device" and self._device:
                self._values[group] = self._device()
            else:
                module, _, name = group.partition(".")
                self._values[group] = getattr(importlib.import_module(f"natron.grains.{module}"), name)(self._opts)
        return self._values[group]

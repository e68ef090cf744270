"""A container as declared, and how an existing one differs from it."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from natron.builtin.docker import values as v
from natron.data.secrets import MASK
from natron.errors import ArgumentError, did_you_mean
from natron.sdk.arguments import converting

_LABEL, _LABEL_VERSION = "natron.declared", "1"
Options = dict[str, tuple[str, Callable[[Any], Any]]]

_CONFIG: Options = {
    "command": ("Cmd", v.command),
    "domainname": ("Domainname", v.text),
    "entrypoint": ("Entrypoint", v.command),
    "environment": ("Env", v.environment),
    "healthcheck": ("Healthcheck", v.healthcheck),
    "hostname": ("Hostname", v.text),
    "labels": ("Labels", v.pairs),
    "mac_address": ("MacAddress", v.text),
    "network_disabled": ("NetworkDisabled", v.flag),
    "ports": ("ExposedPorts", v.exposed_ports),
    "stdin_open": ("OpenStdin", v.flag),
    "stop_signal": ("StopSignal", v.text),
    "stop_timeout": ("StopTimeout", v.number),
    "tty": ("Tty", v.flag),
    "user": ("User", v.text),
    "volumes": ("Volumes", v.volumes),
    "working_dir": ("WorkingDir", v.text),
}
_HOST_CONFIG: Options = {
    "auto_remove": ("AutoRemove", v.flag),
    "binds": ("Binds", v.binds),
    "blkio_weight": ("BlkioWeight", v.number),
    "cap_add": ("CapAdd", v.texts),
    "cap_drop": ("CapDrop", v.texts),
    "cgroup_parent": ("CgroupParent", v.text),
    "cpu_period": ("CpuPeriod", v.number),
    "cpu_quota": ("CpuQuota", v.number),
    "cpu_shares": ("CpuShares", v.number),
    "cpuset_cpus": ("CpusetCpus", v.text),
    "cpuset_mems": ("CpusetMems", v.text),
    "devices": ("Devices", v.devices),
    "dns": ("Dns", v.texts),
    "dns_opt": ("DnsOptions", v.texts),
    "dns_search": ("DnsSearch", v.texts),
    "extra_hosts": ("ExtraHosts", v.joined),
    "group_add": ("GroupAdd", v.texts),
    "init": ("Init", v.flag),
    "ipc_mode": ("IpcMode", v.text),
    "links": ("Links", v.joined),
    "log_config": ("LogConfig", v.mapping),
    "mem_limit": ("Memory", v.size),
    "mem_reservation": ("MemoryReservation", v.size),
    "mem_swappiness": ("MemorySwappiness", v.number),
    "memswap_limit": ("MemorySwap", v.size),
    "nano_cpus": ("NanoCpus", v.number),
    "network_mode": ("NetworkMode", v.text),
    "oom_kill_disable": ("OomKillDisable", v.flag),
    "oom_score_adj": ("OomScoreAdj", v.number),
    "pid_mode": ("PidMode", v.text),
    "pids_limit": ("PidsLimit", v.number),
    "port_bindings": ("PortBindings", v.port_bindings),
    "privileged": ("Privileged", v.flag),
    "publish_all_ports": ("PublishAllPorts", v.flag),
    "read_only": ("ReadonlyRootfs", v.flag),
    "restart_policy": ("RestartPolicy", v.restart_policy),
    "runtime": ("Runtime", v.text),
    "security_opt": ("SecurityOpt", v.texts),
    "shm_size": ("ShmSize", v.size),
    "storage_opt": ("StorageOpt", v.pairs),
    "sysctls": ("Sysctls", v.pairs),
    "tmpfs": ("Tmpfs", v.tmpfs),
    "ulimits": ("Ulimits", v.ulimits),
    "userns_mode": ("UsernsMode", v.text),
    "uts_mode": ("UTSMode", v.text),
    "volume_driver": ("VolumeDriver", v.text),
    "volumes_from": ("VolumesFrom", v.texts),
}
OPTIONS = _CONFIG | _HOST_CONFIG
_SECTIONS = {field: "Config" if option in _CONFIG else "HostConfig" for option, (field, _) in OPTIONS.items()}
_SPELLINGS = {"cmd": "command", "env": "environment", "expose": "ports", "interactive": "stdin_open", "label": "labels"}
_SPELLINGS |= {"memory": "mem_limit", "memory_swap": "memswap_limit", "publish": "port_bindings", "rm": "auto_remove"}
_SPELLINGS |= {"publish_all": "publish_all_ports", "restart": "restart_policy", "sysctl": "sysctls", "ipc": "ipc_mode"}
_SPELLINGS |= {"security_opts": "security_opt", "ulimit": "ulimits", "volume": "volumes", "workdir": "working_dir"}
_SPELLINGS |= {"cpuset": "cpuset_cpus", "dns_option": "dns_opt", "user_ns_mode": "userns_mode"}
# These steer Salt's own translation or the Docker SDK, and have no bearing here.
_IDLE = ("skip_translate", "ignore_collisions", "validate_ip_addrs", "detach")
_UPDATABLE = ("Memory", "MemoryReservation", "CpuShares", "CpuQuota", "CpusetCpus", "NanoCpus", "RestartPolicy")
"""What `docker update` can change in a container that exists."""
_ASKED_FOR = ("Cmd", "Entrypoint", "Env", "User", "Binds", "PortBindings", "CapAdd", "Privileged", "Devices")
"""What is empty, or the image's, unless it is asked for. Other defaults are the engine's to choose."""


def _fields(options: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for keyword, value in options.items():
        if value is None or keyword in (*_IDLE, "log_driver", "log_opt") or keyword.startswith("__"):
            continue
        if (option := _SPELLINGS.get(keyword, keyword)) not in OPTIONS:
            raise ArgumentError(f"A container has no option '{keyword}'", hint=did_you_mean(keyword, OPTIONS))
        field, convert = OPTIONS[option]
        if field in fields:
            raise ArgumentError(f"The option '{option}' is given twice, under two of its names")
        with converting(f"'{keyword}'"):
            fields[field] = convert(value)
    if options.get("log_driver") or options.get("log_opt"):
        with converting("'log_opt'"):
            config = v.pairs(options.get("log_opt") or {})
        fields["LogConfig"] = {"Type": options.get("log_driver") or "", "Config": config}
    if fields.get("PortBindings"):
        fields["ExposedPorts"] = fields.get("ExposedPorts", {}) | {port: {} for port in fields["PortBindings"]}
    return fields


def _digest(field: str, value: Any) -> str:
    # Labels reach logs and metrics, where a digest of the variables' values would let a password be guessed.
    value = list(v.pairs(value or [])) if field == "Env" else value
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _comparable(field: str, value: Any) -> Any:
    """One form for the ways that an engine may report the same thing."""
    if not value or (field, value) == ("PidsLimit", -1):
        return None
    if field == "Env":
        return v.pairs(value)
    if field == "Labels":
        return {key: each for key, each in value.items() if key != _LABEL} or None
    if field == "RestartPolicy":
        return None if value.get("Name") in ("", "no") else value
    if field in ("CapAdd", "CapDrop"):
        return sorted(each.upper().removeprefix("CAP_") for each in value)
    if field == "Links":
        return sorted(":".join(part.rpartition("/")[2] for part in each.split(":")) for each in value)
    if field == "Binds":
        return sorted(each.removesuffix(":rw") for each in value)
    return None if (field, value) in (("NetworkMode", "default"), ("NetworkMode", "bridge")) else value


class Spec:
    """The API's fields for some options.

    An engine respells some values and drops those that its kernel lacks. So a container is labelled with digests of
    what was asked for, and a field that was asked for in the same words is not held against it.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.fields = _fields(options)

    def body(self, image: str) -> dict[str, Any]:
        """The request that creates the container."""
        config = {field: value for field, value in self.fields.items() if _SECTIONS[field] == "Config"}
        host = {field: value for field, value in self.fields.items() if field not in config}
        digests = (f"{field}={_digest(field, value)}" for field, value in sorted(self.fields.items()))
        label = " ".join([_LABEL_VERSION, *digests])
        return config | {"Image": image, "Labels": config.get("Labels", {}) | {_LABEL: label}, "HostConfig": host}

    def inherited_volumes(self, old: Mapping[str, Any], image: Mapping[str, Any]) -> list[dict[str, str]]:
        """Mounts of an earlier container's unnamed volumes, wherever this one would get an empty one in their place."""
        wanted = {*self.fields.get("Volumes", ()), *((image.get("Config") or {}).get("Volumes") or ())}
        taken = {*self.fields.get("Tmpfs", ()), *(bind.split(":")[:2][-1] for bind in self.fields.get("Binds", ()))}
        free = set(map(os.path.normpath, wanted)) - set(map(os.path.normpath, taken))
        return [
            {"Type": "volume", "Source": mount["Name"], "Target": mount["Destination"]}
            for mount in (() if self.fields.get("VolumesFrom") else old.get("Mounts") or ())
            if re.fullmatch("[0-9a-f]{64}", mount.get("Name") or "") and mount["Destination"] in free
        ]

    def _expected(self, field: str, image: Mapping[str, Any]) -> Any:
        inherited = _comparable(field, image.get(field)) if _SECTIONS[field] == "Config" else None
        own = _comparable(field, self.fields.get(field))
        if field in ("Env", "Labels", "ExposedPorts", "Volumes"):
            return {**(inherited or {}), **(own or {})} or None
        return own if field in self.fields or (field == "Cmd" and self.fields.get("Entrypoint")) else own or inherited

    def drift(self, container: Mapping[str, Any], image: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Old and new values by section and field. The values of variables, which are often secret, are masked."""
        version, *digests = (container["Config"].get("Labels") or {}).get(_LABEL, "-").split() or ["-"]
        recorded = v.pairs(digests) if version == _LABEL_VERSION else None
        drift: dict[str, dict[str, Any]] = {}
        if container["Image"].removeprefix("sha256:") != image["Id"].removeprefix("sha256:"):
            return {"Config": {"Image": {"old": container["Image"], "new": image["Id"]}}}
        for field in dict.fromkeys([*self.fields, *_UPDATABLE, *(_ASKED_FOR if recorded is None else recorded)]):
            old = _comparable(field, container[_SECTIONS[field]].get(field))
            new = self._expected(field, image.get("Config") or {})
            as_asked = recorded is not None and recorded.get(field) == _digest(field, self.fields.get(field))
            if field == "Env":
                as_asked &= v.pairs(self.fields.get(field, [])).items() <= (old or {}).items()
            if old == new or (as_asked and not (field == "RestartPolicy" or (field in _UPDATABLE and old))):
                continue
            if field == "Env":
                old, new = (
                    [f"{key}={MASK}" for key, value in (one or {}).items() if (other or {}).get(key) != value]
                    for one, other in ((old, new), (new, old))
                )
            drift.setdefault(_SECTIONS[field], {})[field] = {"old": old, "new": new}
        return drift

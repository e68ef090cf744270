"""Disks, storage fabrics and volume managers."""

from __future__ import annotations

import os

from natron.config import Config
from natron.grains.probe import Facts, entries, is_linux, output, pairs, read


def disks(opts: Config) -> Facts:
    if not is_linux():
        return geom_disks(output("geom", "disk", "list"))
    real = [name for name in entries("/sys/block") if "/virtual/" not in os.path.realpath(f"/sys/block/{name}")]
    return {"disks": real, "ssds": [name for name in real if read(f"/sys/block/{name}/queue/rotational") == "0"]}


def geom_disks(listing: str) -> Facts:
    """FreeBSD's disks, each with the details that `geom disk list` gives."""
    found = {}
    for block in listing.split("Geom name:")[1:]:
        name, fields = block.split()[0], pairs(block, ":")
        if not name.startswith("cd"):
            details: Facts = {key: fields[key] for key in ("descr", "lunid", "lunname", "ident") if key in fields}
            for key in ("Mediasize", "Sectorsize", "Stripesize", "Stripeoffset", "rotationrate"):
                if number := fields.get(key, "").partition(" ")[0]:
                    details[key] = int(number) if number.isdecimal() else None
            found[name] = details
    return {"disks": found, "ssds": [name for name, details in found.items() if details.get("rotationrate") == 0]}


def fabrics(opts: Config) -> Facts:
    hosts = entries("/sys/class/fc_host")
    facts: Facts = {"fibre_channel_host": bool(hosts)}
    if opts.fibre_channel_grains:
        facts["fc_wwn"] = [read(f"/sys/class/fc_host/{host}/port_name").removeprefix("0x") for host in hosts]
    if opts.iscsi_grains:
        name = pairs(read("/etc/iscsi/initiatorname.iscsi"), "=").get("InitiatorName")
        facts["iscsi_iqn"] = [name] if name else []
    if opts.nvme_grains:
        facts["nvme_nqn"] = [line for line in read("/etc/nvme/hostnqn").splitlines() if line.startswith("nqn.")]
    if status := read("/proc/mdstat"):
        facts["mdadm"] = sorted(name for name in pairs(status, " : ") if name != "Personalities")
    return facts


def lvm(opts: Config) -> Facts:
    if not os.path.exists("/sbin/lvm"):
        return {}
    groups: dict[str, list[str]] = {name: [] for name in output("lvm", "vgs", "-o", "vg_name", "--noheadings").split()}
    for line in output("lvm", "lvs", "-o", "vg_name,lv_name", "--noheadings").splitlines():
        group, volume = line.split()
        groups.setdefault(group, []).append(volume)
    return {"lvm": groups}


def zfs(opts: Config) -> Facts:
    if not os.path.exists("/dev/zfs"):
        return {}
    facts: Facts = {"zfs_support": True, "zfs_feature_flags": True}
    pools = pairs(output("zpool", "list", "-H", "-o", "name,size"), "\t")
    return facts | ({"zpool": pools} if pools else {})

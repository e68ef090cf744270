"""Whether this is a container, a virtual machine or hardware."""

from __future__ import annotations

import os

from natron.config import Config
from natron.grains.probe import Facts, is_linux, read, sysctl

_CONTAINERS = {"docker": "Docker", "podman": "Podman", "libpod": "Podman", "lxc": "LXC", "kubepods": "kubernetes"}
_BY_FIRMWARE = {
    "amazon ec2": "Nitro",
    "google": "gce",
    "vmware": "VMware",
    "virtualbox": "VirtualBox",
    "innotek": "VirtualBox",
    "parallels": "Parallels",
    "microsoft corporation virtual": "VirtualPC",
    "xen": "xen",
    "bhyve": "bhyve",
    "kvm": "kvm",
    "qemu": "kvm",
    "bochs": "kvm",
    "openstack": "kvm",
    "ovirt": "kvm",
}
_BY_BSD_GUEST = {"none": "physical", "vmware": "VMware", "hv": "VirtualPC", "vbox": "VirtualBox", "generic": "virtual"}


def platform(opts: Config) -> Facts:
    if not is_linux():
        guest = sysctl("kern.vm_guest") or "none"
        jail = {"virtual_subtype": "jail"} if sysctl("security.jail.jailed") == "1" else {}
        return {"virtual": _BY_BSD_GUEST.get(guest, guest), **jail}
    facts = _container() or _xen() or {"virtual": _hypervisor()}
    if "virtual_subtype" not in facts and _in_chroot():
        facts["virtual_subtype"] = "chroot"
    return facts


def _container() -> Facts:
    variables = dict(entry.partition("=")[::2] for entry in read("/proc/1/environ").split("\0"))
    manager = read("/run/systemd/container") or variables.get("container", "")
    if manager == "systemd-nspawn":
        return {"virtual": manager}
    if os.path.isdir("/proc/vz"):
        return {"virtual": "openvzhn" if os.path.exists("/proc/vz/version") else "openvzve"}
    markers = [
        name for name, path in (("podman", "/run/.containerenv"), ("docker", "/.dockerenv")) if os.path.exists(path)
    ]
    signs = " ".join([manager, *markers, read("/proc/1/cgroup")])
    if subtype := next((name for sign, name in _CONTAINERS.items() if sign in signs), None):
        return {"virtual": "container", "virtual_subtype": subtype}
    return {"virtual": "container"} if manager else {}


def _xen() -> Facts:
    if read("/sys/hypervisor/type") != "xen":
        return {}
    version = [read(f"/sys/hypervisor/version/{part}") for part in ("major", "minor", "extra")]
    return {
        "virtual": "xen",
        "virtual_subtype": "Xen Dom0" if "control_d" in read("/proc/xen/capabilities") else "Xen PV DomU",
        "virtual_hv_version": "{}.{}{}".format(*version),
        "virtual_hv_version_info": version,
    }


def _hypervisor() -> str:
    cpuinfo = read("/proc/cpuinfo")
    is_guest = " hypervisor" in cpuinfo
    if "vendor_id" in cpuinfo and not is_guest:  # On x86 this tells a cloud's bare metal from its guests.
        return "physical"
    firmware = " ".join(read(f"/sys/class/dmi/id/{name}") for name in ("sys_vendor", "product_name", "bios_vendor"))
    if known := next((name for sign, name in _BY_FIRMWARE.items() if sign in firmware.lower()), None):
        return known
    if "kvm-clock" in read("/sys/devices/system/clocksource/clocksource0/available_clocksource"):
        return "kvm"
    return "virtual" if is_guest else "physical"


def _in_chroot() -> bool:
    try:
        return not os.path.samefile("/", "/proc/1/root/.")
    except OSError:
        return False

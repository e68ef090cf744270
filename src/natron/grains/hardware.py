"""Processors, memory, firmware and graphics."""

from __future__ import annotations

import os

from natron.config import Config
from natron.grains.probe import Facts, entries, is_linux, output, pairs, read, sysctl

_FIRMWARE = {  # grain: (Linux's DMI file, FreeBSD's kernel variable)
    "biosvendor": ("bios_vendor", "bios.vendor"),
    "biosversion": ("bios_version", "bios.version"),
    "biosreleasedate": ("bios_date", "bios.reldate"),
    "boardname": ("board_name", "planar.product"),
    "manufacturer": ("sys_vendor", "system.maker"),
    "productname": ("product_name", "system.product"),
    "serialnumber": ("product_serial", "system.serial"),
    "uuid": ("product_uuid", "system.uuid"),
}
_GPU_VENDORS = {
    "10de": "nvidia",
    "1002": "amd",
    "8086": "intel",
    "1013": "cirrus logic",
    "15ad": "vmware",
    "102b": "matrox",
    "1a03": "aspeed",
}
_PCI_DEVICES = "/sys/bus/pci/devices"
_DISPLAY_CLASS = "0x03"
_MIB = 1 << 20


def cpu(opts: Config) -> Facts:
    if is_linux():
        return linux_cpu(read("/proc/cpuinfo"))
    flags = bsd_cpu_flags(read("/var/run/dmesg.boot"))
    return {"num_cpus": os.cpu_count() or 0, "cpu_model": sysctl("hw.model"), "cpu_flags": flags}


def linux_cpu(cpuinfo: str) -> Facts:
    fields = pairs(cpuinfo, ":")
    return {
        "num_cpus": sum(line.startswith("processor") for line in cpuinfo.splitlines()),
        "cpu_model": next(filter(None, map(fields.get, ("model name", "Processor", "cpu"))), "Unknown"),
        "cpu_flags": next(filter(None, map(fields.get, ("flags", "Features", "features"))), "").split(),
    }


def bsd_cpu_flags(boot_messages: str) -> list[str]:
    lines = (line for line in boot_messages.splitlines() if line.startswith(" ") and "Features" in line and "<" in line)
    return list(dict.fromkeys(flag for line in lines for flag in line.partition("<")[2].partition(">")[0].split(",")))


def memory(opts: Config) -> Facts:
    if not is_linux():
        return {
            "mem_total": int(sysctl("hw.physmem") or 0) // _MIB,
            "swap_total": int(sysctl("vm.swap_total") or 0) // _MIB,
        }
    fields = pairs(read("/proc/meminfo"), ":")
    total, swap = (int(fields.get(name, "0").split()[0]) // 1024 for name in ("MemTotal", "SwapTotal"))
    return {"mem_total": total, "swap_total": swap}


def firmware(opts: Config) -> Facts:
    if not is_linux():
        variables = pairs(output("kenv"), "=")
        facts = {grain: variables.get(f"smbios.{name}", "").strip('"') for grain, (_, name) in _FIRMWARE.items()}
    elif os.path.isdir("/sys/class/dmi/id"):
        facts = {grain: read(f"/sys/class/dmi/id/{name}") for grain, (name, _) in _FIRMWARE.items()}
    else:
        facts = {
            "productname": read("/proc/device-tree/model"),
            "serialnumber": read("/proc/device-tree/serial-number"),
        }
    return {grain: value.lower() if grain == "uuid" else value for grain, value in facts.items() if value}


def graphics(opts: Config) -> Facts:
    if not opts.enable_gpu_grains:
        return {}
    gpus = []
    for slot in entries(_PCI_DEVICES):
        if read(f"{_PCI_DEVICES}/{slot}/class").startswith(_DISPLAY_CLASS):
            vendor, device = (read(f"{_PCI_DEVICES}/{slot}/{name}").removeprefix("0x") for name in ("vendor", "device"))
            gpus.append({"vendor": _GPU_VENDORS.get(vendor, "unknown"), "model": _pci_model(vendor, device)})
    return {"gpus": gpus, "num_gpus": len(gpus)}


def _pci_model(vendor: str, device: str) -> str:
    import re

    names = read("/usr/share/misc/pci.ids") or read("/usr/share/hwdata/pci.ids")
    found = re.search(rf"^{vendor}  .*\n(?:[\t#].*\n)*?\t{device}  (.*)", names, re.MULTILINE)
    return found[1] if found else f"Device {device}"

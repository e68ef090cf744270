"""The kernel, and how the system was booted."""

from __future__ import annotations

import os

from natron.config import Config
from natron.grains.probe import Facts, entries, is_linux, output, read

_INIT_BY_PROGRAM = {
    "systemd": "systemd",
    "supervisord": "supervisord",
    "dumb-init": "dumb-init",
    "tini": "tini",
    "runit": "runit",
    "my_init": "runit",
    "openrc-init": "openrc",
}
_INIT_BY_CONTENT = ("upstart", "sysvinit", "systemd")
_EFI_VARIABLES = "/sys/firmware/efi/efivars"
_OPENVZ_PS = (
    'ps -fH -p $(grep -l "^envID:[[:space:]]*0\\$" /proc/[0-9]*/status | sed -e "s=/proc/\\([0-9]*\\)/.*=\\1=")  '
    "| awk '{ $7=\"\"; print }'"
)


def identity(opts: Config) -> Facts:
    name = os.uname()
    return {
        "kernel": name.sysname,
        "kernelrelease": name.release,
        "kernelversion": name.version,
        "nodename": name.nodename,
        "localhost": name.nodename,
        "cpuarch": name.machine,
    }


def boot(opts: Config) -> Facts:
    facts: Facts = {
        "efi": os.path.isdir("/sys/firmware/efi"),
        "efi-secure-boot": any(
            read(f"{_EFI_VARIABLES}/{name}").endswith("\x01")
            for name in entries(_EFI_VARIABLES)
            if name.startswith("SecureBoot-")
        ),
        "transactional": any(os.path.exists(f"{folder}/transactional-update") for folder in ("/usr/sbin", "/sbin")),
        "ps": "ps auxwww",
    }
    if machine_id := read("/etc/machine-id") or read("/var/lib/dbus/machine-id"):
        facts["machine_id"] = machine_id
    if is_linux():
        facts["ps"] = _OPENVZ_PS if os.path.exists("/proc/vz/version") else "ps -efHww"
        facts["init"] = _init()
        facts["kernelparams"] = kernel_parameters(read("/proc/cmdline"))
    return facts


def kernel_parameters(command_line: str) -> list[list[str | None]]:
    import re

    words = (word.partition("=") for word in re.findall(r'(?:[^\s"]|"[^"]*")+', command_line))
    return [[name, value.strip('"') if equals else None] for name, equals, value in words]


def _init() -> str:
    if os.path.isdir("/run/systemd/system"):
        return "systemd"
    program = read("/proc/1/cmdline").split("\0")[0]
    if known := _INIT_BY_PROGRAM.get(os.path.basename(program)):
        return known
    if program.endswith("init"):
        content = read(program if os.path.isabs(program) else "/sbin/init").lower()
        return next((name for name in _INIT_BY_CONTENT if name in content), "unknown")
    return "unknown"


def systemd(opts: Config) -> Facts:
    lines = output("systemctl", "--version").splitlines() if is_linux() else []
    return {"systemd": {"version": lines[0].split()[1], "features": lines[1]}} if len(lines) > 1 else {}


def selinux(opts: Config) -> Facts:
    enforcing = read("/sys/fs/selinux/enforce")
    if not enforcing and not os.path.exists("/usr/sbin/selinuxenabled"):
        return {}
    mode = {"1": "Enforcing", "0": "Permissive"}.get(enforcing, "Disabled")
    return {"selinux": {"enabled": bool(enforcing), "enforced": mode}}

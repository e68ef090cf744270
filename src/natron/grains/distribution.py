"""The operating system's name and release, in the spellings that state trees branch on."""

from __future__ import annotations

import os
import sys

from natron.config import Config
from natron.grains.probe import Facts, is_linux, output, pairs, read

RELEASE_FILES = ("/etc/os-release", "/usr/lib/os-release", "/etc/lsb-release")

_OS_BY_ID = {
    "almalinux": "AlmaLinux",
    "alinux": "Alinux",
    "alpine": "Alpine",
    "amzn": "Amazon",
    "arch": "Arch",
    "archarm": "Arch ARM",
    "astra": "AstraLinuxCE",
    "cloudlinux": "CloudLinux",
    "debian": "Debian",
    "devuan": "Devuan",
    "fedora": "Fedora",
    "gentoo": "Gentoo",
    "kali": "Kali",
    "linuxmint": "Mint",
    "manjaro": "Manjaro",
    "mendel": "Mendel",
    "neon": "KDE neon",
    "ol": "OEL",
    "pop": "Pop",
    "raspbian": "Raspbian",
    "rhel": "RedHat",
    "rocky": "Rocky",
    "scientific": "ScientificLinux",
    "sled": "SUSE",
    "sles": "SUSE",
    "sles_sap": "SUSE",
    "void": "Void",
}
_FAMILY_BY_ID = {
    name: family
    for family, names in {
        "Debian": "debian ubuntu devuan raspbian",
        "RedHat": "rhel fedora centos amzn ol photon openEuler xenenterprise",
        "Suse": "suse opensuse sles sled sles_sap",
        "Arch": "arch archarm manjaro",
        "Alpine": "alpine",
        "Gentoo": "gentoo",
        "Mandriva": "mageia mandriva",
    }.items()
    for name in names.split()
}
_DEBIAN_ARCH = {
    "x86_64-linux-gnu": "amd64",
    "aarch64-linux-gnu": "arm64",
    "i386-linux-gnu": "i386",
    "arm-linux-gnueabihf": "armhf",
    "powerpc64le-linux-gnu": "ppc64el",
    "s390x-linux-gnu": "s390x",
    "riscv64-linux-gnu": "riscv64",
}
_FINGER_BY_OS = ("Debian", "Raspbian", "AlmaLinux", "FreeBSD", "OpenBSD", "NetBSD")
_FINGER_WITH_FULL_RELEASE = ("Ubuntu", "Pop", "NixOS")


def release(opts: Config) -> Facts:
    name = os.uname()
    if not is_linux():
        return bsd_release(name.sysname, output("freebsd-version", "-u") or name.release) | {"osarch": name.machine}
    facts = linux_release(read(RELEASE_FILES[0]) or read(RELEASE_FILES[1]), read(RELEASE_FILES[2]))
    return facts | {"osarch": _debian_arch() or name.machine if facts["os_family"] == "Debian" else name.machine}


def bsd_release(system: str, version: str) -> Facts:
    facts = {"os": system, "os_family": system, "osfullname": system, "osrelease": version.partition("-")[0]}
    return facts | _release_numbers(facts)


def linux_release(os_release: str, lsb_release: str = "") -> Facts:
    """The grains that follow from the text of `os-release` and `lsb-release`."""
    fields = _assignments(os_release)
    identifier, full_name = fields.get("ID", "linux"), fields.get("NAME", "Linux").strip()
    name = _OS_BY_ID.get(identifier, full_name)
    if identifier.startswith("opensuse"):
        name, full_name = "SUSE", full_name.removeprefix("openSUSE ")
    elif name == "CentOS Linux":
        name = "CentOS"
    relatives = [identifier, *fields.get("ID_LIKE", "").split()]
    facts = {
        "os": name,
        "os_family": next((_FAMILY_BY_ID[each] for each in relatives if each in _FAMILY_BY_ID), name),
        "osfullname": full_name,
        "osrelease": fields.get("VERSION_ID", ""),
        "oscodename": fields.get("VERSION_CODENAME") or fields.get("PRETTY_NAME", ""),
    }
    lsb = {"id": fields.get("NAME"), "release": fields.get("VERSION_ID"), "codename": facts["oscodename"]}
    lsb |= {key.removeprefix("DISTRIB_").lower(): value for key, value in _assignments(lsb_release).items()}
    facts["osrelease"] = facts["osrelease"] or lsb["release"] or ""
    known = {
        f"lsb_distrib_{key}": value for key in ("id", "release", "codename", "description") if (value := lsb.get(key))
    }
    return facts | known | _release_numbers(facts)


def _assignments(text: str) -> dict[str, str]:
    return {name: value.strip("\"'").replace("\\", "") for name, value in pairs(text, "=").items()}


def _release_numbers(facts: Facts) -> Facts:
    if not facts["osrelease"]:
        return {}
    parts = [int(part) if part.isdecimal() else part for part in facts["osrelease"].split(".")]
    name = facts["os"] if facts["os"] in _FINGER_BY_OS else facts["osfullname"]
    numbers = {
        "osrelease_info": parts,
        "osfinger": f"{name}-{facts['osrelease'] if facts['os'] in _FINGER_WITH_FULL_RELEASE else parts[0]}",
    }
    return numbers | ({"osmajorrelease": parts[0]} if isinstance(parts[0], int) else {})


def _debian_arch() -> str:
    """The userland's architecture, which on a 32-bit system with a 64-bit kernel is not the kernel's."""
    return _DEBIAN_ARCH.get(getattr(sys.implementation, "_multiarch", "")) or output("dpkg", "--print-architecture")

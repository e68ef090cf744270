"""Salt's families that Natron leaves out on purpose, everywhere or on a device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from natron.config import Config

if TYPE_CHECKING:
    from natron.sdk.context import ReadContext

_PRETENDED = ("pkg", "service")
_OF_A_SERVER = (*_PRETENDED, "pkgrepo", "debconf", "user", "group", "shadow", "kmod", "sysctl", "system")
_WINDOWS = ("chocolatey", "dsc", "lgpo", "lgpo_reg", "reg", "wusa", "dism", "task", "appx", "shortcut", "winrepo")
_MACOS = ("macpackage", "macdefaults", "keychain", "xattr", "softwareupdate", "assistive", "brew")
_PROGRAMS = {
    "acl": ("getfacl",),
    "ansible": ("ansible-playbook",),
    "apache": ("apache2ctl", "apachectl"),
    "at": ("at",),
    "cron": ("crontab",),
    "debconf": ("debconf-set-selections",),
    "dig": ("dig",),
    "docker": ("docker", "podman"),
    "firewalld": ("firewall-cmd",),
    "git": ("git",),
    "glusterfs": ("gluster",),
    "gpg": ("gpg",),
    "hg": ("hg",),
    "ipset": ("ipset",),
    "iptables": ("iptables",),
    "jail": ("jls",),
    "lvm": ("lvm",),
    "mysql": ("mariadb", "mysql"),
    "nfs3": ("exportfs",),
    "nftables": ("nft",),
    "nginx": ("nginx",),
    "npm": ("npm",),
    "openvswitch": ("ovs-vsctl",),
    "partition": ("parted",),
    "postgres": ("psql",),
    "quota": ("quotaon",),
    "rabbitmq": ("rabbitmqctl",),
    "raid": ("mdadm",),
    "rsync": ("rsync",),
    "selinux": ("semanage", "getenforce"),
    "svn": ("svn",),
    "sysrc": ("sysrc",),
    "ufw": ("ufw",),
    "webutil": ("htpasswd",),
}
"""Salt loads these families only where one of these programs is installed."""
_OF_A_DEVICE = ("bgp", "napalm", "net", "ntp", "route", "snmp", "users")


def has_its_tool(ctx: ReadContext, family: str) -> bool:
    if family in _OF_A_DEVICE:
        return ctx.opts.role == "proxy"
    if family == "postgres" and ctx.opts.get("postgres.bins_dir"):
        return True
    return family not in _PROGRAMS or any(map(ctx.host.shell.which, _PROGRAMS[family]))


def other_system(family: str) -> str | None:
    """The system that a family is for, if Natron does not manage it."""
    if family in _WINDOWS or family.startswith("win_"):
        return "Windows"
    return "macOS" if family in _MACOS or family.startswith("mac_") else None


def why_unsupported(family: str) -> str | None:
    if system := other_system(family):
        return f"it is for {system}, which Natron does not manage"
    if family == "cloud":
        return "Natron has no counterpart of salt-cloud"
    return None


def is_for_the_host(opts: Config, family: str) -> bool:
    """Whether a built-in family, called on the device with these settings, would manage its proxy's machine."""
    proxy = opts.proxy
    if isinstance(proxy, Mapping) and proxy.get("proxytype") == "dummy" and family in _PRETENDED:
        return False
    return family in _OF_A_SERVER

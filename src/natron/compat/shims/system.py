"""Helpers that ask about the machine."""

from __future__ import annotations

import grp
import ipaddress
import os
import pwd
import sys
from collections.abc import Callable, Iterable
from typing import Any

from natron.compat.scope import current

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def which(exe: str | None = None) -> str | None:
    return current().host.shell.which(exe) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str, **_: Any) -> str:
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip(os.sep) for part in parts[1:])))


def _platform(name: str) -> Callable[[], bool]:
    return lambda: sys.platform.startswith(name)


is_linux, is_freebsd, is_openbsd, is_netbsd, is_darwin = map(
    _platform, ("linux", "freebsd", "openbsd", "netbsd", "darwin")
)


def never() -> bool:
    """For the platforms that Natron does not run on."""
    return False


def is_proxy() -> bool:
    return current().opts.role == "proxy"


def get_user() -> str:
    return pwd.getpwuid(os.geteuid()).pw_name


def get_uid(user: str | None = None) -> int | None:
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def get_group_list(user: str, include_default: bool = True) -> list[str]:
    if get_uid(user) is None:
        return []
    primary = pwd.getpwnam(user).pw_gid
    return sorted(
        grp.getgrgid(gid).gr_name for gid in os.getgrouplist(user, primary) if include_default or gid != primary
    )


def _ip_version(address: Any) -> int | None:
    try:
        return ipaddress.ip_address(address).version
    except ValueError:
        return None


def is_ip(ip_addr: Any) -> bool:
    return _ip_version(ip_addr) is not None


def is_ipv4(ip_addr: Any) -> bool:
    return _ip_version(ip_addr) == 4


def is_ipv6(ip_addr: Any) -> bool:
    return _ip_version(ip_addr) == 6


def _network(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: current().call(f"network.{name}", *args, **kwargs)


ip_addrs, ip_addrs6, interfaces, get_fqhostname = map(_network, ("ip_addrs", "ip_addrs6", "interfaces", "get_fqdn"))

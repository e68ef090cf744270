"""Helpers that ask about the machine."""

from __future__ import annotations

import grp
import os
import pwd
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

from natron.compat.exceptions import CommandNotFoundError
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


def get_default_group(user: str) -> str:
    return grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name


def get_group_dict(user: str, include_default: bool = True) -> dict[str, int]:
    return {name: grp.getgrnam(name).gr_gid for name in get_group_list(user, include_default)}


def get_gid_list(user: str, include_default: bool = True) -> list[int]:
    return sorted(set(get_group_dict(user, include_default).values()))


def check_or_die(command: str | None) -> None:
    if not which(command):
        raise CommandNotFoundError(f"'{command}' is not in the path")


def expand(path: str) -> str:
    return os.path.abspath(os.path.expandvars(os.path.expanduser(path)))


def is_aarch64() -> bool:
    return os.uname().machine.startswith("aarch64")


def is_fedora() -> bool:
    return current().grains.get("os") == "Fedora"


def is_photonos() -> bool:
    return current().grains.get("os") == "VMware Photon OS"


def os_is_running(pid: Any) -> bool:
    import psutil

    return psutil.pid_exists(int(pid))


def booted(context: Any = None) -> bool:
    """Whether systemd is this machine's init."""
    return os.path.isdir("/run/systemd/system")


def systemd_version(context: Any = None) -> int | None:
    found = re.match(r"\d+", str(current().grains.get("systemd", {}).get("version", "")))
    return int(found[0]) if found else None

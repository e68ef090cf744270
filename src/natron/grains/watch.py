"""Cheap values that change when grains do, for a daemon to poll."""

from __future__ import annotations

import os
import socket
from collections.abc import Hashable

from natron.config import Config
from natron.grains import netlink
from natron.grains.distribution import RELEASE_FILES
from natron.grains.interfaces import list_interfaces
from natron.grains.network import RESOLVER_FILES, linux_ip4_gateway
from natron.grains.probe import is_linux
from natron.grains.static import grains_files


def fingerprint(opts: Config) -> Hashable:
    """Changes with the interfaces, their addresses, the IPv4 gateway, the host name and `files_fingerprint`."""
    if is_linux():
        network: Hashable = (*socket.if_nameindex(), *netlink.addresses(), linux_ip4_gateway())
    else:
        network = repr(list_interfaces())
    return network, socket.gethostname(), files_fingerprint(opts)


def files_fingerprint(opts: Config) -> Hashable:
    """Changes with the `grains` file, the release files, the resolver's settings and the hosts file."""
    return tuple(map(file_version, (*grains_files(opts), *RELEASE_FILES, *RESOLVER_FILES, "/etc/hosts")))


def file_version(path: str) -> Hashable:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

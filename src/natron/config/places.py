"""Where Natron's files go. Salt's keys, caches, logs and pid files are never among them."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import Any

from natron.config.settings import Paths, Role
from natron.errors import ConfigError

ON_FREEBSD = sys.platform.startswith("freebsd")
ETC = "/usr/local/etc" if ON_FREEBSD else "/etc"
STATE = "/var/db/natron" if ON_FREEBSD else "/var/lib/natron"
PLACE_KEYS = ("pki_dir", "cachedir", "sock_dir", "extension_modules", "state_dir", "log_file", "pidfile")
PLACE_KEYS_OF_API = ("api_logfile", "api_pidfile")
SYSLOG_SCHEMES = ("file://", "udp://", "tcp://")
MAX_SOCKET_PATH = 90
"""Bytes. AF_UNIX allows 104 on the BSDs, and a daemon may put further sockets beside its own."""

_SALTS_OWN = ("/etc/salt/", "/var/cache/salt/", "/var/log/salt/", "/run/salt/", "/run/salt-")


def locate(role: Role, config_dir: str, values: Mapping[str, Any]) -> Paths:
    """The places for one daemon. A proxy's are its id's own."""
    name = os.path.join("proxy", _as_file_name(values["id"])) if role == "proxy" else role
    flat_name = name.replace("/", "-")

    def folder(key: str, default: str) -> str:
        # Salt may be using the same folder, so Natron keeps to a part of it.
        chosen = _chosen(values, key)
        return os.path.join(chosen, "natron", name) if chosen else _rooted(values, os.path.join(default, name))

    state = folder("state_dir", STATE)
    cache = folder("cachedir", "/var/cache/natron")
    return Paths(
        config=config_dir,
        pki=folder("pki_dir", "") if _chosen(values, "pki_dir") else os.path.join(state, "pki"),
        state=state,
        cache=cache,
        socket=_short_enough(os.path.join(folder("sock_dir", "/var/run/natron"), "daemon.sock"), values),
        extmods=os.path.join(cache, "extmods"),
        extensions=os.path.join(state, "extensions"),
        log=file_place(values, "log_file", f"/var/log/natron/{flat_name}"),
        pid=file_place(values, "pidfile", f"/var/run/natron/{flat_name}.pid"),
    )


def file_place(values: Mapping[str, Any], key: str, default: str) -> str:
    return _chosen(values, key) or _rooted(values, default)


def salts_cache(values: Mapping[str, Any], role: Role) -> str:
    """Salt's own cache on this machine, which is only read."""
    return _rooted(values, values.get("salt_cachedir") or f"/var/cache/salt/{role}")


def salts_pki(values: Mapping[str, Any], role: Role = "master") -> str:
    """Salt's own keys on this machine."""
    return _rooted(values, values.get("salt_pki_dir") or f"{ETC}/salt/pki/{role}")


def in_config_folder(values: Mapping[str, Any], name: str) -> str:
    """A file or folder beside the config: Natron's own if it exists, or else the inherited one."""
    own = os.path.join(values["config_dir"], name)
    inherited = os.path.join(values.get("inherit") or values["config_dir"], name)
    return inherited if not os.path.lexists(own) and os.path.lexists(inherited) else own


def users_modules(values: Mapping[str, Any]) -> list[str]:
    """The folder that `extension_modules` names. It is only read: a sync there would delete the user's own files."""
    path = os.path.expanduser(values.get("extension_modules") or "")
    return [os.path.join(values["root_dir"], path)] if path and "/var/cache/salt/" not in path else []


def personal_root() -> str | None:
    """A root for a masterless run by a user who may not write the system's folders."""
    if os.geteuid() == 0 or os.access(STATE, os.W_OK):
        return None
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "natron")


def _chosen(values: Mapping[str, Any], key: str) -> str | None:
    """The user's choice of a place, unless it is one of Salt's."""
    path = values.get(key)
    if not path or any(mark in f"{path}/" for mark in _SALTS_OWN):
        return None
    return path if path.startswith(SYSLOG_SCHEMES) or path == os.devnull else _rooted(values, path)


def _rooted(values: Mapping[str, Any], path: str) -> str:
    root, path = values["root_dir"].rstrip("/"), os.path.expanduser(path)
    return os.path.normpath(path if path.startswith(f"{root}/") else f"{root}/{path.lstrip('/')}")


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _as_file_name(minion_id: str) -> str:
    plain = "".join(each if each.isascii() and (each.isalnum() or each in "-_.") else "_" for each in minion_id)
    plain = plain.lstrip(".")[:64]
    return plain if plain == minion_id else f"{plain}-{_digest(minion_id)}"


def _short_enough(socket: str, values: Mapping[str, Any]) -> str:
    if len(os.fsencode(socket)) <= MAX_SOCKET_PATH:
        return socket
    # Not $TMPDIR: a daemon and the commands that call it must agree.
    folder = f"/tmp/natron-{_digest(socket)}"
    if os.path.lexists(folder) and not _is_trusted(os.lstat(folder).st_uid, values):
        raise ConfigError(
            f"{socket} is too long for a socket, and its stand-in {folder} belongs to another user",
            hint="Remove that folder, or choose a shorter root_dir",
        )
    return os.path.join(folder, "daemon.sock")


def _is_trusted(uid: int, values: Mapping[str, Any]) -> bool:
    root = values["root_dir"]
    if uid in (0, os.geteuid()) or (os.path.exists(root) and uid == os.stat(root).st_uid):
        return True
    import pwd

    return any(account.pw_uid == uid and account.pw_name == values.get("user") for account in pwd.getpwall())

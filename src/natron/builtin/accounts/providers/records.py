"""Users and groups as the name service knows them, in Salt's shapes. No program is run."""

from __future__ import annotations

import grp
import os
import pwd
from typing import Any

from natron.host.access import group_name

GECOS = ("fullname", "roomnumber", "workphone", "homephone", "other")


def describe_user(entry: pwd.struct_passwd) -> dict[str, Any]:
    groups = {str(group_name(gid)) for gid in os.getgrouplist(entry.pw_name, entry.pw_gid)}
    return {
        "gid": entry.pw_gid,
        "groups": sorted(groups),
        "home": entry.pw_dir,
        "name": entry.pw_name,
        "passwd": entry.pw_passwd,
        "shell": entry.pw_shell,
        "uid": entry.pw_uid,
        **split_gecos(entry.pw_gecos),
    }


def describe_group(entry: grp.struct_group) -> dict[str, Any]:
    return {"name": entry.gr_name, "passwd": entry.gr_passwd, "gid": entry.gr_gid, "members": entry.gr_mem}


def user_record(name: str) -> dict[str, Any]:
    """Empty if there is no such user."""
    try:
        return describe_user(pwd.getpwnam(name))
    except (KeyError, ValueError):
        return {}


def group_record(name: str) -> dict[str, Any]:
    """Empty if there is no such group."""
    try:
        return describe_group(grp.getgrnam(name))
    except (KeyError, ValueError):
        return {}


def split_gecos(text: str) -> dict[str, str]:
    return dict.fromkeys(GECOS, "") | dict(zip(GECOS, text.split(",", len(GECOS) - 1), strict=False))


def join_gecos(fields: dict[str, Any]) -> str:
    return ",".join(fields.get(key, "") for key in GECOS).rstrip(",")

"""`salt.utils.boto3mod`, which modules reach as `__utils__["boto3.*"]`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from natron.compat.exceptions import SaltInvocationError
from natron.compat.shims.runtime import calling


def get_connection(
    service: str,
    module: str | None = None,
    region: str | None = None,
    key: str | None = None,
    keyid: str | None = None,
    profile: Any = None,
) -> Any:
    """A client. What is not given comes from the profile, from settings such as `ec2.region`, and then from boto3."""
    option = calling("config.option")
    chosen = option(profile) if isinstance(profile, str) else profile or {}
    if not isinstance(chosen, Mapping):
        raise SaltInvocationError(f"There is no profile '{profile}' in the settings or the pillar")
    given = {"region": region, "key": key, "keyid": keyid}
    found = {name: chosen.get(name) or value or option(f"{service}.{name}") or None for name, value in given.items()}
    session = importlib.import_module("boto3.session").Session(
        aws_access_key_id=found["keyid"], aws_secret_access_key=found["key"], region_name=found["region"] or "us-east-1"
    )
    return session.client(module or service)


def assign_funcs(
    modname: str, service: str, module: str | None = None, get_conn_funcname: str = "_get_conn", **_: Any
) -> None:
    """Give a module its `_get_conn`, unless it has one."""
    vars(sys.modules[modname]).setdefault(get_conn_funcname, partial(get_connection, service, module))

"""`salt.utils.napalm`, on the session that a proxy minion already has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from natron.compat.scope import current
from natron.compat.shims.runtime import calling


def is_proxy(opts: Any = None) -> bool:
    settings = current().opts
    return settings.role == "proxy" and isinstance(settings.proxy, Mapping) and settings.proxy["proxytype"] == "napalm"


def virtual(opts: Any, virtualname: str, filename: str) -> str | tuple[bool, str]:
    if is_proxy() or calling("config.get")("napalm"):
        return virtualname
    return False, f"{virtualname} needs a proxy minion of the type napalm, or napalm settings"


def proxy_napalm_wrap(func: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the function's module the global `napalm_device`, which it passes to `call`."""
    func.__globals__.setdefault("napalm_device", {})
    return func


def call(napalm_device: Any, method: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
    return calling("napalm.call")(method, *args, **kwargs)

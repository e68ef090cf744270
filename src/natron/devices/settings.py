"""A device's `proxy` settings, from its config or its pillar."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from natron.config import Config
from natron.config.values import normalise
from natron.data.secrets import MASK
from natron.errors import ConfigError

_SECRET_KEY = re.compile(r"pass(word|wd|phrase)?$|pwd$|secret|token|api_?key", re.I)
_OWN_KEYS = ("proxytype", "always_alive", "call_timeout", "login_timeout", "multiprocessing")


class Settings(NamedTuple):
    proxytype: str
    always_alive: bool
    call_timeout: float
    login_timeout: float
    ids: list[str]
    """The devices that a `deltaproxy` brings into its process."""
    values: dict[str, Any]
    """The whole mapping, as the user wrote it."""

    def for_driver(self) -> dict[str, Any]:
        return {key: value for key, value in self.values.items() if key not in _OWN_KEYS}


def read_settings(opts: Config, proxy: Any) -> Settings:
    if not proxy:
        raise ConfigError(f"There is no 'proxy' key in the pillar or the config of {opts.id}")
    if not isinstance(proxy, dict) or not isinstance(proxy.get("proxytype"), str):
        raise ConfigError("'proxy' must be a mapping with a proxytype, such as napalm or netmiko")
    return Settings(
        proxy["proxytype"],
        checked(proxy, "always_alive", "bool", opts.proxy_always_alive),
        _seconds(proxy, "call_timeout", opts.proxy_call_timeout),
        _seconds(proxy, "login_timeout", opts.proxy_login_timeout),
        _ids(proxy.get("ids") or []) if proxy["proxytype"] == "deltaproxy" else [],
        proxy,
    )


def _ids(listed: Any) -> list[str]:
    if not isinstance(listed, list | dict) or not all(name and type(name) in (str, int) for name in listed):
        raise ConfigError("proxy:ids must be a list of minion ids")
    return [str(name) for name in listed]


def checked(proxy: Mapping[str, Any], key: str, kind: str, default: Any = None) -> Any:
    """One value in its normal form. `kind` is a type of the config tables."""
    try:
        return default if proxy.get(key) is None else normalise(proxy[key], kind)
    except ValueError as error:
        raise ConfigError(f"proxy:{key} must be {error}") from None


def _seconds(proxy: Mapping[str, Any], key: str, default: float) -> float:
    if (seconds := checked(proxy, key, "float", default)) <= 0:
        raise ConfigError(f"proxy:{key} must be more than 0 seconds")
    return seconds


def is_secret(key: Any) -> bool:
    return bool(_SECRET_KEY.search(str(key)))


def passwords_in(values: Any) -> Iterator[str]:
    for key, value in values.items() if isinstance(values, Mapping) else ():
        if isinstance(value, Mapping):
            yield from passwords_in(value)
        elif is_secret(key) and isinstance(value, str | int) and not isinstance(value, bool):
            yield str(value)


def credentials_as_text(values: Mapping[str, Any]) -> dict[str, Any]:
    """YAML reads the password 123456 as a number, which no SSH library takes."""
    return {
        key: str(value) if type(value) is int and (is_secret(key) or key == "username") else value
        for key, value in values.items()
    }


def without_passwords(pillar: dict[str, Any]) -> dict[str, Any]:
    """A copy to keep. Logins are masked by key, so that the password `cisco` leaves `cisco_ios` fit for targeting."""

    def masked(values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        return {key: MASK if is_secret(key) and value else masked(value) for key, value in values.items()}

    return pillar | {key: masked(pillar[key]) for key in ("proxy", "napalm", "netmiko") if key in pillar}

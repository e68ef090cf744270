"""Reads values named by `sdb://PROFILE/KEY`. A profile is a dictionary with a `driver`, in the config or the pillar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from natron.data.lookup import traverse
from natron.data.merge import merge
from natron.data.secrets import leaves
from natron.data.yamlio import load_yaml
from natron.errors import ConfigError
from natron.pillar.secrets import decrypt
from natron.sdk import ArgumentError, CommandError, Context, function, runner

_SCHEME = "sdb://"


@function("sdb.get", read_only=True)
@runner("sdb.get", read_only=True)
def get(ctx: Context, uri: Any, strict: bool = False) -> Any:
    """Give the value that an sdb URI names, or None. Anything else is given back as it is, unless `strict`.

    The value counts as a secret from then on, unless its profile says `secret: False`.

    Example: natron call sdb.get sdb://osenv/HOME
    """
    if not (isinstance(uri, str) and uri.startswith(_SCHEME)) and not strict:
        return uri
    return _operation(ctx, uri, "get")()


@function("sdb.set")
@runner("sdb.set")
def set_(ctx: Context, uri: str, value: Any) -> Any:
    """Store a value. The env driver keeps a variable that is already set, and the yaml driver is read-only."""
    return _operation(ctx, uri, "set")(value)


@function("sdb.delete")
@runner("sdb.delete")
def delete(ctx: Context, uri: str) -> Any:
    """Remove a value, where the profile's driver can."""
    return _operation(ctx, uri, "delete")()


@function("sdb.get_or_set_hash")
@runner("sdb.get_or_set_hash")
def get_or_set_hash(
    ctx: Context, uri: str, length: int = 8, chars: str = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)"
) -> Any:
    """Give a stored value, first making it of `length` random `chars` if there is none.

    Example: natron call sdb.get_or_set_hash sdb://vault/db_password 32
    """
    import secrets

    if (value := get(ctx, uri, strict=True)) is None:
        value = "".join(secrets.choice(chars) for _ in range(length))
        ctx.secrets.guard(value)
        set_(ctx, uri, value)
    return value


def _operation(ctx: Context, uri: Any, verb: str) -> Callable[..., Any]:
    name, _, key = str(uri).removeprefix(_SCHEME).partition("/")
    if not (str(uri).startswith(_SCHEME) and name and key):
        raise ArgumentError(f"'{uri}' is not an sdb URI", hint="Write sdb://PROFILE/KEY")
    profile = ctx.opts.get(name) or ctx.pillar.get(name)
    if not isinstance(profile, dict) or "driver" not in profile:
        raise ConfigError(
            f"There is no sdb profile '{name}'", hint=f"Add '{name}: {{driver: env}}' or the like to the config"
        )
    driver = f"{profile['driver']}.{verb}"
    operation = ctx.plugin("sdb", driver) or (partial(_BUILT_IN[driver], ctx) if driver in _BUILT_IN else None)
    if operation is None:
        raise CommandError(
            f"The sdb driver '{profile['driver']}' cannot {verb} values, or is not available",
            hint="The built-in drivers are env and yaml; put others in _sdb",
        )
    ctx.memo["sdb.used"] = True

    def run(*value: Any) -> Any:
        result = operation(key, *value, profile=profile)
        if verb == "get" and profile.get("secret", True):
            ctx.secrets.guard(*leaves(result))
        return result

    return run


def _env_get(ctx: Context, key: str, profile: dict[str, Any]) -> str | None:
    return ctx.host.shell.env.get(key)


def _env_set(ctx: Context, key: str, value: Any, profile: dict[str, Any]) -> str:
    return ctx.host.shell.env.setdefault(key, str(value))


def _yaml_get(ctx: Context, key: str, profile: dict[str, Any]) -> Any:
    data: dict[Any, Any] = {}
    how, files = profile.get("merge") or {}, profile.get("files") or []
    for path in [files] if isinstance(files, str) else files:
        try:
            with open(path, encoding="utf-8-sig") as file:
                content = load_yaml(file.read(), path) or {}
        except (OSError, UnicodeError) as error:
            raise CommandError(f"Cannot read the sdb file {path}: {error}") from None
        if not isinstance(content, dict):
            raise CommandError(f"The sdb file {path} does not hold a dictionary")
        data = merge(data, content, how.get("strategy", "smart"), how.get("merge_list", how.get("merge_lists", False)))
    value = traverse(data, key)
    return decrypt(ctx, value, "gpg", f"the sdb key '{key}'") if value and profile.get("gpg") else value


_BUILT_IN: dict[str, Callable[..., Any]] = {"env.get": _env_get, "env.set": _env_set, "yaml.get": _yaml_get}

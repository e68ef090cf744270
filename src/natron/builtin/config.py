"""Look a setting up wherever it may be: the config, grains, pillar or the master's config."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from natron.data.lookup import traverse
from natron.data.merge import deep_copy
from natron.data.merge import merge as merged
from natron.render.options import MinionOptions
from natron.sdk import ArgumentError, Context, function, runner

_ABSENT = object()
_DEFAULTS: dict[str, Any] = {
    "hosts.file": "/etc/hosts",
    "aliases.file": "/etc/aliases",
    "ca.cert_base_path": "/etc/pki",
    "redis.db": "0",
    "redis.port": 6379,
    "mongo.port": 27017,
    "ldap.server": "localhost",
    "ldap.port": "389",
    "ldap.scope": 2,
    "ldap.anonymous": True,
    "ldap.attrs": None,
    "ldap.tls": False,
    "ldap.no_verify": False,
    "mongo.db": "salt",
    "virt": {"tunnel": False, "images": "/srv/salt-images"},
    "docker.exec_driver": "docker-exec",
    "docker.compare_container_networks": {
        "static": ["Aliases", "Links", "IPAMConfig"],
        "automatic": ["IPAddress", "Gateway", "GlobalIPv6Address", "IPv6Gateway"],
    },
}
"""Extensions count on these."""


def _sources(ctx: Context, no_opts: bool, no_grains: bool, no_pillar: bool, no_master: bool) -> Iterator[Any]:
    """In order of precedence, and lazily: a setting found in the config costs no pillar render."""
    if not no_opts:
        yield MinionOptions(ctx)
    if not no_grains:
        yield ctx.grains
    if not no_pillar:
        yield ctx.pillar
    if not no_master and isinstance(master := ctx.pillar.get("master"), Mapping):
        yield master


def _resolved(ctx: Context, value: Any) -> Any:
    return ctx.call("sdb.get", value) if isinstance(value, str) and value.startswith("sdb://") else value


@function("config.get", read_only=True)
def get(
    ctx: Context,
    key: Any,
    default: Any = "",
    delimiter: str = ":",
    merge: str | None = None,
    omit_opts: bool = False,
    omit_pillar: bool = False,
    omit_master: bool = False,
    omit_grains: bool = False,
) -> Any:
    """Give the first value of a nested key in the config, grains, pillar and the master's config, or `default`.

    With `merge=recurse` or `merge=overwrite`, the sources are merged first. An `sdb://` value is looked up.

    Example: natron exec '*' config.get nginx:port 80
    """
    if merge:
        strategy = "overwrite" if merge == "overwrite" else "recurse"
        top = key.split(delimiter)[0] if isinstance(key, str) else key
        whole: dict[Any, Any] = {}
        for source in reversed([*_sources(ctx, omit_opts, omit_grains, omit_pillar, omit_master), _DEFAULTS]):
            if top in source:
                whole = merged(whole, {top: source[top]}, strategy, ctx.opts.pillar_merge_lists)
        return _resolved(ctx, traverse(whole, key, default, delimiter))
    for source in _sources(ctx, omit_opts, omit_grains, omit_pillar, omit_master):
        if (value := traverse(source, key, _ABSENT, delimiter)) is not _ABSENT:
            return _resolved(ctx, value)
    return traverse(_DEFAULTS, key, default, delimiter)


@function("config.option", read_only=True)
def option(
    ctx: Context,
    value: str,
    default: Any = None,
    omit_opts: bool = False,
    omit_grains: bool = False,
    omit_pillar: bool = False,
    omit_master: bool = False,
    omit_all: bool = False,
    wildcard: bool = False,
) -> Any:
    """As `config.get`, for a top-level key. With `wildcard`, give every key that matches a glob.

    Example: natron exec '*' config.option 'mysql.*' wildcard=True
    """
    sources = iter(()) if omit_all else _sources(ctx, omit_opts, omit_grains, omit_pillar, omit_master)
    if wildcard:
        from fnmatch import fnmatchcase

        found = {
            key: source[key]
            for source in reversed([*sources, _DEFAULTS])
            for key in source
            if fnmatchcase(str(key), value)
        }
        return found or ({} if default is None else default)
    for source in sources:
        if value in source:
            return _resolved(ctx, source[value])
    return _DEFAULTS.get(value, "" if default is None else default)


@function("config.merge", read_only=True)
def merge_(
    ctx: Context,
    value: str,
    default: Any = "",
    omit_opts: bool = False,
    omit_master: bool = False,
    omit_pillar: bool = False,
) -> Any:
    """As `config.option`, but join the lists or mappings that several sources hold."""
    sources = [*_sources(ctx, omit_opts, True, omit_pillar, omit_master), _DEFAULTS]
    found = [source[value] for source in sources if source.get(value) is not None]
    if not found:
        return default
    if isinstance(found[0], Mapping):
        return {key: item for each in reversed(found) if isinstance(each, Mapping) for key, item in each.items()}
    if isinstance(found[0], list | tuple):
        return [item for each in found if isinstance(each, list | tuple) for item in each]
    return found[0]


@function("config.dot_vals", read_only=True)
def dot_vals(ctx: Context, value: str) -> dict[str, Any]:
    """Give every setting named `VALUE.something`."""
    sources = reversed(list(_sources(ctx, False, True, True, False)))
    return {key: item for source in sources for key, item in source.items() if str(key).startswith(f"{value}.")}


@function("config.items", read_only=True)
def items(ctx: Context) -> dict[str, Any]:
    """Give the whole config, with its defaults."""
    return deep_copy(dict(ctx.opts))


@function("config.backup_mode", read_only=True)
def backup_mode(ctx: Context, backup: Any = "") -> Any:
    """Give `backup`, or else the `backup_mode` setting."""
    return backup or option(ctx, "backup_mode")


@function("config.manage_mode", read_only=True)
def manage_mode(ctx: Context, mode: Any) -> str | None:
    """Give a file mode as four octal digits."""
    from natron.sdk.arguments import as_mode

    try:
        return None if mode is None else f"{as_mode(mode):04o}"
    except ValueError as error:
        raise ArgumentError(f"config.manage_mode needs {error}, not {mode!r}") from None


@function("config.valid_fileproto", read_only=True)
def valid_fileproto(ctx: Context, uri: Any) -> bool:
    """Tell whether a URL names a remote file."""
    return isinstance(uri, str) and uri.startswith(("salt://", "http://", "https://", "ftp://"))


@runner("config.get", read_only=True)
def get_on_master(ctx: Context, key: str, default: Any = "", delimiter: str = ":") -> Any:
    """One setting, which may be nested or an `sdb://` reference.

    Example: natron run config.get file_roots:base
    """
    return ctx.call("config.get", key, default, delimiter, omit_pillar=True, omit_master=True, omit_grains=True)

"""The plugins that one minion can use: its own over the built-in ones, less those switched off."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol, cast

from natron.data.caching import cached_property
from natron.errors import NatronError, RefusedError, UnknownFunctionError, did_you_mean
from natron.sdk.registry import REGISTRIES, Plugin
from natron.sdk.unsupported import has_its_tool, is_for_the_host, why_unsupported

if TYPE_CHECKING:
    from natron.sdk.context import Context

_NOUNS = {"modules": "Function", "states": "State", "runners": "Runner"}
_LOOKUPS = ("config.get", "config.option", "grains.get", "environ.get")
_WHITELISTS = {"modules": "whitelist_modules", "states": "whitelist_state_modules"}


class UserPlugins(Protocol):
    """Plugins that are not part of Natron: synced `_modules` and their kin, and installed extensions."""

    def find(self, ctx: Context, kind: str, name: str) -> Plugin | None: ...

    def names(self, ctx: Context, kind: str, family: str | None = None) -> list[str]: ...

    def why_missing(self, ctx: Context, kind: str, family: str) -> str | None:
        """Why a family that is present did not load: its import error, or its `__virtual__` reason."""


class Catalog:
    """Resolves names for one context, afresh after `reload`, since a state may install what a later one uses."""

    def __init__(self, ctx: Context, load_user_plugins: Callable[[], UserPlugins | None]) -> None:
        self._ctx = ctx
        self._load_user_plugins = load_user_plugins
        self._found: dict[tuple[str, str], Plugin] = {}

    @cached_property
    def _user(self) -> UserPlugins | None:
        return self._load_user_plugins()

    def reload(self) -> None:
        self._found.clear()
        self.__dict__.pop("_user", None)

    def find(self, kind: str, name: str) -> Plugin | None:
        if plugin := self._found.get((kind, name)):
            return plugin
        if self._disabled_by(kind, name):
            return None
        plugin = self._user.find(self._ctx, kind, name) if self._user else None
        if plugin is None and kind in REGISTRIES and not self._is_for_the_host(kind, name):
            plugin = REGISTRIES[kind].find(name)
        if plugin:
            self._found[kind, name] = plugin
        return plugin

    def get(self, kind: str, name: str) -> Plugin:
        """The plugin, or an error that says why there is none."""
        if plugin := self.find(kind, name):
            return plugin
        raise self._explain(kind, name)

    def names(self, kind: str, family: str | None = None) -> list[str]:
        """Every name of a kind or, with only that one loaded, of a family."""
        built_in = REGISTRIES[kind].names(family) if kind in REGISTRIES else ()
        names = {name for name in built_in if not self._is_for_the_host(kind, name)}
        names.update(self._user.names(self._ctx, kind, family) if self._user else ())
        return sorted(name for name in names if not self._disabled_by(kind, name))

    def own_names(self, kind: str, family: str) -> list[str]:
        """The names of a family that come from users' modules and extensions."""
        names = self._user.names(self._ctx, kind, family) if self._user else ()
        return [name for name in names if not self._disabled_by(kind, name)]

    def why_missing(self, kind: str, family: str) -> str | None:
        """Why a user's module of that name did not load."""
        return self._user.why_missing(self._ctx, kind, family) if self._user else None

    def is_usable(self, kind: str, name: str) -> bool:
        """Whether it exists, and this machine has what it drives. Trees ask, in order to skip what cannot work yet."""
        plugin = self.find(kind, name)
        is_built_in = kind == "modules" and plugin is not None and plugin is REGISTRIES[kind].find(name)
        return has_its_tool(self._ctx, name.partition(".")[0]) if is_built_in else plugin is not None

    def _is_for_the_host(self, kind: str, name: str) -> bool:
        opts = self._ctx.opts
        return opts.role == "proxy" and kind in ("modules", "states") and is_for_the_host(opts, name.partition(".")[0])

    def _disabled_by(self, kind: str, name: str) -> str | None:
        """The setting that switches a plugin off, if one does."""
        opts, family = self._ctx.opts, name.partition(".")[0]
        # Salt's file for `cmd` is `cmdmod`, and these settings name files.
        spellings = {name, family, f"{family}mod"}
        if spellings.intersection(opts.get(f"disable_{kind}") or ()):
            return f"disable_{kind}"
        if (setting := _WHITELISTS.get(kind)) and opts.get(setting) and spellings.isdisjoint(opts[setting]):
            return setting
        return None

    def _explain(self, kind: str, name: str) -> NatronError:
        subject = f"{_NOUNS.get(kind, 'Plugin')} '{name}' is not available"
        if setting := self._disabled_by(kind, name):
            reason = f"the setting {setting} switches it off"
            return RefusedError(f"{subject}: {reason}", code="unknown-function", subject=reason)
        family = name.partition(".")[0]
        if why := self.why_missing(kind, family) or why_unsupported(family):
            return UnknownFunctionError(f"{subject}: {why}", subject=why)
        if self._is_for_the_host(kind, name):
            return UnknownFunctionError(f"{subject} on a device: it would act on the machine that runs the proxy")
        if why := self._in_an_extension(kind, name):
            return UnknownFunctionError(f"{subject}: {why}", subject=why)
        hint = None
        if registry := REGISTRIES.get(kind):
            members = registry.names(family) if family else []
            hint = did_you_mean(name, members) if members else did_you_mean(family, registry.families())
        return UnknownFunctionError(f"{subject}.", hint=hint)

    def _in_an_extension(self, kind: str, name: str) -> str | None:
        from natron.data.published import extension_with, install_command

        if not (extension := extension_with(kind, name)):
            return None
        opts = self._ctx.opts
        command = install_command([extension], opts.role == "master", opts.id if opts.role == "proxy" else None)
        return f"it is in the extension saltext-{extension}. Install that with: {command}"


class UnknownName(UnknownFunctionError, KeyError):
    """A failed lookup in `salt[...]`, which callers may catch as a KeyError."""


class _NotingSecrets(functools.partial[Any]):
    """What `config.get db_password` or `vault.read_secret` gives is secret, wherever it is then written."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        value, [ctx] = super().__call__(*args, **kwargs), self.args
        key = (args[0] if args else kwargs.get("key")) if cast(Plugin, self.func).name in _LOOKUPS else "secrets"
        ctx.secrets.learn(named := {str(key).rpartition(":")[2]: value})
        if key == "secrets":
            ctx.secrets.guard(*ctx.secrets.found_in(named))
        return value


class BoundFunctions(Mapping[str, Callable[..., Any]]):
    """One kind of plugin as plain callables by name: `salt` in a template, `__salt__` in a user's module."""

    def __init__(self, ctx: Context, kind: str = "modules") -> None:
        self._ctx = ctx
        self._kind = kind

    def __getitem__(self, name: str) -> Callable[..., Any]:
        try:
            plugin = self._ctx.catalog.get(self._kind, str(name))
        except NatronError as error:
            raise UnknownName(error.message, hint=error.hint) from None
        if plugin.name in _LOOKUPS or plugin.name.endswith(("secret", "password", "token")):
            return _NotingSecrets(plugin, self._ctx)
        return functools.partial(plugin, self._ctx)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._ctx.catalog.is_usable(self._kind, name)

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name) if name in self else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._ctx.catalog.names(self._kind))

    def __len__(self) -> int:
        return len(self._ctx.catalog.names(self._kind))

    def __bool__(self) -> bool:
        return True

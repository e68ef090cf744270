"""A user's module as the provider of the built-in states: it takes a family's name, or `providers` names it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from natron.errors import CommandError
from natron.host.host import Host
from natron.sdk.context import Context, ReadContext, with_full_context
from natron.sdk.registry import Plugin

T = TypeVar("T")


class OwnModule:
    """The functions of one family that users have written. It is false if there are none."""

    def __init__(self, ctx: ReadContext, family: str) -> None:
        self._ctx = ctx
        self.host = ctx.host
        self.family = family
        self._members = _own_functions(ctx, family)

    def __bool__(self) -> bool:
        return bool(self._members)

    def __contains__(self, member: str) -> bool:
        return member in self._members

    def ask(self, member: str, *args: Any, **offered: Any) -> Any:
        """Call a function with those of the keywords that it takes."""
        if member not in self:
            raise CommandError(f"The module that replaces {self.family} has no function {member}")
        plugin = self._ctx.find("modules", self._members[member])
        signature = plugin.signature
        taken = {
            key: value for key, value in offered.items() if signature.takes_more_kwargs or key in signature.parameters
        }
        return _call(self._ctx, plugin, args, taken)

    def do(self, member: str, *args: Any, **offered: Any) -> None:
        """Call a function that changes something. By Salt's custom, False means that it failed."""
        try:
            if self.ask(member, *args, **offered) is False:
                raise CommandError(f"{self.family}.{member} failed")
        finally:
            self.host.outside_changes += 1


@with_full_context
def _own_functions(ctx: Context, family: str) -> dict[str, str]:
    """The full name of each, by its name in the family."""
    chosen = ctx.opts.providers.get(family)
    names = ctx.catalog.names("modules", str(chosen)) if chosen and chosen != family else []
    return {name.partition(".")[2]: name for name in names or ctx.catalog.own_names("modules", family)}


@with_full_context
def _call(ctx: Context, plugin: Plugin, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    with ctx.keeping_retcode():
        try:
            return plugin(ctx, *args, **kwargs)
        except CommandError:
            raise
        except Exception as error:  # States report what changed before a CommandError.
            raise CommandError(str(error)) from error


def provider(ctx: ReadContext, choose: Callable[[ReadContext], T]) -> T:
    """The job's one answer of `choose`, until modules are reloaded."""
    chosen = ctx.host.provider(_chosen)
    if choose not in chosen:
        chosen[choose] = choose(ctx)
    return chosen[choose]


def _chosen(host: Host) -> dict[object, Any]:
    return {}

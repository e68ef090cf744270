"""The machine as providers see it."""

from __future__ import annotations

from _thread import _local
from abc import ABC
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, TypeVar

from natron.config import Config
from natron.errors import RefusedError
from natron.host.shell import Shell

T = TypeVar("T")


class _Phase(_local):  # `threading` and `contextvars` would slow every call's start.
    is_looking = False
    """Whether this thread is planning a state or previewing a change."""

    def call(self, do: Callable[[], T], *, looking: bool) -> T:
        outer, self.is_looking = self.is_looking, looking
        try:
            return do()
        finally:
            self.is_looking = outer


phase = _Phase()


class Host:
    """A way to run programs, the facts that choose a provider, and the providers of one job."""

    def __init__(self, opts: Config, grains: Mapping[str, Any], shell: Shell) -> None:
        self.opts = opts
        self.grains = grains
        self.shell = shell
        self.outside_changes = 0
        """Counts commands whose effect is unknown. A provider that caches a listing checks it again when this moves."""
        self._providers: dict[Callable[[Host], Any], Any] = {}

    def provider(self, factory: Callable[[Host], T]) -> T:
        """The job's one instance of what `factory` makes, so that it reads its listings once per run."""
        if factory not in self._providers:
            self._providers[factory] = factory(self)
        return self._providers[factory]

    def forget_providers(self) -> None:
        """Choose providers afresh, after `reload_modules`."""
        self._providers.clear()


class Provider(ABC):  # noqa: B024
    """Drives one tool for a job. The methods named in `changing` are refused while a state only looks.

    The check is made at the call, since a state picks its provider as it plans and its changes use that same one.
    """

    changing: ClassVar[tuple[str, ...]] = ()

    def __init__(self, host: Host) -> None:
        self.host = host

    def __init_subclass__(cls) -> None:
        for name in vars(cls).keys() & cls.changing:
            setattr(cls, name, _not_while_looking(vars(cls)[name]))


def _not_while_looking(method: Callable[..., T]) -> Callable[..., T]:
    @wraps(method)
    def checked(*args: Any, **kwargs: Any) -> T:
        if phase.is_looking:
            hint = "Return a Plan with a change that makes the call"
            raise RefusedError(f"A state that only looks cannot call {method.__qualname__}", hint=hint)
        return method(*args, **kwargs)

    return checked

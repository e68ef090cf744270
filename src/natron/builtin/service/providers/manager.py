"""The interface of a service manager, with the states of services kept for the run."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from natron.errors import ArgumentError, CommandError
from natron.host.host import Host
from natron.host.listing import Listing, file_stamps, plain_name
from natron.sdk.places import HERE, Place, PlacedProvider

Verb = Literal["start", "stop", "restart", "reload", "force-reload"]


class Service(NamedTuple):
    exists: bool = False
    running: bool = False
    enabled: bool = False
    """Whether it starts at boot, by its own setting or because it has none."""
    fixed: bool = False
    """It can be neither enabled nor disabled, as with a static unit."""
    outdated: bool = False
    """Its definition has changed on disk since the manager read it."""
    starting: bool = False
    """It is neither up nor stopped: on its way up, crashed, or between two crashes."""
    partly: bool = False
    """It is enabled only in part, or only until the next boot, so both enabling and disabling have work to do."""


class ServiceManager(PlacedProvider):
    """One system's services. Methods that change them raise `CommandError` with the tool's own reason."""

    changing = ("control", "set_enabled", "set_masked", "reload_definitions")
    definitions: Sequence[str] = ()
    """Files and folders whose change makes what is known of services stale."""
    reads_many_at_once = False

    def __init__(self, host: Host, place: Place = HERE) -> None:
        super().__init__(host, place)
        self.offline = place.kind in ("chroot", "root")
        """No manager is running, so services can be enabled but not started."""
        self._known: Listing[dict[str, Service]] = Listing(
            dict, lambda: (host.outside_changes, file_stamps(map(self.path, self.definitions)))
        )

    @abstractmethod
    def _read(self, names: Sequence[str]) -> list[Service]: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def _control(self, verb: Verb, name: str, wait: bool) -> None: ...

    @abstractmethod
    def _set_enabled(self, name: str, enabled: bool) -> None: ...

    def is_masked(self, name: str, runtime: bool) -> bool:
        return False

    def set_masked(self, name: str, masked: bool, runtime: bool) -> None:
        raise ArgumentError(f"Services cannot be masked under {self.tool}")

    def lift_masks(self, name: str, persistent: bool, runtime: bool) -> None:
        for wanted, at_runtime in ((persistent, False), (runtime, True)):
            if wanted and self.is_masked(name, at_runtime):
                self.set_masked(name, False, at_runtime)

    def reload_definitions(self) -> None:
        self.forget()

    def last_words(self, name: str) -> str:
        """The end of a service's log, to explain a failure."""
        return ""

    def inspect(self, name: str, others: Callable[[], Iterable[str]] = tuple) -> Service:
        """A service's state. If the tool must be asked, it is also asked about `others`, where that is free."""
        known = self._known.get()
        if name not in known:
            more = [other for other in others() if other not in known] if self.reads_many_at_once else []
            names = list(dict.fromkeys([self.check_name(name), *more]))
            known.update(zip(names, self._read(names), strict=True))
        return known[name]

    def inspect_all(self) -> dict[str, Service]:
        names = self.names()
        return {name: self.inspect(name, lambda: names) for name in names}

    def boot_settings(self) -> dict[str, Service]:
        """As `inspect_all`, where only `enabled` and `fixed` are wanted."""
        return self.inspect_all()

    def canonical(self, name: str) -> str:
        """The service's own name, where this is another for it."""
        return name

    def check_name(self, name: str) -> str:
        if set("/*?[").intersection(name):
            raise ArgumentError(f"{name!r} is not a valid service name")
        return plain_name("service", name)

    def forget(self) -> None:
        self._known.forget()

    def control(self, verb: Verb, name: str, wait: bool = True) -> None:
        if self.place and self.offline:
            raise CommandError(f"Cannot {verb} {name}: no service manager runs in {self.place}")
        try:
            self._control(verb, self.check_name(name), wait)
        finally:
            self.forget()  # One service starts and stops others.

    def set_enabled(self, name: str, enabled: bool) -> None:
        try:
            self._set_enabled(self.check_name(name), enabled)
        finally:
            self.forget()

    def has_process(self, pattern: str) -> bool:
        """Whether a command line matches: Salt's `sig`, for services that cannot report their status."""
        if self.place and self.offline:
            return False  # Any match would be a process of this system.
        done = self.shell.run(["pgrep", "-f", "--", pattern])
        if done.retcode > 1:
            done.check(f"look for the process {pattern}")
        # The pattern is often on the command line that asks the question.
        return bool(set(done.stdout.split()) - {str(os.getpid()), str(os.getppid())})

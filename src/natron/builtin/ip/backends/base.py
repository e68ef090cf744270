"""What each way of configuring interfaces must be able to do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from natron.builtin.ip.interface import Interface, Route
from natron.builtin.ip.kernel import Link, holdings, link_of
from natron.host.lines import TextFile
from natron.sdk import ArgumentError, Context, ReadContext


class File(NamedTuple):
    """A file's new text, or None to remove it. With no `mode`, it keeps the one that it has."""

    text: str | None
    mode: int | None = None


Files = dict[str, File]


class Before(NamedTuple):
    """How an interface ran before a change. The journal stores it, so it is plain data."""

    existed: bool
    active: str
    """What `Backend.active` gave."""
    applied: str
    """What the backend needs in order to stop the new configuration once its files are gone."""
    ports: list[list[str]]
    """The `holdings` of a bond's or a bridge's ports, which it takes from them. The host may have no others."""


def text_of(ctx: ReadContext, path: str) -> str:
    return TextFile.for_unix(ctx.files.read_bytes(path)).plain


class Backend(ABC):
    name: str

    def __init__(self, ctx: ReadContext) -> None:
        self.ctx = ctx

    @abstractmethod
    def show(self, name: str) -> str:
        """An interface's configuration, as it is written."""

    @abstractmethod
    def configure(self, interface: Interface) -> Files:
        """The files that must change, checked by the system's own tool."""

    @abstractmethod
    def routes(self, name: str) -> list[Route]:
        """The routes that are written for an interface, apart from its gateway."""

    @abstractmethod
    def configure_routes(self, name: str, routes: Sequence[Route]) -> Files: ...

    @abstractmethod
    def active(self, name: str) -> str:
        """The name of the configuration that an interface runs with, or an empty string."""

    @abstractmethod
    def up(self, ctx: Context, name: str) -> None: ...

    @abstractmethod
    def down(self, ctx: Context, name: str) -> None: ...

    @abstractmethod
    def reload(self, ctx: Context) -> None:
        """Take up all the files."""

    @abstractmethod
    def apply_routes(self, ctx: Context, name: str, dropped: Sequence[Route]) -> None: ...

    @abstractmethod
    def _revert(self, ctx: Context, name: str, before: Before) -> None: ...

    def revert(self, ctx: Context, name: str, before: Before) -> None:
        """Go back to how an interface ran, now that its old files are back."""
        self._revert(ctx, name, before)
        for command in before.ports:
            ctx.run(["ip", *command]).check("give a port back its address")

    def packages(self, interface: Interface) -> list[str]:
        """What must be installed before the interface can start."""
        return []

    def is_in_charge(self, name: str, link: Link) -> bool:
        """Whether an interface that is up and has its addresses needs no start."""
        return bool(self.active(name))

    def check_restartable(self, name: str) -> None:  # noqa: B027
        """Raise if a failed start could not be taken back."""

    def prepare(self, ctx: Context, interface: Interface) -> None:  # noqa: B027
        """Do what must be done while the old files are still there."""

    def before(self, interface: Interface) -> Before:
        ports = [command for port in interface.members for command in holdings(self.ctx, port)]
        return Before(link_of(self.ctx, interface.name) is not None, self.active(interface.name), "", ports)

    def refuse(self, settings: Iterable[str]) -> None:
        if names := ", ".join(settings):
            raise ArgumentError(f"{self.name} has no setting for {names}")

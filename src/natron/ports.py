"""Protocols for the calls that go up through the layers. `natron.node` and the daemons fill them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from natron.config import Config
    from natron.data.secrets import Secrets
    from natron.render.renderer import Renderer

Functions = Mapping[str, Callable[..., Any]]
"""Functions by dotted name, each already bound to its context: what templates know as `salt`."""


class Link(Protocol):
    """A blocking line to a daemon. A fault on the far side is raised here as the same `NatronError`."""

    def request(self, op: str, /, **params: Any) -> Any:
        """Ask for one answer."""

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        """Ask for a series of answers. Closing the iterator cancels the request."""


class FileEntry(NamedTuple):
    """One served file."""

    sha256: str
    size: int
    mode: int


class FileClient(Protocol):
    """The `salt://` tree. Paths are relative to an environment's root and use `/`."""

    def envs(self) -> list[str]: ...

    def entry(self, path: str, saltenv: str) -> FileEntry | None:
        """Describe a file, or give None if there is none."""

    def local_path(self, path: str, saltenv: str) -> str | None:
        """Where the file can be read on this machine, fetching it if need be. None if there is no such file."""

    def prefetch(self, paths: Iterable[str], saltenv: str) -> None:
        """Announce files that are about to be read, so that they travel in one batch."""

    def list_files(self, saltenv: str, prefix: str = "") -> list[str]: ...

    def list_dirs(self, saltenv: str, prefix: str = "") -> list[str]: ...

    def list_symlinks(self, saltenv: str, prefix: str = "") -> dict[str, str]: ...


class FileScope(Protocol):
    """What it takes to fetch a source. A `ReadContext` is one."""

    @property
    def opts(self) -> Config: ...

    @property
    def fileserver(self) -> FileClient: ...


class RenderScope(FileScope, Protocol):
    """What a template can see. A `Context` is one."""

    @property
    def grains(self) -> MutableMapping[str, Any]: ...

    @property
    def pillar(self) -> dict[str, Any]: ...

    @property
    def functions(self) -> Functions: ...

    @property
    def secrets(self) -> Secrets: ...

    def plugin(self, kind: str, name: str) -> Callable[..., Any] | None:
        """A built-in or user's plugin function, bound to this scope: `plugin("renderers", "mako.render")`."""

    def why_missing(self, kind: str, family: str) -> str | None:
        """Why a user's module of that name did not load."""

    def make_renderer(self, scope: RenderScope) -> Renderer:
        """A renderer for this scope or one derived from it. That of `natron check` runs no code."""


class CompiledPillar(NamedTuple):
    """A minion's pillar. With `errors`, `data` is incomplete and no state may run on it."""

    data: dict[str, Any]
    errors: list[str]
    secrets: list[str]
    sources: dict[str, dict[str, str]] = {}
    """The file and line of each entry under `schedule` and `beacons`, whose faults only the minion can find."""

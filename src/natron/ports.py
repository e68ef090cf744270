"""Protocols for the calls that go up through the layers. `natron.node` and the daemons fill them."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar, dataclass_transform

from natron.errors import RefusedError

if TYPE_CHECKING:
    from natron.config import Config
    from natron.data.secrets import Secrets
    from natron.render.renderer import Renderer

Functions = Mapping[str, Callable[..., Any]]
"""Functions by dotted name, each already bound to its context: what templates know as `salt`."""


Answer = TypeVar("Answer")


@dataclass_transform(eq_default=False)
class Message:
    """What one process says to another: `class Halt(Operation[None], op="jobs.halt")`, with annotated fields.

    It is not a msgspec struct, since `call --local` and hosts reached by SSH do without that library.
    Only the fields that were given travel. The receiver checks them with `wire.checking`.
    """

    op: ClassVar[str]
    fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, op: str = "") -> None:
        super().__init_subclass__()
        cls.op, cls.fields = op, (*cls.fields, *cls.__annotations__)

    def __init__(self, *values: Any, **named: Any) -> None:
        vars(self).update(zip(self.fields, values, strict=False), **named)


class Route(NamedTuple):
    """A kind of message and its handler. Messages make these, so that mypy holds the handler to the declaration."""

    kind: type[Message]
    handler: Callable[..., Any]


class Operation(Message, Generic[Answer]):
    """A request with one answer."""

    @classmethod
    def to(cls, handler: Callable[[Self], Answer | Awaitable[Answer]]) -> Route:
        return Route(cls, handler)

    @classmethod
    def on_master(cls, handler: Callable[[Any, Any, Self], Answer | Awaitable[Answer]]) -> Route:
        """A master's handlers are also given the master and the peer."""
        return Route(cls, handler)


class Stream(Message, Generic[Answer]):
    """A request with a series of answers."""

    @classmethod
    def on_master(cls, handler: Callable[[Any, Any, Self], AsyncIterator[Answer]]) -> Route:
        return Route(cls, handler)


class Link:
    """A blocking line to a daemon. A fault on the far side is raised here as the same `NatronError`.

    Callers use `ask` and `follow`. A transport supplies `request` and `stream`, which take a message as it travels.
    """

    def ask(self, operation: Operation[Answer]) -> Answer:
        return self.request(operation.op, **vars(operation))

    def follow(self, stream: Stream[Answer]) -> Iterator[Answer]:
        """Closing the iterator cancels the request."""
        return self.stream(stream.op, **vars(stream))

    def request(self, op: str, /, **params: Any) -> Any:
        raise NotImplementedError

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        raise RefusedError(f"{op} is not available here")


# What any state run may ask. The other operations are declared in `wire`, which a local call need not import.


class RenderPillar(Operation[dict[str, Any]], op="pillar.render"):
    """The fields of a `CompiledPillar`."""

    grains: dict[Any, Any]
    saltenv: str | None = None
    pillarenv: str | None = None
    override: Any = None
    is_own: bool = False
    """Marks the pillar that a daemon keeps. Targets never go by one that a single job asked for."""


class GetStateSettings(Operation[dict[str, Any]], op="settings.get"): ...


class GetTops(Operation[dict[str, list[Any]]], op="tops.get"): ...


class RefreshPillar(Operation[list[str]], op="pillar.refresh"):
    """Gives the errors."""


class RefreshGrains(Operation[None], op="grains.refresh"): ...


class RefreshModules(Operation[None], op="modules.refresh"): ...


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
        """A built-in or user's plugin function, bound to this scope: `plugin("renderers", "own.render")`."""

    def plugin_names(self, kind: str, family: str) -> list[str]:
        """The functions of one family."""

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

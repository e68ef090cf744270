"""What a minion asks of its master. See also `ports`, `wire.credentials`, `wire.jobs` and `fileserver.manifest`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Required, TypedDict

from natron.ports import Operation, Stream

if TYPE_CHECKING:
    from natron.wire.checking import Keepalive, MineName, MineNames


class Welcome(TypedDict):
    renew: bool
    """Whether the minion's certificate is due for renewal."""


class LogInMinion(Operation[Welcome], op="login"):
    """Makes this connection the one that the minion's jobs go to."""

    grains: dict[Any, Any]
    known: list[str]
    first: bool = False
    keepalive: Keepalive = 30
    start_event_grains: Sequence[str] = ()
    has_pillar: bool | None = None
    """None if the minion renders its own."""


class UpdateGrains(Operation[None], op="grains.update"):
    grains: dict[Any, Any]


class CheckPillar(Operation[dict[str, Any]], op="pillar.check"):
    """A pillar rendered with nothing run, for `natron check` on a minion."""

    grains: dict[Any, Any]
    saltenv: str | None
    pillarenv: str | None
    override: dict[str, Any]


class ExplainPillar(CheckPillar, op="pillar.explain"):
    key: str


class AtRevision(Operation[Any], op="revision.ask"):
    """A request for files or the pillar, to be answered from the revision that a running job plans on."""

    jid: str
    name: str
    params: dict[str, Any]


class SendEvent(Operation[None], op="event.send"):
    tag: str
    data: Any = None
    user: str = ""
    secrets: Sequence[str] = ()
    grains: dict[Any, Any] | None = None
    """A Salt minion's `start_event_grains`."""


class MineEntry(TypedDict, total=False):
    value: Required[Any]
    allow_tgt: Any
    allow_tgt_type: str


class SetMine(Operation[None], op="mine.set"):
    entries: dict[MineName, MineEntry]
    clear: bool = False


class GetMine(Operation[dict[str, dict[str, Any]]], op="mine.get"):
    """Values by name, then by minion."""

    tgt: Any
    names: MineNames
    tgt_type: str = "glob"
    reader: str | None = None
    """The minion that `allow_tgt` is checked for, which only the master may name."""


class DeleteFromMine(Operation[None], op="mine.delete"):
    name: MineName


class FlushMine(Operation[None], op="mine.flush"): ...


class RunAsPeer(Stream[list[list[Any]]], op="peer.run"):
    """A job's updates as they come."""

    job: dict[str, Any]


class PublishAsPeer(Operation[list[list[Any]]], op="peer.publish"):
    """The updates that arrive within `wait` seconds, in one answer."""

    job: dict[str, Any]
    wait: float = 5

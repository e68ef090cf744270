"""A Salt minion's pillar. Asking for it is also how the minion tells its grains."""

from __future__ import annotations

import logging
import math
import time
from typing import Any

import msgspec

from natron.errors import LinkError, NatronError
from natron.master.core import Master
from natron.master.operations import perform
from natron.master.salt_gateway import codec
from natron.master.salt_gateway.calls import ask
from natron.master.salt_gateway.crypto import SIGNINGS, WRAPPINGS, PrivateKey, PublicKey, SharedKey
from natron.master.salt_gateway.sessions import Request, Session
from natron.ports import CompiledPillar, RenderPillar
from natron.wire.frames import pack, unpack
from natron.wire.from_minion import UpdateGrains
from natron.wire.grains import fitting

log = logging.getLogger(__name__)

_MOST_ENVIRONMENTS = 4
_RETRY_SECONDS = 60


class _Asked(msgspec.Struct):
    grains: dict[Any, Any]
    saltenv: str | None = None
    pillarenv: str | None = None
    pillar_override: dict[Any, Any] | None = None
    ext: Any = None
    clean_cache: Any = False
    """Set by `saltutil.refresh_pillar`."""


async def render(master: Master, request: Request, session: Session, is_repeat: bool) -> dict[Any, Any]:
    """A minion repeats its own request after a time-out. So a repeat is answered, but teaches the master nothing."""
    asked = codec.read_as(_Asked, request.fields)
    if asked.ext:
        return {"_errors": ["This master renders no external pillar at a minion's request"]}
    grains = master.roster.data("grains", session.peer.name) if is_repeat else asked.grains | {"id": session.peer.name}
    wanted = RenderPillar(grains, asked.saltenv, asked.pillarenv, asked.pillar_override or None)
    if not is_repeat:
        session.is_starting = True
        is_refresh = bool(asked.clean_cache) or session.peer.name not in master.presence
        take_grains(master, session, grains, is_rendering=_is_own(wanted), is_refresh=is_refresh)
    compiled = await _compile(master, session, wanted)
    if not (is_repeat or compiled.errors) and (asked.pillarenv or asked.saltenv not in (None, "base")):
        _note_environment(master, session, [asked.saltenv, asked.pillarenv])
    return {"_errors": compiled.errors} if compiled.errors else compiled.data


def sealed(pillar: dict[Any, Any], request: Request, session: Session, own: PrivateKey) -> dict[str, bytes]:
    """A pillar has a key of its own, which only the minion's private key opens."""
    if request.wrapping not in WRAPPINGS or request.signing not in SIGNINGS:
        raise LinkError(f"{session.peer.name} asks for its pillar with an unknown algorithm")
    key = SharedKey()
    wrapped = PublicKey(session.public_pem).wrap(key.text, request.wrapping)
    data = codec.pack({"key": wrapped, "pillar": pillar, "nonce": request.nonce})
    return {"key": wrapped, "pillar": key.seal(codec.pack({"data": data, "sig": own.sign(data, request.signing)}))}


def take_grains(
    master: Master, session: Session, grains: dict[Any, Any], is_rendering: bool = False, is_refresh: bool = False
) -> None:
    """Keep a minion's grains, and see to it that targets have the pillar that goes with them."""
    minion_id, roster = session.peer.name, master.roster
    kept, complaint = fitting(grains)
    if complaint:
        log.error("%s: %s", minion_id, complaint)
    before = roster.digest("grains", minion_id)
    perform(master, session.peer, UpdateGrains.op, vars(UpdateGrains(kept)))
    is_stale = is_refresh or before != roster.digest("grains", minion_id) or not roster.digest("pillar", minion_id)
    if is_stale and not is_rendering:
        roster.rendering.add(minion_id)
        master.spawn(_render_own(master, session), f"Rendering the pillar of {minion_id}")


async def secrets_of(master: Master, session: Session) -> list[str]:
    """A minion may still hold a pillar from before this master started, so those are rendered for their secrets."""
    if time.monotonic() >= session.next_search:
        grains, is_whole = master.roster.data("grains", session.peer.name), False
        wanted = [RenderPillar(grains, *chosen) for chosen in _environments(master, session)]
        try:
            wanted.append(RenderPillar(grains, is_own=True))
            is_whole = not any([(await _compile(master, session, each)).errors for each in wanted])
        except NatronError as error:
            log.error("Cannot learn the secrets in the pillar of %s: %s", session.peer.name, error)
        session.next_search = math.inf if is_whole else time.monotonic() + _RETRY_SECONDS
    return list(session.secrets)


def _environments(master: Master, session: Session) -> list[list[Any]]:
    """Each saltenv and pillarenv that the minion has lately chosen for itself."""
    return master.roster.data("pillarenvs", session.peer.name).get("chosen", [])


def _note_environment(master: Master, session: Session, chosen: list[Any]) -> None:
    if chosen not in (known := _environments(master, session)) and len(pack(chosen)) < 1024:
        master.roster.remember(
            "pillarenvs", session.peer.name, pack({"chosen": [*known, chosen][-_MOST_ENVIRONMENTS:]})
        )


def _is_own(wanted: RenderPillar) -> bool:
    return not (wanted.saltenv or wanted.pillarenv or wanted.override)


async def _render_own(master: Master, session: Session) -> None:
    await _compile(master, session, RenderPillar(master.roster.data("grains", session.peer.name), is_own=True))


async def _compile(master: Master, session: Session, wanted: RenderPillar) -> CompiledPillar:
    answer: Any = await ask(master, session.peer, wanted)
    compiled = CompiledPillar(**(unpack(bytes(answer)) if isinstance(answer, msgspec.Raw) else answer))
    session.learn(compiled.secrets)
    if _is_own(wanted) and not (compiled.errors or _environments(master, session)):
        session.next_search = math.inf
    return compiled

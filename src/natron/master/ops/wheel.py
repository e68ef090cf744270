"""Calls a wheel function: one that acts on the master itself."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from natron.data.secrets import MASK, Secrets
from natron.errors import CommandError, NatronError, RefusedError, UnknownFunctionError, did_you_mean
from natron.master import tasks
from natron.master.core import Master
from natron.master.jobs import TRIMMED
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.master.wheel import SECRET_FIELDS, WHEEL
from natron.node.node import Outcome, new_jid
from natron.wire.child import Task
from natron.wire.fleet import CallWheel, salt_arguments
from natron.wire.frames import pack


async def call(master: Master, peer: Peer, request: CallWheel) -> Any:
    """Front ends poll the functions that only read, so those fire events only for a caller who names a `jid`."""
    fun, args, kwargs, jid = request.fun, request.args, request.kwargs, request.jid
    master.policy.check_on_master(peer.caller, "wheel", Call(fun, args, kwargs))
    if any(name in (fun, fun.partition(".")[0]) for name in master.opts.disable_wheels or ()):
        raise RefusedError(f"Wheel function '{fun}' is not available: the setting disable_wheels switches it off")
    if fun not in WHEEL and not _has_module(master, fun):
        raise UnknownFunctionError(f"Wheel function '{fun}' is not available.", hint=did_you_mean(fun, WHEEL))
    match = "" if fun not in WHEEL else args[0] if args else kwargs.get("match", kwargs.get("id_", ""))
    master.audit.record("wheel", peer.name, fun=fun, match=match, **peer.origin)
    if jid is None and fun in WHEEL and WHEEL[fun].read_only:
        return await _run(master, fun, args, kwargs)

    jid = jid or new_jid()
    tag = f"salt/wheel/{jid}"
    known = Secrets(request.secrets)
    arguments = _fitted(master, salt_arguments(*known.redact_call(fun, args, kwargs)), [TRIMMED])
    about = {"fun": f"wheel.{fun}", "fun_args": arguments, "jid": jid, "tag": tag} | peer.caller.identity
    master.events.publish(f"{tag}/new", about)
    try:
        value = await (_run(master, fun, args, kwargs) if fun in WHEEL else _run_own(master, peer, request, known))
    except NatronError as error:
        master.events.publish(
            f"{tag}/ret", about | {"return": _fitted(master, known.redact(str(error)), TRIMMED), "success": False}
        )
        raise
    kept = value | {SECRET_FIELDS[fun]: MASK} if value and fun in SECRET_FIELDS else value
    master.events.publish(
        f"{tag}/ret", about | {"return": _fitted(master, known.redact(kept), TRIMMED), "success": True}
    )
    return value


async def _run(master: Master, fun: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    value = WHEEL[fun](master, *args, **kwargs)
    return await value if inspect.isawaitable(value) else value


def _has_module(master: Master, fun: str) -> bool:
    from natron.compat.loader import UserModules

    return bool(UserModules(master.opts).files_of("wheel", fun.partition(".")[0]))


async def _run_own(master: Master, peer: Peer, request: CallWheel, known: Secrets) -> Any:
    """A site's own code may block or crash, so it runs in a worker."""
    task = Task.of(tasks.run_wheel, request.fun, list(request.args), request.kwargs, peer.name)
    outcome = Outcome(*await master.runners.call(task, subject=f"The wheel function {request.fun}"))
    known.learn(outcome.value).add(*outcome.secrets)
    if outcome.error:
        raise CommandError(outcome.value)
    return outcome.value


def _fitted(master: Master, value: Any, stand_in: Any) -> Any:
    return value if len(pack(value)) <= master.events.max_event_size // 2 else stand_in

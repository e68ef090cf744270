"""Everything that a master can be asked, and who may ask it. What is not listed here does not exist."""

from __future__ import annotations

import enum
from typing import Any

from natron import ports
from natron.errors import RefusedError
from natron.fileserver.service import FileService
from natron.master.core import Master
from natron.master.ops import (
    adoption,
    bus,
    content,
    enrolment,
    forwarding,
    history,
    inventory,
    logins,
    mine,
    publishing,
    reacting,
    returning,
    running,
    wheel,
)
from natron.master.peers import Peer
from natron.ports import Route, Stream
from natron.wire import control, credentials, fleet, from_minion, from_operator, jobs
from natron.wire.adoption import Adopt, AwaitLogin, GetVouchedAuthority, ReturnToSalt
from natron.wire.checking import checked


class Who(enum.Flag):
    STRANGER = enum.auto()
    """A TLS client with no certificate, or with one whose key is not accepted now."""
    MINION = enum.auto()
    USER = enum.auto()
    """A local user with an access list. The operation checks each request against it."""
    OWNER = enum.auto()
    """Root, the master's own user, and the master itself."""


_REMOTE, _LOCAL = Who.STRANGER | Who.MINION, Who.USER | Who.OWNER
_BY_KIND = {"stranger": Who.STRANGER, "minion": Who.MINION}

_ALLOWED: dict[Who, list[Route]] = {
    _REMOTE: [
        credentials.GetAuthority.on_master(enrolment.authority),
        credentials.Enrol.on_master(enrolment.enrol),
        GetVouchedAuthority.on_master(adoption.authority),
        Adopt.on_master(adoption.adopt),
    ],
    Who.MINION: [
        from_minion.LogInMinion.on_master(enrolment.login),
        from_minion.UpdateGrains.on_master(enrolment.update_grains),
        AwaitLogin.on_master(adoption.await_login),
        ReturnToSalt.on_master(adoption.return_to_salt),
        ports.RenderPillar.on_master(content.render_pillar),
        from_minion.CheckPillar.on_master(content.check_pillar),
        from_minion.ExplainPillar.on_master(content.explain_pillar),
        from_minion.AtRevision.on_master(content.at_revision),
        ports.GetStateSettings.on_master(content.settings),
        ports.GetTops.on_master(content.tops),
        jobs.JobStarted.on_master(returning.started),
        jobs.JobProgress.on_master(returning.progress),
        jobs.JobPart.on_master(returning.part),
        jobs.JobReturn.on_master(returning.finish),
        from_minion.SendEvent.on_master(bus.send),
        from_minion.SetMine.on_master(mine.set_entries),
        from_minion.DeleteFromMine.on_master(mine.delete),
        from_minion.FlushMine.on_master(mine.flush),
        from_minion.PublishAsPeer.on_master(publishing.publish_for_peer),
        from_minion.RunAsPeer.on_master(publishing.run_for_peer),
        from_operator.RunRunnerAsPeer.on_master(running.run),
        *(Route(kind, content.serve_files) for kind in FileService.OPERATIONS.values()),
    ],
    Who.MINION | Who.OWNER: [
        from_minion.GetMine.on_master(mine.get),
    ],
    _LOCAL: [
        fleet.RunJob.on_master(publishing.run),
        fleet.StartJob.on_master(publishing.start),
        fleet.Proceed.on_master(publishing.proceed),
        fleet.WatchJob.on_master(history.watch),
        fleet.ReadResults.on_master(history.results),
        fleet.GetJob.on_master(history.get),
        fleet.MatchMinions.on_master(inventory.match),
        from_operator.RunRunner.on_master(running.run),
        from_operator.StartRunner.on_master(running.start),
        fleet.CallWheel.on_master(wheel.call),
        from_operator.LogIn.on_master(logins.log_in),
        from_operator.LogOut.on_master(logins.log_out),
        from_operator.DescribeLogin.on_master(logins.describe),
        from_operator.Authorise.on_master(logins.authorise),
        from_operator.GetEventCursor.on_master(bus.cursor),
        fleet.ReadEvents.on_master(bus.read),
    ],
    Who.OWNER: [
        from_operator.NoteRefusal.on_master(logins.note_refusal),
        from_operator.Invite.on_master(logins.invite),
        from_operator.ListLogins.on_master(logins.listing),
        from_operator.RevokeLogins.on_master(logins.revoke),
        from_operator.CheckHealth.on_master(bus.health),
        from_operator.ListJobs.on_master(history.listing),
        from_operator.TallyJobs.on_master(history.tally),
        from_operator.TallyUndone.on_master(history.undone),
        from_operator.ListStateRuns.on_master(history.runs_on),
        from_operator.HaltJob.on_master(publishing.halt),
        from_operator.ListOpenJobs.on_master(history.still_open),
        from_operator.BeginRunner.on_master(running.begin),
        fleet.EndRunner.on_master(running.end),
        from_operator.ListAddresses.on_master(inventory.addresses),
        from_operator.ListAgents.on_master(inventory.agents),
        from_operator.ReadCache.on_master(inventory.data),
        from_operator.ClearCache.on_master(inventory.forget),
        from_operator.PreviewPillar.on_master(content.preview_pillar),
        from_operator.GetPillarTop.on_master(content.pillar_top),
        control.GetReturnerFaults.on_master(forwarding.faults),
        control.RetryReturners.on_master(forwarding.retry),
        from_operator.ListReactions.on_master(reacting.listing),
        from_operator.AddReaction.on_master(reacting.add),
        from_operator.DeleteReaction.on_master(reacting.delete),
        from_operator.PublishEvent.on_master(bus.publish),
    ],
}
OPERATIONS = {route.kind.op: (who, route) for who, routes in _ALLOWED.items() for route in routes}


def perform(master: Master, peer: Peer, op: str, params: dict[str, Any]) -> Any:
    """Answer with a value, an awaitable of one, or an async generator of items."""
    caller = peer.caller
    who = _BY_KIND.get(caller.kind) or (Who.OWNER if caller.grants is None else Who.USER)
    allowed, route = OPERATIONS.get(op, (who, None))
    if route is None or who not in allowed:
        if who is Who.STRANGER:
            raise RefusedError("The master has not accepted this minion's key", hint="See natron key on the master")
        with master.policy.reporting(caller):
            raise RefusedError(f"The {caller.kind} {caller.name} may not ask the master for {op[:80]!r}")
    return route.handler(master, peer, checked(route.kind, params))


def is_stream(op: str) -> bool:
    return op in OPERATIONS and issubclass(OPERATIONS[op][1].kind, Stream)

"""Which events a user with an access list may read: those that tell nothing they could not ask for."""

from __future__ import annotations

from natron.master.core import Master
from natron.master.permissions import Call, Caller, Grants
from natron.store import jobs as stored
from natron.store.events import StoredEvent
from natron.wire.frames import unpack


async def visible_events(master: Master, user: Caller, grants: Grants, page: list[StoredEvent]) -> list[StoredEvent]:
    if grants.allows_on_master("runner", Call("state.event")):
        return page
    sight = _Sight(master, user, grants)
    return [event for event in page if await sight.sees(event)]


class _Sight:
    """It lasts for one page, so what it remembers is never stale."""

    def __init__(self, master: Master, user: Caller, grants: Grants) -> None:
        self._master, self._user, self._grants = master, user, grants
        self._jobs: dict[str, bool] = {}
        self._targets: dict[str, set[str]] = {}

    async def sees(self, event: StoredEvent) -> bool:
        match event.tag.split("/"):
            case ["salt", "job" | "run", jid, *_] | ["natron", "job", jid, *_]:
                if jid not in self._jobs:
                    self._jobs[jid] = await self._sees_job(jid)
                return self._jobs[jid]
            case ["salt", "wheel", *_]:
                return self._user.owns(unpack(event.data))
            case ["salt", "key" | "auth"]:
                return self._grants.allows_on_master("wheel", Call("key.list_all"))
            case ["salt", "presence", *_]:
                return self._grants.allows_on_master("wheel", Call("minions.connected"))
            case ["salt", "minion", minion_id, "start"]:
                return self._may_run("test.ping", minion_id)
            case ["salt", "beacon", minion_id, *_]:
                return self._may_run("beacons.list", minion_id)
        return False

    async def _sees_job(self, jid: str) -> bool:
        if self._grants.allows_on_master("runner", Call("jobs.lookup_jid", [jid])):
            return True
        job = self._master.jobs.open.get(jid)
        row = job.row if job else await self._master.store.read(stored.find, jid) if jid.isdigit() else None
        return row is not None and self._user.owns(unpack(row.request))

    def _may_run(self, fun: str, minion_id: str) -> bool:
        reach = self._grants.reach(Call(fun), self._match)
        return reach is None or minion_id in reach

    def _match(self, target: str) -> set[str]:
        if target not in self._targets:
            self._targets[target] = set(self._master.roster.match(target, "compound").minions)
        return self._targets[target]

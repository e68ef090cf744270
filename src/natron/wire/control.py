"""What jobs and local commands ask of a minion's daemon. A master answers those about returners too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

from natron.ports import Operation


class UpdateEnviron(Operation[None], op="environ.update"):
    values: dict[str, str | None]


class ListRunningJobs(Operation[list[dict[str, Any]]], op="jobs.running"): ...


class SignalJob(Operation[bool], op="jobs.signal"):
    jid: str
    signal: int
    user: str = ""


class WakeDevice(Operation[None], op="device.wake"): ...


class ReloadSchedule(Operation[None], op="schedule.reload"): ...


class GetNextFiring(Operation[float | None], op="schedule.next"):
    name: str


class FireScheduledJob(Operation[str | None], op="schedule.fire"):
    name: str


class ReloadBeacons(Operation[None], op="beacons.reload"): ...


class BeaconNews(TypedDict):
    beacons: list[Any]
    snapshot: bytes
    version: int
    modules: int


class AwaitBeaconNews(Operation[BeaconNews | None], op="beacons.next"):
    """Answered once there is a version other than `after`, or with None when the worker is to end."""

    session: int
    after: int | None


class SendBeaconEvents(Operation[None], op="beacons.send"):
    name: str
    events: Sequence[dict[str, Any]]


class ReportBeacon(Operation[None], op="beacons.report"):
    name: str
    fault: str | None


class GetBeaconFaults(Operation[dict[str, str | None]], op="beacons.faults"): ...


class WakeReturners(Operation[None], op="returners.wake"): ...


class RetryReturners(Operation[None], op="returners.retry"): ...


class GetReturnerFaults(Operation[dict[str, str | None]], op="returners.faults"): ...

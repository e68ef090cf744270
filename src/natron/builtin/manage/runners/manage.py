"""Which minions are up, and what they run."""

from __future__ import annotations

from typing import Any

from natron import __version__
from natron.sdk import Context, Names, runner
from natron.wire.fleet import Fleet
from natron.wire.from_operator import ListAddresses, ListAgents


@runner("manage.status")
def status(
    ctx: Context,
    output: bool = True,
    tgt: Any = "*",
    tgt_type: str = "glob",
    timeout: float | None = None,
    gather_job_timeout: float | None = None,
) -> dict[str, list[str]]:
    """The accepted minions that answer a ping, and those that do not.

    Example: natron run manage.status tgt='web*'
    """
    fleet = Fleet(ctx.fleet)
    minions = list(fleet.targets(tgt, tgt_type))
    patience: dict[str, Any] = {"timeout": timeout or ctx.opts.timeout, "gather_job_timeout": gather_job_timeout}
    answers = fleet.returns(minions, "test.ping", tgt_type="list", **patience)
    answered = {minion for minion, each in answers.items() if each.answered}
    return {"up": sorted(answered), "down": sorted(set(minions) - answered)}


@runner("manage.up")
def up(
    ctx: Context,
    tgt: Any = "*",
    tgt_type: str = "glob",
    timeout: float | None = None,
    gather_job_timeout: float | None = None,
) -> list[str]:
    """The accepted minions that answer a ping."""
    return status(ctx, False, tgt, tgt_type, timeout, gather_job_timeout)["up"]


@runner("manage.down")
def down(
    ctx: Context,
    removekeys: bool = False,
    tgt: Any = "*",
    tgt_type: str = "glob",
    timeout: float | None = None,
    gather_job_timeout: float | None = None,
) -> list[str]:
    """The accepted minions that do not answer a ping. `removekeys=True` deletes their keys."""
    minions = status(ctx, False, tgt, tgt_type, timeout, gather_job_timeout)["down"]
    if removekeys and minions:
        Fleet(ctx.fleet).wheel("key.delete", {"minions": minions})
    return minions


@runner("manage.present", "manage.list_state", "manage.joined", "manage.allowed", "manage.alived", "manage.reaped")
def present(ctx: Context, subset: Names | None = None, show_ip: bool = False) -> list[str] | dict[str, str]:
    """The minions that are connected. Nothing is sent to them."""
    addresses = ctx.fleet.ask(ListAddresses())
    addresses = {minion: address for minion, address in addresses.items() if not subset or minion in subset}
    return addresses if show_ip else list(addresses)


@runner(
    *(f"manage.not_{word}" for word in ("present", "joined", "allowed", "alived", "reaped")), "manage.list_not_state"
)
def not_present(ctx: Context, subset: Names | None = None, show_ip: bool = False) -> list[str]:
    """The accepted minions that are not connected."""
    minions = Fleet(ctx.fleet).targets("*")
    return [minion for minion, connected in minions.items() if not connected and (not subset or minion in subset)]


@runner("manage.versions")
def versions(ctx: Context) -> dict[str, Any]:
    """Each minion's release of Natron, grouped by how it compares with the master's. Salt minions are listed apart."""
    from packaging.version import InvalidVersion, Version

    own = Version(__version__)
    groups: dict[str, Any] = {}
    agents = ctx.fleet.ask(ListAgents())
    for minion, each in sorted(Fleet(ctx.fleet).returns("*", "grains.get", ["natronversion"]).items()):
        if (agent := agents.get(minion)) and agent["kind"] == "salt" and (each.answered or "refused" in agent):
            groups.setdefault("Salt minion" if each.answered else "Salt minion refused", {})[minion] = agent["version"]
            continue
        try:
            theirs = Version(str(each.value))
        except InvalidVersion:
            label = "Minion version unknown" if each.answered else "Minion offline"
            groups.setdefault(label, {})[minion] = each.answered and each.value
            continue
        label = (
            "Up to date" if theirs == own else "Minion requires update" if theirs < own else "Minion newer than master"
        )
        groups.setdefault(label, {})[minion] = each.value
    return {**groups, "Master": __version__}


@runner("manage.devices")
def devices(
    ctx: Context, tgt: Any = "*", tgt_type: str = "glob", state: Names | None = None, timeout: float | None = None
) -> dict[str, dict[str, Any]]:
    """Each proxy minion's `state`, `proxytype`, `since`, `last_error` and `next_retry`. No device is touched.

    A device whose proxy does not answer is `offline`. `state` keeps only the devices in those states.

    Example: natron run manage.devices state=down,refused
    """
    from natron.devices.facts import MARK

    fleet = Fleet(ctx.fleet)
    names = sorted(fleet.targets(tgt, tgt_type).keys() & fleet.targets(f"{MARK}:True", "grain").keys())
    patience = timeout or ctx.opts.timeout
    answers = fleet.returns(names, "device.status", tgt_type="list", timeout=patience) if names else {}
    found = {}
    for name, each in sorted(answers.items()):
        found[name] = dict.fromkeys(("state", "proxytype", "since", "last_error", "next_retry"))
        if each.state == "done" and isinstance(each.value, dict):
            found[name] |= each.value
        else:
            found[name] |= {"state": "unknown" if each.answered else "offline", "last_error": str(each.value)}
    return {name: status for name, status in found.items() if not state or status["state"] in state}

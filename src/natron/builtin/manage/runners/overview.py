"""The fleet as the master knows it: which minions are up, how their answers differ, and what it has cached of them."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from natron import __version__
from natron.sdk import Context, Names, runner
from natron.sdk.groups import DEFAULTS, argument_group
from natron.wire.fleet import Fleet
from natron.wire.from_operator import CacheKind, ClearCache, ListAddresses, ListAgents, ReadCache


@argument_group
class _Ping(NamedTuple):
    tgt: Any = "*"
    tgt_type: str = "glob"
    timeout: float | None = None
    gather_job_timeout: float | None = None


@runner("manage.status")
def status(ctx: Context, output: bool = True, ping: _Ping = DEFAULTS) -> dict[str, list[str]]:
    """The accepted minions that answer a ping, and those that do not.

    Example: natron run manage.status tgt='web*'
    """
    fleet = Fleet(ctx.fleet)
    minions = list(fleet.targets(ping.tgt, ping.tgt_type))
    timeout, gathering = ping.timeout or ctx.opts.timeout, ping.gather_job_timeout
    answers = fleet.returns(minions, "test.ping", tgt_type="list", timeout=timeout, gather_job_timeout=gathering)
    answered = {minion for minion, each in answers.items() if each.answered}
    return {"up": sorted(answered), "down": sorted(set(minions) - answered)}


@runner("manage.up")
def up(ctx: Context, ping: _Ping) -> list[str]:
    """The accepted minions that answer a ping."""
    return status(ctx, False, ping)["up"]


@runner("manage.down")
def down(ctx: Context, removekeys: bool = False, ping: _Ping = DEFAULTS) -> list[str]:
    """The accepted minions that do not answer a ping. `removekeys=True` deletes their keys."""
    minions = status(ctx, False, ping)["down"]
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


@runner("survey.hash")
def pools(
    ctx: Context,
    tgt: Any,
    fun: str,
    *args: Any,
    survey_sort: Literal["up", "down"] = "down",
    tgt_type: str = "glob",
    timeout: float | None = None,
    **kwargs: Any,
) -> list[dict[str, Any]]:
    """Each distinct `result`, as text, with the `pool` of minions that gave it. The largest pool is first.

    Example: natron run survey.hash '*' pkg.version openssl
    """
    returns = Fleet(ctx.fleet).returns(tgt, fun, args, kwargs=kwargs, tgt_type=tgt_type, timeout=timeout)
    found: dict[str, list[str]] = {}
    for minion, each in sorted(returns.items()):
        found.setdefault(str(each.value), []).append(minion)
    by_size = sorted(found.items(), key=lambda item: len(item[1]), reverse=survey_sort == "down")
    return [{"pool": pool, "result": result} for result, pool in by_size]


@runner("survey.diff")
def diff(ctx: Context, tgt: Any, fun: str, *args: Any, **kwargs: Any) -> list[dict[str, Any]]:
    """As `survey.hash`, with a `diff` against the first pool in place of each later pool's result.

    Example: natron run survey.diff 'web*' file.read /etc/hosts
    """
    import difflib

    found = ctx.catalog.get("runners", "survey.hash")(ctx, tgt, fun, *args, **kwargs)
    for each in found[1:]:
        lines = difflib.unified_diff(found[0]["result"].splitlines(), each.pop("result").splitlines(), lineterm="")
        each["diff"] = "\n".join(list(lines)[2:])
    return found


def _read(ctx: Context, kind: CacheKind, tgt: Any, tgt_type: str) -> dict[str, Any]:
    entries = ctx.fleet.follow(ReadCache(kind, tgt, tgt_type))
    return {minion: data for minion, data, _updated in entries}


def _clear(ctx: Context, kinds: list[CacheKind], tgt: Any, tgt_type: str, mine_function: str | None = None) -> bool:
    return bool(ctx.fleet.ask(ClearCache(tgt, tgt_type, kinds, mine_function)))


@runner("cache.grains")
def grains(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """The grains that each minion last reported.

    Example: natron run cache.grains 'web*'
    """
    return _read(ctx, "grains", tgt, tgt_type)


@runner("cache.pillar")
def pillar(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """The pillar that was last rendered for each minion, with secrets masked. Pillar targets match against this."""
    return _read(ctx, "pillar", tgt, tgt_type)


@runner("cache.mine")
def mine(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Any]:
    """Each minion's entries in the mine."""
    return _read(ctx, "mine", tgt, tgt_type)


@runner("cache.clear_grains")
def clear_grains(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Forget minions' grains, until they next send them. Targets still match. False if no minion matched."""
    return _clear(ctx, ["grains"], tgt, tgt_type)


@runner("cache.clear_pillar")
def clear_pillar(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Forget minions' pillar, until it is next rendered. Targets still match."""
    return _clear(ctx, ["pillar"], tgt, tgt_type)


@runner("cache.clear_mine")
def clear_mine(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Delete minions' entries in the mine."""
    return _clear(ctx, ["mine"], tgt, tgt_type)


@runner("cache.clear_mine_func")
def clear_mine_func(ctx: Context, tgt: Any, tgt_type: str = "glob", *, clear_mine_func_flag: str) -> bool:
    """Delete one of minions' entries in the mine."""
    return _clear(ctx, [], tgt, tgt_type, clear_mine_func_flag)


@runner("cache.clear_all")
def clear_all(ctx: Context, tgt: Any, tgt_type: str = "glob") -> bool:
    """Forget minions' grains, pillar and entries in the mine."""
    return _clear(ctx, ["grains", "pillar", "mine"], tgt, tgt_type)

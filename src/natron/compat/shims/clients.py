"""The classes through which users' runners, engines and pillars reach the master."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from natron.compat.dunders import exposed
from natron.compat.exceptions import SaltClientError
from natron.compat.faults import as_salt_errors
from natron.compat.scope import current
from natron.compat.shims.runtime import matchers, minion_mods
from natron.data.arguments import split_keywords
from natron.sdk.fleet import master_fleet, run_nested
from natron.wire.fleet import Return, only_returns
from natron.wire.from_operator import CacheKind, ReadCache

OPEN_CALLER = "natron.compat.open_caller"
"""In a script's memo: given minion settings, it gives what runs functions as this machine's minion."""
_JOB_OPTIONS = ("delimiter", "metadata", "batch", "batch_wait", "subset", "failhard", "gather_job_timeout")


class Client:
    """It uses the job's own line to the master, so there is nothing to configure or to close."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._ctx = current()
        self.opts = self._ctx.opts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def destroy(self) -> None:
        pass


class Caller(Client):
    def __init__(self, c_path: Any = None, mopts: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        open_caller = self._ctx.memo.get(OPEN_CALLER)
        self._call = exposed(exposed(open_caller)(mopts or {})) if open_caller else None

    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        return self._call(fun, *args, **kwargs) if self._call else minion_mods()[fun](*args, **kwargs)

    function = cmd


class LocalClient(Client):
    """Each method takes a target and a function, then `arg`, `timeout`, `tgt_type`, `ret` and keywords."""

    def cmd(self, *args: Any, full_return: bool = False, **kwargs: Any) -> dict[str, Any]:
        """A minion that did not return gives False."""
        return {
            each.minion: each.answered and (_in_full(each) if full_return else each.value)
            for each in self._returns(_job(*args, **kwargs))
        }

    def cmd_full_return(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {minion: full for each in self.cmd_iter(*args, **kwargs) for minion, full in each.items()}

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        return ({each.minion: _in_full(each)} for each in self._returns(_job(*args, **kwargs)) if each.answered)

    cmd_iter_no_block = cmd_iter

    def cmd_batch(
        self, tgt: Any, fun: str, arg: Any = (), tgt_type: str = "glob", *, batch: Any = "10%", **kwargs: Any
    ) -> Iterator[dict[str, Any]]:
        job = _job(tgt, fun, arg, tgt_type=tgt_type, batch=str(batch), **kwargs)
        return ({each.minion: each.value} for each in self._returns(job) if each.answered)

    def cmd_subset(
        self, tgt: Any, fun: str, arg: Any = (), tgt_type: str = "glob", *, subset: int = 3, **kwargs: Any
    ) -> dict[str, Any]:
        return self.cmd(tgt, fun, arg, tgt_type=tgt_type, subset=subset, **kwargs)

    def run_job(self, tgt: Any, fun: str, arg: Any = (), tgt_type: str = "glob", **kwargs: Any) -> dict[str, Any]:
        with as_salt_errors():
            started = master_fleet(self._ctx).start(**_job(tgt, fun, arg, tgt_type=tgt_type, **kwargs))
        return started._asdict() if started else {}

    def cmd_async(self, *args: Any, **kwargs: Any) -> str | int:
        return self.run_job(*args, **kwargs).get("jid", 0)

    def get_cli_returns(self, jid: str, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        with as_salt_errors():
            returns = only_returns(master_fleet(self._ctx).watch(jid))
            yield from ({each.minion: _in_full(each)} for each in returns if each.answered)

    get_iter_returns = get_cli_returns

    def _returns(self, job: dict[str, Any]) -> Iterator[Return]:
        with as_salt_errors():
            yield from only_returns(master_fleet(self._ctx).run(**job))


def _job(
    tgt: Any,
    fun: str,
    arg: Sequence[Any] = (),
    timeout: float | None = None,
    tgt_type: str = "glob",
    ret: str = "",
    *,
    kwarg: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    if options.get("eauth") or options.get("token"):
        raise SaltClientError("LocalClient cannot act as another user; use the REST API")
    args, kwargs = split_keywords(list(arg))
    job = {"tgt": tgt, "fun": fun, "args": args, "kwargs": {**kwargs, **(kwarg or {})}, "timeout": timeout}
    job |= {"tgt_type": options.get("expr_form") or tgt_type, "returner": ret}
    return job | {key: options[key] for key in _JOB_OPTIONS if options.get(key) is not None}


def _in_full(returned: Return) -> dict[str, Any]:
    shown_by = {"out": returned.out} if returned.out else {}
    return {"ret": returned.value, "retcode": returned.retcode, "jid": returned.jid, **shown_by}


class RunnerClient(Client):
    def cmd(self, fun: str, arg: Any = None, pub_data: Any = None, kwarg: Any = None, **_: Any) -> Any:
        args, kwargs = split_keywords(list(arg or ()))
        return exposed(run_nested)(self._ctx, fun, args, kwargs | (kwarg or {})).value


class WheelClient(Client):
    def cmd(self, fun: str, arg: Any = None, pub_data: Any = None, kwarg: Any = None, **_: Any) -> Any:
        args, kwargs = split_keywords(list(arg or ()))
        return exposed(master_fleet(self._ctx).wheel)(fun, *args, **kwargs | (kwarg or {}))

    def call_func(self, fun: str, **kwargs: Any) -> Any:
        return self.cmd(fun, kwarg=kwargs)


class Key(WheelClient):
    """The master's table of keys."""

    def list_keys(self) -> dict[str, list[str]]:
        return {status: ids for status, ids in self.cmd("key.list_all").items() if status != "local"}

    def all_keys(self) -> dict[str, list[str]]:
        return self.cmd("key.list_all")

    def list_status(self, match: str) -> dict[str, list[str]]:
        return self.call_func("key.list", match=match)

    def name_match(self, match: str) -> dict[str, list[str]]:
        return self.call_func("key.name_match", match=match)

    glob_match = name_match

    def accept(self, match: Any = None, match_dict: Any = None, **options: Any) -> Any:
        return self.call_func("key.accept", match=match or match_dict, **options)

    def reject(self, match: Any = None, match_dict: Any = None, **options: Any) -> Any:
        return self.call_func("key.reject", match=match or match_dict, **options)

    def delete_key(self, match: Any = None, match_dict: Any = None) -> Any:
        return self.call_func("key.delete", match=match or match_dict)


class CkMinions(Client):
    """Without a master, it sees only this minion."""

    def check_minions(self, expr: Any, tgt_type: str = "glob", delimiter: str = ":", **_: Any) -> dict[str, Any]:
        opts, found = self.opts, set()
        if opts.role == "master":
            found.update(exposed(master_fleet(self._ctx).targets)(expr, tgt_type, delimiter))
        # What the master holds about a minion whose pillar it is rendering may be out of date.
        if opts.role != "master" or opts.get("minion_id"):
            found.discard(opts.id)
            found.update([opts.id] if matchers()[f"{tgt_type}_match.match"](expr, delimiter) else ())
        return {"minions": sorted(found), "missing": []}

    def connected_ids(self, **_: Any) -> set[str]:
        return set(exposed(master_fleet(self._ctx).request)("minions.addresses"))


class MasterPillarUtil(Client):
    """Reads what the master has cached, in which a pillar's secrets are masked."""

    def __init__(self, tgt: Any = "", tgt_type: str = "glob", *args: Any, **kwargs: Any) -> None:
        super().__init__()
        self._target = tgt, tgt_type

    def get_minion_grains(self) -> dict[str, Any]:
        return _cached("grains", *self._target)

    def get_minion_pillar(self) -> dict[str, Any]:
        return _cached("pillar", *self._target)

    def get_cached_mine_data(self) -> dict[str, Any]:
        return _cached("mine", *self._target)


def get_minion_data(minion: str, opts: Any = None) -> tuple[str, Any, Any]:
    grains, pillar = (_cached(kind, [minion], "list").get(minion) or None for kind in ("grains", "pillar"))
    return minion, grains, pillar


def _cached(kind: CacheKind, tgt: Any, tgt_type: str) -> dict[str, Any]:
    with as_salt_errors():
        entries = master_fleet(current()).follow(ReadCache(kind, tgt, tgt_type))
        return {minion: data for minion, data, _updated in entries}

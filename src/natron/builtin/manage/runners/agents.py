"""Which minions are Salt's and which are native, and turning one kind into the other."""

from __future__ import annotations

import shlex
import time
from typing import Any

from natron.sdk import Context, runner
from natron.wire.fleet import Fleet, Return
from natron.wire.from_operator import Agent, ListAgents


@runner("manage.agents")
def agents(ctx: Context, tgt: Any = "*", tgt_type: str = "glob") -> dict[str, Agent]:
    """Each minion's `kind` (native or salt), its `version`, and whether it is `connected`. Nothing is sent to them.

    A Salt minion that is too old to be served has `refused`, which says why.

    Example: natron run manage.agents
    """
    return ctx.fleet.ask(ListAgents(tgt, tgt_type))


@runner("manage.adopt")
def adopt(
    ctx: Context,
    tgt: Any,
    tgt_type: str = "glob",
    back: bool = False,
    test: bool = False,
    command: str = "natron adopt",
    timeout: float = 120,
) -> dict[str, dict[str, Any]]:
    """Make Salt minions native by running `natron adopt` on each, and wait for them to answer as such.

    Natron must be installed on those hosts. `back=True` returns them to Salt. `test=True` only checks.

    Example: natron run manage.adopt 'web*'
    """
    fleet, kind = Fleet(ctx.fleet), "Salt" if back else "native"
    argv = [*shlex.split(command), *["--back"] * back]
    matched = agents(ctx, tgt, tgt_type)
    results = {name: _result(True, f"It is already a {kind} minion") for name in matched}
    due = [name for name, agent in matched.items() if agent["kind"] != kind.lower()]

    def run(names: list[str], fun: str, *options: str) -> dict[str, Return]:
        line = {"cmd": shlex.join([*argv, *options])}
        return fleet.returns(names, fun, kwargs=line, tgt_type="list") if names else {}

    for name, checked in run(due, "cmd.run_all", "--test").items():
        if checked.retcode:
            due.remove(name)
            said = checked.value.get("stderr") if isinstance(checked.value, dict) else None
            results[name] = _result(False, said or checked.value)
        else:
            results[name] = _result(None, f"It can become a {kind} minion")
    if not test:
        run(due, "cmd.run_bg")  # A job cannot return once its minion's key has been traded.
        failure = _result(False, f"It did not answer as a {kind} minion. Natron's minion log on that host says why")
        results |= dict.fromkeys(due, failure)
        results |= dict.fromkeys(
            _answering(ctx, due, kind.lower(), timeout), _result(True, f"It is now a {kind} minion")
        )
    ctx.retcode = int(not matched or any(each["result"] is False for each in results.values()))
    return results


def _answering(ctx: Context, names: list[str], kind: str, seconds: float) -> set[str]:
    deadline, answered = time.monotonic() + seconds, set[str]()
    while (waiting := [name for name in names if name not in answered]) and time.monotonic() < deadline:
        time.sleep(0.5)
        now = agents(ctx, waiting, "list")
        if up := [name for name, agent in now.items() if agent["kind"] == kind and agent["connected"]]:
            pings = Fleet(ctx.fleet).returns(up, "test.ping", tgt_type="list")
            answered.update(name for name, ping in pings.items() if ping.value is True)
    return answered


def _result(result: bool | None, comment: Any) -> dict[str, Any]:
    return {"result": result, "comment": str(comment)}

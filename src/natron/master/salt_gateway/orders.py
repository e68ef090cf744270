"""A job as a Salt minion takes it. What only a native minion can do is refused by name."""

from __future__ import annotations

import base64
import re
from typing import Any

from natron.errors import RefusedError
from natron.master.batches import METADATA_KEY
from natron.wire.fleet import SAVE_IS_OPTIONAL, salt_arguments
from natron.wire.jobs import Order
from natron.wire.summary import is_state_run

PROBE_PREFIX = "9"
"""How the ids of the master's own questions begin. Those of jobs begin with a year."""

_NATIVE_ONLY = {
    **dict.fromkeys(("journal.changes", "journal.runs", "journal.show", "journal.undo"), "Undo"),
    **dict.fromkeys(("drift.forget", "drift.repair", "drift.status", "drift.watched"), "Watching for drift"),
    **dict.fromkeys(("explain.grain", "explain.state"), "Explaining a state or a grain"),
    "state.apply_plan": "A saved plan",
}
_RETURNER_OPTIONS = ("ret_config", "ret_kwargs")


def is_probe(jid: str) -> bool:
    return jid.startswith(PROBE_PREFIX)


def as_salt_job(order: Order, minion_id: str | None) -> dict[str, Any]:
    """The master has matched the target, so the job names its one minion. With no `minion_id` it names any."""
    fun: str | list[str] = order.fun
    args, kwargs = order.args, order.kwargs
    for name in map(str.strip, order.fun.split(",")):
        if what := _NATIVE_ONLY.get(name):
            raise _needs_native(what, name)
    if "," in order.fun:
        fun = [name.strip() for name in order.fun.split(",")]
    elif order.fun == "state.plan":
        if (kwargs.get("save") or any(args[1:])) and not order.metadata.get(SAVE_IS_OPTIONAL):
            raise _needs_native(_NATIVE_ONLY["state.apply_plan"], "state.plan save=True")
        if "ref" in kwargs:
            raise _needs_native("Planning at a revision", "state.plan")
        fun, args = "state.apply", args[:1]
        kwargs = {name: value for name, value in kwargs.items() if name != "save"} | {"test": True}
    elif order.fun in ("cp.recv", "cp.recv_chunked"):
        args, kwargs = _with_content_as_text(order)
    job = {"jid": order.jid, "fun": fun, "arg": salt_arguments(args, kwargs), "user": order.user, "ret": order.returner}
    job |= {"tgt": [minion_id], "tgt_type": "list"} if minion_id else {"tgt": "*", "tgt_type": "glob"}
    metadata = {name: value for name, value in order.metadata.items() if name != METADATA_KEY}
    job |= {name: metadata.pop(name) for name in _RETURNER_OPTIONS if name in metadata}
    return job | ({"metadata": metadata} if metadata else {})


def _with_content_as_text(order: Order) -> tuple[list[Any], dict[str, Any]]:
    """`natron cp` sends bytes. Salt would write a wrong file from those, or empty the one that is there."""
    if order.fun == "cp.recv":
        files = order.args[0] if order.args and isinstance(order.args[0], dict) else {}
        try:
            for content in files.values():
                if isinstance(content, bytes):
                    content.decode()
        except UnicodeDecodeError:
            raise RefusedError("A Salt minion takes only UTF-8 text this way", hint="Add --chunked") from None
        return order.args, order.kwargs
    named = dict(zip(("dest", "chunk", "append", "compressed", "mode"), order.args, strict=False)) | order.kwargs
    return [], named | ({"chunk": base64.b64encode(named["chunk"])} if isinstance(named.get("chunk"), bytes) else {})


def as_plan(results: Any) -> Any:
    """What `state.plan` returns, from the results of a run with `test=True`. Anything else is that run's errors."""
    if not is_state_run(results):
        return results
    if "no_|-states_|-states_|-None" in results:  # How Salt says that no top file names this minion.
        return [each.get("comment") for each in results.values()]
    states = []
    for tag, result in sorted(results.items(), key=lambda item: item[1].get("__run_num__", 0)):
        if result["result"] is not True or result.get("changes"):
            module, state_id, *name, function = str(tag).split("_|-")
            comment, changes = result.get("comment", ""), result.get("changes") or {}
            states.append(
                {
                    "id": state_id,
                    "name": "_|-".join(name),
                    "function": f"{module}.{function}",
                    "sls": result.get("__sls__"),
                    "result": result["result"],
                    "comment": "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment),
                    "changes": changes if isinstance(changes, dict) else {"ret": changes},
                    "files": {},
                }
            )
    warning = "This is Salt's own dry run. A Salt minion cannot keep a plan, or undo what it applies"
    return {"plan": None, "total": len(results), "states": states, "warnings": [warning] if states else []}


def signalled(fun: Any, value: Any) -> dict[str, int]:
    """The jobs that `saltutil.kill_job` or one of its kin says it has signalled, each with the signal."""
    if not str(fun).startswith(("saltutil.kill_", "saltutil.term_", "saltutil.signal_")):
        return {}
    lines = value if isinstance(value, list) else [value]
    matches = (re.match(r"Signal (\d{1,2}) sent to job (\d+)", str(line)) for line in lines)
    return {match[2]: int(match[1]) for match in matches if match}


def _needs_native(what: str, fun: str) -> RefusedError:
    hint = "natron run manage.adopt makes Salt minions native"
    return RefusedError(f"{what} needs a native minion, and this is a Salt minion, so {fun} was not run", hint=hint)

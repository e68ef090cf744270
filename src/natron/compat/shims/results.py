"""`salt.utils.state`: helpers for the results of states."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def gen_tag(low: Mapping[str, Any]) -> str:
    return "_|-".join(str(low[key]) for key in ("state", "__id__", "name", "fun"))


def check_result(running: Any, recurse: bool = False, highstate: Any = None) -> bool:
    """Whether a run, or a mapping of minions to runs, holds states and none of them failed."""
    if not isinstance(running, Mapping) or not running:
        return False
    return all(
        each["result"] is not False if isinstance(each, Mapping) and "result" in each else check_result(each)
        for each in running.values()
    )


def merge_subreturn(
    original_return: dict[str, Any], sub_return: Mapping[str, Any], subkey: str | None = None
) -> dict[str, Any]:
    """Add the result of an inner state to that of the state which ran it, in place."""
    if sub_return["result"] is False or (sub_return["result"] is None and original_return.get("result") is not False):
        original_return["result"] = sub_return["result"]
    said = sub_return["comment"] if isinstance(sub_return["comment"], list) else [sub_return["comment"]]
    comment = original_return.get("comment", [])
    original_return["comment"] = (
        comment + said if isinstance(comment, list) else "\n".join(filter(None, [comment, *said]))
    )
    if sub_return["changes"]:
        original_return.setdefault("changes", {})[subkey or sub_return["name"]] = sub_return["changes"]
    return original_return

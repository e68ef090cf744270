"""A fleet's plans as one: each state that is due, with the minions that would make each distinct change."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from natron.changes.wording import indented, why_failed
from natron.output.nested import outline
from natron.output.phrases import counted, some_of
from natron.output.text import Style
from natron.wire.fleet import Return

_FIELDS: dict[str, type | tuple[type, ...]] = {
    "id": str,
    "name": str,
    "function": str,
    "files": dict,
    "changes": dict,
}
_LISTS = ("paths", "irreversible", "warnings")
"""A minion of release 1.0 sends none of these."""
_PATH_FIELDS = ("path", "action", "kind", "detail")
_ACTION_COLOURS = {"create": "green", "delete": "red", "replace": "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Variant(TypedDict):
    """One way in which a state would change minions."""

    minions: list[str]
    other_paths: list[str]
    results: list[dict[str, Any]]


class DueState(TypedDict):
    sls: str
    id: str
    function: str
    groups: list[Variant]


class PlanError(TypedDict):
    minions: list[str]
    error: str


class PlanWarning(TypedDict):
    minions: list[str]
    warning: str


class LetGo(TypedDict):
    """Something that stays on these minions as it is, with no state to keep it so."""

    minions: list[str]
    kind: str
    name: str
    sls: str


class FleetPlan(TypedDict):
    states: list[DueState]
    changing: list[str]
    failing: list[str]
    unchanged: list[str]
    errors: list[PlanError]
    warnings: list[PlanWarning]
    unmanaged: list[LetGo]


def group_plans(returns: Mapping[str, Return], ref: object = None) -> FleetPlan:
    """Group the returns of `state.plan`. The commonest variant of a state comes first."""
    variants: dict[tuple[str, str, str], dict[str, Variant]] = {}
    errors: dict[str, list[str]] = {}
    warnings: dict[str, list[str]] = {}
    plan = FleetPlan(states=[], changing=[], failing=[], unchanged=[], errors=[], warnings=[], unmanaged=[])
    unmanaged: dict[tuple[str, ...], list[str]] = {}
    for minion, returned in returns.items():
        if not _is_plan(returned.value):
            errors.setdefault(why_failed(returned), []).append(minion)
            continue
        if ref is not None and returned.value.get("ref") != str(ref):  # An older minion ignores the option.
            errors.setdefault("This minion cannot plan at a revision. Upgrade it", []).append(minion)
            continue
        states = returned.value["states"]
        for each in returned.value.get("unmanaged", ()):
            unmanaged.setdefault(tuple(str(each.get(key)) for key in ("kind", "name", "sls")), []).append(minion)
        for warning in returned.value.get("warnings", ()):
            warnings.setdefault(str(warning), []).append(minion)
        plan["failing" if returned.summary.outcome == "failed" else "changing" if states else "unchanged"].append(
            minion
        )
        own: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
        for state in states:
            shown = {key: state.get(key) for key in ("name", "result", "comment", "changes", "files")}
            shown |= {key: state.get(key, []) for key in _LISTS}
            own.setdefault((str(state.get("sls")), state["id"], state["function"]), []).append(shown)
        for key, results in own.items():
            blank = Variant(minions=[], other_paths=[], results=results)
            variant = variants.setdefault(key, {}).setdefault("".join(map(_likeness, results)), blank)
            variant["minions"].append(minion)
            if results is not variant["results"]:
                variant["other_paths"] += [
                    a["name"] for a, b in zip(results, variant["results"], strict=True) if a != b
                ]
    for (sls, name, function), found in variants.items():
        groups = sorted(found.values(), key=lambda each: -len(each["minions"]))
        plan["states"].append(DueState(sls=sls, id=name, function=function, groups=groups))
    plan["errors"] = [PlanError(minions=who, error=why) for why, who in errors.items()]
    plan["unmanaged"] = [LetGo(minions=who, kind=k, name=name, sls=sls) for (k, name, sls), who in unmanaged.items()]
    plan["warnings"] = [PlanWarning(minions=who, warning=text) for text, who in warnings.items()]
    return plan


def _likeness(result: Mapping[str, Any]) -> str:
    """One diff is one change, even if the file's path holds the minion's name. Any other change must match whole."""
    text = json.dumps(result, default=repr, skipkeys=True)
    has_diff = "\\n@@ " in text and result["name"].startswith("/")
    return text.replace(json.dumps(result["name"])[1:-1], "\0") if has_diff else text


def _is_plan(value: Any) -> bool:
    states = value.get("states") if isinstance(value, dict) else None
    if not (
        isinstance(states, list) and all(isinstance(value.get(key, []), list) for key in ("warnings", "unmanaged"))
    ):
        return False
    return all(map(_is_state, states)) and all(isinstance(each, dict) for each in value.get("unmanaged", ()))


def _is_state(state: Any) -> bool:
    if not isinstance(state, dict) or not all(isinstance(state.get(key), kind) for key, kind in _FIELDS.items()):
        return False
    return all(isinstance(state.get(key, []), list) for key in _LISTS) and all(
        isinstance(row, dict) and all(isinstance(row.get(key), str) for key in _PATH_FIELDS)
        for row in state.get("paths", ())
    )


def plan_as_text(plan: FleetPlan, style: Style) -> str:
    lines = []
    for state in plan["states"]:
        fails = any(result["result"] is False for group in state["groups"] for result in group["results"])
        title = style.safe(f"{'!' if fails else '~'} {state['id']} ({state['function']} in {state['sls']})")
        lines.append(style.paint("light_red" if fails else "light_yellow", title))
        for index, group in enumerate(state["groups"]):
            count = len(group["minions"])
            who = f"{count} {'differs' if count == 1 else 'differ'}" if index else counted(count, "minion")
            lines.append(f"  {style.paint('cyan', who)}: {style.safe(some_of(group['minions']))}")
            for result in group["results"]:
                lines += _result(result, style)
            if group["other_paths"]:
                lines.append(style.safe(f"    The same at {', '.join(dict.fromkeys(group['other_paths']))}"))
        lines.append("")
    lines += _unmanaged(plan["unmanaged"], style)
    for each in plan["warnings"]:
        warning = style.safe(f"Warning for {some_of(each['minions'])}: {each['warning']}")
        lines += [style.paint("yellow", warning), ""]
    for error in plan["errors"]:
        who = f"! No plan for {counted(len(error['minions']), 'minion')}: {some_of(error['minions'])}"
        lines += [style.paint("light_red", style.safe(who)), *indented(style.safe(error["error"]), 4), ""]
    counts = [(len(plan["changing"]), "to change"), (len(plan["unchanged"]), "unchanged")]
    counts += [
        (len(plan["failing"]), "would fail"),
        (sum(len(each["minions"]) for each in plan["errors"]), "with no plan"),
    ]
    told = ", ".join(f"{count} {what}" for count, what in counts if count)
    told += f"; {counted(len(plan['unmanaged']), 'thing')} no longer managed" if plan["unmanaged"] else ""
    return "\n".join([*lines, f"{counted(sum(count for count, _ in counts), 'minion')}: {told}"])


def _unmanaged(things: list[LetGo], style: Style) -> Iterator[str]:
    by_minions: dict[tuple[str, ...], list[LetGo]] = {}
    for thing in things:
        by_minions.setdefault(tuple(thing["minions"]), []).append(thing)
    for minions, alike in by_minions.items():
        title = f"- No longer managed, and left as it is, on {counted(len(minions), 'minion')}: {some_of(minions)}"
        yield style.paint("light_yellow", style.safe(title))
        yield from (style.safe(f"    {each['kind']} {each['name']} (was in {each['sls']})") for each in alike)
        yield ""


def _result(result: Mapping[str, Any], style: Style) -> Iterator[str]:
    comment = style.safe(result["comment"])
    yield from indented(style.paint("red", comment) if result["result"] is False else comment, 4)
    changes, files = dict(result["changes"]), result["files"]
    rows = {row["path"] for row in result["paths"]}
    if result["name"] not in comment and result["name"] not in files and result["name"] not in rows:
        yield from indented(style.safe(f"name: {result['name']}"), 6)
    diffs = {path: str(text) for path, text in files.items() if path not in rows or str(text).startswith("--- ")}
    if isinstance(changes.get("diff"), str) and result["name"] not in files:
        diffs[result["name"]] = changes["diff"]
    for row in result["paths"]:
        path = row["path"] if row["path"].isprintable() else repr(row["path"])
        line = style.safe(f"{row['action']:<7} {path} ({row['detail']})")
        yield "      " + style.paint(_ACTION_COLOURS.get(row["action"], "cyan"), line)
        yield from _diff(diffs.pop(row["path"], ""), style)
    for path, text in diffs.items():
        if path in files and not text.startswith("--- "):
            yield style.safe(f"      {path}: {text}")
            continue
        if path not in comment or rows:
            yield style.safe(f"      {path}")
        yield from _diff(text, style)
    told = {"diff"} if isinstance(changes.get("diff"), str) else set()
    told |= {path for path in files if changes.get(path) == {"newfile": path}}
    rest = {key: value for key, value in changes.items() if key not in told and value != result["name"]}
    yield from (line for line in outline(rest, style, 6) if rest and "----------" not in line)
    for reason in result["irreversible"]:
        yield "      " + style.paint("yellow", style.safe(f"Cannot be undone: {reason}"))


def _diff(text: str, style: Style) -> Iterator[str]:
    lines = style.safe(text).splitlines()
    for line in lines[2:] if text.startswith("--- ") else lines:
        yield "      " + (style.paint(_DIFF_COLOURS[line[0]], line) if line[:1] in _DIFF_COLOURS else line)

"""The outputter for state runs: a block or a line for each state, then a summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from natron.output.nested import nested, outline
from natron.output.text import Style
from natron.wire.summary import inner_runs, is_state_run, reports_changes

_MARGIN = " " * 14
_VERDICTS = {True: "Clean", False: "Failed", None: "Differs"}
Result = Mapping[str, Any]


def highstate(data: Any, style: Style) -> str:
    """`data` maps minion ids to their results. An orchestration wraps that in `data`."""
    if not isinstance(data, Mapping):
        return nested(data, style)
    if "data" in data and data.keys() & {"outputter", "retcode"}:
        return highstate(data["data"], style)
    # Each state has its own colour, whatever became of the others.
    style, has_failed = style.with_retcode(0), bool(style.retcode)
    return "\n".join(_host(style.safe(host), value, style, has_failed) for host, value in data.items())


def _host(host: str, value: Any, style: Style, has_failed: bool) -> str:
    paint = style.paint
    if is_state_run(value):
        run = _Run(style)
        lines = run.lines(host, value)
        return "\n".join([paint(run.host_colour, f"{host}:"), *lines])
    if isinstance(value, list):
        lines = [f"    {paint('light_red', 'Data failed to compile:')}"]
        lines += [paint("light_red", f"----------\n    {style.safe(error)}") for error in value]
        return "\n".join([paint("light_red", f"{host}:"), *lines])
    if isinstance(value, str | int):
        title, text = ("light_red", "red") if has_failed else ("cyan", "green")
        return f"{paint(title, f'{host}:')}\n{paint(text, f'    {style.safe(value)}')}"
    return nested({host: value}, style)


class _Run:
    """One minion's results."""

    def __init__(self, style: Style) -> None:
        self._style, opts = style, style.opts
        mode = opts.state_output
        self._mode, self._by_id = mode.removesuffix("_id"), mode.endswith("_id")
        self._hides_clean = not opts.state_verbose or opts.state_output_diff
        self._timed = opts.state_output_profile
        self._excluded, self._terse = _words(opts.state_output_exclude), _words(opts.state_output_terse)
        self._counts: Counter[Any] = Counter()
        self._milliseconds = 0.0
        self.host_colour = "green"

    def lines(self, host: str, results: Mapping[str, Result]) -> list[str]:
        ordered = sorted(results.items(), key=lambda item: item[1].get("__run_num__") or 0)
        for _, result in ordered:
            self._count(result)
        if self._style.opts.state_compress_ids:
            ordered = _compressed(ordered)
        lines = []
        for key, result in ordered:
            lines += self._state(key.split("_|-", 3), result)
        return lines + self._summary(host)

    def _count(self, result: Result) -> None:
        outcome = _outcome(result)
        self._counts[outcome] += 1
        self._counts["changed"] += reports_changes(result)
        self._counts["warned"] += bool(result.get("warnings"))
        if not result.get("__parallel__"):
            self._milliseconds += milliseconds(result)
        if outcome is False:
            self.host_colour = "red"
        elif outcome is None and self.host_colour != "red":
            self.host_colour = "light_yellow"

    def _state(self, parts: list[str], result: Result) -> list[str]:
        outcome, changed = _outcome(result), bool(result.get("changes"))
        clean = outcome is True and not changed
        if clean and self._hides_clean and not result.get("warnings"):
            return []
        if self._mode == "filter" and str(outcome) in self._excluded:
            return []
        colour = "red" if outcome is False else "light_yellow" if outcome is None else "cyan" if changed else "green"
        module, state_id = parts[:2]
        name, _, function = "_|-".join(parts[2:]).rpartition("_|-")
        if self._by_id:
            name = state_id
        brief = {
            "terse": True,
            "mixed": outcome is not False,
            "changes": clean,
            "filter": str(outcome) in self._terse,
        }
        if brief.get(self._mode):
            return [self._line(name, module, function, result, colour)]
        return self._block(state_id, name, f"{module}.{function}", result, colour)

    def _line(self, name: str, module: str, function: str, result: Result, colour: str) -> str:
        style, outcome = self._style, _outcome(result)
        verdict = "Changed" if outcome and result.get("changes") else _VERDICTS[outcome]
        timed = self._timed and "start_time" in result
        started, duration = result.get("start_time"), result.get("duration")
        tabular = style.opts.state_tabular
        if isinstance(tabular, str):
            codes = style.codes
            return tabular.format(
                codes[colour], style.safe(name), module, function, verdict, codes["end"], started, duration
            )
        if tabular:
            timing = f"{started} [{duration!s:>7} ms] " if timed else ""
            text = f"{timing}{module:>10}.{function:<10} {verdict:7}   Name: {name}"
        else:
            timing = f" - Started: {started} - Duration: {duration} ms" if timed else ""
            text = f" Name: {name} - Function: {module}.{function} - Result: {verdict}{timing}"
        warnings = result.get("warnings")
        before = (
            style.paint("light_red", style.safe("Warnings:\n" + "\n".join(map(str, warnings)))) + "\n"
            if warnings
            else ""
        )
        return before + ("" if tabular else " ") + style.paint(colour, style.safe(text))

    def _block(self, state_id: str, name: str, function: str, result: Result, colour: str) -> list[str]:
        style = self._style
        safe, start, end = style.safe, style.codes[colour], style.codes["end"]
        lines = [f"{start}----------{end}", f"    {start}      ID: {safe(state_id)}{end}"]
        lines.append(f"    {start}Function: {safe(function)}{end}")
        if name != state_id:
            lines.append(f"    {start}    Name: {safe(name)}{end}")
        lines.append(f"    {start}  Result: {safe(result['result'])}{end}")
        lines.append(f"    {start} Comment: {safe(_comment(result))}{end}")
        if self._timed and "start_time" in result:
            duration = "" if result.get("duration", "") == "" else f"{safe(result['duration'])} ms"
            lines.append(f"    {start} Started: {safe(result['start_time'])}{end}")
            lines.append(f"    {start}Duration: {duration}{end}")
        lines.append(f"{start}     Changes:   {self._changes(result)}{end}")
        if warnings := result.get("warnings"):
            import textwrap

            text = textwrap.fill(
                safe("\n".join(map(str, warnings))), 80, initial_indent=_MARGIN, subsequent_indent=_MARGIN
            )
            lines.append(f"   {style.paint('light_red', f' Warnings: {text.lstrip()}')}")
        return lines

    def _changes(self, result: Result) -> str:
        if not (changes := result.get("changes")):
            return ""
        style = self._style
        if (runs := inner_runs(changes)) is not None:
            inner = highstate(runs, style.with_retcode(int(_outcome(result) is False)))
            return "".join(f"\n{_MARGIN}{line}" for line in inner.splitlines())
        return "\n" + "\n".join(outline(changes, style, len(_MARGIN))).rstrip()

    def _summary(self, host: str) -> list[str]:
        counts, paint = self._counts, self._style.paint
        total = counts[True] + counts[False] + counts[None]
        labels = {True: "Succeeded", False: "Failed", None: "Not Run"}
        width = max(map(len, labels.values())) + (len(str(max(map(counts.__getitem__, labels)))) if total else 0) + 2

        def row(label: str, value: Any) -> str:
            return f"{label}: {value:>{max(width - len(label) - 2, 0)}}"

        notes = [
            paint(colour, f"{label}={count}")
            for label, count, colour in (
                ("unchanged", counts[None], "light_yellow"),
                ("changed", counts["changed"], "green"),
            )
            if count
        ]
        lines = [
            paint("cyan", f"\nSummary for {host}\n{'-' * width}"),
            paint("green", row("Succeeded", counts[True] + counts[None])) + (f" ({', '.join(notes)})" if notes else ""),
            paint("red" if counts[False] else "cyan", row("Failed", counts[False])),
        ]
        if self._style.opts.state_output_pct and total:
            lines.append(paint("green", row("Success %", round((total - counts[False]) / total * 100, 2))))
            lines.append(
                paint("red" if counts[False] else "cyan", row("Failure %", round(counts[False] / total * 100, 2)))
            )
        if counts["warned"]:
            lines.append(paint("light_red", row("Warnings", counts["warned"])))
        lines.append(paint("cyan", f"{'-' * width}\nTotal states run: {total:>{width - 7}}"))
        if self._timed:
            amount, unit = (self._milliseconds / 1000, "s") if self._milliseconds > 999 else (self._milliseconds, "ms")
            lines.append(paint("cyan", f"Total run time: {f'{amount:.3f}':>{width - 5}} {unit}"))
        return lines


def milliseconds(result: Result) -> float:
    try:
        return float(str(result.get("duration", 0)).removesuffix(" ms"))
    except ValueError:
        return 0


def _outcome(result: Result) -> bool | None:
    return None if result["result"] is None else bool(result["result"])


def _words(setting: Any) -> list[str]:
    items = setting if isinstance(setting, list) else [setting] if setting is not None else []
    return [word.strip() for item in items for word in str(item).split(",")]


def _comment(result: Result) -> str:
    text = str(result.get("comment", ""))
    if (data := result.get("data")) is not None:
        shown = [f"{key}: {value}" for key, value in data.items()] if isinstance(data, Mapping) else data
        text = "\n\t\t".join([text, *map(str, shown if isinstance(shown, list) else [shown])])
    return text.strip().replace("\n", f"\n{_MARGIN}")


def _compressed(ordered: list[tuple[str, Result]]) -> list[tuple[str, Result]]:
    """One entry for the states that `names` made from one ID, where they ended alike."""
    groups: dict[Any, list[tuple[str, Result]]] = {}
    for key, result in ordered:
        module, state_id = key.split("_|-")[:2]
        groups.setdefault((module, state_id, result.get("__sls__"), _outcome(result)), []).append((key, result))
    entries = []
    for (module, state_id, _, _), members in groups.items():
        key, first = members[0]
        if len(members) > 1:
            label = f"{state_id} ({len(members)})"
            key = "_|-".join([module, label, label, key.rpartition("_|-")[2]])
            changes = {each.get("name"): each["changes"] for _, each in members if each.get("changes")}
            first = {
                **first,
                "duration": round(sum(milliseconds(each) for _, each in members), 3),
                "changes": {"compressed changes": changes} if changes else {},
                "warnings": [*dict.fromkeys(str(text) for _, each in members for text in each.get("warnings") or ())],
            }
            if _outcome(first) is False:  # Each may have failed for a reason of its own.
                first["comment"] = "\n".join(dict.fromkeys(str(each.get("comment", "")) for _, each in members))
        entries.append((key, first))
    return entries

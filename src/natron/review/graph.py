"""Draws a run's record, as `journal.show` gives it, as an SVG timeline with its critical path.

The picture has no script, style or link, so a page with a strict content security policy may embed it.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from natron.output.phrases import counted

MAX_ROWS = 300
_WIDTH, _MARGIN, _TOP, _ROW, _BAR = 1100, 16, 104, 22, 12
_LEFT, _RIGHT = 470, _WIDTH - 110
_ID_LETTERS, _FUNCTION_LETTERS, _LONGEST_TIP = 40, 20, 600
_FILLS = {"unchanged": "#8c959f", "changed": "#0969da", "failed": "#cf222e", "skipped": "#d8dee4"}
_INK, _FAINT, _RULE, _CRITICAL = "#1f2328", "#59636e", "#e4e8ec", "#bc4c00"
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class _Step(NamedTuple):
    """A state with its times in seconds, and the earlier steps that it waited for."""

    state: Mapping[str, Any]
    start: float
    seconds: float
    needs: list[int]

    @property
    def outcome(self) -> str:
        return outcome(self.state)


def outcome(state: Mapping[str, Any]) -> str:
    if not state.get("ran", True):
        return "skipped"
    return "failed" if state.get("result") is False else "changed" if state.get("changed") else "unchanged"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"
    return f"{round(seconds * 1000, 2):.4g} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"


def critical_path(run: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The slowest chain of requisites: the least that the run would take if all else ran in parallel."""
    steps = _steps(run)
    return [steps[index].state for index in _slowest_chain(steps)]


def run_svg(run: Mapping[str, Any], minion: str = "") -> str:
    """One `<svg>` element. Past `MAX_ROWS` it keeps the failures, the critical path and the slowest states."""
    steps = _steps(run)
    chain = _slowest_chain(steps)
    critical = set(chain)

    def rank(index: int) -> tuple[bool, bool, float]:
        return steps[index].outcome != "failed", index not in critical, -steps[index].seconds

    rows = {index: row for row, index in enumerate(sorted(sorted(range(len(steps)), key=rank)[:MAX_ROWS]))}
    total = max((step.start + step.seconds for step in steps), default=0)
    scale, bottom = (_RIGHT - _LEFT) / max(total, 1e-6), _TOP + _ROW * len(rows)
    title = " ".join(str(part) for part in (run.get("fun"), run.get("jid"), minion and f"on {minion}") if part)
    summary = f"{counted(len(steps), 'state')} in {duration(total)}. "
    summary += f"Critical path: {len(chain)}, in {duration(sum(steps[index].seconds for index in chain))}."
    if len(rows) < len(steps):
        summary += f" {len(steps) - len(rows)} quick states are not drawn."
    parts = [
        _element("title", _safe(f"{title}: {summary}")),
        _element("rect", class_="paper", width=_WIDTH, height=bottom + _MARGIN, fill="#ffffff"),
        _text(_MARGIN, 28, _cut(title, 110), font_size=16, font_weight="bold"),
        _text(_MARGIN, 48, summary, fill=_FAINT, class_="faint"),
        *_legend(),
        *_axis(total, scale, bottom),
        *_links(steps, rows, chain, scale),
        *(_row(steps[index], row, scale, index in critical) for index, row in rows.items()),
    ]
    size = {"width": _WIDTH, "height": bottom + _MARGIN, "viewBox": f"0 0 {_WIDTH} {bottom + _MARGIN}"}
    look = {"font_family": "sans-serif", "font_size": 12, "fill": _INK, "class_": "run-graph", "role": "img"}
    return _element("svg", "\n".join(["", *parts, ""]), xmlns="http://www.w3.org/2000/svg", **size, **look)


def _steps(run: Mapping[str, Any]) -> list[_Step]:
    """A record comes from a minion, so nothing about its shape is trusted."""
    steps: list[_Step] = []
    latest: dict[str, int] = {}
    for state in _listed(run.get("states")):
        if isinstance(state, Mapping):
            tags = map(str, [*_listed(state.get("needs")), *_listed(state.get("causes"))])
            needs = sorted({latest[tag] for tag in tags if tag in latest})
            latest[str(state.get("tag"))] = len(steps)
            steps.append(_Step(state, _number(state.get("start")), _number(state.get("duration")) / 1000, needs))
    return steps


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else 0


def _slowest_chain(steps: list[_Step]) -> list[int]:
    costs: list[float] = []
    before: list[int | None] = []
    for step in steps:
        before.append(slowest := max(step.needs, key=costs.__getitem__, default=None))
        costs.append(step.seconds + (0 if slowest is None else costs[slowest]))
    chain, index = [], max(reversed(range(len(steps))), key=costs.__getitem__, default=None)
    while index is not None:
        chain.append(index)
        index = before[index]
    return chain[::-1]


def _legend() -> Iterator[str]:
    for number, (name, fill) in enumerate([*_FILLS.items(), ("critical path", "none")]):
        x, edge = _MARGIN + 96 * number, {"stroke": _CRITICAL, "stroke_width": 2} if fill == "none" else {}
        yield _element("rect", x=x, y=62, width=_BAR, height=_BAR, rx=2, fill=fill, **edge)
        yield _text(x + 17, 72, name, fill=_FAINT, class_="faint")


def _axis(total: float, scale: float, bottom: int) -> Iterator[str]:
    power = 10 ** math.floor(math.log10(max(total, 1e-4) / 6))
    gap = next(power * factor for factor in (1, 2, 5, 10) if total / (power * factor) <= 7)
    for tick in range(int(total / gap) + 1):
        x = _LEFT + tick * gap * scale
        yield _element("line", class_="rule", x1=x, x2=x, y1=_TOP - 4, y2=bottom, stroke=_RULE)
        yield _text(
            x, _TOP - 9, duration(tick * gap) if tick else "0", fill=_FAINT, class_="faint", text_anchor="middle"
        )


def _links(steps: list[_Step], rows: dict[int, int], chain: list[int], scale: float) -> Iterator[str]:
    """A line from the end of each requisite to the start of the state that waited. The critical ones lie on top."""
    critical = set(itertools.pairwise(chain))
    pairs = [(need, index) for index in rows for need in steps[index].needs if need in rows]
    for need, index in sorted(pairs, key=critical.__contains__):
        first, then = steps[need], steps[index]
        x, y = _LEFT + (first.start + first.seconds) * scale, _middle(rows[need]) + _BAR / 2
        way = f"M{x:.1f} {y:.0f}V{_middle(rows[index]):.0f}H{_LEFT + then.start * scale:.1f}"
        if (need, index) in critical:
            yield _element("path", class_="need critical", d=way, fill="none", stroke=_CRITICAL, stroke_width=2)
        else:
            yield _element("path", class_="need", d=way, fill="none", stroke="#afb8c1", stroke_dasharray="2 2")


def _row(step: _Step, row: int, scale: float, is_critical: bool) -> str:
    state, y = step.state, _middle(row)
    x, width = _LEFT + step.start * scale, max(step.seconds * scale, 4)
    tip = f"{state.get('id')} ({state.get('function')} {state.get('name')}) in {state.get('sls')}: {step.outcome}"
    tip += f", {duration(step.seconds)}\n{state.get('comment') or ''}"
    edge = {"stroke": _CRITICAL, "stroke_width": 2} if is_critical else {}
    emphasis = {"fill": _CRITICAL, "font_weight": "bold"} if is_critical else {}
    label = duration(step.seconds) + (f" {step.outcome}" if step.outcome in ("failed", "skipped") else "")
    parts = [
        _element("title", _safe(_cut(tip.strip(), _LONGEST_TIP))),
        _text(_MARGIN, y + 4, _cut(str(state.get("id")), _ID_LETTERS), font_family="monospace", **emphasis),
        _text(320, y + 4, _cut(str(state.get("function")), _FUNCTION_LETTERS), fill=_FAINT, class_="faint"),
        _element("rect", x=x, y=y - _BAR / 2, width=width, height=_BAR, rx=2, fill=_FILLS[step.outcome], **edge),
        _text(x + width + 6, y + 4, label, fill=_FAINT, class_="faint", font_size=11),
    ]
    return _element("g", "".join(parts), class_=f"state {step.outcome}{' critical' * is_critical}")


def _middle(row: int) -> float:
    return _TOP + _ROW * (row + 0.5)


def _cut(text: str, most: int) -> str:
    """Both ends are kept, since the IDs of one formula, like paths, differ at the end."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"


def _safe(text: str) -> str:
    return escape(_NOT_XML.sub("?", text))


def _text(x: float, y: float, text: str, **attributes: Any) -> str:
    return _element("text", _safe(text), x=x, y=y, **attributes)


def _element(tag: str, markup: str = "", /, **attributes: Any) -> str:
    """Users' text goes only into `markup`, through `_safe`."""
    values = {name: round(value, 1) if isinstance(value, float) else value for name, value in attributes.items()}
    written = "".join(f' {name.rstrip("_").replace("_", "-")}="{value}"' for name, value in values.items())
    return f"<{tag}{written}>{markup}</{tag}>" if markup else f"<{tag}{written}/>"

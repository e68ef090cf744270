"""Unified diffs whose cost grows in step with the text. difflib alone takes minutes when many lines change."""

from __future__ import annotations

import bisect
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

CONTEXT = 3
_SMALL_FILE, _SMALL_GAP = 500, 40
"""Up to this many lines, difflib does the matching, so that an everyday diff is the one that Salt shows."""
_DEEPEST = 4
_HUGE = 10_000

_Run = tuple[int, int, int]
"""Where equal lines start in the old and the new text, and how many they are."""


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib's grouping into hunks, over matches that were found elsewhere."""

    def __init__(self, old: Sequence[str], new: Sequence[str], small: int) -> None:
        super().__init__(None, (), ())
        self._runs: list[difflib.Match] = []
        for i, j, size in _equal_runs(old, new, 0, 0, 0, small):
            if self._runs and (last := self._runs[-1]).a + last.size == i and last.b + last.size == j:
                self._runs[-1] = last._replace(size=last.size + size)
            elif size:
                self._runs.append(difflib.Match(i, j, size))
        self._runs.append(difflib.Match(len(old), len(new), 0))

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._runs


def diff_lines(
    old: Sequence[str], new: Sequence[str], names: tuple[str, str] = ("", ""), skipped: int | None = None
) -> Iterator[str]:
    """The lines of a unified diff. `skipped` is given for a `changed_part`, whose ends must stay its context."""
    matcher, skipped = _Matcher(old, new, _SMALL_FILE if skipped is None else 0), skipped or 0
    for number, hunk in enumerate(matcher.get_grouped_opcodes(CONTEXT)):
        if not number:
            yield from (f"--- {names[0]}\n", f"+++ {names[1]}\n")
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield f"@@ -{_span(old_start, old_end, skipped)} +{_span(new_start, new_end, skipped)} @@\n"
        for tag, i, i_end, j, j_end in hunk:
            yield from ((" " if tag == "equal" else "-") + line for line in old[i:i_end])
            if tag != "equal":
                yield from ("+" + line for line in new[j:j_end])


def _span(start: int, end: int, skipped: int) -> str:
    first = skipped + start + (end > start)
    return str(first) if end - start == 1 else f"{first},{end - start}"


def _equal_runs(
    old: Sequence[str], new: Sequence[str], i: int, j: int, depth: int, small: int = _SMALL_GAP
) -> Iterator[_Run]:
    """Patience diff: match the ends, then the lines that are rare, then what lies between those."""
    if not old or not new:
        return
    if max(len(old), len(new)) <= small:
        if not set(old).isdisjoint(new):
            for a, b, size in difflib.SequenceMatcher(None, old, new).get_matching_blocks():
                yield i + a, j + b, size
        return
    head, tail, most = 0, 0, min(len(old), len(new))
    while head < most and old[head] == new[head]:
        head += 1
    while tail < most - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    yield i, j, head
    old, new, i, j = old[head : len(old) - tail], new[head : len(new) - tail], i + head, j + head
    if min(len(old), len(new)) > _HUGE and (middle := _middle(old, new)):
        a, b = middle
        yield from _equal_runs(old[:a], new[:b], i, j, depth)
        yield from _equal_runs(old[a:], new[b:], i + a, j + b, depth)
    elif depth < _DEEPEST:
        a = b = 0
        for next_a, next_b in _anchors(old, new):
            yield from _equal_runs(old[a:next_a], new[b:next_b], i + a, j + b, depth + 1)
            yield i + next_a, j + next_b, 1
            a, b = next_a + 1, next_b + 1
        yield from _equal_runs(old[a:], new[b:], i + a, j + b, depth + 1)
    yield i + len(old), j + len(new), tail


def _middle(old: Sequence[str], new: Sequence[str]) -> tuple[int, int] | None:
    """A place to halve both texts, which spares an index of every line when the changes are few and far apart."""
    line = old[a := len(old) // 2]
    if old.count(line) == 1 == new.count(line):
        b = new.index(line)
        if abs(a - b) < a // 2 and old[a : a + _SMALL_GAP] == new[b : b + _SMALL_GAP]:
            return a, b
    return None


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest rising series of pairs of equal lines: of those that occur once or, with none, of all in turn."""
    places: dict[str, list[int]] = {}
    for at in reversed(range(len(new))):
        places.setdefault(new[at], []).append(at)
    counts = Counter(old)
    pairs = [(at, found[0]) for at, line in enumerate(old) if counts[line] == 1 == len(found := places.get(line, []))]
    pairs = pairs or [(at, places[line].pop()) for at, line in enumerate(old) if places.get(line)]
    ends: list[int] = []
    lengths = []
    for _, at in pairs:
        lengths.append(length := bisect.bisect_left(ends, at))
        ends[length : length + 1] = [at]
    series: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(series) - 1:
            series.append(pair)
    return series[::-1]


def changed_part(old: str, new: str) -> tuple[str, str, int | None]:
    """Two long texts without the equal lines at their ends, apart from context, and how many were cut at the start."""
    if old.count("\n") <= _SMALL_FILE:
        return old, new, None
    most = min(len(old), len(new))
    start = _equal_length(old, new, most, from_end=False)
    end = len(old) - _equal_length(old, new, most - start, from_end=True)
    for _ in range(CONTEXT + 1):
        start = max(old.rfind("\n", 0, start), 0)
        end = old.find("\n", end) + 1 or len(old)
    start += bool(start)
    return old[start:end], new[start : end + len(new) - len(old)], old.count("\n", 0, start)


def _equal_length(one: str, other: str, most: int, from_end: bool) -> int:
    def piece(text: str) -> str:
        return text[len(text) - length - step : len(text) - length] if from_end else text[length : length + step]

    length, step = 0, 1 << 16
    while step:
        if length + step <= most and piece(one) == piece(other):
            length += step
        else:
            step >>= 1
    return length

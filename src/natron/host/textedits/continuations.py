"""Values that go on over several lines."""

from __future__ import annotations

from collections.abc import Callable, Sequence


def backslash_end(lines: Sequence[str], at: int, stands_alone: Callable[[str], object]) -> int:
    """The number after the last line that backslashes join to line `at`.

    A value may also just end in one, as `C:\\` does, so a line that `stands_alone` is not joined.
    """
    while at + 1 < len(lines) and _is_open(lines[at]) and lines[at + 1].strip() and not stands_alone(lines[at + 1]):
        at += 1
    return at + 1


def _is_open(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1


def quote_end(lines: Sequence[str], at: int, value: str) -> int:
    """The number after the line that closes a quote which `value`, on line `at`, opens as the shell would."""

    def count(text: str) -> int:
        return text.count(quote) - (text.count('\\"') if quote == '"' else 0)

    if (quote := value[:1]) in ("'", '"') and count(value) == 1:
        for later in range(at + 1, len(lines)):
            if found := count(lines[later]):
                closes = found == 1 and lines[later].rpartition(quote)[2].strip()[:1] in ("", "#")
                return later + 1 if closes else at + 1
    return at + 1

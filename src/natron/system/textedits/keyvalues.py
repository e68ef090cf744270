"""Edits files of `key=value` lines."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.system.lines import TextFile


class Edited(NamedTuple):
    data: bytes
    diff: list[str]
    changed: int
    pruned: int


def set_values(
    file: TextFile,
    values: Mapping[Any, Any],
    *,
    separator: str = "=",
    count: int = 1,
    uncomment: str | None = None,
    key_ignore_case: bool = False,
    value_ignore_case: bool = False,
    append: bool = False,
    prepend: bool = False,
    prune: bool = False,
) -> Edited:
    fold_key = str.lower if key_ignore_case else str
    fold_value = str.lower if value_ignore_case else str
    wanted = {fold_key(str(key)): value for key, value in values.items()}
    allowed = dict.fromkeys(wanted, count)
    seen = set()
    lines: list[str] = []
    diff: list[str] = []
    changed = pruned = 0
    for line in file.lines:
        bare = line.lstrip((uncomment or "") + " \t")
        commented = bare != line.lstrip(" \t")
        spelling, found, value = bare.partition(separator)
        key = fold_key(spelling)
        if not found or key not in wanted:
            if prune:
                diff.append(f"- {line}")
                pruned += 1
            else:
                lines.append(line)
            continue
        if commented and allowed[key] <= 0:
            lines.append(line)
            continue
        seen.add(key)
        if allowed[key] == 0:
            diff.append(f"- {line}")
            changed += 1
            continue
        allowed[key] -= 1
        if commented or fold_value(value.strip()) != fold_value(str(wanted[key]).strip()):
            note = "" if isinstance(wanted[key], str) else f" (from {type(wanted[key]).__name__} type)"
            lines.append(line.changed(f"{spelling}{separator}{wanted[key]}"))
            diff += [f"- {line}", f"+ {lines[-1]}{note}"]
            changed += 1
        else:
            lines.append(line)

    new = [f"{key}{separator}{value}" for key, value in values.items() if count and fold_key(str(key)) not in seen]
    if new and append:
        lines += new
        diff += ["- <EOF>", *(f"+ {line}" for line in new), "+ <EOF>"]
    elif new and prepend:
        lines[:0] = new = new[::-1]
        diff[:0] = ["  <SOF>", *(f"+ {line}" for line in new)]
    return Edited(file.render(lines), diff, changed + (len(new) if append or prepend else 0), pruned)

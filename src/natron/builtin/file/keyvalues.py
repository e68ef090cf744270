"""Edits files of `key=value` lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from natron.errors import ArgumentError
from natron.host.lines import Line, TextFile
from natron.host.textedits.continuations import backslash_end, quote_end
from natron.sdk.groups import argument_group

_SSHD_MATCH = re.compile(r"\s*Match\s")


@argument_group
class Options(NamedTuple):
    """How `file.keyvalue` reads and edits a file."""

    separator: str = "="
    append_if_not_found: bool = False
    prepend_if_not_found: bool = False
    search_only: bool = False
    show_changes: bool = True
    ignore_if_missing: bool = False
    count: int = 1  # type: ignore[assignment]
    uncomment: str | None = None
    key_ignore_case: bool = False
    value_ignore_case: bool = False
    create_if_missing: bool = False
    prune: bool = False


class Edited(NamedTuple):
    data: bytes
    diff: list[str]
    changed: int
    pruned: int


class _Entry(NamedTuple):
    """One line, or the several that a value takes. `lead` is what goes before a new value."""

    lines: list[Line]
    key: str | None = None
    lead: str = ""
    value: str = ""
    commented: bool = False
    may_be_prose: bool = False
    """A comment such as `# Port is the port to use`."""


def _entries(lines: list[Line], keys: list[str], separator: str, marks: str, fold: bool) -> Iterator[_Entry]:
    joint = rf"[ \t]*{re.escape(separator.strip())}[ \t]*" if separator.strip() else r"(?:[ \t]+|$)"
    names = "|".join(re.escape(key) for key in sorted(keys, key=len, reverse=True))
    ours = re.compile(rf"([ \t]*)([{re.escape(marks)} \t]*?)({names})({joint})(.*)", re.IGNORECASE if fold else 0)
    other = re.compile(rf"[ \t]*(?:export +)?[\w.-]+{joint}(.*)")
    at = 0
    while at < len(lines):
        match, end = ours.fullmatch(lines[at]), at + 1
        if not (match and match[2]) and (found := match or other.fullmatch(lines[at])):
            value = found.groups()[-1]
            if value[:1] in ("'", '"') or value[-1:] == "\\":
                joined = backslash_end(lines, at, lambda line: not line[0].isspace() and other.fullmatch(line))
                end = max(quote_end(lines, at, value), joined)
        if match:
            indent, mark, key, gap, value = match.groups()
            lead = indent + key + (gap if value or len(gap) > len(separator) else separator)
            whole = "\n".join([value, *lines[at + 1 : end]]).strip()
            is_loose = mark[-1:].isspace() and not separator.strip()
            yield _Entry(
                lines[at:end], key.lower() if fold else key, lead, whole, bool(mark), is_loose and " " in whole
            )
        else:
            yield _Entry(lines[at:end])
        at = end


def _conditional_start(lines: list[Line]) -> int:
    """Where sshd_config's `Match` blocks begin, with the comment that heads them; else the end."""
    at = next((at for at, line in enumerate(lines) if _SSHD_MATCH.match(line)), len(lines))
    while 0 < at < len(lines) and lines[at - 1].startswith("# "):
        at -= 1
    return at


def set_values(file: TextFile, values: Mapping[Any, Any], how: Options) -> Edited:
    separator, count, append, prepend = how.separator, how.count, how.append_if_not_found, how.prepend_if_not_found
    fold_key = str.lower if how.key_ignore_case else str
    fold_value = str.lower if how.value_ignore_case else str
    texts = {str(key).strip(): _text(key, value, separator) for key, value in values.items()}
    wanted = {fold_key(str(key).strip()): (texts[str(key).strip()], value) for key, value in values.items()}
    own, conditional = file.lines, list[Line]()
    # A key that may be added is meant for every login, which it is only above the first `Match`.
    if (append or prepend) and count > 0 and not (how.prune or separator.strip() or fold_key("Match") in wanted):
        at = _conditional_start(own)
        own, conditional = own[:at], own[at:]
    entries = list(_entries(own, list(texts), separator, how.uncomment or "", how.key_ignore_case))
    certain = {entry.key for entry in entries if not entry.may_be_prose}
    live = Counter(entry.key for entry in entries if entry.key and not entry.commented)
    kept: Counter[str] = Counter()
    lines: list[str] = []
    diff: list[str] = []
    changed = pruned = 0
    is_conditional = False
    for old, key, lead, value, commented, may_be_prose in entries:
        # In sshd_config, a key under `Match` is an exception for some logins, and no duplicate.
        is_conditional = is_conditional or bool(not separator.strip() and _SSHD_MATCH.match(old[0]))
        if key not in wanted or (commented and 0 <= count <= live[key]) or (may_be_prose and key in certain):
            if how.prune and key not in wanted:
                diff += [f"- {line}" for line in old]
                pruned += len(old)
            else:
                lines += old
        elif kept[key] == count and not (count and is_conditional):
            diff += [f"- {line}" for line in old]
            changed += 1
        elif kept[key] == count:
            lines += old
        else:
            kept[key] += 1
            live[key] += commented
            certain.add(key)
            text, given = wanted[key]
            if commented or fold_value(value) != fold_value(text.strip()):
                note = "" if isinstance(given, str) else f" (from {type(given).__name__} type)"
                text = text.lstrip(" \t") if lead[-1] in " \t" else text
                *above, last = (lead + text).split("\n")
                lines += [*old, *above, last] if may_be_prose else [*above, old[-1].changed(last)]
                diff += [*(f"- {line}" for line in old if not may_be_prose), f"+ {lead}{text}{note}"]
                changed += 1
            else:
                lines += old

    missing = [key for key in values if count and not kept[fold_key(str(key).strip())]]
    new = [f"{key}{separator}{texts[str(key).strip()]}" for key in missing]
    if new and append:
        lines += [""] * bool(lines and lines[-1].endswith("\\")) + new  # Or it would continue the last line.
        diff += ["- <EOF>", *(f"+ {line}" for line in new), "+ <EOF>"]
    elif new and prepend:
        lines[:0] = new = new[::-1]
        diff[:0] = ["  <SOF>", *(f"+ {line}" for line in new)]
    return Edited(file.render([*lines, *conditional]), diff, changed + (len(new) if append or prepend else 0), pruned)


def _text(key: Any, value: Any, separator: str) -> str:
    """A value as it is written, if it will be read back as one."""
    name, text = str(key).strip(), str(value).replace("\r\n", "\n").rstrip("\n")
    if not name or "\n" in name or value is None:
        raise ArgumentError(f"{name!r} must be a key of one line, with a value", hint="Write '' for an empty value")
    lines = [Line(line) for line in f"{name}{separator}{text}".split("\n")]
    if "\r" in text or (len(lines) > 1 and len(list(_entries(lines, [name], separator, "", False))) > 1):
        raise ArgumentError(f"The value of {name} must be one line, or in quotes, or continued with backslashes")
    return text

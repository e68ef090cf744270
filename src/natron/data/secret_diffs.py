"""Takes secrets out of a diff, also those on its old side, which nobody may know any more."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from natron.data.masks import MASK
from natron.data.secret_names import is_secret_value, levels, looks_like_credential, may_name_secrets, mentions, secrecy
from natron.data.secret_search import Span, with_masks

if TYPE_CHECKING:
    from natron.data.secrets import Secrets

_SETTING = r"""\s*(?:export |- )?["']?[A-Za-z_][\w.-]{0,60}["']?(?:\s*[=:]\s*|\s+)(?=[^\s=])"""
_QUOTES, _NAMED = ('"""', "'''"), "name"
_OPENING = r"""\s*(?:- )?["']?(?P<name>[\w.-]{1,60})["']?\s*[=:]\s*(?:(?P<fence>[|>]|"{3}|'{3})[-+]?|\[)?"""
_NAME_ENTRY = r"""\s*- (?P<fence>name):\s*["']?(?P<name>[\w.-]{1,60})["']?"""
_NESTED = r"""\s*(?:- )?(?:["']?(?P<key>[\w.-]{1,60})["']?:(?:\s+|$))?"""
_KEY_MATERIAL = r"\s*[A-Za-z0-9+/]{60,76}={0,2}\s*"
_OTHER_ARMOUR = r"-----(BEGIN|END) (?![A-Z ]*PRIVATE KEY)"


def masked_diff(diff: str, secrets: Secrets) -> str:
    """Where a new line holds a secret, a removed line is shown only if it plainly belongs to another setting."""
    if "\n" not in diff and not (secrets or secrets.history or may_name_secrets(diff)):
        return diff  # Such as "New file".
    lines = diff.split("\n")
    has_private_key = "PRIVATE KEY" in diff
    shown: list[str] = []
    in_other_armour = False
    for line in lines:
        if has_private_key and "-----" in line:
            in_other_armour = "BEGIN" in line and bool(re.search(_OTHER_ARMOUR, line))
        sign, text = (line[0], line[1:]) if line[:1] in ("+", "-", " ") else ("", line)
        is_key = has_private_key and not in_other_armour and _is_key_material(text, shown[-1] if shown else "")
        shown.append(sign + (MASK if is_key else _masked_line(text, secrets)))
    for index, start in _continued_values(lines):
        shown[index] = lines[index][:start] + MASK
    added = [(line[1:], masked[1:]) for line, masked in zip(lines, shown, strict=True) if line.startswith("+")]
    secret_settings = {_setting(masked) for line, masked in added if line != masked}
    if any(line != masked and (has_private_key or _is_known(line, secrets)) for line, masked in added):
        plain_lines = {line.strip() for line, masked in added if line == masked}
        plain_settings = {_setting(line) for line, masked in added if line == masked} - secret_settings - {""}
        for index, line in enumerate(shown):
            if line.startswith("-") and not _is_heading(lines, index) and line[1:].strip():
                setting = _setting(line[1:])
                if setting not in plain_settings and line[1:].strip() not in plain_lines:
                    shown[index] = f"-{setting if setting in secret_settings else ''}{MASK}"
    return "\n".join(shown)


def _continued_values(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The lines, and the places in them, of values whose secret name stands on an earlier line."""
    name, depth, fence = "", 0, ""
    for index, line in enumerate(lines):
        text = line[1:].rstrip()
        if line.startswith("@@"):
            name = ""
        if not text.strip() or line.startswith(("@@", "\\")) or _is_heading(lines, index):
            continue
        indent = len(text) - len(text.lstrip())
        if name and fence in _QUOTES:
            name = "" if fence in text else name
            yield from [(index, 1)] if text.strip() != fence else ()
        elif name and (indent > depth or (indent == depth and text[indent] == "-" and not fence)):
            inner = None if fence else re.match(_NESTED, text)
            start, key = (inner.end(), inner["key"]) if inner else (indent, None)
            [(_, _, label, level)] = levels({key or "value": None}, name, "yes")
            if fence == _NAMED:
                value = re.match(r"\s*value:\s*(?=\S)", text)
                yield from [(index, 1 + value.end())] if value else ()
            elif is_secret_value(label, text[start:].strip("\"',[]{} "), level):
                yield index, 1 + start
        elif (opening := re.fullmatch(_OPENING, text) or re.fullmatch(_NAME_ENTRY, text)) and (
            secrecy(opening["name"]) == "yes"
        ):
            name, depth, fence = opening["name"], indent, opening["fence"] or ""
        else:
            name = ""


def _is_known(text: str, secrets: Secrets) -> bool:
    """A line that is masked for its name alone replaces one of the same name, which is masked too."""
    is_remembered = secrets.history and secrets.history.spans(text)
    named = (text[start:end] for start, end, _ in mentions(text))
    return bool(is_remembered or secrets.search.spans(text) or any(each in secrets for each in (text.strip(), *named)))


def _masked_line(text: str, secrets: Secrets) -> str:
    if text.strip() in secrets and len(text.strip()) > 1:
        return text.replace(text.strip(), MASK)
    spans: list[Span] = secrets.search.spans(text) if secrets else []
    for start, end, is_certain in mentions(text):
        is_setting = start - len(_setting(text)) in (0, 1)
        is_last = not text[end:].strip("\"',; \r")
        if is_certain or looks_like_credential(text[start:end]) or (is_setting and is_last):
            is_whole_value = is_certain and is_setting and text[start - 1] not in "\"'"
            spans.append((start, len(text.rstrip()) if is_whole_value else end))
    if secrets.history and not spans:
        spans = secrets.history.spans(text)
    return with_masks(text, spans)


def _setting(text: str) -> str:
    """The start of a line up to its value, such as `port = `."""
    found = re.match(_SETTING, text)
    return found[0] if found else ""


def _is_key_material(text: str, previous: str) -> bool:
    is_last_line = previous.endswith(MASK) and re.fullmatch(r"\s*[A-Za-z0-9+/]+={0,2}\s*", text)
    return bool(is_last_line or re.fullmatch(_KEY_MATERIAL, text))


def _is_heading(lines: list[str], index: int) -> bool:
    return lines[index].startswith("--- ") and any(line.startswith("+++ ") for line in lines[index + 1 : index + 3])

"""The outputters for programs: no colour and no layout of Natron's own."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from natron.errors import CommandError
from natron.output.text import Style

_LARGE = 400_000


def as_json(data: Any, style: Style) -> str:
    given = style.opts.output_indent
    pretty, indent = given == "pretty", 4 if not isinstance(given, int) else given if given >= 0 else None
    try:
        text = _indented(partial(json.dumps, data, sort_keys=pretty, ensure_ascii=False, default=_as_builtin), indent)
    except (TypeError, ValueError) as error:
        raise CommandError(f"The return cannot be written as JSON: {error}", hint="Try --out=yaml") from None
    # JSON escapes the low control characters, but not the high ones, which some terminals obey too.
    return text if text.isascii() else re.sub(r"[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _indented(dumps: Callable[..., str], indent: int | None) -> str:
    """Python indents without its C encoder, so for a large return it pays to import another."""
    text = dumps()
    if indent and len(text) > _LARGE:
        import msgspec

        with contextlib.suppress(msgspec.DecodeError, UnicodeError):  # It takes neither NaN nor a lone surrogate.
            return msgspec.json.format(text, indent=indent)
    return text if indent is None else dumps(indent=indent)


def as_yaml(data: Any, style: Style) -> str:
    from natron.data.yamlio import dump_yaml

    indent = style.opts.output_indent
    if not isinstance(indent, int):
        return dump_yaml(data, keep_order=False, default_flow_style=False)
    if indent < 0:
        return dump_yaml(data, keep_order=False, default_flow_style=True, indent=0)
    return dump_yaml(data, keep_order=False, default_flow_style=False, indent=indent)


def as_pprint(data: Any, style: Style) -> str:
    import pprint

    indent = style.opts.output_indent
    return pprint.pformat(_plain(data), indent=indent if isinstance(indent, int) and indent >= 0 else 1)


def as_raw(data: Any, style: Style) -> str:
    return str(_plain(data))


def as_txt(data: Any, style: Style) -> str:
    if not isinstance(data, Mapping):
        return data if isinstance(data, str) else as_pprint(data, style)
    return "\n".join(
        f"{minion}: {line}"
        for minion, value in data.items()
        for line in (value.splitlines() if isinstance(value, str) else [_plain(value)])
    )


def values_only(data: Any, style: Style) -> str:
    """Each return on a line of its own, or each item of one that is a list."""
    values = list(data.values()) if isinstance(data, Mapping) else data if isinstance(data, list) else [data]
    return "\n".join(str(_plain(item)) for value in values for item in (value if isinstance(value, list) else [value]))


def nothing(data: Any, style: Style) -> str:
    return ""


def _plain(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {key: _plain(value) for key, value in data.items()}
    return [_plain(item) for item in data] if isinstance(data, list) else data


def _as_builtin(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)

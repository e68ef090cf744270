"""A function's arguments as typed on a command line: `key=value` words and YAML values, read as Salt reads them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Any

from natron.data.yamlio import load_yaml
from natron.errors import RenderError

_KEYWORD = r"(?s)([^\d\W][\w.-]*)=(?!=)(.*)"


def parse_arguments(words: Iterable[Any], no_parse: Collection[str] = ()) -> tuple[list[Any], dict[str, Any]]:
    """Positional and keyword arguments. The values of keywords in `no_parse` stay text.

    What is not text passes through, except that a mapping marked `__kwarg__` gives keywords.
    """
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for word in words:
        if isinstance(word, dict) and word.get("__kwarg__") is True:
            kwargs |= {key: value for key, value in word.items() if key != "__kwarg__"}
        elif not isinstance(word, str):
            args.append(word)
        elif keyword := re.fullmatch(_KEYWORD, word):
            key, text = keyword.groups()
            kwargs[key] = text if key in no_parse else parse_value(text)
        else:
            args.append(parse_value(word))
    return args, kwargs


def split_keywords(values: Iterable[Any]) -> tuple[list[Any], dict[str, Any]]:
    """For arguments that are already data, as in an SLS file: only `key=value` words are read."""
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for value in values:
        positional, keywords = parse_arguments([value])
        args += [value] * len(positional)
        kwargs |= keywords
    return args, kwargs


def parse_value(text: str) -> Any:
    """One word as YAML, unless it reads better as text: a shell command must arrive as it was typed."""
    bare = text.strip()
    if not bare or ("_" in bare and bare.replace("_", "").isdigit()):
        return text
    try:
        value = load_yaml(text)
    except RenderError:
        return text
    if isinstance(value, dict | list):
        return value if text.startswith("{" if isinstance(value, dict) else "[") else text
    if "#" in text:
        return text
    if value is None:
        return None if bare in ("~", "null", "Null", "NULL") else text
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else text
    if text == "None":
        return None
    # Only quotes are syntax. YAML would also fold the lines of a script and drop a leading `|`, `&` or `!`.
    return value if bare[0] in "'\"" else text if "\n" in text else bare

"""Filters on text, and from text to other types."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from jinja2 import Undefined

from natron.errors import ArgumentError
from natron.render.filters import jinja_filter


def text_of(value: Any) -> str:
    """A scalar as text. An unset pillar key must not end up in a file, a path or a hash as the word None."""
    if value is None or isinstance(value, Mapping | list | tuple | set):
        kind = "None" if value is None else "a mapping" if isinstance(value, Mapping) else "a list"
        hint = "Set the value, or give it a default" if value is None else "Pass it through join, json or yaml first"
        raise ArgumentError(f"Expected text, not {kind}", hint=hint)
    return str(value)


def _pattern(rgx: str, ignorecase: bool, multiline: bool) -> re.Pattern[str]:
    return re.compile(rgx, (re.IGNORECASE if ignorecase else 0) | (re.MULTILINE if multiline else 0))


def _groups(found: re.Match[str] | None) -> tuple[str | None, ...] | None:
    return (found.groups() or (found.group(),)) if found else None


@jinja_filter("regex_search")
def regex_search(txt: str, rgx: str, ignorecase: bool = False, multiline: bool = False) -> Any:
    """The groups of the first match, the whole match if there are no groups, or None."""
    return _groups(_pattern(rgx, ignorecase, multiline).search(txt))


@jinja_filter("regex_match")
def regex_match(txt: str, rgx: str, ignorecase: bool = False, multiline: bool = False) -> Any:
    """As `regex_search`, at the start of the text."""
    return _groups(_pattern(rgx, ignorecase, multiline).match(txt))


@jinja_filter("regex_replace")
def regex_replace(txt: str, rgx: str, val: str, ignorecase: bool = False, multiline: bool = False) -> str:
    """Replace every match."""
    return _pattern(rgx, ignorecase, multiline).sub(val, txt)


@jinja_filter("regex_escape")
def regex_escape(value: Any) -> str:
    """A pattern that matches exactly this text."""
    return re.escape(text_of(value))


@jinja_filter("quote")
def quote(txt: Any) -> str:
    """One word for a POSIX shell."""
    import shlex

    return shlex.quote("" if txt is None else text_of(txt))


@jinja_filter("indent")
def indent(
    s: Any, width: int | str = 4, first: bool = False, blank: bool = False, indentfirst: bool | None = None
) -> str:
    """Jinja's `indent`, which also takes the older spelling `indentfirst`."""
    from jinja2.filters import do_indent

    return do_indent(str.__str__(text_of(s)), width, first if indentfirst is None else indentfirst, blank)


@jinja_filter("skip")
def skip(data: Any) -> str:
    """Nothing, to hide a call's result."""
    return ""


@jinja_filter("to_bool")
def to_bool(val: Any) -> bool:
    """True for yes, true and 1 as text, for positive whole numbers and for a list or mapping with items."""
    if isinstance(val, str):
        return val.lower() in ("yes", "true", "1")
    if isinstance(val, int):
        return val > 0
    return isinstance(val, Collection) and not isinstance(val, tuple | bytes | Undefined) and len(val) > 0


@jinja_filter("to_num", "str_to_num")
def to_num(text: Any) -> Any:
    """A whole number, else a float, else the text as it is."""
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            pass
    return text


@jinja_filter("to_bytes")
def to_bytes(s: Any, encoding: str | None = None, errors: str = "strict") -> bytes:
    """Text as bytes."""
    return bytes(s) if isinstance(s, bytes | bytearray) else text_of(s).encode(encoding or "utf-8", errors)


@jinja_filter("is_hex")
def is_hex(value: Any) -> bool:
    """Whether the text is a hexadecimal number."""
    try:
        int(value, 16)
    except (TypeError, ValueError):
        return False
    return True


@jinja_filter("contains_whitespace")
def contains_whitespace(text: str) -> bool:
    """Whether there is a space, tab or line break in the text."""
    return any(character.isspace() for character in text)


@jinja_filter("to_snake_case")
def to_snake_case(camel_input: str) -> str:
    """`HTTPServerName` as `http_server_name`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", camel_input).lower()


@jinja_filter("to_camelcase")
def to_camelcase(snake_input: str, uppercamel: bool = False) -> str:
    """`server_name` as `serverName`, or with `uppercamel` as `ServerName`."""
    first, *rest = snake_input.split("_")
    return (first.capitalize() if uppercamel else first) + "".join(word.capitalize() for word in rest)


@jinja_filter("substring_in_list")
def substring_in_list(string_to_search_for: str, list_to_search: Iterable[str]) -> bool:
    """Whether any item contains the text."""
    return any(string_to_search_for in item for item in list_to_search)


@jinja_filter("check_whitelist_blacklist")
def check_whitelist_blacklist(value: Any, whitelist: Any = None, blacklist: Any = None) -> bool:
    """Whether a value passes both lists, whose items are globs or regular expressions."""
    return not _is_listed(str(value), blacklist) and (not whitelist or _is_listed(str(value), whitelist))


def _is_listed(value: str, patterns: Any) -> bool:
    import fnmatch

    for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns or ()):
        try:
            if fnmatch.fnmatch(value, pattern) or re.fullmatch(pattern, value):
                return True
        except re.error:  # A glob need not be a valid regular expression.
            pass
    return False


@jinja_filter("human_to_bytes")
def human_to_bytes(size: Any, default_unit: str = "B", handle_metric: bool = False) -> int:
    """`2G` or `64 KiB` in bytes, or 0 for other text. With `handle_metric`, `KB` and its kin count in thousands."""
    given = re.fullmatch(r"([0-9]+(?:\.[0-9]*)?) *([A-Z]*)", str(size).strip().upper())
    unit = re.fullmatch(r"([KMGTPEZY]?)(I?B)?", given[2] or default_unit.upper()) if given else None
    if not given or not unit:
        return 0
    base = 1000 if handle_metric and unit[2] == "B" else 1024
    return int((float if "." in given[1] else int)(given[1]) * base ** " KMGTPEZY".index(unit[1] or " "))


@jinja_filter("strftime", "date_format")
def date_format(date: Any = None, format: str = "%Y-%m-%d") -> str:
    """Format a date, a Unix time, text that names either, words such as `+30 days`, or with None the present."""
    import datetime

    if date is None:
        date = datetime.datetime.now()
    if isinstance(date, str) and re.fullmatch(r"[0-9]{9,}(\.[0-9]*)?|[0-9]+\.[0-9]+", date):
        date = float(date)
    if isinstance(date, int | float):
        date = datetime.datetime.fromtimestamp(date)
    if not isinstance(date, datetime.date):
        from dateutil import parser

        date = _from_now(str(date)) or parser.parse(str(date))
    return date.strftime(format)


def _from_now(text: str) -> Any:
    """The time that words such as `now`, `tomorrow`, `+30 days` or `2 weeks ago` name, or None."""
    import datetime

    from dateutil.relativedelta import relativedelta

    days = {"yesterday": -1, "today": 0, "midnight": 0, "tomorrow": 1}
    step = r"\s*([-+]?\s*\d+|next|last)\s*(second|minute|hour|day|week|month|year)s?"
    match = re.fullmatch(rf"(?P<start>now|{'|'.join(days)})?(?:{step})*(?P<back> ago)?", text := text.strip().lower())
    if not text or not match:
        return None
    moment = datetime.datetime.now()
    if match["start"] in days:
        moment += relativedelta(days=days[match["start"]], hour=0, minute=0, second=0, microsecond=0)
    for number, unit in re.findall(step, text):
        count = {"next": 1, "last": -1}.get(number) or int("".join(number.split()))
        moment += relativedelta(**{f"{unit}s": -count if match["back"] else count})  # type: ignore[arg-type]
    return moment


@jinja_filter("mysql_to_dict")
def mysql_to_dict(data: Iterable[str], key: str) -> dict[Any, dict[str, Any]]:
    """The rows of a table that the mysql client printed, by the value of one column."""
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in data if line.startswith("|")]
    rows = [dict(zip(table[0], map(to_num, cells), strict=False)) for cells in table[1:]]
    return {row[key]: row for row in rows}

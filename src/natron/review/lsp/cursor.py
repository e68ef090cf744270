"""Says what kind of name the cursor is on. It goes by the text alone, since a file being typed seldom parses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from natron.engine.keywords import REQUISITES

Kind = Literal["state", "argument", "function", "keyword", "target", "sls", "source", "import", "pillar"]
Role = Literal["states", "top", "pillar", "template"]

_JINJA = re.compile(r"\{#.*?#\}|\{%(?:(?!\{%).)*?%\}|\{\{(?:(?!\{\{).)*?\}\}|\{[{%#][^\n]*", re.S)
_FILLER = "\x00"
_SOURCE = re.compile(r"""salt://((?:\{\{.*?\}\}|[^\s'",\]}?])*)(?:\?saltenv=([\w.-]+))?""")
_IMPORT = re.compile(r"""\{%[-+]?\s*(?:from|import(?:_\w+)?|include|extends)\s+\(?(?:(\w+)\s*[~+]\s*)?['"]([^'"\s]*)""")
_CALLED = r"""\bsalt(?:\[\s*['"]([\w.]+)['"]\s*\]|\.(\w+\.\w+))"""
_FUNCTION = re.compile(r"""\bsalt(?:\[\s*['"]([\w.]*)|\.(\w*(?:\.\w*)?))""")
_CALL = re.compile(rf"""{_CALLED}\((?:[^()'"]|'[^']*'|"[^"]*"|\([^()]*\))*?(?<=[(,])\s*(\w*)$""")
_COLON_PATH = re.compile(
    r"""\bsalt(?:\[\s*['"]|\.)(?:pillar\.(?:get|fetch|item|keys)|config\.get)(?:['"]\s*\])?\(\s*['"]([^'"\s)]*)"""
)
_PILLAR = re.compile(r"""(?<![\w.'"/-])pillar(?=[.\[])""")
_STEP = re.compile(r"""\[\s*['"]([^'"\]]*)(?:['"]\s*\])?|\.get\(\s*['"]([^'")]*)(?:['"][^()]*\))?|\.(?!\w+\()(\w*)""")
_TOKEN = r"""'[^']*'?|"[^"]*"?|[^\s\[\]{{}},#:](?:[^\s:{stops}]|:(?!\s|$)|\ +(?![\s#{stops}]|:(?:\s|$)|$))*"""
_IN_BLOCK, _IN_FLOW = (re.compile(_TOKEN.format(stops=stops)) for stops in ("", r",\[\]{}"))
_LEAD = re.compile(r"[\s\ufeff]*(?:-(?:\s+|$))*")
_COLON = re.compile(r"\s*:(?:\s|$)")


class Spot(NamedTuple):
    """A name, and its columns. `within` is what it belongs to, and `siblings` are the keys that stand beside it."""

    kind: Kind
    text: str
    start: int
    end: int
    within: tuple[str, ...] = ()
    siblings: tuple[str, ...] = ()


class _Token(NamedTuple):
    parents: tuple[str, ...]
    text: str
    start: int
    end: int
    is_key: bool = False


def spot_at(lines: Sequence[str], row: int, column: int, role: Role) -> Spot | None:
    plain = without_jinja(lines)
    for spot in _in_jinja(lines[row], plain[row], column):
        if spot.start <= column <= spot.end:
            return spot
    if role == "template" or (column and plain[row][column - 1] != lines[row][column - 1]):
        return None
    token = _token_at(plain[row], column)
    if token is None or token.text != lines[row][token.start : token.end]:
        return None
    rows = _rows_above(plain, row)
    parents = (*(_first(plain[each]) for each in rows), *token.parents)
    siblings = tuple(_first(plain[each]) for each in _rows_below(plain, rows[-1]) if each != row) if rows else ()
    found = _in_yaml(parents, token, role)
    if found and found[0] == "pillar":
        return next(spot for spot in _colon_path(token.text, token.start) if column <= spot.end)
    return found and Spot(found[0], token.text, token.start, token.end, found[1], siblings)


def declared_ids(lines: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """The ID, function and line number of each state whose ID is written out."""
    plain = without_jinja(lines)
    for row, line in enumerate(plain):
        if _level(line) == 0 and (id := _first(line)) not in ("include", "extend", "exclude") and _FILLER not in id:
            functions = [_first(plain[each]) for each in _rows_below(plain, row)]
            yield from ((id, function, row + 1) for function in functions or [t.text for t in _tokens(line)][1:2])


def without_jinja(lines: Sequence[str]) -> list[str]:
    """The same lines and columns, with blanks for statements and comments, and a filler for each expression."""

    def blanked(found: re.Match[str]) -> str:
        first, newline, rest = found[0].partition("\n")
        return (_FILLER if first.startswith("{{") else " ") * len(first) + newline + re.sub(r"[^\n]", " ", rest)

    return _JINJA.sub(blanked, "\n".join(lines)).split("\n")


def _in_jinja(line: str, plain: str, column: int) -> Iterator[Spot]:
    for found in _SOURCE.finditer(line):
        # With the cursor in the scheme, the name is still the path.
        start = found.start() if found.start() <= column < found.start(1) else found.start(1)
        yield Spot("source", found[1], start, found.end(1), (found[2],) if found[2] else ())
    for found in _IMPORT.finditer(line):
        yield Spot("import", found[2], *found.span(2), (found[1],) if found[1] else ())
    for found in _COLON_PATH.finditer(line):
        yield from _colon_path(found[1], found.start(1))
    for found in _PILLAR.finditer(line):
        steps: tuple[str, ...] = ()
        at = found.end()
        while plain[found.start()] != "p" and (step := _STEP.match(line, at)):
            text, at = step[step.lastindex or 0], step.end()
            yield Spot("pillar", text, *step.span(step.lastindex or 0), steps)
            steps += (text,)
    for found in _FUNCTION.finditer(line):
        if plain[found.start()] != "s":
            yield Spot("function", found[found.lastindex or 0], *found.span(found.lastindex or 0))
    end = column + len(re.split(r"\W", line[column:], maxsplit=1)[0])
    for start in reversed([each.start() for each in _FUNCTION.finditer(line, 0, column)]):
        if call := _CALL.match(line, start, end):
            yield Spot("keyword", call[3], *call.span(3), (call[1] or call[2],))


def _colon_path(text: str, start: int) -> Iterator[Spot]:
    steps = text.split(":")
    for depth, step in enumerate(steps):
        yield Spot("pillar", step, start, start + len(step), tuple(steps[:depth]))
        start += len(step) + 1


def _in_yaml(parents: tuple[str, ...], token: _Token, role: Role) -> tuple[Kind, tuple[str, ...]] | None:
    match role, parents:
        case "top", (saltenv, _):
            return None if token.is_key else ("sls", (saltenv,))
        case "pillar", ("include",):
            return "sls", ()
        case "states", ("include",) | ("include", _):
            return None if token.is_key else ("sls", parents[1:])
        case "states", ("exclude", "sls" | "id" as kind):
            return ("sls", ()) if kind == "sls" else ("target", ("id",))
        case "states", ("extend",):
            return "target", ("id",)
        case "states", (first, *rest) if first not in ("include", "exclude"):
            return _in_state(tuple(rest[1:] if first == "extend" else rest), token)
    return None


def _in_state(parents: tuple[str, ...], token: _Token) -> tuple[Kind, tuple[str, ...]] | None:
    is_module = parents[:1] in (("module.run",), ("module.wait",))
    match parents:
        case ():
            return "state", ()
        case (_,) if is_module and "." in token.text:
            return "function", ()
        case (function,):
            return "argument", (function,)
        case (_, requisite, *family) if requisite in REQUISITES and len(family) < 2:
            return ("sls", ()) if family == ["sls"] else None if token.is_key else ("target", tuple(family))
        case (_, "contents_pillar" | "dataset_pillar"):
            return "pillar", ()
        case (_, "onlyif" | "unless", "fun"):
            return "function", ()
        case (_, "name") if is_module:
            return "function", ()
        case (_, function) if is_module and "." in function:
            return "keyword", (function,)
    return None


def _tokens(line: str) -> Iterator[_Token]:
    """The scalars of one line, each with the keys to its left that it lies under. An empty one marks each gap."""
    keys: list[str] = []
    brackets: list[int] = []
    at = _LEAD.match(line).end()  # type: ignore[union-attr]
    is_due = True
    while at <= len(line):
        if found := (_IN_FLOW if brackets else _IN_BLOCK).match(line, at):
            quote = found[0][0] if found[0][0] in "'\"" else ""
            text, colon = found[0].removeprefix(quote).removesuffix(quote), _COLON.match(line, found.end())
            yield _Token(tuple(keys), text, at + len(quote), at + len(quote) + len(text), bool(colon))
            keys += [text] if colon else []
            at, is_due = (colon or found).end(), bool(colon) and line[colon.end() - 1] != ":"  # type: ignore[union-attr]
            continue
        mark = line[at : at + 1]
        if is_due:
            yield _Token(tuple(keys), "", at, at)
        if mark == "#":
            return
        if mark in ("[", "{"):
            brackets.append(len(keys))
        elif mark in (",", "]", "}") and brackets:
            del keys[brackets[-1] if mark == "," else brackets.pop() :]
        at, is_due = at + 1, mark in ("[", "{", ",") or (is_due and mark.isspace())


def _token_at(line: str, column: int) -> _Token | None:
    touching = [token for token in _tokens(line) if token.start <= column <= token.end]
    return max(touching, key=lambda token: bool(token.text), default=None)


def _first(line: str) -> str:
    return next((token.text for token in _tokens(line) if token.text), "")


def _level(line: str) -> float | None:
    """How deep a line is. A list's items may stand straight below their key, so a dash counts for half a column."""
    text = line.lstrip(" \t\ufeff")
    if not text.strip(f" {_FILLER}") or text.startswith(("#", "---")):
        return None
    return len(line.lstrip("\ufeff")) - len(text) + text.startswith("-") / 2


def _rows_above(lines: Sequence[str], row: int) -> list[int]:
    """The lines that one is nested in, outermost first."""
    level = len(lines[row]) if (own := _level(lines[row])) is None else own
    rows: list[int] = []
    for above in reversed(range(row)):
        if (outer := _level(lines[above])) is not None and outer < level:
            rows.insert(0, above)
            level = outer
    return rows


def _rows_below(lines: Sequence[str], row: int) -> Iterator[int]:
    """The lines that are nested directly in one."""
    outer, inner = _level(lines[row]) or 0, None
    for below in range(row + 1, len(lines)):
        if (level := _level(lines[below])) is not None:
            if level <= outer:
                return
            if inner is None or level <= inner:
                inner = level
                yield below

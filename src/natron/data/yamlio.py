"""Salt's dialect of YAML, read straight from the parser's events.

It differs from YAML 1.1 in three ways: `0644` is the number 644, dates stay text, and a repeated key is an error.
"""

from __future__ import annotations

import gc
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from natron.data.ordered import Ordered as Ordered
from natron.errors import Position, RenderError

MAX_DEPTH = 100
MAX_ALIAS_EXPANSION = 10_000_000
"""How many characters a document would grow by if its aliases were written out."""

_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in ((True, "yes true on"), (False, "no false off"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INT = r"[-+]?(?:0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(?::[0-5]?[0-9])*)"
_FLOAT = (
    r"[-+]?[0-9][0-9_]*(?:\.[0-9_]*(?:[eE][-+][0-9]+)?|(?::[0-5]?[0-9])+\.[0-9_]*)"
    r"|\.[0-9][0-9_]*(?:[eE][-+][0-9]+)?|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_CORE_TAG = "tag:yaml.org,2002:"
_NO_KEY, _IN_LIST, _MERGE, _UNSEEN = object(), object(), object(), object()
_QUOTE_IT = "Quote the value; for one that comes from Jinja, use the yaml_encode or json filter"
_HINTS = {
    "mapping values are not allowed": "Check the indentation and the colon of the line above, and quote a value "
    "that contains ': '",
    "could not find expected ':'": "Add a colon and a space after the key, or indent the lines of a long value",
    "cannot start any token": "Indent with spaces, not tabs, and quote a value that starts with %, @ or `",
    "tab character": "Indent with spaces, not tabs",
    "expected key": "Check the indentation, and that nothing follows a closing quote or bracket",
    "expected '-' indicator": "Line up the items of the list",
    "escape": "Write backslashes inside single quotes",
    "end of stream": "Close the quote",
    "expected ','": "Close the bracket, or quote the value",
}


Tags = Mapping[str, Callable[[Any], Any]]
"""Local tags such as `!aggregate`, each with what it makes of the tagged value."""


def load_yaml(text: str, source: str = "<text>", mapping: type[dict[Any, Any]] = dict, tags: Tags | None = None) -> Any:
    """The one document in `text`, or None. Errors name `source` and the line, and quote no value."""
    import yaml

    collecting = gc.isenabled()
    gc.disable()
    try:
        return _build(_events(text), source, mapping, tags or {})
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, source) from None
    except (yaml.reader.ReaderError, UnicodeEncodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise RenderError(
            "Invalid YAML: a control character is not allowed",
            position=Position(source, line),
            hint="Remove it, or write it as an escape inside double quotes",
            code="yaml",
        ) from None
    finally:
        if collecting:
            gc.enable()


def dump_yaml(data: Any, **yaml_options: Any) -> str:
    """YAML text as Salt writes it. The options are PyYAML's."""
    from natron.data.yamldump import dump

    return dump(data, **{"allow_unicode": True, "default_flow_style": None, **yaml_options})


def plain_scalar(text: str) -> Any:
    """The value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS:
        return text
    try:
        if (text.isascii() and text.isdigit() and text[0] != "0") or re.fullmatch(_INT, text):
            return _as_int(text)
        return _as_float(text) if re.fullmatch(_FLOAT, text) else text
    except ValueError:  # `0x_`, or more digits than Python converts
        return text


class Outline(NamedTuple):
    """The line of a key or list item, and of everything under it."""

    line: int
    children: dict[Any, Outline]
    plain: str = ""
    """The value as written, if it is a scalar with no quotes or tag."""

    def line_of(self, keys: Sequence[Any]) -> int:
        """The line of the nested key, or of as much of the path as exists."""
        node = self
        for key in keys:
            if (child := node.children.get(key) or node.children.get(str(key))) is None:
                break
            node = child
        return node.line


def outline_yaml(text: str) -> Outline:
    """Where each key is. A text that is not YAML has no keys."""
    import yaml

    next_event = _events(text)
    anchors: dict[str, Outline] = {}

    def read(event: Any) -> Outline:
        line, anchor = event.start_mark.line + 1, event.anchor
        if isinstance(event, yaml.AliasEvent):
            return anchors[anchor]._replace(line=line)
        is_plain = isinstance(event, yaml.ScalarEvent) and event.implicit[0]
        node = anchors[anchor] = Outline(line, {}, event.value if is_plain else "")
        if isinstance(event, yaml.ScalarEvent):
            return node
        while not isinstance(inner := next_event(), yaml.CollectionEndEvent):
            child = read(inner)
            if isinstance(event, yaml.SequenceStartEvent):
                node.children[len(node.children)] = child
                continue
            key, value = getattr(inner, "value", ""), read(next_event())
            if key == "<<":
                node.children.update(value.children | node.children)
            else:
                node.children[key] = value._replace(line=child.line)
                node.children.setdefault(plain_scalar(key), node.children[key])
        return node

    try:
        while not isinstance(first := next_event(), yaml.NodeEvent | yaml.StreamEndEvent):
            pass
        return read(first) if isinstance(first, yaml.NodeEvent) else Outline(1, {})
    except (yaml.YAMLError, RecursionError):
        return Outline(1, {})


def _events(text: str) -> Callable[[], Any]:
    import yaml

    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return loader(str.__str__(text)).get_event  # libyaml refuses subclasses of str


class _Anchored(NamedTuple):
    value: Any
    length: int
    depth: int


def _build(next_event: Callable[[], Any], source: str, mapping: type[dict[Any, Any]], tags: Tags) -> Any:
    """One flat loop, since a large SLS spends most of its compile time here and recursion could overflow."""
    from yaml import events

    scalar_event, mapping_start, list_start = events.ScalarEvent, events.MappingStartEvent, events.SequenceStartEvent
    mapping_end, list_end = events.MappingEndEvent, events.SequenceEndEvent

    def fault(message: str, hint: str | None) -> RenderError:
        return RenderError(message, position=Position(source, event.start_mark.line + 1), hint=hint, code="yaml")

    documents: list[Any] = []
    holder: Any = documents
    key: Any = _IN_LIST
    stack: list[tuple[Any, Any, Any, int, int]] = []
    plain: dict[str, Any] = {}
    anchors: dict[str, _Anchored] = {}
    expansion = deepest = 0
    while True:
        event = next_event()
        kind = type(event)
        if kind is scalar_event:
            value = event.value
            if event.implicit[0]:
                text = value
                if (value := plain.get(text, _UNSEEN)) is _UNSEEN:
                    value = plain[text] = plain_scalar(text)
                if key is _NO_KEY and text == "<<":
                    value = _MERGE
            elif event.tag in tags:
                value = tags[event.tag](value if event.style else plain_scalar(value))
            elif event.tag:
                value = _tagged(event.tag, value, fault)
            if event.anchor:
                anchors[event.anchor] = _Anchored(value, len(event.value), 0)
        elif kind is mapping_start or kind is list_start:
            if key is _NO_KEY:
                raise fault("Invalid YAML: a key cannot be a list or a mapping", _QUOTE_IT)
            stack.append((holder, key, event, expansion, deepest))
            if (deepest := len(stack)) > MAX_DEPTH:
                raise fault(f"YAML is nested more than {MAX_DEPTH} levels deep", None)
            holder, key = (mapping(), _NO_KEY) if kind is mapping_start else ([], _IN_LIST)
            continue
        elif kind is mapping_end or kind is list_end:
            value = holder
            holder, key, start, expansion_before, deepest_before = stack.pop()
            if kind is mapping_end and _MERGE in value:
                value = _merged(value, fault)
            if start.tag:
                value = tags[start.tag](value) if start.tag in tags else _tagged(start.tag, value, fault)
            if start.anchor:
                length = event.end_mark.index - start.start_mark.index + expansion - expansion_before
                anchors[start.anchor] = _Anchored(value, length, deepest - len(stack))
            if deepest_before > deepest:
                deepest = deepest_before
        elif kind is events.AliasEvent:
            if (anchored := anchors.get(event.anchor)) is None:
                raise fault("Invalid YAML: an alias names no finished anchor", "Quote a value that starts with *")
            value = anchored.value
            if (expansion := expansion + anchored.length) > MAX_ALIAS_EXPANSION:
                raise fault(f"YAML aliases expand to more than {MAX_ALIAS_EXPANSION:,} characters", None)
            if (deepest := max(deepest, len(stack) + anchored.depth)) > MAX_DEPTH:
                raise fault(f"YAML is nested more than {MAX_DEPTH} levels deep", None)
            if key is _NO_KEY and anchored.depth:
                raise fault("Invalid YAML: a key cannot be a list or a mapping", _QUOTE_IT)
        elif kind is events.StreamEndEvent:
            return documents[0] if documents else None
        elif kind is events.DocumentStartEvent and documents:
            raise fault("Invalid YAML: a second document starts here", "Remove the '---'")
        else:
            continue

        if key is _IN_LIST:
            holder.append(value)
        elif key is _NO_KEY:
            if value in holder:
                name = "<<" if value is _MERGE else value
                raise fault(f"Conflicting ID '{name}': the key appears twice", "Rename one, or join the two")
            key = value
        else:
            holder[key] = value
            key = _NO_KEY


_Fault = Callable[[str, str | None], RenderError]


def _merged(own: dict[Any, Any], fault: _Fault) -> dict[Any, Any]:
    """Apply a `<<` key. Inherited keys come first, and the earliest of several mappings wins."""
    bases = own.pop(_MERGE)
    result = type(own)()
    for base in reversed(bases) if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise fault("Invalid YAML: '<<' needs a mapping or a list of mappings", None)
        result.update(item for item in base.items() if item[0] not in own)
    result.update(own)
    return result


def _sexagesimal(digits: str, part: Callable[[str], Any]) -> Any:
    total = 0
    for each in digits.lstrip("+-").split(":"):
        total = total * 60 + part(each)
    return -total if digits[0] == "-" else total


def _as_int(text: str) -> int:
    digits = text.replace("_", "")
    if ":" in digits:
        return _sexagesimal(digits, int)
    if "x" in digits or "b" in digits:
        return int(digits, 0)
    return int(digits, 8 if digits.startswith(("-0", "+0")) else 10)


def _as_float(text: str) -> float:
    digits = text.replace("_", "").lower().replace(".inf", "inf").replace(".nan", "nan")
    return _sexagesimal(digits, float) if ":" in digits else float(digits)


def _as_bytes(text: str) -> bytes:
    import binascii

    return binascii.a2b_base64(text)


def _as_pairs(items: list[dict[Any, Any]]) -> list[tuple[Any, Any]]:
    return [pair for item in items for pair in item.items()]


_TAGS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    **dict.fromkeys(("str", "python/str", "python/unicode", "timestamp"), (str, str)),
    "int": (str, _as_int),
    "float": (str, _as_float),
    "bool": (str, lambda text: _WORDS[text.lower()]),
    "null": (str, lambda text: None),
    "binary": (str, _as_bytes),
    "seq": (list, list),
    "omap": (list, _as_pairs),
    "pairs": (list, _as_pairs),
    "map": (dict, lambda value: value),
    "set": (dict, set),
}


def _tagged(tag: str, value: Any, fault: _Fault) -> Any:
    if tag == "!":
        return value
    if (name := tag.removeprefix(_CORE_TAG)) not in _TAGS:
        raise fault("Invalid YAML: unknown tag", "Quote a value that starts with !")
    expected, convert = _TAGS[name]
    try:
        if isinstance(value, expected):
            return convert(value)
    except (ValueError, LookupError, AttributeError):
        pass
    raise fault(f"Invalid YAML: the value is not a valid !!{name}", None)


def _syntax_error(error: Any, source: str) -> RenderError:
    problem, context = error.problem or "", error.context or ""
    # The parser notices an unclosed quote or a missing colon only later; the user's mistake is where it began.
    began_earlier = error.context_mark and ("simple key" in context or "end of stream" in problem or "flow" in context)
    mark = error.context_mark if began_earlier else error.problem_mark
    return RenderError(
        f"Invalid YAML: {problem} {context}".rstrip(),
        position=Position(source, mark.line + 1 if mark else None),
        hint=next((hint for symptom, hint in _HINTS.items() if symptom in problem), None),
        code="yaml",
    )

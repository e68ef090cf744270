"""Finds secrets in text, in time that grows with the text and not with their number."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from natron.data import secret_names as names
from natron.data.masks import MASK, leaves
from natron.data.secret_calls import POSITIONS, described_call, named_arguments

SHORTEST = 4
"""Masking anything shorter wherever it stands would shred ordinary text."""
_FEW = 32
_QUOTES_IN_MARKUP = (('"', "'"), ("&#34;", "&#39;"), ("&quot;", "&apos;"), ("&quot;", "&#x27;"))
_LONGEST_WORD = 12
_COMMON = names.word_set(
    "absent added admin administrator already apache applied base been cache change changed changes cisco client "
    "command comment config correct create created data database debian default demo deploy diff directory disabled "
    "docker done dummy duration empty enabled error example exists failed false file files folder found from grains "
    "group guest home host installed linux local localhost login made managed master minion mode mysql name natron "
    "nginx none null oracle owner package packages pass passwd password path pending pillar ping postgres "
    "postgresql present private prod production public redis removed result return root running salt secret server "
    "service shell source staging state states succeeded success system temp test testing that this token true "
    "ubuntu unchanged update updated user username vagrant value version will with would"
)
"""Words of Natron's own messages, and names on every system."""

Span = tuple[int, int]


class Search:
    """A secret is found wherever it stands. One that is a word or a short number is found only as a whole word outside
    paths, and one that is very short, or a name in plain view, only beside a name like `password`.
    """

    def __init__(self) -> None:
        self._anywhere: set[str] = set()
        self._words: set[str] = set()
        self._beside_name: set[str] = set()
        self._all: list[str] = []
        self._lengths: dict[str, tuple[int, ...]] = {}
        """By their first characters."""

    def extend(self, secrets: Iterable[str], in_view: Container[str]) -> None:
        for secret in secrets:
            if len(secret) < SHORTEST or secret in in_view or secret.lower() in _COMMON:
                self._beside_name.add(secret)
                continue
            for spelling in _spellings(secret):
                if spelling not in self._anywhere and spelling not in self._words:
                    (self._words if _is_word(spelling) else self._anywhere).add(spelling)
                    self._all.append(spelling)
                    if len(spelling) not in (lengths := self._lengths.get(spelling[:SHORTEST], ())):
                        self._lengths[spelling[:SHORTEST]] = (*lengths, len(spelling))

    def spans(self, text: str) -> list[Span]:
        if len(self._all) < _FEW and not self._beside_name and not any(map(text.__contains__, self._all)):
            return []
        found = [span for span in self._occurrences(text) if text[slice(*span)] in self._anywhere or _alone(text, span)]
        if self._beside_name:
            found += [(start, end) for start, end, _ in names.mentions(text) if text[start:end] in self._beside_name]
        return found

    def masked(self, text: str) -> str:
        return with_masks(text, self.spans(text))

    def masked_key(self, key: str) -> str:
        """A key that is one plain word is part of a result's shape, whatever password equals it."""
        is_a_name = key in self._anywhere and key.isidentifier() and names.secrecy(key) == "yes"  # secrets: [db_token]
        return key if is_a_name or key in self._words else self.masked(key)

    def _occurrences(self, text: str) -> Iterator[Span]:
        if len(self._all) * (80 + len(text)) < 200 * len(text):  # Then `find` is faster than one pass in Python.
            for secret in [secret for secret in self._all if secret in text]:
                start = -1
                while (start := text.find(secret, start + 1)) >= 0:
                    yield start, start + len(secret)
            return
        for start in range(len(text) - SHORTEST + 1):
            for length in self._lengths.get(text[start : start + SHORTEST], ()):
                if (part := text[start : start + length]) in self._anywhere or part in self._words:
                    yield start, start + len(part)


def with_masks(text: str, spans: list[Span]) -> str:
    """One mask stands for spans that overlap."""
    if not spans:
        return text
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _is_word(text: str) -> bool:
    return (text.isalpha() and text[1:].islower() and len(text) <= _LONGEST_WORD) or (text.isdigit() and len(text) < 8)


def _alone(text: str, span: Span) -> bool:
    """Whether a word is not part of a longer one, a path or a function's name."""
    before, after = text[max(span[0] - 3, 0) : span[0]], text[span[1] : span[1] + 3]
    starts = before in ("_|-", " -p", "-", "") or not re.search(r"(\w|/|\w[.-]|/\.)\Z", before)
    return starts and (after == "_|-" or not re.match(r"\w|/|[.-]\w", after))


def _spellings(secret: str) -> Iterator[str]:
    """A secret as it is, and as templates commonly write it into JSON, YAML, XML, a shell, a URL or base64."""
    import binascii

    raw = secret.encode(errors="replace")
    yield from (secret, binascii.b2a_base64(raw, newline=False).decode())
    if not (secret.isascii() and secret.replace("-", "").replace("_", "").isalnum()):
        import json
        from urllib.parse import quote, quote_plus

        yield from (text[1:-1] for text in (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)))
        yield from (secret.replace("'", "'\"'\"'"), secret.replace("'", "''"))
        marked_up = secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        yield from (marked_up.replace('"', double).replace("'", single) for double, single in _QUOTES_IN_MARKUP)
        yield from (quote(raw, safe=""), quote(raw), quote_plus(raw))


def gather(data: Any) -> tuple[list[str], list[str]]:
    """The values that stand under secret names, and the names of users, hosts and the like."""
    found: list[str] = []
    in_view: list[str] = []

    def visit(value: Any, name: str, level: names.Secrecy) -> None:
        if isinstance(value, dict):
            for key, item, label, own in names.levels(value, name, level):
                if key in POSITIONS and isinstance(item, list):  # As module.run writes a call.
                    visit([named_arguments(key, [each for each in item if not isinstance(each, dict)]), item], "", "no")
                    continue
                if isinstance(item, dict) and isinstance(key, str):
                    in_view.append(key)
                visit(item, label, own)
            for named in described_call(value):
                visit(named, "", "no")
        elif isinstance(value, list | tuple):
            for item in value:
                visit(item, name, level)
        elif level != "no" and names.is_secret_value(name, value, level):
            found.extend(leaves(value))
        elif isinstance(value, str):
            found.extend(value[start:end] for start, end, is_certain in names.mentions(value) if is_certain)
            if len(value) <= 16 and level == "no" and names.is_identity(name):
                in_view.append(value)

    visit(data, "", "no")
    return found, [*in_view, *_COMMON.intersection(found)]
